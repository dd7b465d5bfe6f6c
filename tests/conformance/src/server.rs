//! One of the two servers, with a connection for each client.

use std::{collections::BTreeMap, net::SocketAddr};

use anyhow::{Context, Result, ensure};
use zabra_base::Zxid;
use zabra_wire::{ConnectRequest, ConnectResponse, Password, ReplyHeader, Xid};

use crate::{connection::Connection, transcript::Aliases};

/// So long that no session expires, however slow the machine.
const SESSION_TIMEOUT_MS: i32 = 600_000;

/// Names the same client at both servers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ClientId(pub usize);

/// How a client greets the server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Greeting {
    NewSession,
    Resume,
    WrongPassword,
}

pub struct Server {
    members: Vec<SocketAddr>,
    connections_made: usize,
    clients: BTreeMap<ClientId, (Connection, ConnectResponse)>,
    pub aliases: Aliases,
}

impl Server {
    pub fn new(members: Vec<SocketAddr>) -> Self {
        Self { members, connections_made: 0, clients: BTreeMap::new(), aliases: Aliases::default() }
    }

    /// Connects to the next member in turn, and describes its answer.
    pub fn connect(
        &mut self,
        client: ClientId,
        greeting: Greeting,
        read_only: Option<bool>,
    ) -> Result<String> {
        let earlier = self.clients.remove(&client).map(|(_, granted)| granted).unwrap_or_default();
        let (session, password) = match greeting {
            Greeting::NewSession => Default::default(),
            Greeting::Resume => (earlier.session, earlier.password),
            Greeting::WrongPassword => (earlier.session, Password([7; 16])),
        };
        let request = ConnectRequest {
            last_zxid_seen: Zxid::ZERO,
            timeout_ms: SESSION_TIMEOUT_MS,
            session,
            password,
            read_only,
        };
        self.connections_made += 1;
        let (connection, response) =
            Connection::open(self.members[self.connections_made % self.members.len()], &request)?;
        self.clients.insert(client, (connection, if response.is_expired() { earlier } else { response }));
        Ok(self.aliases.describe_handshake(&request, &response))
    }

    pub fn connection(&mut self, client: ClientId) -> Result<&mut Connection> {
        self.clients
            .get_mut(&client)
            .map(|(connection, _)| connection)
            .context("the client has not connected")
    }

    /// The frames up to and with the given number of replies.
    pub fn receive(&mut self, client: ClientId, mut replies: usize) -> Result<Vec<Vec<u8>>> {
        let connection = self.connection(client)?;
        let mut frames = Vec::new();
        let mut last_zxid = Zxid::ZERO;
        while replies > 0 {
            let frame = connection.receive().with_context(|| format!("{replies} replies are missing"))?;
            let (header, _) = ReplyHeader::decode(&frame)?;
            if header.xid != Xid::NOTIFICATION {
                replies -= 1;
                if header.zxid.to_bits() as i64 > 0 {
                    ensure!(
                        header.zxid >= last_zxid,
                        "the zxid went back from {last_zxid} to {}",
                        header.zxid
                    );
                    last_zxid = header.zxid;
                }
            }
            frames.push(frame);
        }
        Ok(frames)
    }
}
