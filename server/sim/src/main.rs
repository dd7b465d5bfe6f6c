//! Runs a range of seeds.

use std::{
    panic,
    process::ExitCode,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::Instant,
};

use clap::Parser;
use zabra_sim::Tally;

/// Runs simulated ensembles under faults, and checks Zabra's promises.
#[derive(Parser)]
struct Arguments {
    /// The first seed
    #[arg(default_value_t = 0)]
    first: u64,
    /// How many seeds to run
    #[arg(long, default_value_t = 1000)]
    seeds: u64,
    /// Stop after this many failures
    #[arg(long, default_value_t = 1)]
    failures: u64,
    /// Run the first seed alone, and print each step
    #[arg(long, conflicts_with = "seeds")]
    trace: bool,
}

static SEED: AtomicU64 = AtomicU64::new(0);

fn main() -> ExitCode {
    let Arguments { first, seeds, failures, trace } = Arguments::parse();
    // In a release build, a failed assertion ends the process.
    panic::set_hook(Box::new(|panic| eprintln!("seed {} {panic}", SEED.load(Relaxed))));
    let (start, mut total, mut passed, mut failed) = (Instant::now(), Tally::default(), 0, 0);
    for seed in first..first.saturating_add(if trace { 1 } else { seeds }) {
        SEED.store(seed, Relaxed);
        match zabra_sim::run(seed, trace) {
            Ok(report) => {
                total.merge(&report.tally);
                passed += 1;
            }
            Err(violation) => {
                println!("seed {seed}: {violation}");
                failed += 1;
                if failed >= failures {
                    break;
                }
            }
        }
    }
    if failed == 0 {
        println!("{:>24} {:>12} {:>10}", "", "in all", "per seed");
        for (count, sum) in total.iter() {
            println!("{:>24} {sum:>12} {:>10.2}", format!("{count:?}"), sum as f64 / passed as f64);
        }
    }
    println!("took {:.1?}\n{passed} passed, {failed} failed", start.elapsed());
    if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
