//! The `zabra` command.

mod admin;
mod backup;
mod dev;
mod directories;
mod doctor;
mod dump;
mod import;
mod log;
mod logging;
mod members;
mod numbers;
mod output;
mod peer;
mod serve;
mod shell;
mod signals;
mod status;
mod survey;
mod target;
mod walk;

use std::{io, process::ExitCode};

use clap::{Parser, Subcommand};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A ZooKeeper-compatible server and its tools.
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
    #[command(flatten)]
    Tool(Box<Tool>),
}

#[derive(Subcommand)]
enum Tool {
    Status(status::Status),
    Doctor(doctor::Doctor),
    Dump(dump::Dump),
    Log(log::Log),
    Admin(admin::Admin),
    Import(import::Import),
    Backup(backup::Backup),
    Restore(backup::Restore),
    Shell(shell::Shell),
    #[command(flatten)]
    Verb(shell::Once),
}

fn main() -> ExitCode {
    let mut arguments = std::env::args_os();
    let cli = Cli::parse_from(arguments.next().into_iter().chain(shell::with_two_dashes(arguments)));
    cli.logging.install(if matches!(cli.command, Command::Serve(_)) { "info" } else { "warn" });
    // Each client takes a file descriptor, and the usual soft limit is 1024.
    if let Err(error) = rlimit::increase_nofile_limit(u64::MAX) {
        tracing::warn!(%error, "cannot raise the limit on open files");
    }
    let outcome = match cli.command {
        Command::Serve(serve) => serve.run(),
        Command::Dev(dev) => dev.run(),
        Command::Tool(tool) => return tool.run().unwrap_or_else(|error| complain(&error)),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!("{error:#}");
            exit_code(&error).into()
        }
    }
}

impl Tool {
    fn run(self) -> anyhow::Result<ExitCode> {
        // The worker keeps a session alive while this thread waits for a terminal or a pipe.
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let success = |()| ExitCode::SUCCESS;
        let outcome = match self {
            Self::Status(status) => runtime.block_on(status.run()).map(success),
            Self::Doctor(doctor) => runtime.block_on(doctor.run()),
            Self::Dump(dump) => runtime.block_on(dump.run()).map(success),
            Self::Log(log) => log.run().map(success),
            Self::Admin(admin) => runtime.block_on(admin.run()).map(success),
            Self::Import(import) => import.run().map(success),
            Self::Backup(backup) => runtime.block_on(backup.run()).map(success),
            Self::Restore(restore) => restore.run(&runtime).map(success),
            Self::Shell(shell) => shell.run(&runtime).map(success),
            Self::Verb(verb) => runtime.block_on(verb.run()).map(success),
        };
        // A lookup in DNS may still be running, and cannot be cancelled.
        runtime.shutdown_background();
        outcome
    }
}

fn complain(error: &anyhow::Error) -> ExitCode {
    // The reader has seen enough, as `head` does.
    if error.downcast_ref::<io::Error>().is_none_or(|error| error.kind() != io::ErrorKind::BrokenPipe) {
        output::warn(format!("zabra: {error:#}"));
    }
    exit_code(error).into()
}

/// The codes up to 4 are Apache's.
fn exit_code(error: &anyhow::Error) -> u8 {
    use zabra_node::Error;
    let is_unanswered =
        error.downcast_ref::<zabra_client::Error>().is_some_and(|error| error.code().is_none());
    match error.downcast_ref() {
        _ if error.is::<zabra_config::Problem>() => 2,
        _ if error.is::<target::Unreachable>() || is_unanswered => 5,
        Some(Error::Setup(_) | Error::Layout(_) | Error::NotStandalone(_)) => 2,
        Some(Error::Storage(_) | Error::Snapshot(_) | Error::Damaged(_)) => 3,
        Some(Error::Listen { key: "admin.serverPort", .. }) => 4,
        _ => 1,
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn the_flags_are_consistent() {
        super::Cli::command().debug_assert();
    }
}
