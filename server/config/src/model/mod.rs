//! The settings, typed, with their defaults.

mod auth;
mod monitoring;
mod tls;
mod topology;

use std::{num::NonZeroU32, path::PathBuf, time::Duration};

pub use auth::{Auth, DigestAlgorithm, Kerberos, Sasl, Scheme, Secret};
pub use monitoring::{AdminServer, Monitoring, Words};
pub use tls::{ClientAuth, Password, Store, Tls, TlsScope, TlsVersion};
pub use topology::{Listed, Managed, Topology};
use zabra_base::{Endpoint, MyId, Roster};

/// The host of an [`Endpoint`] that listens on every interface, IPv6 ones included.
pub const ALL_INTERFACES: &str = "0.0.0.0";

/// The port on which clients expect ZooKeeper.
pub const DEFAULT_CLIENT_PORT: u16 = 2181;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Config {
    pub topology: Topology,
    /// Observers of one zone take the leader's stream from one of them.
    pub zone: Option<String>,
    pub storage: Storage,
    pub timing: Timing,
    pub clients: Clients,
    pub tree: Tree,
    pub monitoring: Monitoring,
    pub auth: Auth,
    /// Present when `clients.secure` or `clients.port_unification` is.
    pub client_tls: Option<Tls>,
    pub peer_tls: Option<Tls>,
    /// zoo.cfg as it was read, with its secrets hidden, for the `icfg` command.
    pub text: String,
}

impl Config {
    /// A lone member that serves 127.0.0.1:2181 and opens no HTTP port.
    pub fn standalone(dir: impl Into<PathBuf>) -> Self {
        let loopback = Endpoint { host: "127.0.0.1".to_owned(), port: DEFAULT_CLIENT_PORT };
        Self {
            topology: Topology::Standalone,
            zone: None,
            storage: Storage::new(dir),
            timing: Timing::from_tick(Duration::from_secs(2)),
            clients: Clients { plain: Some(loopback), ..Clients::default() },
            tree: Tree::default(),
            monitoring: Monitoring::default(),
            auth: Auth::default(),
            client_tls: None,
            peer_tls: None,
            text: String::new(),
        }
    }

    /// The member `myid` of `roster`. It serves clients where its entry says, and opens no HTTP port.
    pub fn member(dir: impl Into<PathBuf>, myid: MyId, roster: Roster) -> Self {
        let plain = roster.0.get(&myid).and_then(|server| server.client.clone());
        Self {
            topology: Topology::Listed(Listed { myid, roster, listen_on_all_interfaces: false }),
            clients: Clients { plain, ..Clients::default() },
            ..Self::standalone(dir)
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Storage {
    /// Holds the snapshots.
    pub data_dir: PathBuf,
    pub log_dir: PathBuf,
    /// How often old snapshots and log segments are removed, if ever.
    pub purge_interval: Option<Duration>,
    pub retained_snapshots: usize,
    /// A snapshot starts after this many entries at the latest.
    pub snapshot_after_entries: Option<u64>,
    /// A snapshot starts after this many bytes of log at the latest.
    pub snapshot_after_bytes: Option<u64>,
}

impl Storage {
    pub fn new(dir: impl Into<PathBuf>) -> Self {
        let data_dir = dir.into();
        Self {
            log_dir: data_dir.clone(),
            data_dir,
            purge_interval: Some(Duration::from_secs(3600)),
            retained_snapshots: 3,
            snapshot_after_entries: None,
            snapshot_after_bytes: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timing {
    pub tick: Duration,
    /// Bounds a sync that makes no progress.
    pub init_limit: Duration,
    /// Bounds `election_timeout`.
    pub sync_limit: Duration,
    pub election_timeout: Duration,
    pub min_session_timeout: Duration,
    pub max_session_timeout: Duration,
    /// A stopping member closes its client connections evenly over this time.
    pub drain_time: Duration,
}

impl Timing {
    pub(crate) const ELECTION_TIMEOUT: Duration = Duration::from_secs(1);

    /// The defaults that follow from a tick of this length.
    pub fn from_tick(tick: Duration) -> Self {
        let sync_limit = tick * 5;
        Self {
            tick,
            init_limit: tick * 10,
            sync_limit,
            election_timeout: Self::ELECTION_TIMEOUT.min(sync_limit),
            min_session_timeout: tick * 2,
            max_session_timeout: tick * 20,
            drain_time: Duration::ZERO,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Clients {
    pub plain: Option<Endpoint>,
    pub secure: Option<Endpoint>,
    /// The plain port also takes TLS.
    pub port_unification: bool,
    pub listen_backlog: Option<NonZeroU32>,
    pub tcp_keepalive: bool,
    pub max_per_address: Option<NonZeroU32>,
    pub max_total: Option<NonZeroU32>,
    /// The longest request, not counting its length prefix.
    pub max_request_bytes: usize,
    /// A member without a quorum serves reads to the clients that allow it.
    pub read_only_mode: bool,
}

impl Default for Clients {
    fn default() -> Self {
        Self {
            plain: None,
            secure: None,
            port_unification: false,
            listen_backlog: None,
            tcp_keepalive: false,
            max_per_address: NonZeroU32::new(60),
            max_total: None,
            max_request_bytes: 0xfffff,
            read_only_mode: false,
        }
    }
}

/// What clients may do to the tree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tree {
    pub ttl_nodes: bool,
    pub enforce_quota: bool,
    pub skip_acl: bool,
    pub reconfig: bool,
    /// A client's `reconfig` may leave a single voter.
    pub reconfig_to_one_voter: bool,
    pub audit: bool,
    pub containers: Containers,
}

/// The removal of empty container nodes and expired TTL nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Containers {
    pub check_interval: Duration,
    pub max_per_minute: u32,
    /// When a container that never had a child goes, if ever.
    pub max_never_used: Option<Duration>,
}

impl Default for Containers {
    fn default() -> Self {
        Self { check_interval: Duration::from_secs(60), max_per_minute: 10_000, max_never_used: None }
    }
}
