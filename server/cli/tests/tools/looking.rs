use serde_json::json;
use zookeeper_client::SessionState;

use crate::support::{Cluster, EPHEMERAL, PERSISTENT, contents, create_many, eventually, zabra};

#[test]
fn status_finds_every_member_from_one() {
    let mut cluster = Cluster::started(3, "");
    cluster.run("admin hand-over 2").ok();
    cluster.await_voters(3);
    let table = zabra(format!("status --server {}", cluster.client(3))).ok();
    let rows: Vec<Vec<_>> = table.lines().map(|line| line.split_whitespace().take(3).collect()).collect();
    let [one, two, three] = [1, 2, 3].map(|myid| cluster.client(myid));
    assert_eq!(
        rows,
        [
            ["MYID", "ADDRESS", "ROLE"],
            ["1", &one, "follower"],
            ["2", &two, "leader"],
            ["3", &three, "follower"]
        ]
    );
    cluster.kill(1);
    let ran = zabra(format!("status --json --member {}", cluster.quorum(3))).fails(1, "2 of 3 members serve");
    assert_eq!(ran.json_lines()[0][0]["role"], "unreachable");
}

#[tokio::test(flavor = "multi_thread")]
async fn dump_lists_each_znode_once_and_in_order() {
    let cluster = Cluster::started(1, "");
    let client = cluster.connect(1).await;
    create_many(&client, "/app", 300, PERSISTENT).await;
    client.create("/app/7/lock", b"mine", EPHEMERAL).await.unwrap();
    let znodes = cluster.run("dump /app --json").json_lines();
    let paths: Vec<_> = znodes.iter().map(|znode| znode["path"].as_str().unwrap()).collect();
    assert!(paths.len() == 302 && paths.is_sorted_by(|a, b| a < b), "{paths:?}");
    assert_eq!(znodes[0]["acl"], json!([{ "scheme": "world", "id": "anyone", "perms": "cdrwa" }]));
    let tree = cluster.run("dump /app/7").ok();
    assert!(
        tree.contains("\n  lock  version=0")
            && tree.ends_with(&format!("owner={:#x} \"mine\"\n", client.session_id().0)),
        "{tree}"
    );
    cluster.run("dump /absent").fails(1, "does not exist");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stuck_lock_is_traced_to_its_client_and_released() {
    let cluster = Cluster::started(3, "");
    let holder = cluster.connect(3).await;
    create_many(&holder, "/lock", 1, EPHEMERAL).await;
    let session = format!("{:#x}", holder.session_id().0);
    let report = cluster.run("admin session /lock/0 --json").json();
    assert_eq!((&report["session"], &report["client"]["member"]), (&json!(session), &json!(3)));
    cluster.run("admin session /lock").fails(1, "is not ephemeral");

    cluster.run(&format!("admin session {session} --close")).ok();
    assert_eq!(cluster.run("ls /lock").ok(), "[]\n");
    eventually("the expiry", || (holder.state() == SessionState::Expired).then_some(()));
    cluster.run(&format!("admin session {session}")).fails(1, "no session");

    let history = eventually("the log", || {
        Some(cluster.run(&format!("log --json --session {session}")).json_lines()).filter(|it| it.len() >= 4)
    });
    let operations: Vec<_> = history.iter().map(|line| line["operation"].as_str().unwrap()).take(4).collect();
    assert_eq!(operations, ["createSession", "create", "create", "expireSession"]);
    assert!(
        cluster
            .run("log --path /lock/0")
            .ok()
            .ends_with(&format!("{session} create /lock/0 mode=Ephemeral \"x\"\n"))
    );
}

#[test]
fn reading_the_log_changes_no_file() {
    let mut cluster = Cluster::started(1, "");
    cluster.run("create /a").ok();
    cluster.kill(1);
    let before = contents(&cluster.data_dir(1));
    assert!(cluster.run_on(1, "log").ok().contains(" create /a\n"));
    assert!(contents(&cluster.data_dir(1)) == before);
}
