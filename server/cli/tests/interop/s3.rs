use std::{
    fs,
    net::TcpStream,
    process::{Command, Stdio},
};

use serde_json::json;

use crate::{
    provided,
    support::{Cluster, PERSISTENT, Process, Ran, command, eventually, write_certificates},
};

const SECRET: &str = "test-secret";

/// It listens on `host` alone, and reports to nobody.
fn seaweedfs(cluster: &Cluster, host: &str) -> Process {
    let credentials = [json!({ "accessKey": "test", "secretKey": SECRET })];
    let identities = json!({ "identities": [{ "name": "test", "credentials": credentials, "actions": ["Admin", "Read", "Write", "List"] }] });
    fs::write(cluster.path("s3.json"), identities.to_string()).unwrap();
    fs::create_dir(cluster.path("s3")).unwrap();
    write_certificates(cluster);
    let flags = format!(
        "server -ip={host} -ip.bind={host} -dir=s3 -master.telemetry=false -master.volumeSizeLimitMB=100 -volume.max=40 \
         -volume.minFreeSpace=0 -s3 -s3.config=s3.json -s3.port.iceberg=0 -s3.localSocket=s3.sock -filer.localSocket=filer.sock \
         -s3.port.https=8443 -s3.cert.file=member.pem -s3.key.file=member.pem"
    );
    let mut weed = Command::new(provided("WEED"));
    weed.env_clear()
        .args(flags.split(' '))
        .current_dir(&cluster.dir)
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    let weed = Process(weed.spawn().unwrap());
    eventually("the S3 port", || TcpStream::connect((host, 8333)).ok());
    let mut shell = Command::new(provided("WEED"));
    shell.env_clear().args(["shell", &format!("-master={host}:9333"), &format!("-filer={host}:8888")]);
    Ran::of(shell.current_dir(&cluster.dir), "s3.bucket.create -name backups\n").ok();
    weed
}

#[tokio::test(flavor = "multi_thread")]
async fn a_backup_of_several_parts_goes_to_s3_and_comes_back() {
    let mut cluster = Cluster::started(1, "");
    let (host, zoo_cfg) = (format!("{}.5", cluster.subnet), cluster.zoo_cfg(1));
    let _weed = seaweedfs(&cluster, &host);
    let (plain, secure, ca) =
        (format!("http://{host}:8333"), format!("https://{host}:8443"), cluster.path("ca.pem"));
    let through = |endpoint: &str, trusted: &str, secret: &str, arguments: &str| {
        let s3 =
            [("AWS_ACCESS_KEY_ID", "test"), ("AWS_SECRET_ACCESS_KEY", secret), ("AWS_ENDPOINT", endpoint)];
        let others = [("AWS_ALLOW_HTTP", "true"), ("SSL_CERT_FILE", trusted), ("ZABRA_CONFIG", &zoo_cfg)];
        Ran::of(command(arguments).envs(s3).envs(others), "")
    };
    // As in the image, the system has no certificates.
    let with_s3 = |secret: &str, arguments: &str| through(&plain, "/dev/null", secret, arguments);
    let (client, noise): (_, Vec<u8>) =
        (cluster.connect(1).await, rand::random_iter().take(1_000_000).collect());
    for number in 0..20 {
        client.create(&format!("/{number}"), &noise, PERSISTENT).await.unwrap();
    }

    let object = "s3://backups/daily/first";
    let refused = with_s3("wrong-secret", &format!("backup {object}")).fails(1, "403");
    assert!(!refused.err.contains("wrong-secret"));
    assert!(with_s3(SECRET, &format!("backup {object} --json")).json()["bytes"].as_u64().unwrap() > 16 << 20);
    with_s3(SECRET, &format!("backup {object}")).fails(1, "never overwritten");
    cluster.wipe(1);
    with_s3(SECRET, "restore s3://backups/absent").fails(1, "not found");
    through(&secure, &ca, SECRET, &format!("restore {object}")).ok();
    cluster.start_all(1);
    assert!(cluster.connect(1).await.get_data("/19").await.unwrap().0 == noise);
}
