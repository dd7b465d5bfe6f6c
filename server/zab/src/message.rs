//! What members say to each other.
//!
//! There are two paths. A [`Signal`] is small, may be lost, and is never stuck behind bulk data. A
//! *link* is one ordered stream between a learner and its leader, which loses nothing until it closes.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use zabra_base::{Batch, Charter, DiskId, EnsembleId, Epoch, MyId, Roster, Zxid};

use crate::Identity;

/// Names sender, recipient and ensemble, because addresses get reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Envelope {
    pub from: Identity,
    pub to: MyId,
    pub ensemble: Option<EnsembleId>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Signal {
    /// The sender belongs to no ensemble, and its zoo.cfg lists these voters.
    Blank {
        voters: BTreeSet<MyId>,
    },
    /// Tells a blank member that it is one of the founders.
    Charter(Charter),
    Notice(Notice),
    /// Asks for the promise to follow no leader of an epoch before this one.
    Campaign {
        epoch: Epoch,
        history: History,
    },
    Vote {
        epoch: Epoch,
        granted: bool,
    },
    Heartbeat(Heartbeat),
    HeartbeatAck {
        epoch: Epoch,
        round: u64,
    },
    Report(Report),
    Checkpoint(Checkpoint),
}

/// What an Observer that has a zone tells the leader after each heartbeat.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    pub epoch: Epoch,
    pub zone: String,
    /// The leader or a relay, while the Observer serves.
    pub fed_by: Option<MyId>,
    pub acked: Zxid,
}

/// The digest of a member's state at a zxid, for others to compare with their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    pub zxid: Zxid,
    pub digest: u64,
}

/// How recent a log is. Of any quorum, the greatest holds every committed entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct History {
    pub epoch: Epoch,
    pub last: Zxid,
}

/// For each voter's disk, a committed zxid that it is known to have acknowledged.
pub type Witnessed = BTreeMap<DiskId, Zxid>;

/// What a member without a leader tells the voters. It binds the sender to nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notice {
    /// Differs each time the sender starts looking.
    pub attempt: u64,
    pub history: History,
    pub accepted: Epoch,
    /// The sender is willing to lead, and believes that it can reach a quorum.
    pub stands: bool,
    /// The last leader named the sender as its successor.
    pub heir: bool,
    pub hears: BTreeSet<MyId>,
    pub backs: Option<Backing>,
    pub witnessed: Witnessed,
}

/// Support for one attempt of one candidate, so that stale support starts no campaign.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Backing {
    pub candidate: MyId,
    pub attempt: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Heartbeat {
    pub epoch: Epoch,
    pub round: u64,
    pub witnessed: Witnessed,
    pub caught_up: BTreeSet<MyId>,
    /// By zone.
    pub relays: BTreeMap<String, MyId>,
}

/// The first message on a link.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hello {
    pub envelope: Envelope,
    /// The epoch that the learner means to follow.
    pub epoch: Epoch,
    /// The leader sends its history from here on.
    pub committed: Zxid,
    pub last: Zxid,
    pub listed: Option<Roster>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ToLeader {
    /// The learner's disk holds the leader's history up to `durable`, and if `synced` its epoch too.
    Ack { durable: Zxid, synced: bool },
    /// Asks for the snapshot from this offset.
    NextChunk { offset: u64 },
    /// Entries to propose.
    Forward(Bytes),
    /// See [`crate::Zab::confirm`].
    Confirm(Bytes),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ToLearner {
    Welcome(Charter),
    Refuse(Refusal),
    /// The next batches of the leader's history: a DIFF at first, then proposals. Where the learner's
    /// log disagrees, it is cut (TRUNC).
    Append {
        batches: Vec<Batch>,
        committed: Zxid,
    },
    /// SNAP, for a learner that needs batches which the leader has purged.
    Snapshot(SnapshotChunk),
    /// The learner has been sent all the history that the leader was elected with.
    NewLeader,
    /// A quorum has that history. The learner may serve.
    UpToDate,
    Confirmed(Zxid),
    Abdicate {
        successor: MyId,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SnapshotChunk {
    pub zxid: Zxid,
    pub offset: u64,
    pub data: Bytes,
    pub is_last: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// A member with the same myid and other disks is following.
    DuplicateMyId,
    /// The learner has committed entries that the leader lacks.
    Diverged,
}
