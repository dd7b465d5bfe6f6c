//! Finds all members of an ensemble from any one of them.

use std::collections::BTreeMap;

use anyhow::{Context, anyhow};
use futures::future::join_all;
use zabra_api::admin as pb;
use zabra_base::{Endpoint, MyId, Roster, Server};
use zabra_client::Dialler;

use crate::{
    output::joined,
    peer::Peer,
    target::{Clients, EnsembleFlags, Unreachable, client_endpoint, on_host},
};

pub const CONFIG_PATH: &str = "/zookeeper/config";

/// What is known of where a member is.
pub struct Contact {
    pub myid: Option<MyId>,
    pub server: Option<Server>,
    pub client: Option<Endpoint>,
    /// Or why the admin API is not to be had.
    pub peer: Result<Peer, String>,
}

pub struct Members {
    pub contacts: Vec<Contact>,
    /// Empty if no member gave one.
    pub roster: Roster,
}

impl Members {
    pub async fn find(flags: &EnsembleFlags) -> anyhow::Result<Self> {
        let peers = flags.peers()?;
        if !peers.members.is_empty() {
            return Self::through_peers(&peers.dialler, &peers.members).await;
        }
        let clients = flags.client.clients()?;
        let (via, roster) = match read_roster(&clients).await {
            Ok((_, roster)) if roster.0.is_empty() => {
                return Ok(Self::unlisted(&clients, "a standalone server has no admin API"));
            }
            Err(error) => {
                return Ok(Self::unlisted(&clients, &format!("{error:#}; --member needs no session")));
            }
            Ok(found) => found,
        };
        // Apache would take a call to the admin API for a broken peer.
        let is_zabra =
            clients.dialler.word(&via, "srvr").await.is_ok_and(|answer| answer.contains("-zabra-"));
        let mut members = Self::listed(roster, &via.host, "Apache ZooKeeper has no admin API");
        if is_zabra {
            members.dial(&peers.dialler, &[]).await;
        }
        members.guess_client_ports(via.port);
        Ok(members)
    }

    /// The members whose admin API answered.
    pub fn peers(&self) -> impl Iterator<Item = &Peer> {
        self.contacts.iter().filter_map(|contact| contact.peer.as_ref().ok())
    }

    /// Fails unless some member's admin API answered.
    pub fn with_admin_api(self) -> anyhow::Result<Self> {
        if self.peers().next().is_some() {
            return Ok(self);
        }
        let reasons =
            self.contacts.iter().filter_map(|it| Some(format!("{}: {}", it.name(), it.peer.as_ref().err()?)));
        Err(Unreachable(joined(reasons, "\n")).into())
    }

    pub fn leader(&self) -> anyhow::Result<&Peer> {
        let leaders = self.peers().filter(|peer| peer.status.role() == pb::Role::Leader);
        leaders.max_by_key(|peer| peer.status.epoch).context("no leader answers; see `zabra status`")
    }

    pub fn peer(&self, myid: MyId) -> anyhow::Result<&Peer> {
        let contact = self.contacts.iter().find(|contact| contact.myid == Some(myid));
        let contact = contact.with_context(|| format!("there is no member {myid}"))?;
        contact.peer.as_ref().map_err(|reason| Unreachable(format!("member {myid}: {reason}")).into())
    }

    async fn through_peers(dialler: &Dialler, seeds: &[Endpoint]) -> anyhow::Result<Self> {
        let (mut reached, mut failures) = (BTreeMap::new(), Vec::new());
        for (seed, peer) in
            seeds.iter().zip(join_all(seeds.iter().map(|seed| Peer::connect(dialler, seed))).await)
        {
            match peer {
                Ok(peer) => drop(reached.entry(peer.myid()).or_insert((seed, peer))),
                Err(error) => failures.push((seed.clone(), format!("{error:#}"))),
            }
        }
        let rank = |peer: &Peer| (peer.serves(), peer.status.epoch, peer.status.roster_version);
        let Some((via, newest)) = reached.values().max_by_key(|(_, peer)| rank(peer)) else {
            let reasons = failures.iter().map(|(seed, reason)| format!("{seed}: {reason}"));
            return Err(Unreachable(joined(reasons, "\n")).into());
        };
        let mut members = Self::listed(newest.roster(), &via.host, "");
        for (myid, (seed, peer)) in reached {
            let server = members.roster.0.get(&myid).cloned();
            members.contacts.retain(|contact| contact.myid != Some(myid));
            members.contacts.push(Contact {
                myid: Some(myid),
                server,
                client: own_client_port(&peer, &seed.host),
                peer: Ok(peer),
            });
        }
        members.dial(dialler, &failures).await;
        members.contacts.sort_by_key(|contact| contact.myid);
        Ok(members)
    }

