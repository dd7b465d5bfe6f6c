use std::io::{self, IsTerminal};

use clap::{Args, ValueEnum};
use tracing_subscriber::EnvFilter;

#[derive(Args)]
#[command(next_help_heading = "Logging")]
pub struct Options {
    /// What to log: error, warn, info or debug, or a filter such as `warn,audit=info`
    #[arg(long, env = "ZABRA_LOG", global = true, value_name = "FILTER")]
    log: Option<String>,
    #[arg(long, env = "ZABRA_LOG_FORMAT", global = true, value_name = "FORMAT", default_value = "text")]
    log_format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

impl Options {
    pub fn install(&self, default_filter: &str) {
        let filter = EnvFilter::new(self.log.as_deref().unwrap_or(default_filter));
        let logger = tracing_subscriber::fmt().with_env_filter(filter).with_writer(io::stderr);
        match self.log_format {
            Format::Text => logger.with_ansi(io::stderr().is_terminal()).init(),
            Format::Json => logger.json().flatten_event(true).init(),
        }
    }
}
