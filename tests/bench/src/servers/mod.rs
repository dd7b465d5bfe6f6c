//! The servers under test.

mod member;
mod program;

use std::{
    fs,
    net::{Ipv4Addr, SocketAddr},
    path::Path,
    process,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use futures::future::try_join_all;
pub use member::Member;
pub use program::{Contender, Program};
use tempfile::TempDir;

use crate::client;

pub const VOTERS: u16 = 3;
const SETTINGS: &str =
    "tickTime=2000\ninitLimit=10\nsyncLimit=5\nmaxClientCnxns=0\nadmin.enableServer=false\n";
const PORTS: [u16; 3] = [21800, 21900, 22000];

/// Where and how some members run.
pub struct Site {
    pub program: Program,
    pub host: Ipv4Addr,
    /// Further lines of zoo.cfg.
    pub settings: &'static str,
}

pub enum Servers {
    Started(Ensemble),
    Given(Vec<SocketAddr>),
}

pub struct Ensemble {
    pub program: Program,
    pub members: Vec<Member>,
    pub start_time: Duration,
    _data: TempDir,
}

#[derive(Clone, Copy, Default)]
pub struct Usage {
    /// Of all members together.
    pub cpu: Duration,
    /// The resident memory of the largest member.
    pub mebibytes: f64,
}

impl Ensemble {
    /// Starts three voters with no data, and waits until each serves.
    pub async fn start(program: &Program, dir: &Path) -> Result<Self> {
        Self::with_observers(program, dir, 0).await
    }

    /// The Observers come last among the members.
    pub async fn with_observers(program: &Program, dir: &Path, observers: u16) -> Result<Self> {
        // A loopback address of its own keeps each ensemble clear of all others, also of other runs.
        let [.., high, low] = process::id().to_be_bytes();
        let host = Ipv4Addr::new(127, 64 + program.contender as u8, high, low);
        let site = Site { program: program.clone(), host, settings: "" };
        Self::across(&site, &site, dir, observers).await
    }

    /// The voters run at `home`, and the Observers at `away`.
    pub async fn across(home: &Site, away: &Site, dir: &Path, observers: u16) -> Result<Self> {
        let site = |myid| if myid > VOTERS { away } else { home };
        let line = |myid| {
            let (host, [client, quorum, election]) = (site(myid).host, ports(myid));
            let role = if myid > VOTERS { ":observer" } else { "" };
            format!("server.{myid}={host}:{quorum}:{election}{role};{host}:{client}\n")
        };
        let roster: String = (1..=VOTERS + observers).map(line).collect();
        let data = TempDir::with_prefix_in("data-", dir.canonicalize()?)?;
        let began = Instant::now();
        let spawn = |myid: u16| {
            let (Site { program, host, settings }, dir) = (site(myid), data.path().join(myid.to_string()));
            fs::create_dir(&dir)?;
            fs::write(dir.join("myid"), myid.to_string())?;
            fs::write(
                dir.join("zoo.cfg"),
                format!("{SETTINGS}{settings}dataDir={}\n{roster}", dir.display()),
            )?;
            Member::spawn(program, dir, (*host, ports(myid)[0]).into())
        };
        let mut members = (1..=VOTERS + observers).map(spawn).collect::<Result<Vec<_>>>()?;
        try_join_all(members.iter_mut().map(Member::serving)).await?;
        Ok(Self { program: home.program.clone(), members, start_time: began.elapsed(), _data: data })
    }

    pub fn usage(&self) -> Result<Usage> {
        self.members.iter().try_fold(Usage::default(), |all, member| {
            let one = member.usage()?;
            Ok(Usage { cpu: all.cpu + one.cpu, mebibytes: all.mebibytes.max(one.mebibytes) })
        })
    }

    /// Sorts the members so that the leader is last.
    pub async fn put_leader_last(&mut self) -> Result<()> {
        let order = followers_first(self.addresses()).await?;
        self.members.sort_by_key(|member| order.iter().position(|address| *address == member.address));
        Ok(())
    }

    /// What the members last logged, to explain a failure.
    pub fn ends_of_logs(&self) -> String {
        self.members.iter().map(|member| member.end_of_log() + "\n").collect()
    }

    pub fn addresses(&self) -> Vec<SocketAddr> {
        self.members.iter().map(|member| member.address).collect()
    }
}

impl Servers {
    pub fn contender(&self) -> Contender {
        match self {
            Self::Started(ensemble) => ensemble.program.contender,
            Self::Given(_) => Contender::Given,
        }
    }

    pub fn usage(&self) -> Result<Option<Usage>> {
        match self {
            Self::Started(ensemble) => ensemble.usage().map(Some),
            Self::Given(_) => Ok(None),
        }
    }

    pub async fn followers_first(&self) -> Result<Vec<SocketAddr>> {
        match self {
            Self::Started(ensemble) => followers_first(ensemble.addresses()).await,
            Self::Given(addresses) => followers_first(addresses.clone()).await,
        }
    }

    pub fn ends_of_logs(&self) -> String {
        match self {
            Self::Started(ensemble) => ensemble.ends_of_logs(),
            Self::Given(_) => String::new(),
        }
    }
}

/// A member's client, quorum and election ports.
pub fn ports(myid: u16) -> [u16; 3] {
    PORTS.map(|port| port + myid)
}

async fn followers_first(addresses: Vec<SocketAddr>) -> Result<Vec<SocketAddr>> {
    let mut members = Vec::new();
    for address in addresses {
        let mode =
            client::mode(address).await.with_context(|| format!("cannot ask {address} for its mode"))?;
        members.push((mode == "leader", address));
    }
    members.sort();
    Ok(members.into_iter().map(|(_, address)| address).collect())
}
