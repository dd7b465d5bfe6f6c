//! The planner: a pure function from what was observed to the wanted shapes and at most one step.
//!
//! Each concern gives its own verdict and guards its own step. The first that can act does.

mod autoscale;
mod balance;
mod decision;
mod disruption;
mod founding;
mod leader;
mod membership;
mod recovery;
mod roll;
#[cfg(test)]
mod tests;
mod trial;
mod volumes;

use std::collections::BTreeMap;

pub use self::{
    decision::{Chore, Plan, Reason, Shape, Step, Verdict},
    leader::Leader,
};
use crate::{
    crd::Record,
    world::{Group, Member, World},
};

pub fn plan(world: &World) -> Plan {
    let mut record = world.record.clone();
    recovery::notice_success(world, &mut record);
    let leader = Leader::find(world, &record);
    let leader = leader.as_ref();
    if let Some(leader) = leader {
        record.ensemble_id = Some(leader.ensemble.to_string());
        record.permit.clear();
        membership::release_blocks(world, leader, &mut record);
    }
    trial::update(world, &mut record);
    let shapes = world.groups().filter_map(|group| shape(world, leader, group, &mut record)).collect();

    let mut verdicts =
        vec![roll::restart_broken(world, leader, &record), volumes::renew_sets(world, &record)];
    match leader {
        None => verdicts.extend([
            volumes::discard_unbound(world),
            founding::found(world, &mut record)
                .or_else(|| Some(recovery::without_leader(world, &mut record))),
        ]),
        Some(leader) => match recovery::finish(world, &mut record) {
            Some(verdict) => verdicts.push(Some(verdict)),
            None => verdicts.extend([
                membership::change_roster(world, leader),
                membership::remove_pools(world),
                volumes::replace(world, leader),
                roll::restart_next(world, leader, &record),
                trial::stalled(&record),
                membership::await_members(world, leader),
            ]),
        },
    }
    // If none can act, an alarm matters most.
    let verdict = verdicts.into_iter().flatten().min_by_key(|it| (it.step.is_none(), !it.reason.is_alarm()));
    let verdict = verdict.unwrap_or_else(|| Verdict::wait(Reason::Ready, "all members serve as specified"));

    let mut chores = hints(world);
    chores.extend(world.pools.iter().filter(|_| world.may_shed).flat_map(balance::shed));
    Plan { record, shapes, chores, verdict }
}

fn shape(world: &World, leader: Option<&Leader>, group: &Group, record: &mut Record) -> Option<Shape> {
    let wanted = group.wanted.as_ref()?;
    if group.set.as_ref().is_some_and(|set| set.deleting) {
        return None;
    }
    let (replicas, resized) = match &wanted.pool {
        Some(pool) => autoscale::size(world.now, group, pool, record),
        None => (membership::voter_replicas(world, leader, record), None),
    };
    Some(Shape {
        group: group.name.clone(),
        replicas,
        fallback: trial::fallback(group, record).map(str::to_owned),
        // Claim templates cannot be changed, only replaced together with the StatefulSet.
        volumes: group.set.as_ref().map_or(&wanted.volumes, |set| &set.volumes).clone(),
        resized,
    })
}

/// DNS may be half a minute behind, and any member may need any other: a voter its leader, an Observer its relay.
fn hints(world: &World) -> Vec<Chore> {
    let answering = || world.members().filter(|member| member.report.is_some());
    let address = |member: &Member| Some((member.myid, member.pod.as_ref()?.ip?));
    let addresses: BTreeMap<_, _> = answering().filter_map(address).collect();
    answering().map(|member| Chore::Hint { to: member.myid, addresses: addresses.clone() }).collect()
}

/// Completes "waiting for ...".
fn awaited(member: &Member) -> String {
    let name = &member.name;
    match (&member.pod, member.problem()) {
        (None, _) => format!("pod {name} to be created"),
        (Some(pod), _) if pod.deadline.is_some() => format!("{name} to stop"),
        _ if member.has_lost_a_claim() => format!("{name}, whose claim is lost or deleted"),
        (_, Some(problem)) => format!("{name}: {problem}"),
        (Some(pod), _) if !pod.running => format!("{name} to start"),
        _ if member.report.is_none() => format!("{name} to answer"),
        _ => format!("{name} to catch up"),
    }
}
