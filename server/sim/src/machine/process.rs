//! Drives a replica as the server does: events in, actions out.

use std::{sync::Arc, time::Instant};

use zabra_base::{BatchKind, Roster, WallTime, Zxid};
use zabra_replica::{Action, DiskEvent, DiskJob, Replica};
use zabra_zab::{DiskRead, DiskWrite, Input, Phase, Refusal, Signal, ToLearner, Witnessed};

use super::{Halt, Hardware, disk::DiskThread, sockets::Sockets};
use crate::{
    Count,
    agenda::{Alarm, Event, Stimulus},
    env::{Env, trace},
    network::ProcessId,
    violation::{Checked, ensure},
};

pub struct Process {
    pub id: ProcessId,
    pub replica: Replica,
    pub disk: DiskThread,
    /// What it read in zoo.cfg.
    pub listed: Roster,
    /// What the last heartbeat to or from it said was acknowledged.
    pub witnessed: Witnessed,
    pub paused_until: Instant,
    sockets: Sockets,
    alarm: Alarm,
    checked: Option<Zxid>,
}

impl Process {
    pub fn start(id: ProcessId, hardware: &mut Hardware, env: &mut Env) -> Result<Self, Halt> {
        let settings = env.plan.settings(id.member, &env.listed, &mut env.rng);
        let (disk, recovered) = DiskThread::open(id, &settings, hardware, env)?;
        env.network.listening.insert(id.member, id);
        if !env.plan.is_managed {
            env.plan.ids().for_each(|peer| env.network.learn_address(id, peer));
        }
        let mut process = Self {
            id,
            replica: Replica::new(settings, Arc::default(), recovered, env.now()),
            disk,
            listed: env.listed.clone(),
            witnessed: Witnessed::new(),
            paused_until: env.now(),
            sockets: Sockets::default(),
            alarm: Alarm::default(),
            checked: None,
        };
        process.wake_at(env, env.now());
        Ok(process)
    }

    pub fn end(self, hardware: &mut Hardware, env: &mut Env, has_power: bool) {
        env.disconnect(self.id, has_power);
        if has_power {
            self.sockets.close_all(env);
        }
        self.disk.end(hardware);
    }

    pub fn wake_at(&mut self, env: &mut Env, at: Instant) {
        self.alarm.set(&mut env.agenda, at, Event::Process(self.id, Stimulus::Timer));
    }

    pub fn handle(&mut self, hardware: &mut Hardware, env: &mut Env, stimulus: Stimulus) -> Result<(), Halt> {
        let now = env.now();
        if now < self.paused_until {
            env.agenda.add(self.paused_until, Event::Process(self.id, stimulus));
            return Ok(());
        }
        match stimulus {
            Stimulus::Timer if self.alarm.rings(now) => return self.advance(hardware, env),
            Stimulus::Peer(from, input) if env.network.admits(self.id, from, &input) => {
                trace!(env, "m{} <- m{from} {input:?}", self.id.member);
                if let Input::Signal(_, Signal::Heartbeat(heartbeat)) = &input
                    && self.replica.is_ready()
                {
                    self.witnessed.clone_from(&heartbeat.witnessed);
                }
                self.replica.on_peer(input, now);
            }
            Stimulus::Timer | Stimulus::Peer(..) => return Ok(()),
            Stimulus::DiskWork => return self.disk.work(hardware, env),
            Stimulus::DiskChore => return self.disk.do_chore(env),
            Stimulus::DiskNews => self.disk.take_news().for_each(|event| {
                match &event {
                    DiskEvent::Zab(input) => trace!(env, "m{} <- disk {input:?}", self.id.member),
                    DiskEvent::Installed(..) => env.tally.note(Count::SnapshotsInstalled),
                    DiskEvent::SnapshotRecorded => env.tally.note(Count::SnapshotsTaken),
                    DiskEvent::Discarded(stored) => hardware.disk_id = Some(stored.disk),
                }
                self.replica.on_disk(event, now);
            }),
            Stimulus::Socket(socket, packet) => {
                self.sockets.receive(self.replica.shared(), env, socket, packet);
                if !self.has_mail() {
                    return Ok(());
                }
            }
        }
        // A busy member takes several events before it acts on any.
        if env.chance(0.2) {
            let soon = env.within(env.plan.latency / 2);
            self.wake_at(env, soon);
            return Ok(());
        }
        self.advance(hardware, env)
    }

    fn has_mail(&self) -> bool {
        self.replica.poll_connections(std::task::Waker::noop())
    }

    fn advance(&mut self, hardware: &mut Hardware, env: &mut Env) -> Result<(), Halt> {
        let now = env.now();
        let time = WallTime(env.agenda.elapsed().as_millis() as i64 + hardware.clock_offset_ms);
        loop {
            self.replica.advance(now, time);
            while let Some(action) = self.replica.poll_action() {
                self.carry_out(hardware, env, action)?;
            }
            self.check_tree(env)?;
            self.sockets.serve_woken(self.replica.shared(), env);
            if !self.has_mail() {
                break;
            }
        }
        if env.chance(0.1) {
            self.replica.advance(now, time);
            self.check_nothing_was_due(env)?;
        }
        if self.replica.has_retired(now) {
            return Err(Halt::Retired);
        }
        self.wake_at(env, self.replica.deadline(now));
        Ok(())
    }