    /// `host` is that of the member which gave the roster, and whose own line may not name it.
    fn listed(mut roster: Roster, host: &str, reason: &str) -> Self {
        roster
            .0
            .values_mut()
            .filter(|server| server.has_wildcard_host())
            .for_each(|server| server.host = host.into());
        let contact = |(&myid, server): (&MyId, &Server)| Contact {
            myid: Some(myid),
            server: Some(server.clone()),
            client: server.client.clone().map(|client| on_host(client, &server.host)),
            peer: Err(reason.into()),
        };
        Self { contacts: roster.0.iter().map(contact).collect(), roster }
    }

    fn unlisted(clients: &Clients, reason: &str) -> Self {
        let contact = |client: &Endpoint| Contact {
            myid: None,
            server: None,
            client: Some(client.clone()),
            peer: Err(reason.into()),
        };
        Self { contacts: clients.servers.iter().map(contact).collect(), roster: Roster::default() }
    }

    /// Dials those that have not answered yet, except where that has already failed.
    async fn dial(&mut self, dialler: &Dialler, failures: &[(Endpoint, String)]) {
        let silent = self.contacts.iter_mut().filter(|contact| contact.peer.is_err());
        join_all(silent.map(|contact| contact.dial(dialler, failures))).await;
    }

    /// Members that each have a host of their own mostly have the same client port.
    fn guess_client_ports(&mut self, port: u16) {
        let is_alone =
            |host: &&String| self.roster.0.values().filter(|server| server.host == **host).count() == 1;
        for contact in self.contacts.iter_mut().filter(|contact| contact.client.is_none()) {
            let host = contact.server.as_ref().map(|server| &server.host).filter(is_alone);
            contact.client = host.map(|host| Endpoint { host: host.clone(), port });
        }
    }
}

impl Contact {
    pub fn name(&self) -> String {
        match (self.myid, &self.client) {
            (Some(myid), _) => format!("member {myid}"),
            (None, client) => joined(client, ""),
        }
    }

    async fn dial(&mut self, dialler: &Dialler, failures: &[(Endpoint, String)]) {
        let Some(endpoint) = self.server.as_ref().map(Server::quorum_endpoint) else { return };
        let peer = match failures.iter().find(|(failed, _)| *failed == endpoint) {
            Some((_, reason)) => Err(anyhow!("{reason}")),
            None => Peer::connect(dialler, &endpoint).await,
        };
        self.peer = match peer {
            Ok(peer) if Some(peer.myid()) != self.myid => {
                Err(format!("{endpoint} is member {}", peer.myid()))
            }
            Ok(peer) => {
                self.client = self.client.take().or(own_client_port(&peer, &endpoint.host));
                Ok(peer)
            }
            Err(error) => Err(format!("{endpoint}: {error:#}")),
        };
    }
}

/// Takes the `server.N=` lines of `text`.
pub fn parse_roster(text: &str) -> Roster {
    Roster(text.lines().filter_map(|line| Roster::parse_line(line).ok()).collect())
}

fn own_client_port(peer: &Peer, host: &str) -> Option<Endpoint> {
    client_endpoint(&peer.inspection.client_address).ok().map(|client| on_host(client, host))
}

/// Also says which server gave it.
async fn read_roster(clients: &Clients) -> anyhow::Result<(Endpoint, Roster)> {
    let client = clients.connect().await?;
    let config = client.get(CONFIG_PATH, false).await;
    client.close().await;
    let config = config.context(CONFIG_PATH)?;
    Ok((client.server, parse_roster(&String::from_utf8_lossy(config.data()?.unwrap_or_default()))))
}
