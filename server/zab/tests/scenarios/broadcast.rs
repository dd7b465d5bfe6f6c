use bytes::Bytes;
use zabra_base::{Epoch, Zxid};
use zabra_zab::Phase;

use crate::cluster::{Cluster, roster};

#[test]
fn entries_from_all_members_are_applied_in_one_order() {
    let mut cluster = Cluster::of(3);
    for (id, entry) in [(1, "a"), (3, "b"), (2, "c")] {
        cluster.submit(id, entry);
    }
    assert!((1..=3).all(|id| cluster[id].applied == ["a", "b", "c"]));
}

#[test]
fn an_entry_commits_only_when_it_is_durable_on_a_quorum() {
    let mut cluster = Cluster::of(3);
    cluster[1].stall_at = |_| true;
    cluster[3].stall_at = |_| true;
    cluster.submit(3, "a");
    cluster.submit(3, "b");
    assert_eq!(cluster[2].disk.log.len(), 2, "proposals do not wait for earlier ones");
    assert!(cluster[3].applied.is_empty());
    cluster[1].stall_at = |_| false;
    cluster.settle();
    assert_eq!(cluster[3].applied, ["a", "b"]);
}

/// ZOOKEEPER-2136: a deposed leader answers `sync` from its own stale state.
#[test]
fn a_confirmation_needs_a_quorum_round_begun_after_it() {
    let mut cluster = Cluster::of(3);
    cluster.submit(3, "a");
    cluster.zab(1).confirm(Bytes::new());
    cluster.settle();
    assert_eq!(cluster[1].confirmed, [Zxid::new(Epoch(1), 1)]);

    cluster.isolate(3);
    cluster.zab(3).confirm(Bytes::new());
    cluster.run_for(500);
    assert_eq!(cluster.leaders(), [3]);
    assert!(cluster[3].confirmed.is_empty());
}

#[test]
fn a_leader_without_a_quorum_steps_down() {
    let mut cluster = Cluster::of(3);
    cluster.crash(&[1, 2]);
    cluster.run_for(1200);
    assert_eq!(cluster.status(3).phase, Phase::Looking);
}

/// ZOOKEEPER-2247: a leader whose disk has stopped goes on answering heartbeats.
#[test]
fn a_leader_whose_disk_stops_steps_down() {
    let mut cluster = Cluster::of(3);
    cluster[3].stall_at = |_| true;
    cluster.submit(1, "a");
    cluster.run_for(10_200);
    assert_eq!(cluster.leaders(), [2]);
    assert_eq!(cluster[2].applied, ["a"]);
}

/// ZOOKEEPER-1277: the counter carries into the epoch.
#[test]
fn a_new_epoch_starts_before_the_counter_ends() {
    let mut cluster = Cluster::listing(&roster(&[1, 2, 3], &[]));
    (1..=3).for_each(|id| cluster[id].settings.limits.last_counter = 2);
    cluster.start(&[1, 2, 3]);
    for entry in ["a", "b", "dropped with the route", "c"] {
        cluster.submit(3, entry);
    }
    assert_eq!(cluster[1].applied, ["a", "b", "c"]);
    assert_eq!(cluster.status(1).logged, Zxid::new(Epoch(2), 1));
}
