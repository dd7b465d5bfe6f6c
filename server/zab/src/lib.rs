//! ZooKeeper Atomic Broadcast as a pure state machine.
//!
//! [`Zab`] has no sockets, files or clocks. Its driver feeds it [`Input`]s, calls [`Zab::advance`],
//! and carries out the [`Output`]s in order. A message that depends on a write is held in here until
//! the disk reports that write durable, so a driver cannot send it too early.
//!
//! A member passes through four states:
//!
//! - *blank*: it belongs to no ensemble, and waits to found one or to hear a leader;
//! - *looking*: it has no leader, and takes part in electing one;
//! - *following*: it takes a leader's history and then its proposals, with or without a vote;
//! - *leading*.

mod context;
mod disk;
mod following;
mod founding;
mod io;
mod leading;
mod learners;
mod log;
mod looking;
mod membership;
mod message;
mod settings;
mod status;
mod submissions;
mod zab;

pub use io::{DiskRead, DiskWrite, Input, LinkId, Output, ReadResult};
pub use log::Log;
pub use membership::{Identity, Membership, Seat};
pub use message::{
    Backing, Checkpoint, Envelope, Heartbeat, Hello, History, Notice, Refusal, Report, Signal, SnapshotChunk,
    ToLeader, ToLearner, Witnessed,
};
pub use settings::{Limits, Settings, Timing};
pub use status::{LeaderStatus, LearnerStatus, Phase, Problem, Route, Status};
pub use zab::{Declined, Stored, Zab};
