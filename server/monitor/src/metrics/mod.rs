//! What a member records as it works.

mod connection;
mod instruments;
mod namespaces;
mod timer;

use std::{collections::BTreeMap, sync::Arc};

pub use connection::{Connection, ConnectionState, Replies};
pub use instruments::{Counter, Sizes, Summary, Totals};
pub use namespaces::{Namespaces, Tally, namespace};
use parking_lot::Mutex;
pub use timer::Timer;
use zabra_wire::EventType;

/// The metrics of one member. `figures.rs` says what each one means.
///
/// Client traffic is recorded through a [`Connection`], from [`Metrics::connect`].
#[derive(Default)]
pub struct Metrics {
    pub connection_requests: Counter,
    pub connections_rejected: Counter,
    pub connections_dropped: Counter,
    pub sessions_resumed: Counter,
    pub sessions_expired: Counter,
    pub sessionless_connections_expired: Counter,
    pub auth_failures: Counter,
    pub failed_tls_handshakes: Counter,

    pub elections: Counter,
    pub proposals: Counter,
    pub commits: Counter,
    pub diffs_sent: Counter,
    pub snapshots_sent: Counter,
    pub digest_mismatches: Counter,
    pub proposal_size: Sizes,
    pub election_time: Timer,
    pub follower_sync_time: Timer,
    pub unavailable_time: Timer,
    pub quorum_ack_latency: Timer,
    pub propagation_latency: Timer,

    pub fsync_time: Timer,
    pub snapshot_time: Timer,
    pub load_time: Timer,

    /// The bytes of each read and write.
    pub reads: Namespaces,
    pub writes: Namespaces,
    /// One value, whichever, for each refused write.
    pub quota_errors: Namespaces,

    pub(crate) packets_received: Counter,
    pub(crate) packets_sent: Counter,
    pub(crate) bytes_received: Counter,
    pub(crate) response_bytes: Counter,
    pub(crate) watch_bytes: Counter,
    pub(crate) response_size: Sizes,
    /// Of all requests, in microseconds.
    pub(crate) latency: Summary,
    pub(crate) read_latency: Timer,
    pub(crate) update_latency: Timer,
    watches_fired: [Summary; 4],
    connections: Mutex<BTreeMap<u64, Arc<Mutex<ConnectionState>>>>,
}

impl Metrics {
    /// How many watches each event of this type fired.
    pub fn watches_fired(&self, event: EventType) -> &Summary {
        let [created, deleted, changed, children] = &self.watches_fired;
        match event {
            EventType::Created => created,
            EventType::Deleted => deleted,
            EventType::DataChanged => changed,
            EventType::ChildrenChanged => children,
        }
    }

    /// How many requests have been answered since the start, as reads (pings too) and writes.
    pub fn reads_and_writes(&self) -> (u64, u64) {
        (self.read_latency.totals().count, self.update_latency.totals().count)
    }

    /// Of all requests, in microseconds.
    pub fn request_latency(&self) -> Totals {
        self.latency.totals()
    }

    /// Resets what `srvr` shows.
    pub(crate) fn reset_server_stats(&self) {
        self.packets_received.reset();
        self.packets_sent.reset();
        self.latency.reset();
        self.response_size.reset();
        self.proposal_size.reset();
    }
}
