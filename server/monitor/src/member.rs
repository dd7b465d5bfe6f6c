//! The state that a member shows, as plain data.

use std::{
    collections::HashSet,
    time::{Duration, SystemTime},
};

use zabra_base::{MyId, Roster, Zxid};
use zabra_wire::SessionId;

/// All methods but [`Member::health`] are called on blocking threads, a few at a time.
pub trait Member: Send + Sync + 'static {
    /// Must not block.
    fn health(&self) -> Health;
    fn status(&self) -> Status;
    /// The connections that have watches, child watches apart.
    fn watchers(&self) -> Vec<Watcher>;
    fn sessions(&self) -> Vec<Session>;
    fn quotas(&self) -> Vec<Quota>;
    /// The tree's digest at some recent zxids, oldest first.
    fn digests(&self) -> Vec<(Zxid, u64)>;

    fn watch_summary(&self) -> WatchSummary {
        let watchers = self.watchers();
        let watches = || watchers.iter().flat_map(|watcher| &watcher.paths);
        let paths = watches().collect::<HashSet<_>>().len();
        WatchSummary { connections: watchers.len(), paths, watches: watches().count() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Health {
    /// Only a restart will help.
    Stuck,
    /// The process works, but clients should go elsewhere.
    Unready,
    Ready,
}

#[derive(Clone, Debug, Default)]
pub struct Status {
    /// Absent while the member does not serve.
    pub mode: Option<Mode>,
    pub zab_state: ZabState,
    pub leader: Option<MyId>,
    pub roster: Roster,
    pub roster_version: u64,
    /// The last that was applied.
    pub zxid: Zxid,
    /// With the root counted once.
    pub znodes: u64,
    /// The lengths of all paths and values.
    pub data_size: u64,
    pub ephemerals: u64,
    pub watches: u64,
    pub global_sessions: u64,
    pub local_sessions: u64,
    pub log_size: u64,
    pub snapshot_size: u64,
    /// The newest snapshot, and when this process wrote or loaded it.
    pub last_snapshot: Option<(Zxid, SystemTime)>,
    /// This and the rest count only on a leader.
    pub leader_uptime: Duration,
    pub learners: Vec<Learner>,
    pub pending_syncs: u64,
}

impl Status {
    /// Apache counts the root twice, and scripts compare the figure across servers.
    pub(crate) fn node_count(&self) -> u64 {
        self.znodes + 1
    }

    pub(crate) fn is_leader(&self) -> bool {
        self.mode == Some(Mode::Leader)
    }

    pub(crate) fn is_read_only(&self) -> bool {
        self.mode == Some(Mode::ReadOnly)
    }

    pub(crate) fn synced_observers(&self) -> impl Iterator<Item = &Learner> {
        self.learners.iter().filter(|it| it.caught_up && !it.votes && !self.roster.is_voter(it.myid))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Standalone,
    Leader,
    Follower,
    Observer,
    ReadOnly,
}

impl Mode {
    pub fn name(self) -> &'static str {
        match self {
            Self::Standalone => "standalone",
            Self::Leader => "leader",
            Self::Follower => "follower",
            Self::Observer => "observer",
            Self::ReadOnly => "read-only",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ZabState {
    #[default]
    Election,
    Synchronization,
    Broadcast,
}

impl ZabState {
    pub fn name(self) -> &'static str {
        match self {
            Self::Election => "election",
            Self::Synchronization => "synchronization",
            Self::Broadcast => "broadcast",
        }
    }
}

/// A member that the leader feeds.
#[derive(Clone, Copy, Debug)]
pub struct Learner {
    pub myid: MyId,
    pub votes: bool,
    pub caught_up: bool,
    pub acked: Zxid,
    /// Committed entries that it has not acknowledged.
    pub lag: u64,
}

#[derive(Clone, Debug)]
pub struct Watcher {
    pub session: SessionId,
    pub paths: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WatchSummary {
    pub connections: usize,
    pub paths: usize,
    pub watches: usize,
}

#[derive(Clone, Debug)]
pub struct Session {
    pub id: SessionId,
    pub timeout: Duration,
    /// Known to the leader alone.
    pub expires_in: Option<Duration>,
    pub ephemerals: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Quota {
    pub path: String,
    pub count: u64,
    pub bytes: u64,
    /// The hard limit, or else the soft one.
    pub count_limit: Option<u64>,
    pub bytes_limit: Option<u64>,
}
