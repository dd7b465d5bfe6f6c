//! The only way in which a member that may be serving is taken down.

use super::{Leader, Reason, Step, Verdict, awaited};
use crate::world::{Group, Member, ObjectId, World};

pub struct Disruption<'a> {
    pub group: &'a Group,
    pub member: &'a Member,
    /// The claims to delete with its pod.
    pub claims: Vec<ObjectId>,
    pub reason: Reason,
    /// Such as "restarting zk-0".
    pub action: String,
}

impl Disruption<'_> {
    pub fn when_safe(self, world: &World, leader: &Leader) -> Verdict {
        let obstacle = if self.group.pool().is_some() {
            self.obstacle_in_pool(leader)
        } else {
            self.obstacle_to_quorum(world, leader)
        };
        if let Some(obstacle) = obstacle {
            return obstacle;
        }
        let pod = self.member.live_pod().map(|pod| pod.id.clone());
        let step = match pod {
            Some(pod) if self.member.is_ready() => Step::Evict { pod, claims: self.claims },
            None if self.claims.is_empty() => return self.wait_for(awaited(self.member)),
            pod => Step::Delete { pod, claims: self.claims },
        };
        Verdict::take(step, self.reason, self.action)
    }

    fn obstacle_in_pool(&self, leader: &Leader) -> Option<Verdict> {
        let unready = self.group.current().iter().find(|other| !leader.is_served_by(other))?;
        leader.is_served_by(self.member).then(|| self.wait_for(awaited(unready)))
    }

    fn obstacle_to_quorum(&self, world: &World, leader: &Leader) -> Option<Verdict> {
        let member = self.member;
        let absent =
            leader.listed_voters().find(|other| other.myid != member.myid && !leader.counts_on(other));
        let wait_for_others = || self.wait_for(absent.map_or("the leader to move the votes".into(), awaited));
        // One that works goes only at full strength, as its disruption budget also demands.
        if (leader.is(member) || leader.counts_on(member)) && (absent.is_some() || !leader.report.settled) {
            return Some(wait_for_others());
        }
        let loses_data = !self.claims.is_empty() || member.has_lost_a_claim();
        if loses_data && world.voter_count == 1 && leader.report.seats.len() < 3 && leader.counts_on(member) {
            let message = format!("{} would cost the quorum; scale to 3 voters first", self.action);
            return Some(Verdict::wait(Reason::Blocked, message));
        }
        // A lone voter's restart is an outage that the user has chosen.
        if leader.is(member) && leader.report.seats.len() == 1 && world.voter_count == 1 {
            return loses_data.then(wait_for_others);
        }
        if leader.is(member) {
            return Some(hand_over(leader, leader.listed_voters(), self.reason, "goes last"));
        }
        (!leader.can_spare(member)).then(wait_for_others)
    }

    fn wait_for(&self, what: String) -> Verdict {
        Verdict::wait(self.reason, format!("before {}, waiting for {what}", self.action))
    }
}

/// Chooses the next of `candidates` in turn that is fit to lead. `why` completes "the leader ...".
pub fn hand_over<'a>(
    leader: &Leader,
    candidates: impl Iterator<Item = &'a Member>,
    reason: Reason,
    why: &str,
) -> Verdict {
    let name = &leader.member.name;
    let fit = candidates.filter(|member| !leader.is(member) && leader.counts_on(member));
    let Some(successor) =
        fit.min_by_key(|member| (member.has_lost_a_claim(), member.myid < leader.member.myid))
    else {
        return Verdict::wait(
            reason,
            format!("the leader {name} {why}; waiting for a successor to catch up"),
        );
    };
    let step = Step::HandOver {
        leader: leader.member.myid,
        ensemble: leader.ensemble,
        epoch: leader.report.epoch,
        successor: successor.myid,
    };
    Verdict::take(step, reason, format!("the leader {name} {why}, and hands over to {}", successor.name))
}
