use std::time::Duration;

use zabra_base::{Epoch, MyId};
use zabra_zab::{DiskWrite, Envelope, History, Input, Phase, Signal};

use crate::cluster::{Cluster, roster};

#[test]
fn a_reset_link_starts_an_election_at_once_and_the_highest_myid_breaks_the_tie() {
    let mut cluster = Cluster::of(3);
    cluster.crash(&[3]);
    assert_eq!(cluster.leaders(), [2]);
}

#[test]
fn the_longer_log_beats_the_higher_myid() {
    let mut cluster = Cluster::of(3);
    cluster.crash(&[2]);
    cluster.submit(3, "a");
    cluster.crash(&[3]);
    cluster.start(&[2]);
    cluster.run_for(100);
    assert_eq!(cluster.leaders(), [1]);
    assert_eq!(cluster[2].applied, ["a"]);
}

#[test]
fn the_later_epoch_beats_the_longer_log() {
    let mut cluster = Cluster::of(3);
    cluster.isolate(3);
    cluster.submit(3, "never committed");
    cluster.run_for(1500);
    assert_eq!(cluster.leaders(), [2]);
    cluster.crash(&[2, 3]);
    cluster.heal();
    cluster.start(&[3]);
    cluster.run_for(100);
    assert_eq!(cluster.leaders(), [1]);
    assert!(cluster[3].applied.is_empty());
}

#[test]
fn a_member_that_rejoins_neither_deposes_the_leader_nor_raises_its_epoch() {
    let mut cluster = Cluster::of(3);
    cluster.isolate(1);
    cluster.run_for(30_000);
    assert_eq!(cluster[1].disk.epochs.accepted, Epoch(1));
    cluster.heal();
    cluster.run_for(300);
    assert_eq!((cluster.leaders(), cluster.status(3).epoch), (vec![3], Epoch(1)));
    assert_eq!(cluster.status(1).phase, Phase::Following);
}

#[test]
fn a_voter_that_hears_its_leader_backs_nobody_else() {
    let mut cluster = Cluster::of(3);
    cluster.cut(3, 2);
    cluster.cut(2, 3);
    cluster.run_for(5000);
    assert_eq!((cluster.leaders(), cluster.status(3).epoch), (vec![3], Epoch(1)));
}

#[test]
fn the_best_member_gives_way_when_it_cannot_hear_a_quorum() {
    let mut cluster = Cluster::of(3);
    cluster.cut(1, 3);
    cluster.cut(2, 3);
    cluster.run_for(3000);
    assert_eq!(cluster.leaders(), [2]);
}

#[test]
fn a_vote_is_sent_only_once_it_is_on_disk() {
    let mut cluster = Cluster::of(3);
    cluster[1].stall_at = |write| matches!(write, DiskWrite::Epochs(_));
    cluster.crash(&[3]);
    cluster.run_for(2000);
    assert_eq!(cluster[2].disk.epochs.current, Epoch(1), "member 2 never won");
}

#[test]
fn a_member_drains_its_disk_before_it_votes() {
    let mut cluster = Cluster::of(3);
    cluster[2].stall_at = |_| true;
    cluster.submit(3, "a");
    cluster.crash(&[3]);
    cluster.run_for(2000);
    assert_eq!(cluster[1].disk.epochs.accepted, Epoch(1), "member 2 advertised an entry that is not durable");
    cluster[2].stall_at = |_| false;
    cluster.run_for(200);
    assert_eq!(cluster.leaders(), [2]);
}

#[test]
fn a_promise_to_a_failed_candidate_does_not_shut_a_voter_out() {
    let mut cluster = Cluster::of(3);
    cluster.crash(&[1]);
    cluster[1].disk.epochs.accepted = Epoch(7);
    cluster.start(&[1]);
    cluster.run_for(300);
    assert_eq!((cluster.status(1).phase, cluster.status(1).epoch), (Phase::Following, Epoch(8)));
}

