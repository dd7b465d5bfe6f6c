//! The Kubernetes operator for Zabra ensembles.
//!
//! Each pass over an ensemble goes `observe` → `plan` → `act` → `report`. Only the first and the
//! third do I/O, and whatever a later pass must know is kept in the cluster, so the operator may be
//! killed at any point.

mod act;
mod admin;
pub mod certificates;
pub mod controller;
pub mod crd;
mod desired;
pub mod names;
mod objects;
mod observe;
mod plan;
mod reconcile;
mod report;
pub mod telemetry;
mod world;

pub use desired::Installation;
