//! What the replica and the connections have in common.
//!
//! Locks are taken in this order: the state, then a connection, then the watches or the inbox.

use std::sync::{
    Arc,
    atomic::{AtomicU64, AtomicUsize},
};

use foldhash::HashMap;
use parking_lot::{Mutex, RwLock};
use zabra_base::MyId;
use zabra_monitor::Metrics;
use zabra_tree::{Tree, Watches};
use zabra_wire::SessionId;

use crate::{Connection, ConnectionId, Settings, inbox::Inbox};

pub struct Shared {
    pub settings: Settings,
    pub metrics: Arc<Metrics>,
    /// Connections read it on any thread. The replica writes it, one batch at a time.
    pub state: RwLock<State>,
    pub(crate) inbox: Mutex<Inbox>,
    /// The members that keep up with the leader, for a client's `reconfig`.
    pub(crate) caught_up: Mutex<Vec<MyId>>,
    pub(crate) connection_ids: AtomicU64,
    /// The writes of all connections that await their replies.
    pub(crate) pending_bytes: AtomicUsize,
    /// What has piled up for clients that do not read.
    pub(crate) excess_unsent_bytes: AtomicUsize,
}

pub struct State {
    pub tree: Tree,
    /// Set under the same read lock as the read that asks for them, so that no change falls between.
    pub watches: Mutex<Watches<ConnectionId>>,
    /// The connections that have a session.
    pub(crate) connections: HashMap<ConnectionId, (SessionId, Arc<Connection>)>,
}

impl Shared {
    pub(crate) fn new(settings: Settings, metrics: Arc<Metrics>, tree: Tree) -> Self {
        Self {
            settings,
            metrics,
            state: RwLock::new(State { tree, watches: Mutex::default(), connections: HashMap::default() }),
            inbox: Mutex::default(),
            caught_up: Mutex::default(),
            connection_ids: AtomicU64::new(0),
            pending_bytes: AtomicUsize::new(0),
            excess_unsent_bytes: AtomicUsize::new(0),
        }
    }
}

impl State {
    pub fn session_of(&self, connection: ConnectionId) -> Option<SessionId> {
        self.connections.get(&connection).map(|(session, _)| *session)
    }
}
