//! Stands in for the disk thread, and for the threads that write snapshots.

use std::{collections::VecDeque, fmt::Display, time::Duration};

use zabra_base::{DiskId, Zxid};
use zabra_replica::{Chore, DiskEvent, DiskJob, DiskWorker, Recovered, Settings};
use zabra_storage::{MemoryDisk, Options};
use zabra_zab::{DiskWrite, History, SnapshotChunk, Stored};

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
    /// The disk, and what it holds once the jobs that have run are synced.
    id: DiskId,
    history: History,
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
        let (id, history) = (recovered.stored.disk, history_of(&recovered.stored));
        Ok((Self { process, worker, id, history, jobs, chores, is_stopped }, recovered))
    }

    pub fn send(&mut self, env: &mut Env, job: DiskJob) {
        if self.jobs.is_empty() {
            self.schedule(env, env.plan.disk_latency, Stimulus::DiskWork);
        }
        self.jobs.push_back(job);
    }

    /// One group commit, of some or all of the jobs that wait.
    pub fn work(&mut self, hardware: &mut Hardware, env: &mut Env) -> Result<(), Halt> {
        self.is_stopped = hardware.disk_stalled_until > Some(env.now());
        if self.is_stopped {
            self.schedule(env, Duration::from_millis(400), Stimulus::DiskWork);
            return Ok(());
        }
        let count = if env.rng.bool() { self.jobs.len() } else { env.rng.usize(1..=self.jobs.len()) };
        if let Err(error) = self.run_jobs(count, hardware, env) {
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

    fn run_jobs(&mut self, count: usize, hardware: &mut Hardware, env: &mut Env) -> Result<(), Halt> {
        for job in self.jobs.drain(..count) {
            let write = if let DiskJob::Write(write) = &job { Some(write.clone()) } else { None };
            let earlier_events = self.worker.events.len();
            run(&mut self.worker, hardware, job)?;
            match write {
                Some(DiskWrite::Append(batch)) => self.history.last = batch.last,
                Some(DiskWrite::TruncateAfter(zxid)) => self.history.last = zxid,
                Some(DiskWrite::Epochs(epochs)) => self.history.epoch = epochs.current,
                Some(DiskWrite::Charter(charter)) => env.oracle.see_charter(&charter)?,
                _ => match self.worker.events[earlier_events..].last() {
                    Some(DiskEvent::Installed(tree, _)) => self.history.last = tree.zxid(),
                    Some(DiskEvent::Discarded(stored)) => {
                        (self.id, self.history) = (stored.disk, history_of(stored));
                        hardware.surely_logged = Zxid::ZERO;
                    }
                    _ => {}
                },
            }
        }
        if self.worker.commit().map_err(failed)? {
            hardware.surely_logged = self.history.last;
            env.oracle.see_disk(self.id, self.history)?;
        }
        Ok(())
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
    pub fn end(mut self, hardware: &mut Hardware) {
        if !self.is_stopped && self.jobs.drain(..).all(|job| run(&mut self.worker, hardware, job).is_ok()) {
            let _ = self.worker.commit();
        }
    }

    fn schedule(&self, env: &mut Env, within: Duration, stimulus: Stimulus) {
        env.schedule_within(within, Event::Process(self.process, stimulus));
    }
}

fn run(worker: &mut DiskWorker<MemoryDisk>, hardware: &mut Hardware, job: DiskJob) -> Result<(), Halt> {
    if let DiskJob::Write(DiskWrite::TruncateAfter(zxid) | DiskWrite::Snapshot(SnapshotChunk { zxid, .. })) =
        job
    {
        hardware.surely_logged = hardware.surely_logged.min(zxid);
    }
    worker.run(job).map_err(failed)
}

fn history_of(stored: &Stored) -> History {
    History { epoch: stored.epochs.current, last: stored.log.last() }
}

fn inspect(process: ProcessId, recovered: &Recovered, hardware: &mut Hardware, env: &mut Env) -> Checked {
    let Recovered { stored, damage, .. } = recovered;
    let (me, last) = (process.member, stored.log.last());
    trace!(env, "m{me} starts as {:?} at {last:?} with {:?}, damage {damage:?}", stored.disk, stored.epochs);
    let is_same = hardware.disk_id.replace(stored.disk).is_none_or(|known| known == stored.disk);
    let is_sound = is_same && damage.is_none();
    ensure!(is_sound || hardware.harmed.is_some(), SoundDisk, "member {me} lost its data: {damage:?}");
    env.tally.add(Count::DamageFound, damage.is_some().into());
    stored.charter.iter().try_for_each(|charter| env.oracle.see_charter(charter))?;
    let synced = std::mem::replace(&mut hardware.surely_logged, last);
    if is_same && hardware.is_rolled_back {
        return Ok(());
    }
    ensure!(!is_same || last >= synced, Durable, "member {me} had synced {synced:?}, and starts at {last:?}");
    env.oracle.see_disk(stored.disk, history_of(stored))
}
