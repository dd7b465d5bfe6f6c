//! A member's machine: its disk, its wall clock, and the process if that runs.

mod disk;
mod process;
mod sockets;

use std::time::Instant;

use zabra_base::{DiskId, MyId, Zxid};
use zabra_storage::MemoryDisk;
use zabra_zab::{Phase, Status};

use crate::{
    Count,
    agenda::{Event, Stimulus},
    env::{Env, trace},
    network::ProcessId,
    violation::{Checked, Violation, ensure},
};
pub use process::Process;

pub struct Machine {
    pub id: MyId,
    pub hardware: Hardware,
    pub process: Option<Process>,
    /// It stays down until this is cleared.
    pub is_kept_down: bool,
    runs: u32,
}

/// What outlasts a process.
#[derive(Default)]
pub struct Hardware {
    pub disk: MemoryDisk,
    pub disk_id: Option<DiskId>,
    /// No later zxid was ever sent to the disk.
    pub highest_logged: Zxid,
    /// The log has been synced this far, and not been asked to give any of that up.
    pub surely_logged: Zxid,
    pub disk_stalled_until: Option<Instant>,
    /// Some operation of the disk is going to fail.
    pub is_failing: bool,
    /// The disk that was wiped, rotted or rolled back, until the member serves from another.
    pub harmed: Option<DiskId>,
    /// The harm was a rollback.
    pub is_rolled_back: bool,
    pub clock_offset_ms: i64,
}

/// Why a process does not go on.
pub enum Halt {
    Retired,
    DiskError(String),
    Violated(Violation),
}

impl From<Violation> for Halt {
    fn from(violation: Violation) -> Self {
        Self::Violated(violation)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// What the process wrote stays, and its peers see their connections reset.
    Killed,
    /// What was not synced may be lost, and nobody is told.
    PowerCut,
}

impl Machine {
    pub fn new(id: MyId) -> Self {
        Self { id, hardware: Hardware::default(), process: None, is_kept_down: false, runs: 0 }
    }

    pub fn status(&self) -> Option<Status> {
        self.process.as_ref().map(|process| process.replica.status())
    }

    pub fn phase(&self) -> Option<Phase> {
        self.status().map(|status| status.phase)
    }

    pub fn is_serving(&self) -> bool {
        matches!(self.phase(), Some(Phase::Leading | Phase::Following | Phase::Observing))
    }

    pub fn start(&mut self, env: &mut Env) -> Checked {
        if self.process.is_some() || self.is_kept_down {
            return Ok(());
        }
        self.runs += 1;
        let id = ProcessId { member: self.id, run: self.runs };

        match Process::start(id, &mut self.hardware, env) {
            Ok(process) => {
                self.process = Some(process);
                self.handle(env, id, Stimulus::Timer)
            }
            Err(halt) => self.halt(env, halt),
        }
    }

    pub fn handle(&mut self, env: &mut Env, id: ProcessId, stimulus: Stimulus) -> Checked {
        let Some(process) = self.process.as_mut().filter(|process| process.id == id) else { return Ok(()) };
        process.handle(&mut self.hardware, env, stimulus).or_else(|halt| self.halt(env, halt))?;
        if self.hardware.harmed.is_some_and(|harmed| Some(harmed) != self.hardware.disk_id)
            && self.is_serving()
        {
            (self.hardware.harmed, self.hardware.is_rolled_back) = (None, false);
        }
        Ok(())
    }

    pub fn fail_disk_soon(&mut self, env: &mut Env) {
        self.hardware.disk.fail_after(env.rng.u64(..20));
        self.hardware.is_failing = true;
    }

    pub fn mend_disk(&mut self) {
        self.hardware.disk.stop_failing();
        self.hardware.is_failing = false;
    }

    /// Ends the process in the middle of whatever its disk is doing. It starts again after a while.
    pub fn end(&mut self, env: &mut Env, ending: Ending) {
        trace!(env, "m{} ends: {ending:?}", self.id);
        if let Some(process) = self.process.take() {
            if !self.hardware.is_failing {
                self.hardware.disk.fail_after(env.rng.u64(..8));
            }
            process.end(&mut self.hardware, env, ending == Ending::Killed);
        }
        if ending == Ending::PowerCut {
            self.hardware.disk.power_cut(env.rng.u64(..));
        }
        self.mend_disk();
        let downtime = if env.mishap(0.6) { env.plan.fault_duration } else { env.plan.latency };
        env.schedule_within(downtime, Event::Start(self.id));
    }

    fn halt(&mut self, env: &mut Env, halt: Halt) -> Checked {
        match halt {
            Halt::Violated(violation) => return Err(violation),
            Halt::Retired => {}
            Halt::DiskError(error) => {
                trace!(env, "m{}: {error}", self.id);
                let is_expected =
                    self.hardware.is_failing || (self.hardware.harmed.is_some() && self.process.is_some());
                ensure!(is_expected, SoundDisk, "member {} failed: {error}", self.id);
                env.tally.note(Count::FailedProcesses);
            }
        }
        let ending = if env.mishap(0.5) { Ending::PowerCut } else { Ending::Killed };
        self.end(env, ending);
        Ok(())
    }
}
