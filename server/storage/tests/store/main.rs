//! The store through its public interface.

mod crashes;
mod damage;
mod identity;
mod log;
mod snapshots;
mod support;
