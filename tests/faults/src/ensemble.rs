use std::{
    fs::{self, File},
    net::Ipv4Addr,
    path::Path,
};

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::{
    member::Member,
    network::{ELECTION_PORT, Network, QUORUM_PORT},
    system::{command, eventually, run},
};

const SMALL_DISK: u64 = 48 << 20;
const LOG_LINES_SHOWN: usize = 40;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Disks {
    Shared,
    /// Each member has a small ext4 file system to itself, on a loop device.
    Separate,
}

pub struct Ensemble {
    pub members: Vec<Member>,
    pub network: Network,
    pub dir: TempDir,
}

impl Ensemble {
    /// Runs a test on voters that serve. If it fails, their logs are printed.
    pub fn test(voters: u8, disks: Disks, test: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let mut ensemble = Self::configure(voters, disks)?;
        ensemble.heal().and_then(|()| test(&mut ensemble)).inspect_err(|_| ensemble.print_logs())
    }

    fn configure(voters: u8, disks: Disks) -> Result<Self> {
        // `run` removes the directory, once the mounts in it are gone.
        let dir = tempfile::Builder::new().disable_cleanup(true).tempdir()?;
        let mut ensemble = Self { members: Vec::new(), network: Network::create()?, dir };
        let roster = roster((1..=voters).map(|myid| ensemble.network.address(myid)));
        for myid in 1..=voters {
            let data_dir = ensemble.dir.path().join(format!("data-{myid}"));
            fs::create_dir(&data_dir)?;
            if disks == Disks::Separate {
                mount_small_disk(&data_dir)?;
            }
            fs::write(data_dir.join("myid"), myid.to_string())?;
            ensemble.members.push(ensemble.new_member(myid, &data_dir, &roster)?);
        }
        Ok(ensemble)
    }

    /// A process on a new host, not yet started.
    pub fn new_member(&self, host: u8, data_dir: &Path, roster: &str) -> Result<Member> {
        Member::configure(
            self.network.add_host(host)?,
            self.dir.path().join(host.to_string()),
            data_dir,
            roster,
        )
    }

    /// Ends all partitions and pauses, starts the members that were seen to end, and waits until all serve.
    pub fn heal(&mut self) -> Result<()> {
        for member in &mut self.members {
            member.host.drop_nothing()?;
            member.start()?;
            member.signal("CONT")?;
        }
        self.members.iter().try_for_each(|member| member.wait_until_serving().map(drop))
    }

    /// The leader's index.
    pub fn leader(&self) -> Result<usize> {
        let leads = |member: &Member| member.figure("zk_server_state").is_ok_and(|state| state == "leader");
        eventually(|| self.members.iter().position(leads).context("no member leads"))
    }

    /// How often each member has looked for a leader since it started.
    pub fn elections(&self) -> Result<Vec<u64>> {
        self.members.iter().map(|member| Ok(member.figure("zk_looking_count")?.parse()?)).collect()
    }

    fn print_logs(&self) {
        for member in &self.members {
            let log = member.log();
            println!("The log of {} ends:", member.host.ip);
            let skipped = log.lines().count().saturating_sub(LOG_LINES_SHOWN);
            log.lines().skip(skipped).for_each(|line| println!("  {line}"));
        }
    }
}

/// The server lines for myids from 1.
pub fn roster(hosts: impl IntoIterator<Item = Ipv4Addr>) -> String {
    (1..).zip(hosts).map(|(myid, ip)| format!("server.{myid}={ip}:{QUORUM_PORT}:{ELECTION_PORT}\n")).collect()
}

/// The loop device is freed with the mount.
fn mount_small_disk(dir: &Path) -> Result<()> {
    let image = dir.with_extension("ext4");
    File::create(&image)?.set_len(SMALL_DISK)?;
    run(command("mkfs.ext4 -q").arg(&image))?;
    run(command("mount -o loop").arg(&image).arg(dir))
}
