//! Two zones, each a network namespace. Only the members' traffic between them is delayed.

use std::{net::SocketAddr, ops::RangeInclusive, time::Duration};

use anyhow::{Context, Result, ensure};
use zabra_faults::{
    delay,
    network::{Host, Network},
};

use crate::servers::{self, Member, Program, Site, VOTERS};

pub const ROUND_TRIP: Duration = Duration::from_millis(50);

pub struct Zones {
    pub home: Site,
    pub remote: Site,
    voters_host: Host,
}

impl Zones {
    pub fn create(program: &Program, observers: u16) -> Result<Self> {
        let network = Network::create().context("cannot make the zones, which need tests/bench/run")?;
        let (home, remote) = (network.add_host(1)?, network.add_host(2)?);
        delay_calls(&network, &remote, &home, 1..=VOTERS)?;
        delay_calls(&network, &home, &remote, VOTERS + 1..=VOTERS + observers)?;
        let site = |host: &Host, settings| Site {
            program: program.launched_by(&host.enter()),
            host: host.ip,
            settings,
        };
        Ok(Self { home: site(&home, ""), remote: site(&remote, "zabra.zone=remote\n"), voters_host: home })
    }

    /// What a voter has sent on the connections that it has open, to members and to clients.
    pub fn bytes_sent(&self, voter: &Member) -> Result<u64> {
        let mut ss = self.voters_host.enter();
        let output = ss.args(["ss", "--tcp", "--info", "--processes", "--numeric", "--oneline"]).output()?;
        ensure!(output.status.success(), "ss failed: {}", output.stderr.escape_ascii());
        let (sockets, owner) = (String::from_utf8(output.stdout)?, format!("pid={},", voter.pid()));
        let fields = sockets.lines().filter(|socket| socket.contains(&owner)).flat_map(str::split_whitespace);
        fields
            .filter_map(|field| field.strip_prefix("bytes_acked:"))
            .map(|bytes| Ok(bytes.parse::<u64>()?))
            .sum()
    }
}

/// Members tell each other their own addresses, so the proxies cannot go in the server list.
fn delay_calls(network: &Network, from: &Host, to: &Host, myids: RangeInclusive<u16>) -> Result<()> {
    for [_, quorum, election] in myids.map(servers::ports) {
        for target in [quorum, election].map(|port| SocketAddr::from((to.ip, port))) {
            from.divert(target, delay::proxy(network.bridge(), target, ROUND_TRIP / 2)?)?;
        }
    }
    Ok(())
}
