use zabra_base::{Epoch, MyId};
use zabra_zab::{DiskWrite, Phase};

use crate::cluster::Cluster;

#[test]
fn diff_sends_only_what_is_missing() {
    let mut cluster = Cluster::of(3);
    cluster.submit(3, "a");
    cluster.crash(&[1]);
    cluster.submit(3, "b");
    cluster[1].written.clear();
    cluster.start(&[1]);
    assert_eq!(cluster[1].applied, ["a", "b"]);
    assert!(matches!(cluster[1].written[..], [DiskWrite::Append(_)]), "{:?}", cluster[1].written);
}

#[test]
fn trunc_removes_what_only_the_old_leader_logged() {
    let mut cluster = Cluster::of(3);
    cluster.submit(3, "a");
    cluster.isolate(3);
    cluster.submit(3, "lost");
    cluster.run_for(1500);
    cluster.submit(2, "b");
    cluster.heal();
    cluster.run_for(300);
    assert_eq!(cluster[3].applied, ["a", "b"]);
    assert_eq!(cluster[3].disk.log, cluster[2].disk.log);
}

#[test]
fn snap_serves_a_member_whose_batches_are_purged() {
    let mut cluster = Cluster::of(3);
    cluster.crash(&[1]);
    cluster.submit(3, "a");
    cluster.submit(3, "b");
    cluster.crash(&[2]);
    let now = cluster.now;
    cluster[3].compact(now);
    cluster.start(&[1]);
    cluster.run_for(100);
    cluster.submit(1, "c");
    assert_eq!(cluster[1].applied, ["a", "b", "c"]);
    assert!(cluster[1].written.iter().any(|write| matches!(write, DiskWrite::Snapshot(_))));
}

#[test]
fn snap_never_replaces_a_log_that_already_goes_further() {
    let mut cluster = Cluster::of(3);
    cluster.crash(&[2]);
    cluster.submit(3, "a");
    cluster.crash(&[1]);
    let now = cluster.now;
    cluster[3].compact(now);
    cluster.start(&[1]);
    cluster.run_for(500);
    assert_eq!((cluster.status(1).phase, &cluster[1].applied[..]), (Phase::Following, &["a".to_owned()][..]));
    assert!(!cluster[1].written.iter().any(|write| matches!(write, DiskWrite::Snapshot(_))));
}

/// ZOOKEEPER-4643: with the epoch first, a crash leaves a short log that wins the next election.
#[test]
fn the_history_is_on_disk_before_the_epoch() {
    let mut cluster = Cluster::of(3);
    cluster.crash(&[1]);
    cluster.submit(3, "a");
    cluster.crash(&[3]);
    cluster[1].stall_at = |write| matches!(write, DiskWrite::Append(_));
    cluster.start(&[1]);
    cluster.run_for(100);
    assert_eq!(cluster.status(1).leader, cluster.status(2).leader);
    assert!(matches!(cluster[1].unwritten.make_contiguous(), [DiskWrite::Append(_)]));

    cluster.crash(&[1, 2]);
    cluster.start(&[1, 3]);
    cluster.run_for(100);
    assert_eq!(cluster[1].applied, ["a"]);
}

/// ZOOKEEPER-4646: a leader that serves sooner shows entries that the next election may drop.
#[test]
fn the_leader_serves_only_once_a_quorum_has_stored_its_epoch() {
    let mut cluster = Cluster::of(3);
    cluster[1].stall_at = |write| matches!(write, DiskWrite::Epochs(epochs) if epochs.current == Epoch(2));
    cluster.crash(&[3]);
    cluster.run_for(500);
    assert_eq!(cluster.status(2).phase, Phase::Syncing);
    cluster[1].stall_at = |_| false;
    cluster.settle();
    assert_eq!(cluster.leaders(), [2]);
}

/// ZOOKEEPER-4837: replaying the whole log shows entries that are cut a moment later.
#[test]
fn start_up_applies_only_committed_entries() {
    let mut cluster = Cluster::of(3);
    cluster.submit(3, "a");
    cluster.isolate(3);
    cluster.submit(3, "uncommitted");
    cluster.crash(&[3]);
    cluster.start(&[3]);
    assert_eq!(cluster[3].applied, ["a"]);
}

/// ZOOKEEPER-4394: proposals that arrive during a sync take another path, and their commits miss them.
#[test]
fn proposals_made_during_a_sync_follow_it_on_the_same_stream_and_one_ack_commits_them_all() {
    let mut cluster = Cluster::of(3);
    cluster.crash(&[1]);
    cluster.submit(3, "a");
    cluster[1].stall_at = |_| true;
    cluster[2].stall_at = |_| true;
    cluster.start(&[1]);
    for entry in ["b", "c"] {
        cluster.submit(3, entry);
        cluster.run_for(10);
    }
    assert_eq!((cluster.status(1).phase, cluster[3].applied.len()), (Phase::Syncing, 1));
    cluster[1].stall_at = |_| false;
    cluster.settle();
    assert_eq!(cluster[1].disk.log, cluster[3].disk.log);
    assert_eq!(cluster[1].applied, ["a", "b", "c"]);
}

/// ZOOKEEPER-4712: writes for the last leader land in the middle of the next one's history.
#[test]
fn a_member_drains_its_disk_before_it_syncs() {
    let mut cluster = Cluster::of(5);
    cluster[1].stall_at = |_| true;
    cluster.submit(5, "a");
    cluster.crash(&[5]);
    cluster.run_for(300);
    let is_fed = |cluster: &Cluster| {
        cluster.status(4).leading.unwrap().learners.iter().any(|learner| learner.member.id == MyId(1))
    };
    assert!(cluster.status(1).leader == Some(MyId(4)) && !is_fed(&cluster));
    cluster[1].stall_at = |_| false;
    cluster.settle();
    assert!(is_fed(&cluster));
}
