//! Turns what was seen and decided into the ensemble's status.

use std::collections::BTreeMap;

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use crate::{
    crd::{Condition, MemberStatus, Record, Status, ZookeeperEnsemble},
    plan::{Leader, Reason, Verdict},
    world::{Member, Pod, World},
};

/// Figures such as the zxid change all the time, and are not worth more writes than this.
const FIGURES_INTERVAL: SignedDuration = SignedDuration::from_secs(30);

pub fn status(ensemble: &ZookeeperEnsemble, world: &World, record: &Record, verdict: &Verdict) -> Status {
    let leader = Leader::find(world, record);
    let leader = leader.as_ref();
    let ready_voters = leader.map_or(0, |leader| leader.seated().filter(|it| leader.counts_on(it)).count());
    let observers = || world.pools.iter().flat_map(|pool| pool.current());
    let ready_observers = observers().filter(|member| member.is_ready()).count();

    let reason = format!("{:?}", verdict.reason);
    let progressing = !verdict.reason.is_alarm() && !matches!(verdict.reason, Reason::Ready | Reason::Paused);
    let absent = leader.and_then(|leader| leader.seated().find(|member| !leader.counts_on(member)));
    let of_verdict = |holds| (holds, &*reason, verdict.message.clone());
    let conditions = [
        ("Ready", of_verdict(verdict.reason == Reason::Ready)),
        (
            "Available",
            match leader {
                Some(leader) => (true, "LeaderElected", format!("{} leads", leader.member.name)),
                None => (false, "NoLeader", "no member says that it leads".into()),
            },
        ),
        ("Progressing", of_verdict(progressing)),
        (
            "Degraded",
            match absent {
                _ if verdict.reason.is_alarm() => of_verdict(true),
                Some(member) => (true, "VoterDown", format!("{} is not a caught-up voter", member.name)),
                None => (false, "NoFault", "no fault is known".into()),
            },
        ),
        ("Spread", spread(world, ensemble.spec.voters.zones.len())),
    ];
    let conditions = conditions.map(|(name, (holds, reason, message))| {
        let earlier =
            ensemble.status.as_ref().and_then(|it| it.condition(name)).filter(|it| it.holds() == holds);
        Condition {
            r#type: name.into(),
            status: if holds { "True" } else { "False" }.into(),
            reason: reason.into(),
            message,
            observed_generation: ensemble.metadata.generation.unwrap_or_default(),
            last_transition_time: earlier.map_or(whole_seconds(world.now), |it| it.last_transition_time),
        }
    });

    let known_voters = ensemble.status.as_ref().map_or(0, |status| status.voters);
    Status {
        observed_at: Some(world.now),
        leader: leader.map(|leader| leader.member.name.clone()),
        voters: leader.map_or(known_voters, |leader| leader.report.seats.len() as u32),
        ready_voters: Some(format!("{ready_voters}/{}", world.voter_count)),
        ready_observers: Some(format!("{ready_observers}/{}", observers().count())),
        members: world.members().filter_map(|member| member_status(world, member, leader)).collect(),
        conditions: conditions.into(),
        record: record.clone(),
    }
}

pub fn is_worth_writing(new: &Status, old: &Status) -> bool {
    let age = new.observed_at.zip(old.observed_at).map(|(new, old)| new.duration_since(old));
    let with_figures = age.is_none_or(|age| age >= FIGURES_INTERVAL);
    let comparable = |status: &Status| {
        let mut status = Status { observed_at: None, ..status.clone() };
        for member in status.members.iter_mut().filter(|_| !with_figures) {
            (member.zxid, member.digest, member.lag) = (None, None, None);
            (member.connections, member.reads, member.reads_per_second) = (None, None, None);
        }
        status
    };
    comparable(new) != comparable(old)
}

fn whole_seconds(time: Timestamp) -> Timestamp {
    time - SignedDuration::from_nanos(time.subsec_nanosecond().into())
}

fn member_status(world: &World, member: &Member, leader: Option<&Leader>) -> Option<MemberStatus> {
    let (pod, report) = (member.pod.as_ref()?, member.report.as_ref());
    let learner = leader.and_then(|leader| leader.report.learners.get(&member.myid));
    Some(MemberStatus {
        name: member.name.clone(),
        myid: member.myid.0,
        role: format!("{:?}", member.role()),
        node: pod.node.clone(),
        zone: pod.zone.clone(),
        version: report.map(|report| report.version.clone()),
        problem: member.problem().map(str::to_owned),
        zxid: report.map(|report| report.applied.to_string()),
        digest: report.map(|report| format!("{:016x}", report.digest)),
        lag: learner.map(|learner| learner.lag).or(leader.filter(|leader| leader.is(member)).map(|_| 0)),
        relay: learner.and_then(|learner| world.member(learner.relay?)).map(|relay| relay.name.clone()),
        connections: report.map(|report| report.connections),
        reads: report.map(|report| report.reads),
        reads_per_second: report.map(|report| report.reads_per_second),
    })
}

fn spread(world: &World, listed_zones: usize) -> (bool, &'static str, String) {
    let voters = world.wanted_voters();
    let with_majority = |place: fn(&Pod) -> Option<&String>| {
        let mut counts = BTreeMap::<_, usize>::new();
        for place in voters.iter().filter_map(|member| place(member.pod.as_ref()?)) {
            *counts.entry(place).or_default() += 1;
        }
        counts.into_iter().find(|(_, count)| *count > voters.len() / 2).map(|(place, _)| place)
    };
    if voters.len() == 1 {
        (false, "LoneVoter", "the only voter is a single point of failure".into())
    } else if let Some(node) = with_majority(|pod| pod.node.as_ref()) {
        (false, "MajorityOnOneNode", format!("node {node} holds a majority of the voters"))
    } else if let Some(zone) = with_majority(|pod| pod.zone.as_ref()).filter(|_| listed_zones > 1) {
        (false, "MajorityInOneZone", format!("zone {zone} holds a majority of the voters"))
    } else {
        (true, "Spread", "no node holds a majority of the voters".into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(second: i64, role: &str, connections: u64) -> Status {
        let member = MemberStatus { role: role.into(), connections: Some(connections), ..Default::default() };
        Status {
            observed_at: Timestamp::from_second(second).ok(),
            members: vec![member],
            ..Default::default()
        }
    }

    #[test]
    fn figures_are_written_every_thirty_seconds_and_all_else_at_once() {
        let old = at(0, "Follower", 1);
        assert!(!is_worth_writing(&at(29, "Follower", 2), &old));
        assert!(is_worth_writing(&at(30, "Follower", 2), &old));
        assert!(!is_worth_writing(&at(3000, "Follower", 1), &old));
        assert!(is_worth_writing(&at(1, "Leader", 1), &old));
    }
}
