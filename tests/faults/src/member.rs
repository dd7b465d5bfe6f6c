//! One `zabra serve` process, on a host of its own.

use std::{
    fs::{self, File},
    net::SocketAddr,
    path::{Path, PathBuf},
    process::{Child, ExitStatus},
};

use anyhow::{Context, Result, ensure};

use crate::{
    client::{self, Client},
    network::{CLIENT_PORT, Host},
    system::{command, eventually, from_run, run},
};

pub struct Member {
    pub host: Host,
    pub data_dir: PathBuf,
    /// Holds zoo.cfg and the log, away from any fault of the data's disk.
    home: PathBuf,
    process: Option<Child>,
}

impl Member {
    pub fn configure(host: Host, home: PathBuf, data_dir: &Path, roster: &str) -> Result<Self> {
        let settings = format!(
            "tickTime=2000\ninitLimit=10\nsyncLimit=5\nmaxClientCnxns=0\nadmin.enableServer=false\n\
             4lw.commands.whitelist=mntr,srvr\nclientPort={CLIENT_PORT}\ndataDir={}\n{roster}",
            data_dir.display()
        );
        fs::create_dir_all(&home)?;
        fs::write(home.join("zoo.cfg"), settings)?;
        Ok(Self { host, data_dir: data_dir.into(), home, process: None })
    }

    pub fn address(&self) -> SocketAddr {
        (self.host.ip, CLIENT_PORT).into()
    }

    /// Does nothing if the process has not been seen to end.
    pub fn start(&mut self) -> Result<()> {
        if self.process.is_none() {
            let zabra = from_run("FAULTS_ZABRA")?;
            let log = File::options().create(true).append(true).open(self.home.join("log"))?;
            let config = self.home.join("zoo.cfg");
            self.process = Some(self.host.enter().arg(zabra).arg("serve").arg(config).stderr(log).spawn()?);
        }
        Ok(())
    }

    pub fn signal(&self, name: &str) -> Result<()> {
        let process = self.process.as_ref().context("the member does not run")?;
        run(&mut command(&format!("kill -s {name} {}", process.id())))
    }

    pub fn wait_for_exit(&mut self) -> Result<ExitStatus> {
        let process = self.process.as_mut().context("the member does not run")?;
        let status = eventually(|| process.try_wait()?.context("the member still runs"))?;
        self.process = None;
        Ok(status)
    }

    /// Opening a session takes a quorum.
    pub fn wait_until_serving(&self) -> Result<Client> {
        eventually(|| Client::connect(self.address()))
            .with_context(|| format!("{} does not serve", self.host.ip))
    }

    pub fn wait_for_log(&self, text: &str) -> Result<()> {
        eventually(|| {
            ensure!(self.log().contains(text), "{text:?} is not in the log:\n{}", self.log());
            Ok(())
        })
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.home.join("log")).unwrap_or_default()
    }

    /// One line of `mntr`.
    pub fn figure(&self, name: &str) -> Result<String> {
        let report = client::four_letter_word(self.address(), "mntr")?;
        let value = report.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('\t'));
        value.map(String::from).with_context(|| format!("{} reports no {name}", self.host.ip))
    }
}

impl Drop for Member {
    /// It does not wait, because a process on a frozen disk would keep it for ever.
    fn drop(&mut self) {
        if let Some(process) = &mut self.process {
            process.kill().ok();
        }
    }
}
