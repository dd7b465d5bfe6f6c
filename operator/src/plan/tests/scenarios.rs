//! The order of steps in the cases that users meet.

use zabra_base::MyId;

use super::{Harness, cluster::VOTERS};
use crate::{
    crd::{Spec, ZookeeperEnsemble},
    plan::{self, Reason},
    report,
};

fn ready(voters: u32) -> Harness {
    let mut harness = Harness::new(voters);
    assert_eq!(harness.settle().reason, Reason::Ready);
    harness.steps.clear();
    harness
}

#[test]
fn a_roll_takes_observers_then_followers_then_the_former_leader() {
    let mut harness = ready(3);
    harness.cluster.spec.observers = Some(1);
    harness.settle();
    harness.cluster.elect(MyId(2));
    harness.steps.clear();
    harness.cluster.spec.template = "better".into();
    harness.settle();
    harness.steps.dedup();
    let expected = [
        "restarting zk-east-0",
        "restarting zk-0",
        "restarting zk-2",
        "the leader zk-1 goes last, and hands over to zk-2",
        "restarting zk-1",
    ];
    assert_eq!(harness.steps, expected);
}

#[test]
fn a_bad_template_costs_one_pod_and_is_taken_back() {
    for voters in [1, 3, 5] {
        let mut harness = ready(voters);
        harness.cluster.spec.template = "bad".into();
        assert_eq!(harness.settle().reason, Reason::RollStalled);
        assert_eq!(harness.steps.len(), 2, "{:?}", harness.steps);
        assert_eq!(harness.cluster.sets[VOTERS].template, "good");
        harness.cluster.spec.template = "good".into();
        assert_eq!(harness.settle().reason, Reason::Ready);
        assert_eq!(harness.steps.len(), 2);
    }
}

#[test]
fn a_corrected_spec_heals_an_ensemble_that_never_started() {
    let mut harness = Harness::new(3);
    harness.cluster.spec.template = "bad".into();
    assert_eq!(harness.settle().message, "waiting for zk-0: crashes");
    harness.cluster.spec.template = "good".into();
    harness.settle();
    harness.assert_as_specified();
}

#[test]
fn retained_claims_are_looked_at_before_anything_is_founded() {
    let mut harness = ready(3);
    harness.excused = true;
    for myid in (1..=3).map(MyId) {
        harness.cluster.terminate(myid);
        harness.cluster.run_kubelet(myid);
    }
    harness.cluster.erase(MyId(1));
    harness.cluster.sets.clear();
    let before = std::mem::take(&mut harness.cluster.record);
    harness.cluster.spec.voters = 1;
    harness.settle();
    harness.assert_as_specified();
    assert_eq!(harness.cluster.record.ensemble_id, before.ensemble_id);
}

#[test]
fn a_deleted_claim_is_not_released_while_the_quorum_needs_it() {
    let mut harness = ready(3);
    harness.cluster.silent = Some(MyId(3));
    harness.cluster.slot(MyId(2)).member.claims.values_mut().for_each(|claim| claim.deleting = true);
    assert_eq!(harness.settle().reason, Reason::ChangingVolumes);
    assert_eq!(harness.steps, [""; 0]);
    harness.cluster.silent = None;
    harness.settle();
    harness.assert_as_specified();
}

#[test]
fn a_request_to_recover_does_nothing_while_members_are_merely_silent() {
    let mut harness = ready(3);
    harness.cluster.silent = harness.cluster.leader();
    harness.cluster.spec.recover_from = Some("zk-2".into());
    assert_eq!(harness.settle().reason, Reason::NoQuorum);
    assert_eq!(harness.steps, [""; 0]);
}

#[test]
fn an_ensemble_made_behind_the_operators_back_is_left_alone() {
    let mut harness = ready(1);
    harness.cluster.record.ensemble_id = Some("another".into());
    harness.cluster.spec.template = "better".into();
    assert_eq!(harness.settle().reason, Reason::Blocked);
    assert_eq!(harness.steps, [""; 0]);
}

#[test]
fn the_status_warns_of_one_zone_only_if_several_are_listed() {
    let mut world = ready(3).cluster.observe();
    for (member, zone) in world.voters.members.iter_mut().zip(["a", "a", "b"]) {
        let pod = member.pod.as_mut().unwrap();
        (pod.node, pod.zone) = (Some(member.name.clone()), Some(zone.into()));
    }
    let reason = |zones: &[&str]| {
        let mut ensemble = ZookeeperEnsemble::new("zk", Spec::default());
        ensemble.spec.voters.zones = zones.iter().map(ToString::to_string).collect();
        let status = report::status(&ensemble, &world, &world.record, &plan::plan(&world).verdict);
        status.condition("Spread").unwrap().reason.clone()
    };
    assert_eq!([reason(&[]), reason(&["a", "b"])], ["Spread", "MajorityInOneZone"]);
}
