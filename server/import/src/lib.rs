//! Reads the data directories of Apache ZooKeeper 3.4 to 3.9 into a tree. It changes no file.
//!
//! Apache's snapshots are fuzzy: one may hold some of the changes that were made while it was being
//! written. Replaying the log over it makes it exact, and Apache's own digest then checks the result.

mod convert;
mod error;
mod files;
mod input;
mod log;
mod recover;
mod snapshot;
mod state;
mod txn;

pub use error::{Damage, Error, Fault};
pub use files::Source;
pub use input::Progress;
pub use log::LogReader;
pub use recover::{DigestCheck, Imported, Report};
pub use txn::{Change, Kind, Txn};
