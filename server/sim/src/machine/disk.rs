//! Stands in for the disk thread, and for the threads that write snapshots.

use std::{collections::VecDeque, fmt::Display, time::Duration};

use zabra_base::DiskId;
use zabra_replica::{Chore, DiskEvent, DiskJob, DiskWorker, Recovered, Settings};
use zabra_storage::{MemoryDisk, Options};
use zabra_zab::DiskWrite;

use super::{Halt, Hardware};
use crate::{
    Count,
    agenda::{Event, Stimulus},
    env::{Env, trace},
    network::ProcessId,
    violation::{Checked, ensure},
};

pub struct DiskThread {
    process: ProcessId,
    worker: DiskWorker<MemoryDisk>,
    jobs: VecDeque<DiskJob>,
    chores: VecDeque<Chore<MemoryDisk>>,
    /// The disk has stalled or failed, so nothing of its jobs is written.
    is_stopped: bool,
}

fn failed(error: impl Display) -> Halt {
    Halt::DiskError(error.to_string())
}

impl DiskThread {
    pub fn open(
        process: ProcessId,
        settings: &Settings,
        hardware: &mut Hardware,
        env: &mut Env,
    ) -> Result<(Self, Recovered), Halt> {
        let options = DiskWorker::<MemoryDisk>::options(settings, DiskId(env.rng.u64(..)));
        let options = Options { segment_size: env.plan.segment_size, ..options };
        let (worker, recovered) = DiskWorker::open(hardware.disk.clone(), options).map_err(failed)?;
        inspect(process, &recovered, hardware, env)?;
        let (jobs, chores, is_stopped) = Default::default();
        Ok((Self { process, worker, jobs, chores, is_stopped }, recovered))
    }

    pub fn send(&mut self, env: &mut Env, job: DiskJob) {
        if self.jobs.is_empty() {
            self.schedule(env, env.plan.disk_latency, Stimulus::DiskWork);
        }
        self.jobs.push_back(job);
    }

    /// One group commit, of some or all of the jobs that wait.
    pub fn work(&mut self, hardware: &Hardware, env: &mut Env) -> Result<(), Halt> {
        self.is_stopped = hardware.disk_stalled_until > Some(env.now());
        if self.is_stopped {
            self.schedule(env, Duration::from_millis(400), Stimulus::DiskWork);
            return Ok(());
        }
        let count = if env.rng.bool() { self.jobs.len() } else { env.rng.usize(1..=self.jobs.len()) };
        if let Err(error) = self.run_jobs(count, env) {
            self.is_stopped = true;
            return Err(error);
        }
        if !self.jobs.is_empty() {
            self.schedule(env, env.plan.disk_latency, Stimulus::DiskWork);
        } else if env.chance(0.1) {
            self.seal()?;
        }
        self.schedule(env, env.plan.disk_latency / 4, Stimulus::DiskNews);
        for chore in std::mem::take(&mut self.worker.chores) {
            self.chores.push_back(chore);
            self.schedule(env, env.plan.disk_latency * 10, Stimulus::DiskChore);
        }
        Ok(())
    }

    fn run_jobs(&mut self, count: usize, env: &mut Env) -> Result<(), Halt> {
        for job in self.jobs.drain(..count) {
            let charter =
                if let DiskJob::Write(DiskWrite::Charter(it)) = &job { Some(it.clone()) } else { None };
            self.worker.run(job).map_err(failed)?;
            charter.iter().try_for_each(|charter| env.oracle.see_charter(charter))?;
        }
        self.worker.commit().map(drop).map_err(failed)
    }

    pub fn seal(&mut self) -> Result<(), Halt> {
        self.worker.seal().map_err(failed)
    }

    pub fn take_news(&mut self) -> impl Iterator<Item = DiskEvent> + '_ {
        self.worker.events.drain(..)
    }

    pub fn do_chore(&mut self, env: &mut Env) -> Result<(), Halt> {
        if let Some(Chore::WriteSnapshot(task)) = self.chores.pop_front() {
            self.send(env, task.run().map_err(failed)?);
        }
        Ok(())
    }

    /// Works on until the disk fails, which is the moment at which the process ends.
    pub fn end(mut self) {
        if !self.is_stopped && self.jobs.drain(..).all(|job| self.worker.run(job).is_ok()) {
            let _ = self.worker.commit();
        }
    }

    fn schedule(&self, env: &mut Env, within: Duration, stimulus: Stimulus) {
        env.schedule_within(within, Event::Process(self.process, stimulus));
    }
}

fn inspect(process: ProcessId, recovered: &Recovered, hardware: &mut Hardware, env: &mut Env) -> Checked {
    let Recovered { stored, damage, .. } = recovered;
    let (me, last) = (process.member, stored.log.last());
    trace!(env, "m{me} starts as {:?} at {last:?} with {:?}, damage {damage:?}", stored.disk, stored.epochs);
    let is_same = hardware.disk_id.replace(stored.disk).is_none_or(|known| known == stored.disk);
    let is_sound = is_same && damage.is_none();
    ensure!(is_sound || hardware.harmed.is_some(), SoundDisk, "member {me} lost its data: {damage:?}");
    env.tally.add(Count::DamageFound, damage.is_some().into());
    stored.charter.iter().try_for_each(|charter| env.oracle.see_charter(charter))
}
