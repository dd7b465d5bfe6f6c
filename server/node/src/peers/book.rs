//! Where the other members are.

use std::{collections::HashMap, net::IpAddr};

use parking_lot::Mutex;
use tokio::sync::watch;
use zabra_api::peer::Introduction;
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
    /// From the leader.
    introduced: Option<Server>,
    /// From the member itself, the leader or the operator. DNS may lag it by its cache time.
    pub ip_address: Option<IpAddr>,
    /// The process that last greeted this member.
    pub incarnation: Option<u64>,
}

impl Whereabouts {
    pub fn servers(&self) -> Vec<&Server> {
        let mut servers: Vec<&Server> = Vec::new();
        for server in [&self.greeted, &self.replicated, &self.listed, &self.introduced].into_iter().flatten()
        {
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

    pub fn introduce(&self, id: MyId) -> Option<Introduction> {
        let known = self.watch(id).borrow().clone();
        let (server, ip_address) =
            (known.servers().first()?.to_string(), known.ip_address.map(|ip| ip.to_string()));
        Some(Introduction { myid: id.0, server, ip_address })
    }

    pub fn meet(&self, introduction: &Introduction) {
        self.update(MyId(introduction.myid), |known| {
            known.introduced = introduction.server.parse().ok();
            known.ip_address =
                introduction.ip_address.as_ref().and_then(|ip| ip.parse().ok()).or(known.ip_address);
        });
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
