//! The disk thread. Whatever arrives during one sync goes into the next.

use std::{
    io,
    sync::{Arc, mpsc},
    thread::{self, Scope},
    time::{Duration, Instant, SystemTime},
};

use parking_lot::Mutex;
use zabra_base::Zxid;
use zabra_monitor::Metrics;
use zabra_replica::{Chore, DiskJob, DiskWorker};
use zabra_storage::{RealDisk, Usage};

use crate::{
    Error,
    driver::{Event, Events},
};

/// The log is sealed after this long without a write.
const IDLE: Duration = Duration::from_millis(200);

const SLOW_SYNC: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Default)]
pub struct DiskStatus {
    pub usage: Usage,
    pub last_snapshot: Option<(Zxid, SystemTime)>,
    pub busy_since: Option<Instant>,
}

enum Message {
    Job(DiskJob),
    Stop,
}

/// Dropping it finishes the jobs so far and releases the directories.
pub struct DiskThread {
    /// ZAB bounds what waits here, in bytes.
    queue: mpsc::Sender<Message>,
    thread: Option<thread::JoinHandle<()>>,
    pub status: Arc<Mutex<DiskStatus>>,
}

struct Runner {
    worker: DiskWorker<RealDisk>,
    queue: mpsc::Sender<Message>,
    events: Events,
    metrics: Arc<Metrics>,
    status: Arc<Mutex<DiskStatus>>,
}

impl DiskThread {
    pub fn start(worker: DiskWorker<RealDisk>, events: Events, metrics: Arc<Metrics>) -> io::Result<Self> {
        let (queue, messages) = mpsc::channel();
        let status = Arc::<Mutex<DiskStatus>>::default();
        let mut runner = Runner { worker, queue: queue.clone(), events, metrics, status: status.clone() };
        let run = move || {
            thread::scope(|chores| {
                if let Err(error) = runner.run(&messages, chores) {
                    runner.events.send_blocking(Event::Failed(error));
                }
            });
        };
        Ok(Self { queue, thread: Some(thread::Builder::new().name("zabra-disk".into()).spawn(run)?), status })
    }

    pub fn send(&self, job: DiskJob) {
        // If the thread has ended, its error is on the way to the driver.
        let _ = self.queue.send(Message::Job(job));
    }
}

impl Drop for DiskThread {
    fn drop(&mut self) {
        let _ = self.queue.send(Message::Stop);
        let _ = self.thread.take().map(thread::JoinHandle::join);
    }
}

impl Runner {
    fn run<'scope>(
        &mut self,
        messages: &mpsc::Receiver<Message>,
        chores: &'scope Scope<'scope, '_>,
    ) -> Result<(), Error> {
        loop {
            self.publish_status();
            let first = match messages.recv_timeout(IDLE) {
                Ok(message) => message,
                Err(_) => {
                    self.worker.seal()?;
                    messages.recv().unwrap_or(Message::Stop)
                }
            };
            self.status.lock().busy_since = Some(Instant::now());
            for message in [first].into_iter().chain(messages.try_iter()) {
                let Message::Job(job) = message else { return Ok(self.worker.seal()?) };
                self.worker.run(job)?;
            }
            self.commit()?;
            for event in self.worker.events.drain(..) {
                self.events.send_blocking(Event::Disk(event));
            }
            for chore in std::mem::take(&mut self.worker.chores) {
                self.start_chore(chore, chores)?;
            }
        }
    }

    fn commit(&mut self) -> Result<(), Error> {
        let start = Instant::now();
        if self.worker.commit()? {
            let took = start.elapsed();
            self.metrics.fsync_time.observe(took, 1);
            if took >= SLOW_SYNC {
                tracing::warn!(?took, "syncing the log was slow, which delays writes");
            }
        }
        Ok(())
    }

    fn start_chore<'scope>(
        &self,
        chore: Chore<RealDisk>,
        chores: &'scope Scope<'scope, '_>,
    ) -> io::Result<()> {
        let (queue, events, metrics) = (self.queue.clone(), self.events.clone(), self.metrics.clone());
        let run = move || {
            let (Chore::WriteSnapshot(task), start) = (chore, Instant::now()) else { return };
            match task.run() {
                Ok(job) => {
                    metrics.snapshot_time.observe(start.elapsed(), 1);
                    let _ = queue.send(Message::Job(job));
                }
                Err(error) => events.send_blocking(Event::Failed(Error::Snapshot(error))),
            }
        };
        thread::Builder::new().name("zabra-snapshot".into()).spawn_scoped(chores, run).map(drop)
    }

    fn publish_status(&self) {
        let mut status = self.status.lock();
        let newest = self.worker.newest_snapshot();
        if status.last_snapshot.map(|(zxid, _)| zxid) != newest {
            status.last_snapshot = newest.map(|zxid| (zxid, SystemTime::now()));
        }
        (status.usage, status.busy_since) = (self.worker.usage(), None);
    }
}
