//! Imports what real servers wrote under load, with the commands of docs/migration.md.

use std::fs;

use serde_json::Value;
use zookeeper_client::{Acls, CreateMode, SessionState};

use crate::{
    apache,
    support::{Cluster, EPHEMERAL, contents, eventually, zabra},
};

const MATCHES: &str = "matches Apache's digest";

/// The guide's one command that begins with `start`, aimed at these servers.
fn from_guide(start: &str, apache: &Cluster, ours: &Cluster) -> String {
    let mut commands = include_str!("../../../../docs/migration.md")
        .lines()
        .map(str::trim)
        .filter(|line| line.starts_with(start));
    let command = commands.next().unwrap().strip_prefix("zabra ").unwrap();
    assert!(commands.all(|other| other.ends_with(command)));
    (command.replace("zk1:2181", &apache.client(1)))
        .replace("/etc/zookeeper/zoo.cfg", &apache.zoo_cfg(1))
        .replace("/etc/zabra/zoo.cfg", &ours.zoo_cfg(1))
}

fn znodes(dump: &str) -> Vec<Value> {
    let mut znodes = zabra(dump).json_lines();
    znodes.retain(|znode| znode["path"] != "/zookeeper/config");
    znodes
}

async fn migrate(mut apache: Cluster, voters: u64, verdict: &str) {
    apache::load(&apache).await;
    let mut ours = Cluster::configured_at(apache.subnet.clone(), 3, "");
    let [status, dump, import, serve] = ["status", "dump", "import", "serve"]
        .map(|verb| from_guide(&format!("zabra {verb} "), &apache, &ours));
    assert_eq!(zabra(&status).ok().lines().count() as u64, 1 + voters);
    let holder = apache.connect(1).await;
    holder.create("/lock", b"", EPHEMERAL).await.unwrap();
    let before = znodes(&dump);
    assert!(before.len() > 2400);
    (1..=voters).for_each(|myid| apache.kill(myid));

    let source = contents(&apache.data_dir(1));
    assert!(zabra(&import).ok().contains(verdict));
    zabra(&import).fails(1, "never overwritten");
    assert!(contents(&apache.data_dir(1)) == source);
    ours.start_as(1, &mut crate::support::command(&format!("{serve} --log error")));
    [2, 3].into_iter().for_each(|myid| ours.start(myid));
    ours.await_voters(3);
    zabra(&status).ok();

    eventually("the old session", || (holder.state() == SessionState::SyncConnected).then_some(()));
    assert_eq!(holder.list_ephemerals("/").await.unwrap(), ["/lock"]);
    assert_same(&znodes(&format!("dump --json --server {}", ours.client(3))), &before);
    // Each of the 40 rounds made three children.
    let sequential = CreateMode::PersistentSequential.with_acls(Acls::anyone_all());
    assert_eq!(holder.create("/worker-0/job-", b"", &sequential).await.unwrap().1.into_i64(), 120);
    older_snapshots_give_the_same(&apache, verdict, &before);
}

#[track_caller]
fn assert_same(found: &[Value], expected: &[Value]) {
    found.iter().zip(expected).for_each(|(found, expected)| assert_eq!(found, expected));
    assert_eq!(found.len(), expected.len());
}

/// Damages the snapshots one by one, from the newest.
fn older_snapshots_give_the_same(apache: &Cluster, verdict: &str, expected: &[Value]) {
    let mut snapshots: Vec<_> = contents(&apache.data_dir(1).join("version-2"))
        .into_iter()
        .filter_map(|(path, bytes)| {
            let zxid = path.file_name()?.to_str()?.strip_prefix("snapshot.")?.split('.').next()?;
            Some((u64::from_str_radix(zxid, 16).ok()?, path, bytes))
        })
        .collect();
    snapshots.sort();
    assert!(snapshots.len() > 5, "{} snapshots", snapshots.len());
    for (_, path, bytes) in snapshots.iter().skip(1).rev().take(4) {
        fs::write(path, &bytes[..bytes.len() / 2]).unwrap();
        let mut alone = Cluster::configured(1, "");
        let ran = zabra(format!("import --from {} {}", apache.zoo_cfg(1), alone.zoo_cfg(1)));
        assert!(
            ran.err.contains(&format!("damaged snapshot: {path:?} at byte")) && ran.out.contains(verdict),
            "{ran:?}"
        );
        alone.start_all(1);
        assert_same(&znodes(&format!("dump --json --server {}", alone.client(1))), expected);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn from_an_ensemble_of_3_9_with_snappy() {
    migrate(apache::start("APACHE_3_9", 3, "snapshot.compression.method=snappy"), 3, MATCHES).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn from_a_standalone_3_8_with_gzip() {
    migrate(apache::start("APACHE_3_8", 1, "snapshot.compression.method=gz"), 1, MATCHES).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn from_files_without_what_3_6_added() {
    migrate(
        apache::start("APACHE_3_8", 1, "digest.enabled=false closeSessionTxn.enabled=false"),
        1,
        "no digest",
    )
    .await;
}
