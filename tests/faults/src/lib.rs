//! Real members in network namespaces, the faults that befall them, and clients that keep a history.

pub mod client;
pub mod delay;
pub mod ensemble;
pub mod history;
pub mod member;
pub mod network;
pub mod system;
pub mod workload;
