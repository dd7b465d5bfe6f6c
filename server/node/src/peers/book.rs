//! Where the other members are.

use std::{collections::HashMap, net::IpAddr};

use parking_lot::Mutex;
use tokio::sync::watch;
use zabra_base::{MyId, Server};

/// Keeps strangers on an unprotected peer port from filling memory.
const MAX_MEMBERS: usize = 4096;

/// What is known of one member. Any of it may be stale, so a dial tries all of it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Whereabouts {
    /// From this member's zoo.cfg.
    pub listed: Option<Server>,
    /// From the replicated roster and seats.
    pub replicated: Option<Server>,
    /// From the member itself.
    pub greeted: Option<Server>,
    /// From the member itself or the operator. DNS may lag it by its cache time.
    pub ip_address: Option<IpAddr>,
    /// The process that last greeted this member.
    pub incarnation: Option<u64>,
}

impl Whereabouts {
    pub fn servers(&self) -> Vec<&Server> {
        let mut servers: Vec<&Server> = Vec::new();
        for server in [&self.greeted, &self.replicated, &self.listed].into_iter().flatten() {
            let address = |server: &Server| (server.quorum_endpoint(), server.election_port);
            if !server.has_wildcard_host() && !servers.iter().any(|known| address(known) == address(server)) {
                servers.push(server);
            }
        }
        servers
    }
}

#[derive(Default)]
pub struct AddressBook(Mutex<HashMap<MyId, watch::Sender<Whereabouts>>>);

impl AddressBook {
    pub fn watch(&self, id: MyId) -> watch::Receiver<Whereabouts> {
        self.0.lock().entry(id).or_default().subscribe()
    }

    pub fn update(&self, id: MyId, change: impl FnOnce(&mut Whereabouts)) {
        let mut members = self.0.lock();
        if members.len() < MAX_MEMBERS || members.contains_key(&id) {
            members.entry(id).or_default().send_if_modified(|whereabouts| {
                let before = whereabouts.clone();
                change(whereabouts);
                *whereabouts != before
            });
        }
    }
}
