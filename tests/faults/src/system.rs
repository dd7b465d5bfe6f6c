//! Running tools, and waiting.

use std::{
    env,
    ffi::OsString,
    process::Command,
    thread::sleep,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};

/// Far longer than anything should take, even on a busy machine.
const PATIENCE: Duration = Duration::from_secs(40);
const POLL: Duration = Duration::from_millis(50);

/// A variable that `run` sets.
pub fn from_run(name: &str) -> Result<OsString> {
    env::var_os(name).context("start this suite with tests/faults/run")
}

pub fn run(command: &mut Command) -> Result<()> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

/// A command from words that hold no spaces.
pub fn command(line: &str) -> Command {
    let mut words = line.split(' ');
    let mut command = Command::new(words.next().unwrap_or_default());
    command.args(words);
    command
}

pub fn eventually<T>(mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    let began = Instant::now();
    loop {
        match attempt() {
            Err(_) if began.elapsed() < PATIENCE => sleep(POLL),
            outcome => return outcome.with_context(|| format!("gave up after {PATIENCE:?}")),
        }
    }
}
