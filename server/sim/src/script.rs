//! The course of a run: a storm of faults, and then demands for progress as they are healed.

use std::time::{Duration, Instant};

use zabra_base::MyId;
use zabra_zab::Phase;

use crate::{
    Count, Report,
    agenda::Event,
    client::Client,
    env::trace,
    machine::{Ending, Machine},
    plan::{ELECTION_TIMEOUT, pick},
    violation::{Checked, ensure},
    world::World,
};

const STORM: Duration = Duration::from_secs(12);

/// How long each demand may take.
const PATIENCE: Duration = Duration::from_secs(40);

/// More than the smallest backlog holds, so that a leader whose disk has stopped cannot commit them.
const QUORUM_WRITES: u64 = 15;

/// Where writes take longer, an election may outlast the shortest session timeout.
const BRISK_WRITE: Duration = Duration::from_millis(30);

pub fn run(mut world: World) -> Checked<Report> {
    world.run_for(STORM)?;
    world.env.is_stormy = false;
    if world.is_whole() && world.env.rng.bool() {
        world.heal_a_bare_quorum()?;
    }
    world.heal_all()?;
    if world.env.plan.limits.last_counter == u32::MAX && world.env.chance(0.3) {
        world.disturb_a_calm_ensemble()?;
    }
    world.survive_a_blackout()?;
    let World { mut env, .. } = world;
    env.tally.add(Count::SimulatedMillis, env.agenda.elapsed().as_millis() as u64);
    Ok(Report { digest: env.oracle.tree.digest(), tally: env.tally })
}

impl World {
    /// A majority of the voters is healed. Each of the others is down, cut off in some way, or has a
    /// disk that has stopped.
    fn heal_a_bare_quorum(&mut self) -> Checked {
        self.heal();
        let mut voters: Vec<_> = self.env.oracle.seats.0.keys().copied().collect();
        self.env.rng.shuffle(&mut voters);
        let (quorum, others) = voters.split_at(voters.len() / 2 + 1);
        let until = self.env.now() + PATIENCE * 2;
        for &id in others {
            let (machine, env) = self.machine_mut(id);
            match env.rng.u32(..4) {
                0 => {
                    machine.is_kept_down = true;
                    machine.end(env, Ending::PowerCut);
                }
                1 => machine.hardware.disk_stalled_until = Some(until),
                _ => self.cut_off(id, until),
            }
        }
        self.env.network.advertised = quorum.to_vec();
        self.env.tally.note(Count::BareQuorums);
        let goal = self.env.tally.get(Count::AcknowledgedWrites) + QUORUM_WRITES;
        self.demand(&format!("writes through {quorum:?}"), |it| {
            it.env.tally.get(Count::AcknowledgedWrites) >= goal
        })
    }

    fn heal_all(&mut self) -> Checked {
        self.heal();
        let (since, head) = (self.env.now(), self.env.oracle.head());

        self.demand("a write of each client", |world| world.has_served_all_since(since))?;
        self.forget_roster_change();
        // Writes would outrun a tiny window, and use up short epochs before any session times out.
        self.env.is_idle = true;
        self.demand("a whole ensemble", |world| {
            let is_current = |machine: &Machine| {
                let applied = machine.process.as_ref().map(|it| it.replica.shared().state.read().tree.zxid());
                machine.is_serving() && applied >= Some(head)
            };
            world.is_reseated()
                && world.env.oracle.tree.roster().0.keys().all(|&id| is_current(world.machine(id)))
        })?;

        self.demand("the expiry of abandoned sessions", |world| {
            let is_held = |id| world.clients.iter().any(|client| client.session() == Some(id));
            world.env.oracle.tree.sessions().all(|session| is_held(session.id))
        })?;
        self.env.is_idle = false;
        Ok(())
    }

    fn disturb_a_calm_ensemble(&mut self) -> Checked {
        // Signals that the storm delayed must have arrived, and the links that it stalled be gone.
        self.run_for(ELECTION_TIMEOUT * 2)?;
        let following = self.machines.iter().filter(|machine| machine.phase() == Some(Phase::Following));
        let followers: Vec<MyId> = following.map(|machine| machine.id).collect();
        if !self.is_whole() || followers.len() < 2 || followers.len() + 1 != self.env.oracle.seats.0.len() {
            return Ok(());
        }
        let victim = pick(&mut self.env.rng, &followers);
        if self.env.plan.write_time() <= BRISK_WRITE && self.env.rng.bool() {
            self.kill_the_leader(&followers)
        } else {
            self.lose_and_regain(victim)
        }
    }

