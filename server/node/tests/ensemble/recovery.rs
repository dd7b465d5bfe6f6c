use std::{fs, path::Path};

use zabra_node::{Config, Ensemble, Error, Member, MyId};

use crate::{raw::four_letter_word, support::*};

async fn fill(ensemble: &Ensemble, through: MyId, count: usize) {
    let client = connect(ensemble, through).await;
    for _ in 0..count {
        client.create("/node-", b"data", SEQUENTIAL).await.unwrap();
    }
}

async fn count(ensemble: &Ensemble, through: MyId) -> usize {
    connect(ensemble, through).await.list_children("/").await.unwrap().len() - 1
}

fn files_under(dir: &Path) -> Vec<std::path::PathBuf> {
    fs::read_dir(dir.join("zabra")).unwrap().map(|entry| entry.unwrap().path()).collect()
}

/// Flips a bit in a value that the log holds.
fn damage_log(dir: &Path) {
    let find = |path: std::path::PathBuf| {
        let bytes = fs::read(&path).ok()?;
        Some((bytes.windows(4).position(|window| window == b"data")?, bytes, path))
    };
    let (offset, mut bytes, path) = files_under(dir).into_iter().find_map(find).unwrap();
    bytes[offset] ^= 1;
    fs::write(path, bytes).unwrap();
}

#[tokio::test]
async fn everything_acknowledged_survives_a_crash_of_all_members() {
    let snapshots = |config: &mut Config| config.storage.snapshot_after_entries = Some(40);
    let mut ensemble = Ensemble::builder().configure(snapshots).start().unwrap();
    fill(&ensemble, MyId(1), 100).await;
    (1..=3).for_each(|id| drop(ensemble.take(MyId(id))));
    (1..=3).for_each(|id| ensemble.restart(MyId(id)).unwrap());
    ensemble.wait_until_ready().unwrap();
    assert_eq!(count(&ensemble, MyId(2)).await, 100);
}

#[tokio::test]
async fn a_wiped_voter_is_refilled_and_gets_its_vote_back() {
    let mut ensemble = three_voters();
    fill(&ensemble, MyId(1), 50).await;
    ensemble.take(MyId(1));
    fs::remove_dir_all(&ensemble.config(MyId(1)).unwrap().storage.data_dir).unwrap();
    ensemble.restart(MyId(1)).unwrap();
    let refilled = address(&ensemble, MyId(1));
    eventually("a vote", || four_letter_word(&refilled, "srvr").contains("Mode: follower").then_some(()));
    ensemble.take(MyId(3));
    assert_eq!(count(&ensemble, MyId(1)).await, 50);
}

#[tokio::test]
async fn a_damaged_log_is_repaired_from_the_peers() {
    let mut ensemble = three_voters();
    fill(&ensemble, MyId(1), 50).await;
    ensemble.take(MyId(1));
    let dir = ensemble.config(MyId(1)).unwrap().storage.log_dir.clone();
    damage_log(&dir);
    ensemble.restart(MyId(1)).unwrap();
    ensemble.wait_until_ready().unwrap();
    assert_eq!(count(&ensemble, MyId(1)).await, 50);
    assert!(files_under(&dir).iter().any(|path| path.ends_with("damaged")));
}

#[tokio::test]
async fn a_lone_member_with_a_damaged_log_refuses_to_start() {
    let mut ensemble = Ensemble::builder().voters(1).start().unwrap();
    fill(&ensemble, MyId(1), 5).await;
    ensemble.take(MyId(1));
    damage_log(&ensemble.config(MyId(1)).unwrap().storage.log_dir);
    assert!(matches!(ensemble.restart(MyId(1)), Err(Error::Damaged(_))));
}

#[tokio::test]
async fn a_member_behind_the_purged_log_is_sent_a_snapshot() {
    let snapshots = |config: &mut Config| config.storage.snapshot_after_bytes = Some(4 << 20);
    let mut ensemble = Ensemble::builder().configure(snapshots).start().unwrap();
    let (leader, follower) = leader_and_follower(&ensemble);
    ensemble.take(follower);
    let client = connect(&ensemble, leader).await;
    client.create("/big", b"", PERSISTENT).await.unwrap();
    for round in 0..80 {
        client.set_data("/big", &vec![round; 1_000_000], None).await.unwrap();
    }
    ensemble.restart(follower).unwrap();
    ensemble.wait_until_ready().unwrap();
    assert_eq!(connect(&ensemble, follower).await.get_data("/big").await.unwrap().0[0], 79);
    let sent = |member: &Member| {
        four_letter_word(&address(&ensemble, member.myid()), "mntr").contains("zk_snap_count\t1")
    };
    assert!(ensemble.members().any(sent));
}

#[test]
fn a_second_member_on_the_same_directory_is_refused() {
    let dir = tempfile::tempdir().unwrap();
    let mut config = Config::standalone(dir.path());
    config.clients.plain = None;
    let _first = Member::start(config.clone()).unwrap();
    let error = Member::start(config).err().unwrap().to_string();
    assert!(error.contains("another process is using"), "{error}");
}
