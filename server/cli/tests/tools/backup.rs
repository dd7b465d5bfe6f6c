use std::{
    fs,
    os::unix::fs::PermissionsExt,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use zookeeper_client::SessionState;

use crate::support::{Cluster, EPHEMERAL, PERSISTENT, contents, create_many, eventually, zabra};

#[tokio::test(flavor = "multi_thread")]
async fn a_restored_ensemble_has_the_data_and_none_of_the_sessions() {
    let mut cluster = Cluster::started(3, "");
    let client = cluster.connect(1).await;
    create_many(&client, "/app", 500, PERSISTENT).await;
    create_many(&client, "/lock", 1, EPHEMERAL).await;
    let (before, file) = (cluster.run("dump /app --json").ok(), cluster.path("backup"));
    cluster.run(&format!("backup {file}")).ok();
    cluster.run(&format!("backup {file}")).fails(1, "never overwritten");
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);

    // The client goes on to see zxids that the backup knows nothing of.
    cluster.run("admin hand-over").ok();
    let (seen, _) = client.create("/later", b"", PERSISTENT).await.unwrap();
    cluster.run_on(2, &format!("restore {file}")).fails(1, "never overwritten");
    (1..=3).for_each(|myid| cluster.wipe(myid));
    cluster.run_on(2, &format!("restore {file}")).ok();
    cluster.start_all(3);

    eventually("the expiry", || (client.state() == SessionState::Expired).then_some(()));
    assert_eq!(cluster.run_on(3, "dump /app --json").ok(), before);
    assert_eq!(cluster.script("ls /\nls /lock").ok(), "[app, lock, zookeeper]\n[]\n");
    let (fresh, _) = cluster.connect(1).await.create("/later", b"", PERSISTENT).await.unwrap();
    assert!(fresh.czxid > seen.czxid);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_backup_under_load_is_of_one_zxid() {
    let mut cluster = Cluster::started(1, "");
    let (client, file, is_done) = (cluster.connect(1).await, cluster.path("backup"), AtomicBool::new(false));
    client.create("/first", b"", PERSISTENT).await.unwrap();
    client.create("/middle", b"", PERSISTENT).await.unwrap();
    for number in 0..8 {
        client.create(&format!("/middle/{number}"), &[7; 500_000], PERSISTENT).await.unwrap();
    }
    client.create("/last", b"", PERSISTENT).await.unwrap();
    let write = async || {
        let mut both = client.new_multi_writer();
        ["/first", "/last"].into_iter().for_each(|path| both.add_set_data(path, b"", None).unwrap());
        both.commit().await.unwrap();
    };
    write().await;
    std::thread::scope(|threads| {
        threads.spawn(|| {
            futures::executor::block_on(async {
                while !is_done.load(Relaxed) {
                    write().await;
                }
            })
        });
        let ran = cluster.run(&format!("backup {file}"));
        is_done.store(true, Relaxed);
        ran.ok();
    });
    cluster.wipe(1);
    cluster.run_on(1, &format!("restore {file}")).ok();
    cluster.start_all(1);
    let [first, last] = ["first", "last"]
        .map(|name| cluster.run(&format!("stat /{name} --json")).json()["stat"]["mzxid"].clone());
    assert_eq!(first, last);
}

#[test]
fn a_damaged_backup_is_refused_and_leaves_nothing() {
    let mut cluster = Cluster::started(1, "");
    cluster.run("create /a data").ok();
    let (file, bad) = (cluster.path("backup"), cluster.path("bad"));
    cluster.run(&format!("backup {file}")).ok();
    zabra(format!("restore --check {file}")).ok();
    cluster.wipe(1);
    let (whole, before) = (fs::read(&file).unwrap(), contents(&cluster.data_dir(1)));
    let cut =
        [0, 5, whole.len() / 2, whole.len() - 8, whole.len() - 1].map(|length| whole[..length].to_vec());
    let flipped = [0, 20, whole.len() / 2, whole.len() - 6, whole.len() - 1].map(|offset| {
        let mut bytes = whole.clone();
        bytes[offset] ^= 0x55;
        bytes
    });
    for bytes in cut.into_iter().chain(flipped).chain([whole.repeat(2)]) {
        fs::write(&bad, bytes).unwrap();
        cluster.run_on(1, &format!("restore {bad}")).fails(1, "is refused");
    }
    assert_eq!(contents(&cluster.data_dir(1)), before);
}

#[test]
fn a_member_without_a_quorum_gives_a_backup_only_by_name() {
    let mut cluster = Cluster::started(3, "");
    cluster.run("create /a").ok();
    [2, 3].into_iter().for_each(|myid| cluster.kill(myid));
    eventually("the loss of the leader", || {
        (cluster.run("admin status 1 --json").json()["role"] == "looking").then_some(())
    });
    let file = cluster.path("backup");
    cluster.run(&format!("backup {file}")).fails(1, "no leader");
    cluster.run(&format!("backup {file} --from 1")).ok();
    assert!(zabra(format!("restore --check {file}")).ok().contains("5 znodes"));
}

#[test]
fn a_standalone_server_with_two_directories_is_restored_over_an_interrupted_attempt() {
    let mut cluster = Cluster::started(1, "");
    cluster.run("create /a data").ok();
    let (file, logs, host) = (cluster.path("backup"), cluster.path("logs"), format!("{}.1", cluster.subnet));
    cluster.run(&format!("backup {file}")).ok();
    cluster.wipe(1);
    let standalone = format!("standaloneEnabled=true\nclientPortAddress={host}\nclientPort=22181");
    cluster.configure(1, 0, &format!("{standalone}\ndataLogDir={logs}"));
    fs::create_dir_all(format!("{logs}/zabra-staging/zabra")).unwrap();
    fs::write(format!("{logs}/zabra-staging/zabra/identity"), "half written").unwrap();

    cluster.run_on(1, &format!("restore {file}")).ok();
    cluster.start(1);
    assert_eq!(
        eventually("the server", || Some(cluster.run("get /a")).filter(|ran| ran.code == 0)).out,
        "data\n"
    );
    assert!(!fs::exists(format!("{logs}/zabra-staging")).unwrap());
    assert_eq!(cluster.run("status --json").json()[0]["role"], "standalone");
    cluster.run(&format!("backup {file}-2")).fails(5, "a standalone server has no admin API");
}
