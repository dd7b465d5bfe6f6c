//! The identifiers and records that every part of Zabra shares.

mod batch;
mod ids;
mod promises;
mod roster;
mod zxid;

pub use batch::{Batch, BatchKind, Entries, EntryIter, WallTime};
pub use ids::{DiskId, EnsembleId, MyId};
pub use promises::{Charter, Epochs};
pub use roster::{Endpoint, Role, Roster, RosterError, Server};
pub use zxid::{Epoch, Zxid};
