use std::net::IpAddr;

use zabra_base::{MyId, Roster, Server};

/// How a member learns who the other members are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Topology {
    /// There are none, and no peer port is opened.
    Standalone,
    Listed(Listed),
    Managed(Managed),
}

/// A member of an ensemble that `server.N` lines describe.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listed {
    pub myid: MyId,
    /// Holds `myid` and at least one voter.
    pub roster: Roster,
    /// The peer ports listen on every interface, and not only on the host of the member's own line.
    pub listen_on_all_interfaces: bool,
}

/// A member that the operator runs. It founds nothing unasked and waits to be contacted by a leader.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Managed {
    pub myid: MyId,
    /// How peers name this member. Its ports listen on every interface.
    pub server: Server,
    /// Told to peers, so that they need no DNS.
    pub pod_ip: IpAddr,
}

impl Managed {
    pub const QUORUM_PORT: u16 = 2888;
    pub const ELECTION_PORT: u16 = 3888;
}

impl Topology {
    /// A standalone member has no myid.
    pub fn myid(&self) -> Option<MyId> {
        match self {
            Self::Standalone => None,
            Self::Listed(Listed { myid, .. }) | Self::Managed(Managed { myid, .. }) => Some(*myid),
        }
    }
}
