//! Founds an ensemble, once.

use std::collections::BTreeMap;

use super::{Reason, Step, Verdict, awaited, membership};
use crate::{
    crd::Record,
    world::{Member, World},
};

/// Returns nothing if there is or was an ensemble.
pub fn found(world: &World, record: &mut Record) -> Option<Verdict> {
    if record.ensemble_id.is_some() {
        return None;
    }
    let has_data = |member: &Member| member.report.as_ref().is_some_and(|report| report.ensemble.is_some());
    if world.voters.members.iter().any(has_data) || !is_unused(world, record) {
        return resume(world, record);
    }

    // Claims of an earlier ensemble of this name may hold its data, so all of them must be looked at first.
    let count = world.voter_count.max(world.voters.replicas_covering(|member| !member.claims.is_empty()));
    if let Some(member) = world.voters.first(count).iter().find(|member| member.unused_disk().is_none()) {
        return Some(Verdict::wait(Reason::Founding, format!("waiting for {}", awaited(member))));
    }
    let disks = world.wanted_voters().iter().filter_map(|voter| Some((voter, voter.unused_disk()?)));
    record.permit = disks.map(|(voter, disk)| (voter.name.clone(), disk.to_string())).collect();
    resume(world, record)
}

/// Whether the permit, if there is one, has surely led to no write: its founder or most of its disks are untouched.
fn is_unused(world: &World, record: &Record) -> bool {
    let untouched = |member: &Member| member.unused_disk().is_some() && holds_permitted_disk(member, record);
    let permitted = permitted(world, record);
    permitted.first().is_none_or(|founder| untouched(founder))
        || permitted.iter().filter(|member| untouched(member)).count() > permitted.len() / 2
}

/// Uses the permit. Doing so again is harmless, and completes a founding that was interrupted.
fn resume(world: &World, record: &Record) -> Option<Verdict> {
    let voters = permitted(world, record);
    let founder = voters.first()?;
    if let Some(member) = voters.iter().find(|member| member.report.is_none()) {
        return Some(Verdict::wait(Reason::Founding, format!("waiting for {}", awaited(member))));
    }
    if !voters.iter().all(|member| holds_permitted_disk(member, record)) {
        return None;
    }
    let seats: BTreeMap<_, _> =
        voters.iter().filter_map(|voter| Some((voter.myid, voter.report.as_ref()?.disk))).collect();
    let message = format!("founding the ensemble with {} voters", seats.len());
    let step =
        Step::Found { via: founder.myid, roster: membership::roster(voters.iter().copied(), []), seats };
    Some(Verdict::take(step, Reason::Founding, message))
}

fn permitted<'a>(world: &'a World, record: &Record) -> Vec<&'a Member> {
    world.voters.members.iter().filter(|member| record.permit.contains_key(&member.name)).collect()
}

fn holds_permitted_disk(member: &Member, record: &Record) -> bool {
    member
        .report
        .as_ref()
        .is_some_and(|report| record.permit.get(&member.name) == Some(&report.disk.to_string()))
}
