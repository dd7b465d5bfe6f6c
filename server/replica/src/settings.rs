use std::time::Duration;

use zabra_base::{MyId, Roster, Server};
use zabra_config::{Config, Scheme, Topology};
use zabra_tree::{Counts, Policy};

/// The log grows at least this much between two snapshots, unless zoo.cfg asks for them sooner.
const SNAPSHOT_MIN_BYTES: u64 = 64 << 20;
const SNAPSHOT_MIN_ENTRIES: u64 = 400_000;

/// It may grow to four times the tree, as long as that is at most this much more than the tree.
const SNAPSHOT_SLACK_BYTES: u64 = 512 << 20;

/// What a znode takes in a snapshot, beside its name and data.
const ZNODE_BYTES: u64 = 64;

#[derive(Clone, Debug)]
pub struct Settings {
    pub config: Config,
    pub zab_limits: zabra_zab::Limits,
    /// Session passwords come from it, so it must be secret and differ at every start.
    pub seed: [u8; 32],
}

impl Settings {
    pub fn new(config: Config, seed: [u8; 32]) -> Self {
        Self { config, zab_limits: zabra_zab::Limits::default(), seed }
    }

    /// A standalone server is member 1 of an ensemble of one, so that it can grow into a larger one.
    pub fn myid(&self) -> MyId {
        self.config.topology.myid().unwrap_or(MyId(1))
    }

    pub fn is_standalone(&self) -> bool {
        self.config.topology == Topology::Standalone
    }

    pub fn own_server(&self) -> Server {
        match &self.config.topology {
            Topology::Standalone => "127.0.0.1:0:0".parse().expect("a valid server line"),
            Topology::Listed(listed) => listed.roster.0[&listed.myid].clone(),
            Topology::Managed(managed) => managed.server.clone(),
        }
    }

    pub(crate) fn zab(&self, seed: u64) -> zabra_zab::Settings {
        let listed = match &self.config.topology {
            Topology::Standalone => Some(Roster([(self.myid(), self.own_server())].into())),
            Topology::Listed(listed) => Some(listed.roster.clone()),
            Topology::Managed(_) => None,
        };
        let zabra_config::Timing { election_timeout, sync_limit, init_limit, .. } = self.config.timing;
        let timing = zabra_zab::Timing { election_timeout, sync_limit, init_limit };
        zabra_zab::Settings {
            me: self.myid(),
            listed,
            zone: self.config.zone.clone(),
            timing,
            limits: self.zab_limits,
            seed,
        }
    }

    pub(crate) fn policy(&self) -> Policy {
        let Config { tree, auth, .. } = &self.config;
        Policy {
            skip_acl: tree.skip_acl,
            sasl_scheme: auth.provides(Scheme::Sasl),
            x509_scheme: auth.provides(Scheme::X509),
            enforce_quota: tree.enforce_quota,
            extended_types: tree.ttl_nodes,
        }
    }

    pub(crate) fn session_timeout(&self, asked_ms: i32) -> Duration {
        let timing = &self.config.timing;
        let asked = Duration::from_millis(asked_ms.try_into().unwrap_or(0));
        asked.max(timing.min_session_timeout).min(timing.max_session_timeout)
    }

    /// How long a member keeps its clients waiting for a leader.
    pub(crate) fn leaderless_grace(&self) -> Duration {
        self.config.timing.election_timeout * 2
    }

    /// Snapshots cost a fixed share of the writes, and replay at start-up about as much as loading one.
    pub(crate) fn is_snapshot_due(&self, entries: u64, bytes: u64, tree: Counts) -> bool {
        let storage = &self.config.storage;
        let tree_bytes = tree.data_size + tree.znodes * ZNODE_BYTES;
        let max_bytes = SNAPSHOT_MIN_BYTES.max(tree_bytes + SNAPSHOT_SLACK_BYTES.min(3 * tree_bytes));
        let max_entries = SNAPSHOT_MIN_ENTRIES.max(tree.znodes / 2);
        bytes >= storage.snapshot_after_bytes.unwrap_or(max_bytes).min(max_bytes)
            || entries >= storage.snapshot_after_entries.unwrap_or(max_entries).min(max_entries)
    }
}
