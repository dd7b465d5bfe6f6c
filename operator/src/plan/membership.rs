//! Who is in the roster, and how many pods that takes. The leader moves the votes, one at a time.

use zabra_base::{MyId, Role, Roster, Server};

use super::{Leader, Reason, Step, Verdict, awaited, disruption};
use crate::{
    crd::Record,
    names::{MYIDS_PER_GROUP, Port},
    world::{Group, Member, World},
};

pub fn roster<'a>(
    voters: impl IntoIterator<Item = &'a Member>,
    observers: impl IntoIterator<Item = &'a Member>,
) -> Roster {
    let entry = |member: &Member, role| {
        let (quorum_port, election_port) = (Port::QUORUM.number, Port::ELECTION.number);
        // No client address: Curator would take it from /zookeeper/config and leave the Service.
        (member.myid, Server { host: member.host.clone(), quorum_port, election_port, role, client: None })
    };
    let voters = voters.into_iter().map(|member| entry(member, Role::Voter));
    Roster(voters.chain(observers.into_iter().map(|member| entry(member, Role::Observer))).collect())
}

/// A voter's pod goes only once the leader says that its vote is gone for good.
pub fn voter_replicas(world: &World, leader: Option<&Leader>, record: &mut Record) -> u32 {
    let voters = &world.voters;
    let needed = match leader {
        Some(leader) if leader.report.settled => {
            voters.replicas_covering(|member| leader.report.roster.is_voter(member.myid))
        }
        _ => {
            let reports = || voters.members.iter().filter_map(|member| member.report.as_ref());
            let may_vote = |member: &Member| {
                reports().any(|it| it.seats.contains_key(&member.myid) || it.roster.is_voter(member.myid))
            };
            // Without a leader, any claim may hold the vote or the data that is missing.
            let may_hold_data = |member: &Member| {
                leader.is_none() && record.ensemble_id.is_none() && !member.claims.is_empty()
            };
            let present =
                voters.replicas_covering(|it| it.live_pod().is_some() || may_vote(it) || may_hold_data(it));
            present.max(record.voter_pods)
        }
    };
    record.voter_pods = needed.max(world.voter_count);
    record.voter_pods
}

pub fn change_roster(world: &World, leader: &Leader) -> Option<Verdict> {
    let is_wanted = |member: &Member| world.wanted_voters().iter().any(|voter| voter.myid == member.myid);
    let leaving = || leader.listed_voters().filter(|member| !is_wanted(member));
    // An election may have made a leader of one that is already off the roster.
    let shrinks = leaving().next().is_some() || !is_wanted(leader.member);
    let obstacle = shrinks.then(|| obstacle_to_shrinking(world, leader, is_wanted)).flatten();
    let voters = world.wanted_voters().iter().chain(leaving().filter(|_| obstacle.is_some()));
    let roster = roster(voters, world.pools.iter().flat_map(listed_observers));
    if roster == leader.report.roster {
        return obstacle;
    }
    let voters = roster.voters().count();
    let message = format!("setting the members to {voters} voters and {} Observers", roster.0.len() - voters);
    let expected_version = leader.report.roster_version;
    let step =
        Step::SetRoster { via: leader.member.myid, ensemble: leader.ensemble, expected_version, roster };
    Some(Verdict::take(step, Reason::Scaling, message))
}

/// Votes are taken away only when all that remain work, and one of those leads.
fn obstacle_to_shrinking(world: &World, leader: &Leader, stays: impl Fn(&Member) -> bool) -> Option<Verdict> {
    let unfit = |member: &&Member| stays(member) && (!leader.counts_on(member) || member.has_lost_a_claim());
    if let Some(member) = leader.seated().find(unfit) {
        return Some(Verdict::wait(
            Reason::Scaling,
            format!("before removing voters, waiting for {}", awaited(member)),
        ));
    }
    (!stays(leader.member)).then(|| {
        disruption::hand_over(leader, world.wanted_voters().iter(), Reason::Scaling, "is being removed")
    })
}

/// An Observer stays listed while it drains.
fn listed_observers(pool: &Group) -> impl Iterator<Item = &Member> {
    let (current, beyond) = pool.members.split_at(pool.current().len());
    current.iter().chain(beyond.iter().filter(|member| member.pod.is_some()))
}

pub fn remove_pools(world: &World) -> Option<Verdict> {
    let pool = world.pools.iter().find(|pool| pool.wanted.is_none())?;
    let message = format!("removing the pool {}", pool.name);
    // Left behind if the pool was removed while its StatefulSet was being recreated.
    let stray = pool.members.iter().find_map(Member::live_pod);
    let step = match pool.set.as_ref().filter(|set| !set.deleting) {
        Some(set) => Some(Step::DeleteSet { set: set.id.clone(), keep_pods: false }),
        None => stray.map(|pod| Step::Delete { pod: Some(pod.id.clone()), claims: Vec::new() }),
    };
    Some(Verdict { reason: Reason::Scaling, message, step })
}

/// Frees the myids of pools of which nothing is left.
pub fn release_blocks(world: &World, leader: &Leader, record: &mut Record) {
    for pool in world.pools.iter().filter(|pool| pool.wanted.is_none() && pool.set.is_none()) {
        let block = pool.first_myid..MyId(pool.first_myid.0 + u64::from(MYIDS_PER_GROUP));
        if listed_observers(pool).next().is_none() && leader.report.roster.0.range(block).next().is_none() {
            record.pools.remove(&pool.name);
            record.good_revisions.remove(&pool.name);
        }
    }
}

/// What still separates the ensemble from its spec when there is no step to take.
pub fn await_members(world: &World, leader: &Leader) -> Option<Verdict> {
    let wait = |reason, what: String| Some(Verdict::wait(reason, format!("waiting for {what}")));
    if let Some(voter) = world.wanted_voters().iter().find(|voter| !leader.counts_on(voter)) {
        let reason = if leader.is_foreign(voter) {
            Reason::Blocked
        } else if leader.report.seats.contains_key(&voter.myid) {
            Reason::WaitingForMember
        } else {
            Reason::Scaling
        };
        return wait(reason, awaited(voter));
    }
    if !leader.report.settled {
        return wait(Reason::Scaling, "the leader to move the votes".into());
    }
    for group in world.groups() {
        let Some(set) = &group.set else {
            return wait(Reason::Scaling, format!("StatefulSet {}", group.name));
        };
        let size = match group.pool() {
            Some(pool) => pool.replicas.unwrap_or(set.replicas),
            None => world.voter_count,
        };
        let (wanted, beyond) = group.members.split_at(group.first(size).len());
        if let Some(member) = beyond.iter().find(|member| member.pod.is_some()) {
            return wait(Reason::Scaling, format!("{} to stop", member.name));
        }
        if let Some(member) = wanted.iter().find(|member| !leader.is_served_by(member)) {
            return wait(Reason::WaitingForMember, awaited(member));
        }
        if set.replicas != size {
            return wait(Reason::Scaling, format!("StatefulSet {} to have {size} replicas", group.name));
        }
    }
    None
}
