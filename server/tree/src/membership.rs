//! The roster, and what a client's reconfig makes of it.

use std::{collections::BTreeSet, net::IpAddr};

use zabra_base::{MyId, Roster, Zxid};
use zabra_wire::{ErrorCode, Malformed, Reader, Reconfig, Record};

use crate::{
    ReconfigFacts,
    digest::hash_bytes,
    entry::{put_roster, read_roster},
};

/// The leader dials every member of the roster.
const MAX_MEMBERS: usize = 1024;
const ANY_CONFIG: i64 = -1;

#[derive(Clone)]
pub(crate) struct Membership {
    pub roster: Roster,
    /// The zxid of the last change.
    pub version: Zxid,
    /// The last list that a majority read in zoo.cfg.
    pub listed: Roster,
}

impl Membership {
    pub fn founding(roster: Roster) -> Self {
        Self { listed: roster.clone(), roster, version: Zxid::ZERO }
    }

    /// The data of `/zookeeper/config`.
    pub fn text(&self) -> String {
        format!("{}version={:x}", self.roster, self.version.to_bits())
    }

    pub fn hash(&self) -> u64 {
        let mut encoded = Vec::new();
        self.put(&mut encoded);
        hash_bytes(&encoded, 0)
    }

    /// The roster that a reconfig asks for, unless it must be refused whoever asks.
    pub fn judge(&self, request: Reconfig<'_>, facts: Option<&ReconfigFacts>) -> Result<Roster, ErrorCode> {
        let facts = facts.filter(|facts| facts.enabled).ok_or(ErrorCode::ReconfigDisabled)?;
        if facts.standalone {
            return Err(ErrorCode::Unimplemented);
        }
        if facts.pending {
            return Err(ErrorCode::ReconfigInProgress);
        }
        if request.from_config != ANY_CONFIG && request.from_config as u64 != self.version.to_bits() {
            return Err(ErrorCode::BadVersion);
        }
        let roster = self.edited(request).filter(is_workable).ok_or(ErrorCode::BadArguments)?;
        let voters = roster.voters().count();
        if voters < facts.min_voters.max(1) as usize {
            return Err(ErrorCode::BadArguments);
        }
        if 2 * roster.voters().filter(|id| facts.in_sync.contains(id)).count() <= voters {
            return Err(ErrorCode::NewConfigNoQuorum);
        }
        Ok(roster)
    }

    fn edited(&self, request: Reconfig<'_>) -> Option<Roster> {
        if request.new_members.is_some() {
            let lines = items(request.new_members)?.filter(|line| !line.starts_with("version="));
            return lines.map(|line| Roster::parse_line(line).ok()).collect::<Option<_>>().map(Roster);
        }
        let mut roster = self.roster.clone();
        for id in items(request.leaving)? {
            roster.0.remove(&MyId(id.parse().ok()?));
        }
        for line in items(request.joining)? {
            let (id, server) = Roster::parse_line(line).ok().filter(|(_, server)| server.client.is_some())?;
            roster.0.insert(id, server);
        }
        Some(roster)
    }
}

fn items(list: Option<&[u8]>) -> Option<impl Iterator<Item = &str>> {
    let text = str::from_utf8(list.unwrap_or_default()).ok()?;
    Some(text.split([',', '\n']).map(str::trim).filter(|item| !item.is_empty()))
}

/// No two members may listen on one address, unless it can mean a different host to each.
fn is_workable(roster: &Roster) -> bool {
    let is_local = |host: &str| {
        host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback() || ip.is_unspecified())
    };
    let mut taken = BTreeSet::new();
    let mut endpoints = roster.0.values().flat_map(|server| {
        [server.quorum_endpoint(), server.election_endpoint()].into_iter().chain(server.client.clone())
    });
    roster.0.len() <= MAX_MEMBERS
        && endpoints.all(|endpoint| is_local(&endpoint.host) || taken.insert((endpoint.host, endpoint.port)))
}

impl Record<'_> for Membership {
    fn read(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        Ok(Self { version: reader.read()?, roster: read_roster(reader)?, listed: read_roster(reader)? })
    }

    fn put(&self, out: &mut Vec<u8>) {
        self.version.put(out);
        put_roster(&self.roster, out);
        put_roster(&self.listed, out);
    }
}
