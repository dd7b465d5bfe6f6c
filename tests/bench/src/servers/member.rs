//! One server process.

use std::{
    fs::{self, File},
    net::SocketAddr,
    path::PathBuf,
    process::{Child, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use rustix::process::{Pid, Signal, kill_process};
use tokio::time::{sleep, timeout};

use super::{Program, Usage};
use crate::client::{self, Client};

/// Asking often would slow a starting JVM, so each pause is this fraction of the wait so far.
const POLL_DIVISOR: u32 = 40;
const START_LIMIT: Duration = Duration::from_secs(120);
const LOG_LINES_SHOWN: usize = 20;

/// It is killed when it is dropped.
pub struct Member {
    pub address: SocketAddr,
    dir: PathBuf,
    process: Child,
}

impl Member {
    /// Starts from the zoo.cfg in `dir`.
    pub fn spawn(program: &Program, dir: PathBuf, address: SocketAddr) -> Result<Self> {
        let log = File::options().create(true).append(true).open(dir.join("server.log"))?;
        let mut command = program.serve(&dir.join("zoo.cfg"));
        command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        let process = command.spawn().with_context(|| format!("cannot run {:?}", command.get_program()))?;
        Ok(Self { address, dir, process })
    }

    /// Kills the process, and says how long a new one takes to serve.
    pub async fn restart(&mut self, program: &Program) -> Result<Duration> {
        self.kill()?;
        let began = Instant::now();
        *self = Self::spawn(program, self.dir.clone(), self.address)?;
        self.serving().await?;
        Ok(began.elapsed())
    }

    /// Waits until the member has opened and closed a session, which takes a quorum.
    pub async fn serving(&mut self) -> Result<()> {
        let (address, began) = (self.address, Instant::now());
        let try_session = async || {
            client::mode(address).await?;
            Client::connect(address).await?.close().await
        };
        let wait = async {
            while try_session().await.is_err() {
                if self.has_exited()? {
                    bail!("{address} has exited");
                }
                sleep(began.elapsed() / POLL_DIVISOR).await;
            }
            Ok(())
        };
        let outcome = timeout(START_LIMIT, wait).await.with_context(|| format!("{address} does not serve"));
        outcome.flatten().with_context(|| self.end_of_log())
    }

    pub fn signal(&self, signal: Signal) -> Result<()> {
        Ok(kill_process(Pid::from_child(&self.process), signal)?)
    }

    pub fn pid(&self) -> u32 {
        self.process.id()
    }

    pub fn has_exited(&mut self) -> Result<bool> {
        Ok(self.process.try_wait()?.is_some())
    }

    pub fn usage(&self) -> Result<Usage> {
        let stat = procfs::process::Process::new(self.pid() as i32)?.stat()?;
        Ok(Usage {
            cpu: Duration::from_secs_f64(
                (stat.utime + stat.stime) as f64 / procfs::ticks_per_second() as f64,
            ),
            mebibytes: (stat.rss * procfs::page_size()) as f64 / f64::from(1 << 20),
        })
    }

    pub fn end_of_log(&self) -> String {
        let log = fs::read_to_string(self.dir.join("server.log")).unwrap_or_default();
        let lines: Vec<_> = log.lines().collect();
        format!(
            "the log of {} ends:\n{}",
            self.address,
            lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..].join("\n")
        )
    }

    fn kill(&mut self) -> Result<()> {
        self.process.kill()?;
        self.process.wait()?;
        Ok(())
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        self.kill().ok();
    }
}
