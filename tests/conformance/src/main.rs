//! Sends the same random requests to two servers, and fails at the first difference in what they send.
//!
//! Both must be empty and have `enforceQuota`, `extendedTypesEnabled`, the super user `super:test`,
//! and no scan for containers during the run. Apache must have its response cache off, because it
//! would go on serving the old totals of a quota.

mod comparison;
mod connection;
mod coverage;
mod generate;
mod server;
mod transcript;

use std::net::SocketAddr;

use anyhow::Context;
use clap::Parser;

use crate::comparison::Comparison;

#[derive(Parser)]
struct Arguments {
    /// The client addresses of the server that is right.
    #[arg(long, required = true, value_delimiter = ',')]
    reference: Vec<SocketAddr>,
    /// The client addresses of the server under test.
    #[arg(long, required = true, value_delimiter = ',')]
    subject: Vec<SocketAddr>,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[arg(long, default_value_t = 1_000_000)]
    operations: u64,
}

fn main() -> anyhow::Result<()> {
    let Arguments { reference, subject, seed, operations } = Arguments::parse();
    let coverage =
        Comparison::new(reference, subject, seed).run(operations).with_context(|| format!("seed {seed}"))?;
    println!("{coverage}");
    coverage.check()
}
