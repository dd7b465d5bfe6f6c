use zabra_base::{BatchKind, DiskId, Epoch, MyId, WallTime};
use zabra_zab::{DiskWrite, Membership, Phase};

use crate::{
    cluster::{Cluster, roster},
    machine::Disk,
};

fn memberships(cluster: &Cluster, id: u64) -> Vec<Vec<u64>> {
    let changes = cluster[id].disk.log.iter().filter(|batch| batch.kind == BatchKind::Membership);
    changes
        .map(|batch| Membership::decode(&batch.payload).unwrap().0.keys().map(|id| id.0).collect())
        .collect()
}

fn grow_to_five(cluster: &mut Cluster) {
    let five = roster(&[1, 2, 3, 4, 5], &[]);
    cluster.add(4, &five);
    cluster.add(5, &five);
    cluster.start(&[4, 5]);
    cluster.run_for(200);
}

#[test]
fn votes_move_one_at_a_time_and_each_waits_for_the_last_to_commit() {
    let mut cluster = Cluster::of(3);
    grow_to_five(&mut cluster);
    cluster[1].stall_at = |_| true;
    cluster[2].stall_at = |_| true;
    cluster.zab(3).set_roster(roster(&[1, 2, 3, 4, 5], &[]));
    cluster.run_for(300);
    assert_eq!(memberships(&cluster, 3), [[1, 2, 3, 4]]);
    cluster[1].stall_at = |_| false;
    cluster.run_for(300);
    assert_eq!(memberships(&cluster, 3), [vec![1, 2, 3, 4], vec![1, 2, 3, 4, 5]]);
}

#[test]
fn a_truncated_change_is_reverted() {
    let mut cluster = Cluster::of(3);
    grow_to_five(&mut cluster);
    cluster.isolate(3);
    cluster.zab(3).set_roster(roster(&[1, 2, 3, 4], &[]));
    cluster.settle();
    assert_eq!(cluster.voters(3), [1, 2, 3, 4]);
    cluster.run_for(1500);
    cluster.heal();
    cluster.run_for(300);
    assert_eq!(cluster.voters(3), [1, 2, 3]);
}

#[test]
fn a_leader_that_is_to_leave_hands_over_first() {
    let mut cluster = Cluster::of(3);
    (1..=3).for_each(|id| cluster.zab(id).set_roster(roster(&[1], &[])));
    cluster.run_for(500);
    assert_eq!((cluster.leaders(), cluster.voters(3)), (vec![1], vec![1]));
    assert_eq!(cluster.status(3).phase, Phase::Observing);
}

#[test]
fn a_wiped_voter_and_a_lagging_one_cannot_elect_each_other() {
    let mut cluster = Cluster::of(3);
    cluster.crash(&[1]);
    cluster.submit(3, "a");
    cluster.crash(&[2, 3]);
    cluster[2].disk = Disk::empty(22);
    cluster.start(&[1, 2]);
    cluster.run_for(5000);
    assert!(cluster.leaders().is_empty());

    cluster.start(&[3]);
    cluster.zab(3).set_roster(roster(&[1, 2, 3], &[]));
    cluster.run_for(500);
    assert_eq!(cluster[2].applied, ["a"]);
    assert_eq!(memberships(&cluster, 3), [vec![1, 3], vec![1, 2, 3]]);
    assert_eq!(cluster.status(1).membership.0[&MyId(2)].disk, DiskId(22));
}

#[test]
fn a_rolled_back_voter_learns_so_from_a_witness_and_does_not_vote() {
    let mut cluster = Cluster::of(3);
    let backup = cluster[2].disk.clone();
    cluster[1].stall_at = |_| true;
    cluster.submit(3, "a");
    cluster.run_for(200);
    cluster.crash(&[2]);
    cluster.cut(3, 1);
    cluster[1].unwritten.clear();
    cluster[2].disk = backup;
    cluster.start(&[2]);
    cluster.run_for(200);
    assert!(cluster[2].discarded);
    assert_eq!(cluster.status(2).phase, Phase::Blank);
}

#[test]
fn forced_recovery_starts_a_new_ensemble_that_former_members_cannot_join() {
    let mut cluster = Cluster::of(3);
    cluster.submit(3, "a");
    let server = roster(&[1], &[]).0[&MyId(1)].clone();
    assert!(cluster.zab(1).force_recovery(server.clone(), WallTime(0)).is_err(), "it has a leader");
    cluster.crash(&[2, 3]);
    cluster.zab(1).force_recovery(server, WallTime(0)).unwrap();
    cluster.settle();
    cluster.submit(1, "b");
    assert_eq!(cluster[1].applied, ["a", "b"]);
    cluster.start(&[2]);
    cluster.run_for(500);
    assert_eq!(cluster.status(2).phase, Phase::Looking);
}

/// Sooner, a change could compete with one that the last leader left on a minority.
#[test]
fn votes_move_only_once_a_quorum_holds_the_epoch_and_then_at_once() {
    let mut cluster = Cluster::of(3);
    cluster.submit(3, "a");
    grow_to_five(&mut cluster);
    cluster[1].stall_at = |write| matches!(write, DiskWrite::Epochs(epochs) if epochs.current == Epoch(2));
    cluster.crash(&[3]);
    cluster.zab(2).set_roster(roster(&[1, 2, 3, 4], &[]));
    cluster.run_for(350);
    assert!(cluster.status(4).epoch == Epoch(2) && memberships(&cluster, 2).is_empty());
    cluster[1].stall_at = |_| false;
    cluster.settle();
    assert_eq!(memberships(&cluster, 2), [[1, 2, 3, 4]]);
}

#[test]
fn applying_the_inherited_history_prompts_the_leader_to_move_votes() {
    let mut cluster = Cluster::of(1);
    cluster.submit(1, "a");
    cluster.crash(&[1]);
    let now = cluster.now;
    cluster[1].start(now);
    while cluster.leaders().is_empty() {
        cluster.step(1);
    }
    let leader = cluster.zab(1);
    assert!(!leader.has_work());
    assert!(leader.next_committed().is_some() && leader.has_work());
}
