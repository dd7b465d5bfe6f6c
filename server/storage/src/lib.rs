//! A member's log, snapshots and identity on disk. `docs/storage.md` gives the formats.
//!
//! Everything goes through one [`Store`]. It is synchronous and has no threads, clock or randomness,
//! so it behaves alike on a [`RealDisk`] and, in the simulator, on a [`MemoryDisk`].

mod dir;
mod disk;
mod envelope;
mod error;
mod identity;
mod layout;
mod log;
mod name;
mod open;
mod snapshot;
mod store;

pub use dir::Purged;
pub use disk::{Disk, DiskFile, DiskImage, MemoryDisk, RealDisk};
pub use error::{Damage, Error, Fault, Result};
pub use log::LogRead;
pub use open::{Opened, Options, Restore};
pub use snapshot::{FinishedSnapshot, SnapshotChunk, SnapshotInfo, SnapshotWriter};
pub use store::{Store, Usage};
