//! Real members, sockets and disks, seen through a ZooKeeper client.

mod failover;
mod membership;
mod raw;
mod recovery;
mod sessions;
mod support;
mod znodes;
