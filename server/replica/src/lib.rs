//! All that one member decides, without sockets, threads or clocks.
//!
//! It has three parts, which a driver runs wherever it likes. The server gives them threads; the
//! simulator calls them in turn.
//!
//! - A [`Connection`] for each client turns bytes into requests. It answers reads from the tree
//!   itself, and leaves writes for the replica.
//! - The [`Replica`] sends those through ZAB, applies what is committed, and looks after sessions.
//! - The [`DiskWorker`] does the replica's reads and writes on a store.

mod connection;
mod disk;
mod inbox;
mod limits;
mod replica;
mod settings;
mod shared;

pub use connection::{Authenticate, Connection, ConnectionId, Next, Turn};
pub use disk::{Chore, DiskEvent, DiskJob, DiskWorker, Recovered, SnapshotTask};
pub use replica::{Action, Replica, RosterOutcome};
pub use settings::Settings;
pub use shared::{Shared, State};
