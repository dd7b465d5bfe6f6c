use std::{
    net::SocketAddr,
    num::{NonZeroU32, NonZeroUsize},
    path::PathBuf,
    time::Duration,
};

use anyhow::Result;
use clap::Parser;

use crate::rows::Row;

/// Measures Zabra beside Apache ZooKeeper: three voters on loopback, from the same zoo.cfg.
#[derive(Parser)]
#[command(bin_name = "tests/bench/run")]
pub struct Options {
    /// What to measure [default: everything]
    pub rows: Vec<Row>,
    /// The zabra binary
    #[arg(long, env = "BENCH_ZABRA", value_name = "FILE")]
    pub zabra: PathBuf,
    /// The script that runs Apache ZooKeeper
    #[arg(long, env = "BENCH_APACHE", value_name = "FILE")]
    pub apache: PathBuf,
    /// Where the servers' data and the results go; it should be on a real disk
    #[arg(long, env = "BENCH_DIR")]
    pub dir: PathBuf,
    /// Leave out Apache
    #[arg(long, group = "servers")]
    pub zabra_only: bool,
    /// Leave out Zabra
    #[arg(long, group = "servers")]
    pub apache_only: bool,
    /// Start nothing, and put the load on these running servers, under /bench-*
    #[arg(long, group = "servers", value_delimiter = ',', value_name = "IP:PORT,...")]
    pub server: Vec<SocketAddr>,
    /// In place of the rows: how much Zabra's heaviest clients delay its ordinary ones
    #[arg(long, group = "servers", conflicts_with = "rows")]
    pub limits: bool,
    /// In place of the rows: Zabra with Observers in a zone that is 50 ms away. It needs root
    #[arg(long, group = "servers", conflicts_with = "rows")]
    pub zones: bool,
    /// A rough look: it sets small defaults for the options below
    #[arg(long)]
    pub quick: bool,
    /// Each figure is the median of so many rounds
    #[arg(long, default_value = "3", default_value_if("quick", "true", "1"))]
    pub rounds: NonZeroUsize,
    /// The length of a round of load
    #[arg(long, default_value = "1.5", default_value_if("quick", "true", "1"), value_parser = seconds)]
    pub seconds: Duration,
    /// Seconds of load for a JVM before anything counts
    #[arg(long, default_value = "30", default_value_if("quick", "true", "3"), value_parser = seconds)]
    pub warm_up: Duration,
    /// The size of the tree for create, memory, restart and --limits
    #[arg(long, default_value = "1000000", default_value_if("quick", "true", "50000"))]
    pub znodes: NonZeroUsize,
    /// The writes a second at which --zones measures the leader's costs
    #[arg(long, default_value = "24000", default_value_if("quick", "true", "4800"))]
    pub rate: NonZeroU32,
}

impl Options {
    pub fn wants(&self, row: Row) -> bool {
        self.rows.is_empty() || self.rows.contains(&row)
    }
}

fn seconds(text: &str) -> Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}
