//! A seeded simulator around the production replica, connections and store.
//!
//! Only the clock, the network and the disks are simulated. A seed decides the shape of the ensemble,
//! what the clients do and every fault, so a failure replays exactly. `docs/testing.md` says more.

mod agenda;
mod client;
mod env;
mod faults;
mod machine;
mod network;
mod oracle;
mod plan;
mod script;
mod tally;
mod violation;
mod world;

use std::panic;

pub use tally::{Count, Tally};
pub use violation::{Check, Violation};

/// What a seed that broke no promise went through.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    pub tally: Tally,
    /// Of the final tree.
    pub digest: u64,
}

/// Runs one seed. With `trace`, each step is printed.
pub fn run(seed: u64, trace: bool) -> Result<Report, Violation> {
    panic::catch_unwind(|| script::run(world::World::new(seed, trace))).unwrap_or_else(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str);
        let detail = message.or(payload.downcast_ref::<&str>().copied()).unwrap_or_default().to_owned();
        Err(Violation { check: Check::Assertion, detail })
    })
}
