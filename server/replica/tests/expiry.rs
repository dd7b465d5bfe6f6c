//! How a session ends, on a lone member whose disk works only when the test lets it.

use std::{
    sync::Arc,
    task::Waker,
    time::{Duration, Instant},
};

use zabra_base::{DiskId, WallTime};
use zabra_config::Config;
use zabra_replica::{Action, Authenticate, Connection, DiskJob, DiskWorker, Replica, Settings};
use zabra_storage::MemoryDisk;
use zabra_tree::{Caller, Credentials};
use zabra_wire::{ConnectRequest, ErrorCode};

const TIMEOUT_MS: u64 = 4000;

struct Member {
    replica: Replica,
    worker: DiskWorker<MemoryDisk>,
    jobs: Vec<DiskJob>,
    is_disk_stalled: bool,
    now: Instant,
}

impl Member {
    fn start(disk: &MemoryDisk, now: Instant) -> Self {
        let settings = Settings::new(Config::standalone("/data"), [0; 32]);
        let options = DiskWorker::<MemoryDisk>::options(&settings, DiskId(1));
        let (worker, recovered) = DiskWorker::open(disk.clone(), options).unwrap();
        let replica = Replica::new(settings, Arc::default(), recovered, now);
        Self { replica, worker, jobs: Vec::new(), is_disk_stalled: false, now }
    }

    /// With the session of a client that then falls silent.
    fn with_session(disk: &MemoryDisk) -> Self {
        let mut member = Self::start(disk, Instant::now());
        let (shared, mut handshake) = (member.replica.shared(), Vec::new());
        ConnectRequest { timeout_ms: TIMEOUT_MS as i32, ..ConnectRequest::default() }.encode(&mut handshake);
        let connection = Connection::open(shared, "127.0.0.1:1".parse().unwrap(), false, &[]);
        connection.turn(shared, &mut Anyone, &handshake, &mut Vec::new(), Waker::noop(), member.now);
        member.run_for(100);
        member
    }

    fn run_for(&mut self, millis: u64) {
        for _ in 0..millis / 10 {
            self.now += Duration::from_millis(10);
            self.replica.advance(self.now, WallTime(0));
            while let Some(action) = self.replica.poll_action() {
                if let Action::Disk(job) = action {
                    self.jobs.push(job);
                }
            }
            if !self.is_disk_stalled {
                self.jobs.drain(..).for_each(|job| self.worker.run(job).unwrap());
                self.worker.commit().unwrap();
                self.worker.events.drain(..).for_each(|event| self.replica.on_disk(event, self.now));
            }
        }
    }

    fn sessions(&self) -> usize {
        self.replica.shared().state.read().tree.sessions().count()
    }
}

struct Anyone;

impl Authenticate for Anyone {
    fn auth(&mut self, _: &[u8], _: &[u8], _: &mut Credentials) -> Result<(), ErrorCode> {
        Ok(())
    }

    fn sasl(&mut self, _: &[u8], _: &mut Credentials) -> Result<Option<Vec<u8>>, ErrorCode> {
        Ok(None)
    }

    fn admits(&self, _: Caller<'_>) -> bool {
        true
    }
}

#[test]
fn only_a_committed_entry_expires_a_session() {
    let mut member = Member::with_session(&MemoryDisk::default());
    member.is_disk_stalled = true;
    member.run_for(2 * TIMEOUT_MS);
    assert_eq!(member.sessions(), 1);
    member.is_disk_stalled = false;
    member.run_for(20);
    assert_eq!(member.sessions(), 0);
}

#[test]
fn a_new_leader_grants_each_session_a_full_timeout() {
    let disk = MemoryDisk::default();
    let stopped = Member::with_session(&disk).now;
    let mut member = Member::start(&disk, stopped + Duration::from_secs(3600));
    member.run_for(TIMEOUT_MS);
    assert_eq!(member.sessions(), 1);
    member.run_for(1000);
    assert_eq!(member.sessions(), 0);
}
