//! Each fault is brought about for real. That of a full disk needs a mount, and is in the interop suite.

use std::{fs, process::Command, time::Duration};

use futures::future::try_join_all;

use crate::support::{Cluster, ELECTION_PORT, EPHEMERAL, PERSISTENT, Ran, create_many, eventually, zabra};

const WITHOUT_TREE: &str = "doctor --json --skip ephemerals,large-znodes,child-lists";

/// The findings of a check, which must have this verdict.
fn findings(ran: &Ran, check: &str, verdict: &str) -> Option<String> {
    let line =
        ran.json_lines().into_iter().find(|line| line["check"] == check && line["verdict"] == verdict)?;
    Some(line["findings"].to_string())
}

#[track_caller]
fn expect(ran: &Ran, check: &str, verdict: &str, finding: &str) {
    assert!(
        findings(ran, check, verdict).is_some_and(|found| found.contains(finding)),
        "{check}: {}{}",
        ran.out,
        ran.err
    );
}

/// Three voters with `faults.c` loaded. Member 1 leads, and a member's disk stalls while stall-<myid> exists.
fn with_faults(on_member_3: &[(&str, &str)]) -> Cluster {
    let mut cluster = Cluster::configured(3, "");
    let (source, library) =
        (concat!(env!("CARGO_MANIFEST_DIR"), "/tests/tools/faults.c"), cluster.path("faults.so"));
    Ran::of(
        Command::new("cc").args(["-Wall", "-Werror", "-shared", "-fPIC", source, "-o", &library, "-ldl"]),
        "",
    )
    .ok();
    for myid in 1..=3 {
        let mut serve = cluster.serve(myid);
        serve.env("LD_PRELOAD", &library).env("STALL_WHILE_EXISTS", cluster.path(&format!("stall-{myid}")));
        cluster.start_as(myid, &mut serve);
    }
    cluster.await_voters(3);
    cluster.run("admin hand-over 1").ok();
    cluster.await_voters(3);
    if !on_member_3.is_empty() {
        cluster.kill(3);
        cluster.start_as(3, cluster.serve(3).env("LD_PRELOAD", &library).envs(on_member_3.iter().copied()));
    }
    cluster
}

#[test]
fn a_sound_ensemble_passes_until_it_elects_too_often_or_loses_its_quorum() {
    let mut cluster = Cluster::started(3, "");
    // These three depend on the machine.
    let sound =
        zabra(format!("doctor --skip shared-disk,disk-space,fsync --server {}", cluster.client(2))).ok();
    assert_eq!(sound.lines().filter(|line| line.starts_with("ok ")).count(), 14);
    expect(&cluster.run("doctor --json"), "shared-disk", "fault", "on one disk");

    for _ in 0..10 {
        cluster.run("admin hand-over").ok();
        cluster.await_voters(3);
    }
    expect(&cluster.run("doctor --json"), "elections", "fault", "elections in");

    [2, 3].into_iter().for_each(|myid| cluster.kill(myid));
    let ran = eventually("the loss of the quorum", || {
        Some(cluster.run(WITHOUT_TREE)).filter(|it| findings(it, "quorum", "fault").is_some())
    });
    expect(&ran, "members", "fault", "member 2: unreachable");
    expect(&ran, "clocks", "unknown", "member 2, member 3");
    assert_eq!(ran.code, 1);
    expect(&zabra(format!("{WITHOUT_TREE} --server {}", cluster.client(1))), "quorum", "fault", "no member");
}

#[test]
fn an_even_count_and_another_list_are_found() {
    let mut cluster = Cluster::started(2, "");
    cluster.kill(2);
    cluster.configure(2, 3, "");
    cluster.start(2);
    cluster.await_voters(2);
    let ran = cluster.run("doctor --json");
    expect(&ran, "voter-count", "fault", "2 voters");
    expect(&ran, "agreement", "fault", "member 2: zoo.cfg lists 1 (participant), 2 (participant), 3");
}

#[tokio::test(flavor = "multi_thread")]
async fn misbehaving_clients_are_found() {
    let cluster = Cluster::started(1, "maxClientCnxns=10");
    let client = cluster.connect(1).await;
    create_many(&client, "/leaked", 10_001, EPHEMERAL).await;
    client.create("/large", &[0; 10_241], PERSISTENT).await.unwrap();
    client.create("/fair", &[0; 10_240], PERSISTENT).await.unwrap();
    let _watches =
        try_join_all((0..10_001).map(|number| client.get_and_watch_data(&format!("/leaked/{number}"))))
            .await
            .unwrap();
    let _others = futures::future::join_all((0..7).map(|_| cluster.connect(1))).await;

    let (ran, session) = (cluster.run("doctor --json"), client.session_id().0);
    expect(&ran, "ephemerals", "fault", &format!("session {session:#x} owns 10001"));
    expect(&ran, "watches", "fault", &format!("session {session:#x} has 10001"));
    expect(&ran, "large-znodes", "fault", r#"["/large holds 10241 bytes"]"#);
    expect(&ran, "child-lists", "fault", "/leaked has 10001");
    expect(&ran, "connections", "fault", "of the 10 that maxClientCnxns");
}

#[test]
fn a_check_that_cannot_see_everything_does_not_pass() {
    let cluster = Cluster::started(1, "");
    let doctor = "doctor --json --skip shared-disk,disk-space,fsync";
    expect(&cluster.run(&format!("{doctor} --max-znodes 2")), "child-lists", "unknown", "--max-znodes");
    cluster.run("create /private x world:anyone:a").ok();
    let ran = cluster.run(doctor);
    expect(&ran, "large-znodes", "unknown", "ACLs hide");
    assert_eq!(ran.code, 3);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stalled_disk_shows_as_lag_then_as_a_queue_and_then_as_slow_syncs() {
    let cluster = with_faults(&[]);
    let client = cluster.connect(1).await;
    fs::write(cluster.path("stall-3"), "").unwrap();
    create_many(&client, "/a", 1500, PERSISTENT).await;
    expect(&cluster.run(WITHOUT_TREE), "lag", "fault", "member 3: 150");

    fs::write(cluster.path("stall-2"), "").unwrap();
    let writes = try_join_all((0..50).map(|_| client.set_data("/a", b"", None)));
    eventually("the queue", || {
        findings(&cluster.run(WITHOUT_TREE), "queue", "fault").filter(|it| it.contains("member 1: 5"))
    });

    tokio::time::sleep(Duration::from_secs(1)).await;
    ["stall-2", "stall-3"].into_iter().for_each(|flag| fs::remove_file(cluster.path(flag)).unwrap());
    writes.await.unwrap();
    eventually("the slow sync", || {
        findings(&cluster.run(WITHOUT_TREE), "fsync", "fault").filter(|it| it.contains("member 3"))
    });
}

#[test]
fn a_skewed_clock_and_a_blocked_port_are_found() {
    let cluster = with_faults(&[("CLOCK_AHEAD", "60"), ("BLOCKED_PORT", &ELECTION_PORT.to_string())]);
    let ran = cluster.run(WITHOUT_TREE);
    expect(&ran, "clocks", "fault", "member 3: its clock is at least");
    expect(
        &ran,
        "peer-ports",
        "fault",
        &format!("member 3: no way to member 1 at {}.1:{ELECTION_PORT}", cluster.subnet),
    );
}
