//! The boundary between the state machine and its driver.

use bytes::Bytes;
use zabra_base::{Batch, Charter, Epochs, Zxid};

use crate::{Checkpoint, Envelope, Hello, Identity, Membership, Signal, SnapshotChunk, ToLeader, ToLearner};

/// Names a link at one of its ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum LinkId {
    /// To a leader, numbered by the state machine.
    Dialled(u64),
    /// From a learner, numbered by the driver.
    Accepted(u64),
}

#[derive(Debug)]
pub enum Input {
    Signal(Envelope, Signal),
    LinkAccepted(LinkId, Hello),
    FromLearner(LinkId, ToLeader),
    FromLeader(LinkId, ToLearner),
    /// The link was closed, reset or refused.
    LinkClosed(LinkId),
    /// This many more [`DiskWrite`]s are durable.
    Written(u64),
    /// The snapshot has replaced the log. It comes before that write is reported.
    SnapshotInstalled(Zxid, Membership),
    Read(LinkId, ReadResult),
}

#[derive(Debug, PartialEq)]
pub enum Output {
    Signal(Envelope, Signal),
    Dial(LinkId, Hello),
    ToLeader(LinkId, ToLeader),
    ToLearner(LinkId, ToLearner),
    /// Close the link, after what was sent on it.
    Close(LinkId),
    Write(DiskWrite),
    Read(LinkId, DiskRead),
    /// On the leader: the note of some member's [`crate::Zab::confirm`].
    Note(Bytes),
    /// The answer to this member's [`crate::Zab::confirm`].
    Confirmed(Zxid),
    Checkpoint(Identity, Checkpoint),
    /// The disk cannot be trusted, and a leader is there to refill it. The member must start again
    /// as an empty one, with a new disk id.
    Discard,
}

/// The driver performs these in order.
#[derive(Clone, Debug, PartialEq)]
pub enum DiskWrite {
    Append(Batch),
    TruncateAfter(Zxid),
    Epochs(Epochs),
    Charter(Charter),
    /// The last chunk also installs the snapshot, if it is sound.
    Snapshot(SnapshotChunk),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DiskRead {
    Log {
        after: Zxid,
        max_bytes: usize,
    },
    /// Without a zxid, the newest snapshot.
    Snapshot {
        zxid: Option<Zxid>,
        offset: u64,
        max_bytes: usize,
    },
}

#[derive(Debug)]
pub enum ReadResult {
    Batches(Vec<Batch>),
    Chunk(SnapshotChunk),
    Missing,
}