    fn check_tree(&mut self, env: &mut Env) -> Checked {
        let tree = &self.replica.shared().state.read().tree;
        if self.checked.replace(tree.zxid()) == Some(tree.zxid()) {
            return Ok(());
        }
        trace!(env, "m{} has applied {:?}", self.id.member, tree.zxid());
        env.oracle.see_tree(self.id.member, tree, env.agenda.now, &mut env.tally)
    }

    /// After a second turn in one instant, which should have found nothing to do.
    fn check_nothing_was_due(&mut self, env: &mut Env) -> Checked {
        let has_applied = self.checked != Some(self.replica.shared().state.read().tree.zxid());
        let action = self.replica.poll_action().map(|action| describe(&action));
        let (me, elapsed) = (self.id.member, env.agenda.elapsed());
        ensure!(!has_applied && action.is_none(), NoLostWakeUp, "{me} put off {action:?} at {elapsed:?}");
        Ok(())
    }

    fn carry_out(&mut self, hardware: &mut Hardware, env: &mut Env, action: Action) -> Checked {
        let (id, me) = (self.id, self.id.member);
        if matches!(action, Action::Disk(_) | Action::Close(_)) {
            trace!(env, "m{me}: {}", describe(&action));
        }
        if is_delicate(&action) && env.mishap(env.plan.ambush_chance) {
            env.schedule_within(env.plan.write_time(), Event::Ambush(me));
        }
        match action {
            Action::Signal(envelope, signal) => {
                self.observe_signal(env, &signal)?;
                env.signal(id, envelope, signal);
            }
            Action::Dial(link, hello) => env.dial((id, link), hello),
            Action::ToLeader(link, message) => env.send((id, link), |far| Input::FromLearner(far, message)),
            Action::ToLearner(link, message) => {
                ensure!(
                    message != ToLearner::Refuse(Refusal::Diverged),
                    SoundDisk,
                    "{me} calls a learner diverged"
                );
                let is_relayed =
                    message == ToLearner::UpToDate && self.replica.status().phase == Phase::Observing;
                env.tally.add(Count::RelayedSyncs, is_relayed.into());
                env.send((id, link), |far| Input::FromLeader(far, message));
            }
            Action::Close(link) => env.close((id, link)),
            Action::Disk(job) => {
                self.observe_job(hardware, env, &job)?;
                self.disk.send(env, job);
            }
            Action::Addresses(all) => all.iter().for_each(|(peer, _)| env.network.learn_address(id, *peer)),
            Action::Roster(..) | Action::Free(_) => {}
        }
        Ok(())
    }

    fn observe_signal(&mut self, env: &mut Env, signal: &Signal) -> Checked {
        if let Signal::Heartbeat(heartbeat) = signal {
            self.witnessed.clone_from(&heartbeat.witnessed);
            let is_new = env.oracle.see_leader(heartbeat.epoch, self.id.member)?;
            env.tally.add(Count::Leaders, is_new.into());
        }
        Ok(())
    }

    fn observe_job(&self, hardware: &mut Hardware, env: &mut Env, job: &DiskJob) -> Checked {
        match job {
            DiskJob::Write(DiskWrite::Append(batch)) => {
                hardware.highest_logged = hardware.highest_logged.max(batch.last);
                env.oracle.see_batch(batch)?;
            }
            DiskJob::Write(DiskWrite::Snapshot(chunk)) => {
                hardware.highest_logged = hardware.highest_logged.max(chunk.zxid);
            }
            DiskJob::Write(DiskWrite::TruncateAfter(_)) => env.tally.note(Count::Truncations),
            DiskJob::Read(_, DiskRead::Log { .. }) => env.tally.note(Count::DiffsFromDisk),
            DiskJob::Discard(_) => {
                let problem = self.replica.problem();
                ensure!(hardware.harmed.is_some(), SoundDisk, "{} discarded: {problem:?}", self.id.member);
                env.tally.note(Count::RollbacksFound);
            }
            _ => {}
        }
        Ok(())
    }
}

/// The steps after which a fault is most likely to do harm.
fn is_delicate(action: &Action) -> bool {
    match action {
        Action::Disk(DiskJob::Write(DiskWrite::Append(batch))) => batch.kind == BatchKind::Membership,
        Action::Disk(DiskJob::Write(_) | DiskJob::Discard(_)) => true,
        Action::ToLearner(_, message) => matches!(message, ToLearner::UpToDate | ToLearner::Abdicate { .. }),
        _ => false,
    }
}

fn describe(action: &Action) -> String {
    match action {
        Action::Signal(envelope, signal) => format!("{signal:?} to {}", envelope.to),
        Action::Dial(link, _) => format!("dial {link:?}"),
        Action::ToLeader(_, message) => format!("{message:?}"),
        Action::ToLearner(_, message) => format!("{message:?}"),
        Action::Close(link) => format!("close {link:?}"),
        Action::Disk(DiskJob::Write(write)) => format!("{write:?}"),
        Action::Disk(DiskJob::Read(_, read)) => format!("read {read:?}"),
        Action::Disk(DiskJob::Discard(_)) => "discard the disk".to_owned(),
        Action::Disk(_) => "take a snapshot".to_owned(),
        Action::Addresses(_) | Action::Roster(..) | Action::Free(_) => "housekeeping".to_owned(),
    }
}
