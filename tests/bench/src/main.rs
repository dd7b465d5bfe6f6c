//! Measures Zabra beside Apache ZooKeeper, with a load generator that checks every reply.

mod client;
mod failover;
mod limits;
mod load;
mod options;
mod report;
mod rows;
mod servers;
mod suite;
mod zones;

use std::fs;

use anyhow::{Context, Result, bail};
use clap::Parser;
use tokio::{
    signal::unix::{SignalKind, signal},
    task::unconstrained,
};

use crate::options::Options;

/// One thread, because the servers need the cores.
#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let options = Options::parse();
    fs::create_dir_all(&options.dir).with_context(|| format!("cannot create {:?}", options.dir))?;
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let mut report = report::Report::default();
    let run = async {
        if options.limits {
            limits::run(&options).await
        } else if options.zones {
            zones::run(&options).await
        } else {
            suite::run(&options, &mut report).await
        }
    };
    // All connections share one task, which tokio's budget would stop after every 128 reads.
    // Dropping the suite stops its servers.
    let outcome = tokio::select! {
        outcome = unconstrained(run) => outcome,
        _ = interrupt.recv() => bail!("interrupted"),
        _ = terminate.recv() => bail!("terminated"),
    };
    if !report.is_empty() {
        let markdown = report.markdown();
        print!("{markdown}");
        fs::write(options.dir.join("results.md"), markdown)?;
        fs::write(options.dir.join("results.svg"), report.chart())?;
        eprintln!("The table and the chart are in {}", options.dir.join("results.{md,svg}").display());
    }
    outcome
}
