//! Shows the member's state to the monitor.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tokio::sync::watch;
use zabra_base::Zxid;
use zabra_monitor::{Health, Learner, Mode, Quota, Session, Status, Watcher, ZabState};
use zabra_replica::{Replica, Shared};
use zabra_wire::WatchKind;
use zabra_zab::Phase;

use crate::{disk::DiskStatus, driver::Events};

/// A disk that takes this many times `initLimit` over one job has stopped.
const STUCK_DISK_FACTOR: u32 = 10;

pub struct Inspector {
    pub shared: Arc<Shared>,
    pub events: Events,
    pub ready: watch::Receiver<bool>,
    pub disk: Arc<Mutex<DiskStatus>>,
}

impl zabra_monitor::Member for Inspector {
    fn health(&self) -> Health {
        let limit = self.shared.settings.config.timing.init_limit * STUCK_DISK_FACTOR;
        match self.disk.lock().busy_since {
            Some(since) if since.elapsed() > limit => Health::Stuck,
            _ if *self.ready.borrow() => Health::Ready,
            _ => Health::Unready,
        }
    }

    fn status(&self) -> Status {
        let disk = *self.disk.lock();
        let status = self.events.call_blocking(|driver| status_of(&driver.replica)).unwrap_or_default();
        Status {
            log_size: disk.usage.log,
            snapshot_size: disk.usage.snapshots,
            last_snapshot: disk.last_snapshot,
            ..status
        }
    }

    fn watchers(&self) -> Vec<Watcher> {
        let state = self.shared.state.read();
        let mut paths = BTreeMap::<_, Vec<_>>::new();
        for (path, connection, _) in
            state.watches.lock().iter().filter(|(.., kind)| *kind != WatchKind::Children)
        {
            let Some(session) = state.session_of(connection) else { continue };
            paths.entry(session).or_default().push(text(path));
        }
        paths.values_mut().for_each(Vec::dedup);
        paths.into_iter().map(|(session, paths)| Watcher { session, paths }).collect()
    }

    fn sessions(&self) -> Vec<Session> {
        let mut sessions: Vec<_> = {
            let tree = &self.shared.state.read().tree;
            let describe = |session: &zabra_tree::Session| Session {
                id: session.id,
                timeout: Duration::from_millis(session.timeout_ms.into()),
                expires_in: None,
                ephemerals: tree.ephemerals(session.id).map(|path| text(&path)).collect(),
            };
            tree.sessions().map(describe).collect()
        };
        let with_deadlines = self.events.call_blocking(move |driver| {
            let now = Instant::now();
            for session in &mut sessions {
                session.expires_in =
                    driver.replica.session_deadline(session.id).map(|at| at.saturating_duration_since(now));
            }
            sessions
        });
        with_deadlines.unwrap_or_default()
    }

    fn quotas(&self) -> Vec<Quota> {
        let limit = |hard: i64, soft: i64| u64::try_from(hard).or(u64::try_from(soft)).ok();
        let describe = |(path, quota): (Vec<u8>, zabra_tree::Quota)| Quota {
            path: text(&path),
            count: quota.used.count.try_into().unwrap_or(0),
            bytes: quota.used.bytes.try_into().unwrap_or(0),
            count_limit: limit(quota.hard_limit.count, quota.soft_limit.count),
            bytes_limit: limit(quota.hard_limit.bytes, quota.soft_limit.bytes),
        };
        self.shared.state.read().tree.quotas().map(describe).collect()
    }

    fn digests(&self) -> Vec<(Zxid, u64)> {
        self.events.call_blocking(|driver| driver.replica.recent_digests()).unwrap_or_default()
    }
}

fn text(path: &[u8]) -> String {
    String::from_utf8_lossy(path).into_owned()
}

fn status_of(replica: &Replica) -> Status {
    let (zab, shared) = (replica.status(), replica.shared());
    let (mode, zab_state) = match zab.phase {
        Phase::Blank | Phase::Looking => (None, ZabState::Election),
        Phase::Syncing => (None, ZabState::Synchronization),
        Phase::Leading if shared.settings.is_standalone() => (Some(Mode::Standalone), ZabState::Broadcast),
        Phase::Leading => (Some(Mode::Leader), ZabState::Broadcast),
        Phase::Following => (Some(Mode::Follower), ZabState::Broadcast),
        Phase::Observing => (Some(Mode::Observer), ZabState::Broadcast),
    };
    let learners = zab.leading.iter().flat_map(|leading| &leading.learners).map(|learner| Learner {
        myid: learner.member.id,
        votes: zab.membership.seats(learner.member),
        caught_up: learner.caught_up,
        acked: learner.acked,
        lag: learner.lag,
    });
    let state = shared.state.read();
    let (counts, watches) = (state.tree.counts(), state.watches.lock().len() as u64);
    Status {
        mode: mode.or(replica.is_read_only().then_some(Mode::ReadOnly)),
        zab_state,
        leader: zab.leader,
        roster: state.tree.roster().clone(),
        roster_version: state.tree.roster_version().to_bits(),
        zxid: state.tree.zxid(),
        znodes: counts.znodes,
        data_size: counts.data_size,
        ephemerals: counts.ephemerals,
        watches,
        global_sessions: counts.sessions,
        local_sessions: if replica.is_read_only() { replica.session_count() as u64 } else { 0 },
        leader_uptime: replica.time_in_phase(Instant::now()),
        learners: learners.collect(),
        pending_syncs: replica.pending_renewals() as u64,
        ..Status::default()
    }
}
