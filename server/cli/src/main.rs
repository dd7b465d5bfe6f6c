//! The `zabra` command.

mod dev;
mod logging;
mod serve;
mod signals;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A ZooKeeper-compatible server.
#[derive(Parser)]
#[command(name = "zabra", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    logging: logging::Options,
}

#[derive(Subcommand)]
enum Command {
    Serve(serve::Serve),
    Dev(dev::Dev),
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    cli.logging.install(if matches!(cli.command, Command::Serve(_)) { "info" } else { "warn" });
    // Each client takes a file descriptor, and the usual soft limit is 1024.
    if let Err(error) = rlimit::increase_nofile_limit(u64::MAX) {
        tracing::warn!(%error, "cannot raise the limit on open files");
    }
    let outcome = match cli.command {
        Command::Serve(serve) => serve.run(),
        Command::Dev(dev) => dev.run(),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!("{error:#}");
            exit_code(&error).into()
        }
    }
}

/// The codes are Apache's.
fn exit_code(error: &anyhow::Error) -> u8 {
    use zabra_node::Error;
    match error.downcast_ref() {
        _ if error.is::<zabra_config::Problem>() => 2,
        Some(Error::Setup(_) | Error::Layout(_) | Error::NotStandalone(_)) => 2,
        Some(Error::Storage(_) | Error::Snapshot(_) | Error::Damaged(_)) => 3,
        Some(Error::Listen { key: "admin.serverPort", .. }) => 4,
        _ => 1,
    }
}
