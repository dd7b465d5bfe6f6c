use std::time::Duration;

use bytes::Bytes;
use zabra_base::{Batch, Epoch, WallTime, Zxid};
use zabra_zab::{Input, Limits, Log, Output, Phase, Route, Signal, ToLearner};

use crate::cluster::{Cluster, roster};

fn batch_sizes(cluster: &Cluster, id: u64) -> Vec<u32> {
    cluster[id].disk.log.iter().map(Batch::entries_len).collect()
}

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
    cluster.run_for(10);
    assert_eq!(cluster[2].disk.log.len(), 2, "proposals do not wait for earlier ones to commit");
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
fn a_confirmation_asked_for_during_a_round_follows_it_at_once() {
    let mut cluster = Cluster::of(3);
    cluster.zab(3).confirm(Bytes::new());
    cluster.zab(1).confirm(Bytes::new());
    let now = cluster.now;
    // The first turn begins a round for the leader alone. One more turn ends it.
    cluster.step(3);
    cluster.step(1);
    cluster.deliver();
    cluster.step(1);
    cluster.deliver();
    let leader = cluster.zab(3);
    leader.advance(now, WallTime(0));
    let outputs: Vec<_> = std::iter::from_fn(|| leader.poll_output()).collect();
    assert!(outputs.contains(&Output::Confirmed(Zxid::ZERO)));
    assert!(outputs.iter().any(|output| matches!(output, Output::Signal(_, Signal::Heartbeat(_)))));
}

#[test]
fn a_lone_entry_never_waits_and_those_behind_it_share_a_batch() {
    let mut cluster = Cluster::of(3);
    (1..=2).for_each(|id| cluster[id].stall_at = |_| true);
    ["a", "b", "c"].into_iter().for_each(|entry| cluster.submit(3, entry));
    assert_eq!(batch_sizes(&cluster, 3), [1]);
    assert_eq!(cluster.zab(3).deadline(), cluster.now + Duration::from_millis(2));
    cluster[1].stall_at = |_| false;
    cluster.settle();
    assert_eq!(batch_sizes(&cluster, 3), [1, 2]);
}

#[test]
fn a_follower_gathers_entries_while_its_disk_is_busy_but_not_for_long() {
    let mut cluster = Cluster::of(3);
    cluster[1].stall_at = |_| true;
    ["a", "b", "c"].into_iter().for_each(|entry| cluster.submit(1, entry));
    assert_eq!(cluster[3].applied, ["a"]);
    assert_eq!(cluster.zab(1).deadline(), cluster.now + Duration::from_millis(2));
    cluster.run_for(10);
    assert_eq!(batch_sizes(&cluster, 3), [1, 2]);
}

#[test]
fn a_full_batch_does_not_wait() {
    let mut cluster = Cluster::of(3);
    (1..=2).for_each(|id| cluster[id].stall_at = |_| true);
    cluster.submit(3, "a");
    cluster.submit(3, &"b".repeat(Limits::default().batch));
    assert_eq!(batch_sizes(&cluster, 3), [1, 1]);
}

/// ZOOKEEPER-4925: a hole in the log goes unnoticed.
#[test]
fn a_batch_that_skips_its_predecessor_is_neither_appended_nor_replayed() {
    let mut cluster = Cluster::of(3);
    cluster.cut(3, 1);
    cluster.submit(3, "a");
    cluster.submit(3, "b");
    let second = cluster[3].disk.log[1].clone();
    let (now, follower) = (cluster.now, cluster.zab(1));
    let Some(Route::Following { link, .. }) = follower.route() else { panic!("member 1 follows") };
    let append = ToLearner::Append { batches: vec![second.clone()], committed: second.last };
    follower.handle(Input::FromLeader(link, append), now);
    assert_eq!((follower.log().last(), follower.route()), (Zxid::ZERO, None));
    assert!(!Log::default().replay(second));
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
