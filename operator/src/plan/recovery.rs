//! An ensemble without a leader: either it comes back by itself, or the user names a survivor.

use super::{Reason, Step, Verdict, awaited};
use crate::{
    crd::{Record, Recovery},
    names::annotation::RECOVER_FROM,
    world::{Member, Report, Role, World},
};

/// Follows the survivor into its new ensemble.
pub fn notice_success(world: &World, record: &mut Record) {
    let Some(recovery) = &record.recovery else { return };
    let survivor = world.voters.members.iter().find(|member| member.name == recovery.survivor);
    let report = survivor.and_then(|member| member.report.as_ref()).filter(|it| it.role == Role::Leader);
    if let Some(ensemble) = report.and_then(|report| report.ensemble) {
        record.ensemble_id = Some(ensemble.to_string());
    }
}

pub fn without_leader(world: &World, record: &mut Record) -> Verdict {
    let leads_another =
        |member: &&Member| member.role() == Role::Leader && as_survivor(member, record).is_none();
    if let Some(member) = world.voters.members.iter().find(leads_another) {
        let message = format!(
            "{} leads another ensemble than the recorded one; to adopt that, delete this resource, \
             keeping its claims, and apply it again",
            member.name
        );
        return Verdict::wait(Reason::Blocked, message);
    }
    let mut survivors: Vec<_> =
        world.voters.members.iter().filter_map(|it| as_survivor(it, record)).collect();
    survivors.sort_by_key(|(_, report)| std::cmp::Reverse((report.epoch, report.logged)));
    let all_blank = || world.voters.current().iter().all(|member| member.role() == Role::Blank);
    match survivors.first() {
        Some((_, best)) if has_lost_majority(world, best) => recover(world, &survivors, record),
        None if !world.voters.current().is_empty() && all_blank() => Verdict::wait(
            Reason::DisksLost,
            "no voter has any data left; to start empty, delete the ensemble and its claims and apply it again",
        ),
        _ => {
            let silent =
                world.voters.current().iter().find(|it| it.report.is_none() || it.problem().is_some());
            let awaited = silent.map_or("an election".into(), awaited);
            Verdict::wait(Reason::NoQuorum, format!("no leader; waiting for {awaited}"))
        }
    }
}

fn as_survivor<'a>(member: &'a Member, record: &Record) -> Option<(&'a Member, &'a Report)> {
    let report = member.report.as_ref().filter(|report| report.role != Role::Blank)?;
    let ensemble = report.ensemble?.to_string();
    record.ensemble_id.as_ref().is_none_or(|id| *id == ensemble).then_some((member, report))
}

/// Only disks that are known to be gone count: a member that is merely silent may be part of a living quorum.
fn has_lost_majority(world: &World, survivor: &Report) -> bool {
    let is_gone = |(myid, disk): &(_, _)| {
        world.member(*myid).is_some_and(|member| match &member.report {
            Some(report) => report.disk != *disk || report.role == Role::Blank,
            None => member.claims.values().any(|claim| claim.lost),
        })
    };
    let gone = survivor.seats.iter().map(|(myid, disk)| (*myid, *disk)).filter(is_gone).count();
    gone > 0 && survivor.seats.len() - gone <= survivor.seats.len() / 2
}

fn recover(world: &World, survivors: &[(&Member, &Report)], record: &mut Record) -> Verdict {
    let named = survivors.iter().find(|(member, _)| world.recover_from.as_ref() == Some(&member.name));
    let Some((survivor, report, ensemble)) =
        named.and_then(|(it, report)| Some((it, report, report.ensemble?)))
    else {
        let choices =
            survivors.iter().map(|(member, report)| format!("{} (zxid {})", member.name, report.logged));
        let message = format!(
            "too many disks are gone for a quorum; to go on with one survivor's data and lose any later write, \
             set the annotation {RECOVER_FROM} to one of, best first: {}",
            Vec::from_iter(choices).join(", ")
        );
        return Verdict::wait(Reason::DisksLost, message);
    };
    let others =
        world.voters.members.iter().filter(|it| it.myid != survivor.myid && it.unused_disk().is_none());
    record.ensemble_id = Some(ensemble.to_string());
    record.recovery = Some(Recovery {
        survivor: survivor.name.clone(),
        former_ensemble_id: ensemble.to_string(),
        discard: others.flat_map(|member| member.claims.values()).map(|claim| claim.id.uid.clone()).collect(),
    });
    let step = Step::Recover { survivor: survivor.myid, ensemble, disk: report.disk };
    Verdict::take(
        step,
        Reason::Recovering,
        format!("recovering from {} at zxid {}", survivor.name, report.logged),
    )
}

/// With a leader again: empties the former members, and leaves no request behind for a later outage to act on.
pub fn finish(world: &World, record: &mut Record) -> Option<Verdict> {
    if world.recover_from.is_some() {
        let message = format!("the ensemble has a leader; removing the annotation {RECOVER_FROM}");
        return Some(Verdict::take(Step::WithdrawRecoverFrom, Reason::Recovering, message));
    }
    let recovery = record.recovery.as_ref()?;
    let recovered = record.ensemble_id.as_ref() != Some(&recovery.former_ensemble_id);
    let former = world.voters.members.iter().filter(|_| recovered).find_map(|member| {
        let doomed =
            Vec::from_iter(member.claims.values().filter(|it| recovery.discard.contains(&it.id.uid)));
        let claims =
            Vec::from_iter(doomed.iter().filter(|claim| !claim.deleting).map(|claim| claim.id.clone()));
        let pod = member.live_pod().map(|pod| pod.id.clone());
        (!doomed.is_empty() && (pod.is_some() || !claims.is_empty())).then_some((member, pod, claims))
    });
    let Some((member, pod, claims)) = former else {
        record.recovery = None;
        return None;
    };
    let message = format!("emptying {}, which holds data of the former ensemble", member.name);
    Some(Verdict::take(Step::Delete { pod, claims }, Reason::Recovering, message))
}
