//! A member's log, snapshots and identity on disk.
