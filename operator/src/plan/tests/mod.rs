//! The planner against a model of Kubernetes and of the members.

mod cluster;
mod operator;
mod random;
mod scenarios;
mod servers;

use zabra_base::MyId;

use self::{cluster::Cluster, operator::Pass};
use super::{Reason, Verdict};

/// What happens to a member without anyone's doing, in the order in which it would come up.
const PROGRESS: [fn(&mut Cluster, MyId); 7] = [
    Cluster::collect_claims,
    Cluster::run_set_controller,
    Cluster::run_kubelet,
    |cluster, myid| {
        if cluster.leader().is_none() {
            cluster.elect(myid)
        }
    },
    Cluster::contact,
    Cluster::move_vote,
    Cluster::publish_status,
];

/// Runs the model, and checks the operator's promises after every move.
struct Harness {
    cluster: Cluster,
    /// A fault, or the restart of a lone voter, may have cost the quorum, and the ensemble has not healed since.
    excused: bool,
    /// The messages of the steps that were tried.
    steps: Vec<String>,
}

impl Harness {
    fn new(voters: u32) -> Self {
        Self { cluster: Cluster::new(voters), excused: true, steps: Vec::new() }
    }

    /// Most voters run, and are not being stopped.
    fn has_quorum(&self) -> bool {
        let slots = &self.cluster.slots;
        self.cluster.is_majority(|myid| slots[&myid].running && slots[&myid].member.live_pod().is_some())
    }

    /// Most voters have their data, and are not about to lose it.
    fn has_data(&self) -> bool {
        let slots = &self.cluster.slots;
        self.cluster.is_majority(|myid| {
            !slots[&myid].member.has_lost_a_claim() || slots[&myid].member.live_pod().is_some()
        })
    }

    fn progress(&mut self, action: usize, myid: MyId) {
        PROGRESS[action](&mut self.cluster, myid);
        assert!(
            self.excused || self.has_quorum() && self.has_data(),
            "lost without a fault, after {:#?}",
            self.steps
        );
    }

    fn finish(&mut self, pass: Pass) -> Verdict {
        let verdict = pass.plan.verdict.clone();
        let (was_serving, had_data) = (self.cluster.leader().is_some() && self.has_quorum(), self.has_data());
        let is_lone = self.cluster.ensemble.as_ref().is_some_and(|it| it.committed.seats.len() == 1);
        self.steps.extend(verdict.step.as_ref().map(|_| verdict.message.clone()));
        pass.finish(&mut self.cluster);
        assert!(self.has_quorum() || !was_serving || is_lone, "the quorum was broken by {:#?}", self.steps);
        assert!(self.has_data() || !had_data, "live data was deleted by {:#?}", self.steps);
        self.excused |= is_lone && !self.has_quorum();
        verdict
    }

    /// Everything gets one turn.
    fn round(&mut self) -> Verdict {
        self.cluster.pass_time(3);
        for action in 0..PROGRESS.len() {
            for myid in Vec::from_iter(self.cluster.slots.keys().copied()) {
                self.progress(action, myid);
            }
        }
        let verdict = self.finish(Pass::begin(&self.cluster));
        self.excused &= verdict.reason != Reason::Ready;
        verdict
    }

    /// Runs until the ensemble is ready or nothing has been done for long.
    fn settle(&mut self) -> Verdict {
        let mut idle = 0;
        for _ in 0..400 {
            let verdict = self.round();
            idle = if verdict.step.is_some() { 0 } else { idle + 1 };
            if verdict.reason == Reason::Ready || idle > 20 {
                return verdict;
            }
        }
        panic!("the operator never rests: {:#?}", &self.steps[self.steps.len() - 10..]);
    }

    /// Checks the model itself, not the operator's word for it.
    fn assert_as_specified(&self) {
        let Cluster { spec, slots, ensemble, .. } = &self.cluster;
        let seats = &ensemble.as_ref().unwrap().committed.seats;
        assert!(seats.keys().map(|myid| myid.0).eq(1..=spec.voters.into()), "{seats:?}");
        for (myid, slot) in slots {
            let size = if slot.group == cluster::VOTERS { spec.voters } else { spec.observers.unwrap_or(0) };
            let revision = slot.member.pod.as_ref().map(|pod| &pod.revision);
            assert_eq!(revision, (slot.ordinal < size).then_some(&spec.template), "{myid}");
            if slot.ordinal < size {
                assert!(self.cluster.serves(*myid) && !slot.member.has_lost_a_claim(), "{myid}");
                assert!(seats.get(myid).is_none_or(|disk| *disk == slot.disk), "{myid}");
                assert!(
                    slot.member
                        .claims
                        .values()
                        .all(|it| it.volume.storage_class_name.as_ref() == Some(&spec.class))
                );
            }
        }
    }
}
