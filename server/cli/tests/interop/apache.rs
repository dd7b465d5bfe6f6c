//! Apache ZooKeeper, and a load that leaves every kind of entry in its files.

use std::{
    process::{Command, Stdio},
    time::Duration,
};

use futures::future::join_all;
use zookeeper_client::{Acl, Acls, AuthId, Client, CreateMode, Permission};

use crate::{
    provided,
    support::{Cluster, EPHEMERAL, PERSISTENT, create_many, eventually, zabra},
};

/// It takes a snapshot every few hundred entries, so that writes overlap with most of them.
pub fn start(classpath: &str, voters: u64, flags: &str) -> Cluster {
    let mut cluster = Cluster::configured(0, "");
    for myid in 1..=voters {
        let logs = cluster.data_dir(myid).join("logs");
        let mut settings =
            format!("dataLogDir={}\n4lw.commands.whitelist=*\nstandaloneEnabled=true", logs.display());
        if voters == 1 {
            settings += &format!("\nclientPortAddress={}.1\nclientPort=22181", cluster.subnet);
        }
        cluster.configure(myid, if voters == 1 { 0 } else { voters }, &settings);
        let properties =
            format!("snapCount=700 preAllocSize=256 forceSync=no extendedTypesEnabled=true {flags}");
        let mut java = Command::new("java");
        java.args(["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", &provided(classpath)])
            .args(properties.split_whitespace().map(|property| format!("-Dzookeeper.{property}")))
            .args(["org.apache.zookeeper.server.quorum.QuorumPeerMain", &cluster.zoo_cfg(myid)]);
        cluster.spawn(myid, java.stdout(Stdio::null()).stderr(Stdio::null()));
    }
    eventually("Apache", || {
        (zabra(format!("status --server {}", cluster.client(1))).code == 0).then_some(())
    });
    cluster
}

pub async fn load(cluster: &Cluster) {
    cluster.script("create /null\ncreate /limited xyz\nsetquota -n 100 /limited\ncreate /limited/a 12").ok();
    let client = cluster.connect(1).await;
    create_many(&client, "/bulk", 2000, PERSISTENT).await;
    client.create("/large", &[9; 900_000], PERSISTENT).await.unwrap();
    client.create("/container", b"", &CreateMode::Container.with_acls(Acls::anyone_all())).await.unwrap();
    let hour = CreateMode::Persistent.with_acls(Acls::anyone_all()).with_ttl(Duration::from_secs(3600));
    client.create("/lease", b"", &hour).await.unwrap();
    join_all((0..12).map(|worker| churn(cluster, worker))).await;
}

async fn churn(cluster: &Cluster, worker: usize) {
    let root = format!("/worker-{worker}");
    let mut client: Client = cluster.connect(1).await;
    client.create(&root, b"", PERSISTENT).await.unwrap();
    for round in 0..40 {
        let acl = |step| {
            [
                Acl::new(Permission::ALL, AuthId::anyone()),
                Acl::new(Permission::READ, AuthId::new("ip", &format!("10.{worker}.{round}.{step}"))),
            ]
        };
        let (brief, child, old) = (
            format!("{root}/brief"),
            format!("{root}/brief/child"),
            format!("/bulk/{}", worker * 100 + round),
        );
        let (first, second) = (acl(0), acl(1));
        let (own_acl, sequential) = (
            CreateMode::Persistent.with_acls(Acls::new(&first)),
            CreateMode::PersistentSequential.with_acls(Acls::new(&second)),
        );
        client.create(&brief, b"", &own_acl).await.unwrap();
        client.create(&child, b"", EPHEMERAL).await.unwrap();
        client.set_acl(&old, &acl(2), None).await.unwrap();
        client.create(&root, b"exists", PERSISTENT).await.unwrap_err();
        for (version, succeeds) in [(99, false), (0, true)] {
            let mut multi = client.new_multi_writer();
            multi.add_set_data(&old, root.as_bytes(), None).unwrap();
            multi.add_create(&format!("{root}/job-"), b"job", &sequential).unwrap();
            multi.add_delete(&child, None).unwrap();
            multi.add_check_version(&brief, version).unwrap();
            assert_eq!(multi.commit().await.is_ok(), succeeds);
        }
        client.delete(&brief, None).await.unwrap();
        client.create(&format!("{root}/held-{round}"), b"", EPHEMERAL).await.unwrap();
        if round % 10 == 9 {
            client = cluster.connect(1).await;
        }
    }
    while client.list_children(&root).await.unwrap().iter().any(|name| name.starts_with("held")) {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_tools_see_what_the_client_port_shows() {
    let cluster = start("APACHE_3_9", 1, "");
    let (client, server) = (cluster.connect(1).await, format!("--server {}", cluster.client(1)));
    create_many(&client, "/lock", 1001, EPHEMERAL).await;
    let doctor = zabra(format!("doctor --json {server}")).json_lines();
    let with = |verdict: &str| -> Vec<_> {
        doctor
            .iter()
            .filter(|line| line["verdict"] == verdict)
            .map(|line| line["check"].as_str().unwrap())
            .collect()
    };
    assert!(with("fault").contains(&"ephemerals"), "{doctor:?}");
    assert_eq!(with("unknown"), ["shared-disk", "disk-space", "clocks"]);

    let session = format!("{:#x}", client.session_id().0);
    assert!(
        zabra(format!("admin session /lock/0 {server}"))
            .ok()
            .starts_with(&format!("Session {session}\nClient 127."))
    );
    let log = cluster.data_dir(1).join("logs/version-2/log.1");
    assert!(
        zabra(format!("log {} --path /lock/0", log.display()))
            .ok()
            .ends_with(&format!("{session} create /lock/0 mode=Ephemeral \"x\"\n"))
    );

    // zkCli must understand the quota that this shell sets.
    cluster.script("create /limited\nsetquota -N 5 /limited").ok();
    let mut zkcli = Command::new("java");
    zkcli.args([
        "-cp",
        &provided("APACHE_3_9"),
        "org.apache.zookeeper.ZooKeeperMain",
        "-server",
        &cluster.client(1),
    ]);
    let listed = crate::support::Ran::of(zkcli.args(["listquota", "/limited"]), "").ok();
    assert!(listed.ends_with(&cluster.script("listquota /limited").ok()), "{listed}");
}
