//! Replaces claims that are lost or of the wrong class. Growing them needs no plan.

use super::{Leader, Reason, Step, Verdict, disruption::Disruption, trial};
use crate::{
    crd::{Record, Volumes},
    world::{Claim, Group, Member, ObjectId, World},
};

/// Deletes a StatefulSet whose claim templates are out of date. The next one adopts its pods.
pub fn renew_sets(world: &World, record: &Record) -> Option<Verdict> {
    let group = world
        .groups()
        .find(|group| group.set.is_some() && group.wanted.is_some() && !has_wanted_claims(group))?;
    let (set, wanted) = (group.set.as_ref()?, group.wanted.as_ref()?);
    let message = format!("recreating StatefulSet {} with new claim templates", group.name);
    // A pool that was removed and added again may have swapped claims for ephemeral storage, which no pod can.
    let keep_pods = set.volumes.len() == wanted.volumes.len();
    // Until it has taken the pod template, nothing shows that its successor would be accepted.
    let may_go = !set.deleting && (!keep_pods || trial::revision_in_force(group, record).is_some());
    let step = may_go.then(|| Step::DeleteSet { set: set.id.clone(), keep_pods });
    Some(Verdict { reason: Reason::ChangingVolumes, message, step })
}

/// Claims that never got a volume hold nothing, so correcting their class needs no quorum.
pub fn discard_unbound(world: &World) -> Option<Verdict> {
    let group = Some(&world.voters).filter(|group| has_wanted_claims(group))?;
    group.current().iter().find_map(|member| {
        let claims = undeleted(of_wrong_class(group, member).filter(|claim| !claim.bound));
        let pod = member.live_pod().map(|pod| pod.id.clone());
        let message = format!("replacing the unbound claims of {}", member.name);
        (!claims.is_empty())
            .then(|| Verdict::take(Step::Delete { pod, claims }, Reason::ChangingVolumes, message))
    })
}

/// Gives one member new claims, which the leader then fills. Both go, since one alone is of no use.
pub fn replace(world: &World, leader: &Leader) -> Option<Verdict> {
    let groups = world.groups().filter(|group| has_wanted_claims(group));
    let members = groups.flat_map(|group| group.current().iter().map(move |member| (group, member)));
    let candidates = members.filter_map(|(group, member)| {
        let why = if member.has_lost_a_claim() {
            "one is lost or deleted"
        } else if of_wrong_class(group, member).next().is_some() {
            "their class has changed"
        } else if group.pool().is_some() && leader.is_foreign(member) {
            "they hold another ensemble's data"
        } else {
            return None;
        };
        Some((group, member, why))
    });
    // Those that are down go first and the leader last. A pool that must wait does not hold up the voters.
    let mut candidates = Vec::from_iter(candidates);
    candidates.sort_by_key(|(_, member, _)| (leader.is_served_by(member), !member.has_lost_a_claim()));
    if candidates.iter().any(|(group, member, _)| group.pool().is_none() && !leader.is(member)) {
        candidates.retain(|(_, member, _)| !leader.is(member));
    }
    let verdicts = candidates.into_iter().map(|(group, member, why)| {
        let action = format!("replacing the volumes of {} ({why})", member.name);
        let claims = undeleted(member.claims.values());
        Disruption { group, member, claims, reason: Reason::ChangingVolumes, action }.when_safe(world, leader)
    });
    verdicts.min_by_key(|verdict| verdict.step.is_none())
}

/// Whether the group's StatefulSet makes the claims that the spec asks for.
fn has_wanted_claims(group: &Group) -> bool {
    let same = |made: &Volumes, wanted: &Volumes| {
        made.len() == wanted.len()
            && made.values().zip(wanted.values()).all(|(made, wanted)| made.is_same_as(wanted))
    };
    group
        .set
        .as_ref()
        .zip(group.wanted.as_ref())
        .is_some_and(|(set, wanted)| same(&set.volumes, &wanted.volumes))
}

fn of_wrong_class<'a>(group: &'a Group, member: &'a Member) -> impl Iterator<Item = &'a Claim> {
    let wanted = group.wanted.iter().flat_map(|wanted| &wanted.volumes);
    wanted.filter_map(|(kind, volume)| {
        member.claims.get(kind).filter(|claim| !volume.accepts_class_of(&claim.volume))
    })
}

fn undeleted<'a>(claims: impl Iterator<Item = &'a Claim>) -> Vec<ObjectId> {
    claims.filter(|claim| !claim.deleting).map(|claim| claim.id.clone()).collect()
}
