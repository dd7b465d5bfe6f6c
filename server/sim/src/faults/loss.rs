//! The faults that destroy data, each within what the promises cover.

use std::path::Path;

use zabra_base::{DiskId, MyId, Roster, Zxid};
use zabra_storage::DiskImage;
use zabra_zab::Problem;

use crate::{
    env::Env,
    machine::{Ending, Machine},
    plan::{DATA_DIR, LOG_DIR, pick},
    world::World,
};

pub struct Backup {
    member: MyId,
    disk: DiskId,
    /// The image holds nothing later.
    logged: Zxid,
    image: DiskImage,
}

impl World {
    /// Whether its disk is harmed, or is not yet the one that holds its vote.
    pub fn has_lost_data(&self, machine: &Machine) -> bool {
        let seat = self.env.oracle.seats.0.get(&machine.id);
        machine.hardware.harmed.is_some()
            || seat.is_some_and(|seat| Some(seat.disk) != machine.hardware.disk_id)
    }

    /// A member that starts has forgotten what it witnessed.
    pub fn must_wait_to_start(&self, id: MyId) -> bool {
        self.unrepaired_rollback().is_some_and(|victim| victim.id != id && !knows_of_rollback(victim))
    }

    /// A rollback is found only while a witness runs, and a restart forgets that it was found.
    pub(super) fn may_end(&self, id: MyId) -> bool {
        self.machine(id).process.is_some()
            && self.unrepaired_rollback().is_none_or(|victim| victim.id != id && knows_of_rollback(victim))
    }

    /// Listed voters that are all blank found a new ensemble.
    pub(super) fn has_founded_voter(&self, listed: &Roster, other_than: Option<MyId>) -> bool {
        let is_founded = |machine: &Machine| machine.is_serving() && !self.has_lost_data(machine);
        listed.voters().any(|id| Some(id) != other_than && is_founded(self.machine(id)))
    }

    pub(super) fn wipe(&mut self, id: MyId) -> bool {
        if !self.may_lose_data(id) {
            return false;
        }
        let (machine, env) = self.harm(id, false);
        machine.end(env, Ending::Killed);
        machine.hardware.disk.wipe(Path::new(pick(&mut env.rng, &["/", LOG_DIR, DATA_DIR])));
        true
    }

    /// Rot in the log's last sync cannot be told from a torn write, until the log is sealed.
    pub(super) fn rot(&mut self, id: MyId) -> bool {
        let is_possible = self.may_lose_data(id) && !self.machine(id).hardware.is_failing;
        if !is_possible || !self.with_process(id, |process, _| process.disk.seal().is_ok()) {
            return false;
        }
        let (machine, env) = self.harm(id, false);
        for _ in 0..pick(&mut env.rng, &[1, 1, 8]) {
            machine.hardware.disk.rot(env.rng.u64(..));
        }
        if env.rng.bool() {
            machine.end(env, Ending::Killed);
        }
        true
    }

    /// Takes a backup, or puts it back once every other voter has witnessed something later.
    pub(super) fn roll_back(&mut self, candidate: MyId) -> bool {
        let is_usable = |backup: &Backup| self.machine(backup.member).hardware.disk_id == Some(backup.disk);
        let Some(backup) = self.faults.backup.as_ref().filter(|backup| is_usable(backup)) else {
            let hardware = &self.machine(candidate).hardware;
            let (member, logged, image) = (candidate, hardware.highest_logged, hardware.disk.image());
            // Back as the lone voter that it once was, it would lead before any witness could speak.
            let has_peers = logged == hardware.surely_logged && self.env.oracle.voters_at(logged).0.len() > 1;
            let disk =
                hardware.disk_id.filter(|_| logged > Zxid::ZERO && has_peers && hardware.harmed.is_none());
            self.faults.backup = disk.map(|disk| Backup { member, disk, logged, image });
            return false;
        };
        let id = backup.member;
        let is_witness = |machine: &Machine| {
            let process = machine.process.as_ref().filter(|process| !process.replica.is_stopping());
            let has_seen = process.is_some_and(|it| it.witnessed.get(&backup.disk) > Some(&backup.logged));
            has_seen && machine.is_serving() && !machine.hardware.is_failing && !self.has_lost_data(machine)
        };
        // Witnesses remember only voters.
        let is_witnessed = self.env.oracle.seats.0.contains_key(&id)
            && self.machines.iter().all(|it| it.id == id || is_witness(it));
        if !self.may_lose_data(id) || !is_witnessed {
            return false;
        }
        // Without the leader, the member is asked for its vote before it hears a heartbeat.
        if let Some(leader) = self.leader().filter(|&leader| leader != id && self.env.rng.bool()) {
            self.end(leader, Ending::Killed);
        }
        let image = self.faults.backup.take().map(|backup| backup.image).unwrap_or_default();
        let (machine, env) = self.harm(id, true);
        machine.end(env, Ending::Killed);
        machine.hardware.disk.roll_back(Path::new(pick(&mut env.rng, &["/", "/", LOG_DIR])), &image);
        true
    }

    fn harm(&mut self, id: MyId, is_rollback: bool) -> (&mut Machine, &mut Env) {
        let (machine, env) = self.machine_mut(id);
        (machine.hardware.harmed, machine.hardware.is_rolled_back) = (machine.hardware.disk_id, is_rollback);
        (machine, env)
    }

    /// Only a minority of the voters may be without their data.
    fn may_lose_data(&self, id: MyId) -> bool {
        let seats = &self.env.oracle.seats;
        let keeps_data = |voter: MyId| voter != id && !self.has_lost_data(self.machine(voter));
        self.is_settled()
            && self.unrepaired_rollback().is_none()
            && self.machine(id).hardware.disk_id.is_some()
            && !self.has_lost_data(self.machine(id))
            && seats.is_quorum(|voter| keeps_data(voter.id))
            && (self.env.plan.is_managed || self.has_founded_voter(&self.env.listed, Some(id)))
    }

    pub fn unrepaired_rollback(&self) -> Option<&Machine> {
        self.machines.iter().find(|machine| machine.hardware.is_rolled_back)
    }
}

fn knows_of_rollback(machine: &Machine) -> bool {
    let has_new_disk = machine.hardware.harmed != machine.hardware.disk_id;
    has_new_disk || machine.status().is_some_and(|it| matches!(it.problem, Some(Problem::RolledBack { .. })))
}
