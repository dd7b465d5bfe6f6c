//! Rolling restarts: broken members, then Observers, then followers, then the former leader.

use k8s_openapi::jiff::SignedDuration;

use super::{Leader, Reason, Step, Verdict, awaited, disruption::Disruption, trial};
use crate::{
    crd::Record,
    world::{Group, Member, Role, World},
};

/// A running member that has not served for this long is not just in an election.
const BROKEN_AFTER: SignedDuration = SignedDuration::from_secs(30);

/// Needs no leader, so that a corrected spec also heals an ensemble in which every pod fails.
pub fn restart_broken(world: &World, leader: Option<&Leader>, record: &Record) -> Option<Verdict> {
    let member = outdated(world, record).find(|member| is_broken(world, leader, member))?;
    let step = Step::Delete { pod: Some(member.live_pod()?.id.clone()), claims: Vec::new() };
    Some(Verdict::take(step, Reason::Restarting, format!("restarting {}, which does not serve", member.name)))
}

/// Silence alone is no evidence: it may be the operator that is cut off.
fn is_broken(world: &World, leader: Option<&Leader>, member: &Member) -> bool {
    let Some(pod) = member.live_pod() else { return false };
    if pod.ready || member.role().serves() || member.role() == Role::Syncing || member.has_lost_a_claim() {
        return false;
    }
    let is_stopped = !pod.running && member.report.is_none();
    let is_stuck = world.now.duration_since(pod.since) >= BROKEN_AFTER;
    let may_be_needed = match leader {
        Some(leader) => leader.feeds(member),
        None => world.voters.members.iter().any(|voter| voter.is_ready() || voter.role().serves()),
    };
    (is_stopped || is_stuck) && !may_be_needed
}

pub fn restart_next(world: &World, leader: &Leader, record: &Record) -> Option<Verdict> {
    let wait = |what: String| Some(Verdict::wait(Reason::Restarting, format!("waiting for {what}")));
    // A pool with a pod stranded on an unreachable node must not hold up the rest.
    let in_reach =
        |group: &&Group| group.pool().is_none() || !group.members.iter().any(|it| is_stranded(world, it));
    for group in world.groups().filter(|group| group.wanted.is_some() && group.set.is_some()).filter(in_reach)
    {
        let Some(revision) = trial::revision_in_force(group, record) else {
            return wait(format!("StatefulSet {} to take the pod template", group.name));
        };
        if let Some(member) = outdated_in(group, revision).min_by_key(|member| leader.is(member)) {
            let action = format!("restarting {}", member.name);
            let restart =
                Disruption { group, member, claims: Vec::new(), reason: Reason::Restarting, action };
            return Some(restart.when_safe(world, leader));
        }
        if let Some(member) = trial::unproven(group, record) {
            return wait(awaited(member));
        }
    }
    None
}

fn is_stranded(world: &World, member: &Member) -> bool {
    member.pod.as_ref().and_then(|pod| pod.deadline).is_some_and(|deadline| deadline < world.now)
}

fn outdated<'a>(world: &'a World, record: &'a Record) -> impl Iterator<Item = &'a Member> {
    let in_force = world.groups().filter_map(|group| Some((group, trial::revision_in_force(group, record)?)));
    in_force.flat_map(|(group, revision)| outdated_in(group, revision))
}

fn outdated_in<'a>(group: &'a Group, revision: &'a str) -> impl Iterator<Item = &'a Member> {
    group.current().iter().filter(move |member| member.live_pod().is_some_and(|pod| pod.revision != revision))
}
