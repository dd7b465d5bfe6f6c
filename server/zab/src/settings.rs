use std::time::Duration;

use zabra_base::{MyId, Roster};

#[derive(Clone, Debug)]
pub struct Settings {
    pub me: MyId,
    /// The servers in this member's zoo.cfg. Without them it founds an ensemble only when told to.
    pub listed: Option<Roster>,
    /// Observers of one zone take the leader's stream from one of them.
    pub zone: Option<String>,
    pub timing: Timing,
    pub limits: Limits,
    /// Seeds jitter and identifiers. It must differ at every start.
    pub seed: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// How long a leader, or a leader's quorum, may be silent.
    pub election_timeout: Duration,
    /// How long a link or the disk may make no progress while the member serves.
    pub sync_limit: Duration,
    /// The same while it takes a leader's history.
    pub init_limit: Duration,
}

impl Timing {
    pub fn heartbeat(&self) -> Duration {
        self.election_timeout / 10
    }

    /// How long after one batch a busy member may still gather entries for the next.
    pub(crate) fn gathering(&self) -> Duration {
        self.heartbeat() / 50
    }

    /// How often an idle link carries a message.
    pub(crate) fn keepalive(&self) -> Duration {
        self.election_timeout.min(self.sync_limit / 2).min(self.init_limit / 2) / 2
    }

    /// How long a signal describes its sender, and how long one step of an election may take.
    pub(crate) fn patience(&self) -> Duration {
        self.election_timeout / 2
    }

    pub(crate) fn stall_limit(&self, synced: bool) -> Duration {
        if synced { self.sync_limit } else { self.init_limit }
    }
}

/// Bounds in bytes, unless named otherwise.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Submissions are merged into one batch up to this size.
    pub batch: usize,
    /// Sent to one learner and not yet acknowledged.
    pub window: usize,
    /// Proposed, and not yet both applied and on the leader's disk. Proposing waits at this point.
    pub backlog: usize,
    /// Waiting to be proposed. A learner that forwards more loses its link.
    pub queue: usize,
    /// Applied batches kept in memory. A learner that is further behind is fed from disk.
    pub cache: usize,
    /// The last zxid counter of an epoch.
    pub last_counter: u32,
}

impl Default for Limits {
    fn default() -> Self {
        const MIB: usize = 1 << 20;
        Self {
            batch: MIB / 16,
            window: 4 * MIB,
            backlog: 32 * MIB,
            queue: 512 * MIB,
            cache: 8 * MIB,
            last_counter: u32::MAX,
        }
    }
}
