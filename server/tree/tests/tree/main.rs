//! The tree through its public interface. tests/conformance compares its results with Apache's.

mod acls;
mod fixture;
mod lifetimes;
mod properties;
mod roster;
mod sessions;
mod snapshots;
mod watches;
mod writes;
