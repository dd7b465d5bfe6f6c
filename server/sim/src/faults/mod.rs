//! The faults that any member may meet at any time.

mod loss;
mod members;

use std::time::Instant;

use fastrand::Rng;
use zabra_base::{MyId, Zxid};

use crate::{
    Count,
    env::{Env, trace},
    machine::{Ending, Process},
    plan::{ELECTION_TIMEOUT, pick},
    world::World,
};
use loss::Backup;

/// Does nothing, and says so, where it would go beyond what the promises cover.
type Inject = fn(&mut World, MyId) -> bool;

/// Each with its weight.
const KINDS: &[(Count, usize, Inject)] = &[
    (Count::Crashes, 3, |world, id| world.end(id, Ending::Killed)),
    (Count::PowerCuts, 3, |world, id| world.end(id, Ending::PowerCut)),
    (Count::Blackouts, 1, |world, _| world.black_out()),
    (Count::GracefulStops, 1, World::stop),
    (Count::FailingDisks, 1, World::fail_disk),
    (Count::StalledDisks, 2, World::stall_disk),
    (Count::BitRots, 2, World::rot),
    (Count::Wipes, 2, World::wipe),
    (Count::Rollbacks, 4, World::roll_back),
    (Count::Partitions, 5, World::partition),
    (Count::StrandedLeaders, 3, |world, _| world.strand_leader()),
    (Count::LinkResets, 2, World::reset_links),
    (Count::Pauses, 2, World::pause),
    (Count::ClockJumps, 1, World::jump_clock),
    (Count::Handovers, 1, World::hand_over),
    (Count::RosterChanges, 3, World::change_roster),
    (Count::ConfigEdits, 1, World::edit_config),
];

pub struct Faults {
    /// Each run leaves some kinds out, so that the others meet more often.
    kinds: Vec<(Count, Inject)>,
    backup: Option<Backup>,

    /// The roster version that the last change was based on. It may take effect while that holds.
    roster_basis: Option<Zxid>,
}

impl Faults {
    pub fn new(rng: &mut Rng) -> Self {
        let mut kinds = Vec::new();
        while kinds.is_empty() {
            for &(count, weight, inject) in KINDS {
                kinds.extend(vec![(count, inject); weight * pick(rng, &[0, 0, 1, 1, 3])]);
            }
        }
        Self { kinds, backup: None, roster_basis: None }
    }
}

impl World {
    pub fn inject_random_fault(&mut self) {
        let anyone = self.any_member();
        let victim = self.leader().filter(|_| self.env.chance(0.4)).unwrap_or(anyone);
        let (count, inject) = pick(&mut self.env.rng, &self.faults.kinds);
        self.inject(count, inject, victim);
    }

    pub fn ambush(&mut self, victim: MyId) {
        let sudden =
            [Count::Crashes, Count::PowerCuts, Count::Blackouts, Count::Partitions, Count::StrandedLeaders];
        let count = pick(&mut self.env.rng, &sudden);
        KINDS.iter().filter(|kind| kind.0 == count).for_each(|kind| self.inject(count, kind.2, victim));
    }

    /// A power cut on all machines.
    pub fn black_out(&mut self) -> bool {
        self.env.plan.ids().filter(|&id| self.end(id, Ending::PowerCut)).count() > 0
    }

    /// Cuts some or all paths to and from the member.
    pub fn cut_off(&mut self, victim: MyId, until: Instant) {
        let env = &mut self.env;
        let (inward, outward) =
            pick(&mut env.rng, &[(1.0, 1.0), (1.0, 1.0), (1.0, 0.0), (0.0, 1.0), (0.5, 0.5)]);
        for other in env.plan.ids().filter(|&other| other != victim) {
            for (from, to, chance) in [(other, victim, inward), (victim, other, outward)] {
                if env.chance(chance) {
                    trace!(env, "m{from} cannot reach m{to}");
                    env.network.cut(from, to, until);
                }
            }
        }
    }

    fn inject(&mut self, count: Count, inject: Inject, victim: MyId) {
        if inject(self, victim) {
            trace!(self.env, "FAULT {count:?} at m{victim}");
            self.env.tally.note(count);
            self.env.tally.note(Count::Faults);
        }
    }

    fn any_member(&mut self) -> MyId {
        MyId(self.env.rng.u64(1..=self.env.plan.machines))
    }

    /// Acts on the member's process, if it runs, and wakes it.
    fn with_process(&mut self, id: MyId, act: impl FnOnce(&mut Process, &mut Env) -> bool) -> bool {
        let (machine, env) = self.machine_mut(id);
        let Some(process) = machine.process.as_mut().filter(|it| it.paused_until <= env.now()) else {
            return false;
        };
        process.wake_at(env, env.now());
        act(process, env)
    }

    fn end(&mut self, id: MyId, ending: Ending) -> bool {
        let ends = self.may_end(id);
        let (machine, env) = self.machine_mut(id);
        if ends {
            machine.end(env, ending);
        }
        ends
    }

    fn stop(&mut self, id: MyId) -> bool {
        self.may_end(id)
            && self.with_process(id, |process, env| {
                process.replica.retire(env.now());
                true
            })
    }

    fn fail_disk(&mut self, id: MyId) -> bool {
        let fails = self.may_end(id);
        let (machine, env) = self.machine_mut(id);
        if fails {
            machine.fail_disk_soon(env);
        }
        fails
    }

    fn stall_disk(&mut self, id: MyId) -> bool {
        let (machine, env) = self.machine_mut(id);
        machine.hardware.disk_stalled_until = Some(env.within(env.plan.fault_duration));
        true
    }

    fn partition(&mut self, victim: MyId) -> bool {
        let until = self.env.within(self.env.plan.fault_duration);

        if self.env.chance(0.7) {
            self.cut_off(victim, until);
        } else {
            let near: Vec<_> =
                self.env.plan.ids().filter(|&id| id == victim || self.env.chance(0.3)).collect();
            self.part(&near, until);
        }
        true
    }

    /// The others elect at once, while it still believes that it leads.
    fn strand_leader(&mut self) -> bool {
        let Some(leader) = self.leader() else { return false };
        let until = self.env.within(ELECTION_TIMEOUT * 2);
        self.part(&[leader], until);
        self.reset_links(leader)
    }

    fn part(&mut self, near: &[MyId], until: Instant) {
        trace!(self.env, "{near:?} are parted from the others");
        for far in self.env.plan.ids().filter(|id| !near.contains(id)) {
            for &near in near {
                self.env.network.cut(near, far, until);
                self.env.network.cut(far, near, until);
            }
        }
    }

    fn reset_links(&mut self, id: MyId) -> bool {
        self.env.reset_links(id);
        self.machine(id).process.is_some()
    }

    fn pause(&mut self, id: MyId) -> bool {
        self.with_process(id, |process, env| {
            process.paused_until = env.within(env.plan.fault_duration);
            true
        })
    }

    fn jump_clock(&mut self, id: MyId) -> bool {
        let (machine, env) = self.machine_mut(id);
        machine.hardware.clock_offset_ms += env.rng.i64(-86_400_000..=86_400_000);
        true
    }
}