#[test]
fn a_handover_overrides_the_tie_break_and_waits_for_the_successor_to_catch_up() {
    let mut cluster = Cluster::of(3);
    cluster[1].stall_at = |_| true;
    cluster.submit(3, "a");
    cluster.zab(3).hand_over(Some(MyId(1))).unwrap();
    cluster.settle();
    assert_eq!(cluster.leaders(), [3]);
    cluster[1].stall_at = |_| false;
    cluster.settle();
    assert_eq!(cluster.leaders(), [1]);
    assert_eq!(cluster[1].applied, ["a"]);
}

#[test]
fn an_observer_learns_everything_and_completes_no_quorum() {
    let mut cluster = Cluster::listing(&roster(&[1, 2, 3], &[4]));
    cluster.start(&[1, 2, 3, 4]);
    cluster.run_for(200);
    cluster.submit(4, "a");
    assert_eq!((cluster.status(4).phase, &cluster[4].applied[..]), (Phase::Observing, &["a".to_owned()][..]));
    cluster.crash(&[1, 2]);
    cluster.submit(4, "b");
    cluster.run_for(3000);
    assert!(cluster.leaders().is_empty());
    assert_eq!(cluster[3].applied, ["a"]);
}

#[test]
fn a_refusal_does_not_undo_a_campaign_that_a_quorum_has_granted() {
    let mut cluster = Cluster::of(3);
    cluster[2].stall_at = |write| matches!(write, DiskWrite::Epochs(_));
    cluster.crash(&[3]);
    let (from, ensemble) =
        (cluster.status(2).membership.voters().last().unwrap(), cluster.status(2).ensemble);
    let refusal = Signal::Vote { epoch: Epoch(2), granted: false };
    let now = cluster.now;
    cluster.zab(2).handle(Input::Signal(Envelope { from, to: MyId(2), ensemble }, refusal), now);
    cluster[2].stall_at = |_| false;
    cluster.settle();
    assert_eq!((cluster.leaders(), cluster.status(2).epoch), (vec![2], Epoch(2)));
}

#[test]
fn entries_go_on_in_the_turn_in_which_a_handover_is_given_up() {
    let mut cluster = Cluster::of(3);
    cluster[1].stall_at = |_| true;
    cluster.submit(3, "a");
    cluster.zab(3).hand_over(Some(MyId(1))).unwrap();
    cluster.submit(3, "b");
    cluster.run_for(990);
    assert_eq!(cluster.zab(3).log().last().counter(), 1);
    cluster.now += Duration::from_millis(10);
    cluster.step(3);
    assert_eq!(cluster.zab(3).log().last().counter(), 2);
}

#[test]
fn a_member_that_refuses_faster_than_the_others_vote_does_not_block_the_election() {
    let mut cluster = Cluster::of(3);
    cluster.crash(&[1]);
    cluster[2].stall_at = |_| true;
    cluster.submit(3, "only on member 3");
    cluster.crash(&[2]);
    cluster.run_for(1200);
    // With the best history, it refuses every candidate, and it does not stand itself.
    cluster.zab(3).retire();
    cluster[1].stall_at = |write| matches!(write, DiskWrite::Epochs(_));
    cluster.start(&[1, 2]);
    cluster.run_for(100);
    cluster[1].stall_at = |_| false;
    cluster.settle();
    assert_eq!((cluster.leaders(), cluster.status(2).epoch), (vec![2], Epoch(2)));
}

/// Only the notice says what the candidate has witnessed, so a rolled-back member would vote.
#[test]
fn a_member_does_not_vote_for_a_candidate_whose_notice_it_has_missed() {
    let mut cluster = Cluster::of(3);
    let status = cluster.status(3);
    cluster.crash(&[1, 2, 3]);
    cluster.start(&[1]);
    let envelope = Envelope { from: status.me, to: MyId(1), ensemble: status.ensemble };
    let history = History { epoch: status.epoch, last: status.logged };
    let now = cluster.now;
    cluster.zab(1).handle(Input::Signal(envelope, Signal::Campaign { epoch: Epoch(2), history }), now);
    cluster.settle();
    assert_eq!(cluster[1].disk.epochs.accepted, Epoch(1));
}