    fn lose_and_regain(&mut self, follower: MyId) -> Checked {
        let reign =
            |world: &Self| world.leader().and_then(|id| Some((id, world.machine(id).status()?.epoch)));
        let (before, absence) = (reign(self), ELECTION_TIMEOUT * 2);
        self.env.tally.note(Count::CalmSpells);
        self.cut_off(follower, self.env.now() + absence);
        self.run_for(absence + ELECTION_TIMEOUT / 2)?;
        let after = reign(self);
        ensure!(before == after, StableLeader, "{before:?} gave way to {after:?} because of {follower}");
        Ok(())
    }

    /// A write in flight that was not resent would block its connection, until the client gave up.
    fn kill_the_leader(&mut self, followers: &[MyId]) -> Checked {
        self.hurry_clients();
        self.run_for(self.env.plan.write_time() / 2)?;
        let attachments =
            |world: &Self| world.clients.iter().filter_map(Client::attachment).collect::<Vec<_>>();
        let (before, leader) = (attachments(self), self.leader());
        if let Some((machine, env)) = leader.map(|leader| self.machine_mut(leader)) {
            machine.end(env, Ending::Killed);
        }
        self.run_for(ELECTION_TIMEOUT * 3)?;
        for attachment in before.iter().filter(|(member, _)| followers.contains(member)) {
            ensure!(attachments(self).contains(attachment), RideThrough, "{attachment:?} was disconnected");
            self.env.tally.note(Count::RidesThrough);
        }
        Ok(())
    }

    /// A write that commits afterwards extends the whole history, so all of that has survived.
    fn survive_a_blackout(&mut self) -> Checked {
        self.black_out();
        let since = self.env.now();
        self.demand("a write after a power cut", |it| {
            it.clients.iter().any(|it| it.last_served > Some(since))
        })
    }

    fn heal(&mut self) {
        trace!(self.env, "HEAL");
        self.env.heal_network();
        self.env.network.advertised.clear();
        for machine in &mut self.machines {
            (machine.is_kept_down, machine.hardware.disk_stalled_until) = (false, None);
            machine.mend_disk();
            if machine.process.as_ref().is_some_and(|process| process.listed != self.env.listed) {
                machine.end(&mut self.env, Ending::Killed);
            }
            self.env.schedule_within(self.env.plan.latency, Event::Start(machine.id));
        }
    }

    fn demand(&mut self, what: &str, goal: impl Fn(&Self) -> bool) -> Checked {
        trace!(self.env, "DEMAND {what}");
        ensure!(self.run_until(PATIENCE, goal)?, Progress, "waited in vain for {what}: {}", self.summary());
        Ok(())
    }

    fn has_served_all_since(&self, since: Instant) -> bool {
        self.clients.iter().all(|client| client.last_served > Some(since))
    }

    /// Each wanted voter votes with the disk that it has now.
    fn is_reseated(&self) -> bool {
        let mut seats = self.env.oracle.seats.voters();
        self.is_settled() && seats.all(|voter| self.machine(voter.id).hardware.disk_id == Some(voter.disk))
    }

    fn is_whole(&self) -> bool {
        self.is_settled() && !self.machines.iter().any(|machine| self.has_lost_data(machine))
    }

    fn summary(&self) -> String {
        let describe = |machine: &Machine| {
            let Some(status) = machine.status() else { return format!("m{} is down", machine.id) };
            let voters: Vec<_> = status.membership.0.keys().map(|id| id.0).collect();
            let (id, phase, epoch, logged) = (machine.id, status.phase, status.epoch, status.logged);
            format!("m{id} {phase:?} in {epoch} at {logged:?} among {voters:?} {:?}", status.problem)
        };
        self.machines.iter().map(describe).collect::<Vec<_>>().join("; ")
    }
}
