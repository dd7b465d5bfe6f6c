//! The list of servers, in the syntax of zoo.cfg, `reconfig` and `/zookeeper/config`.

use std::{collections::BTreeMap, fmt, net::IpAddr, str::FromStr};

use crate::MyId;

/// The members that an ensemble is meant to have. The leader moves the votes toward it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Roster(pub BTreeMap<MyId, Server>);

/// What follows `server.N=`: `host:quorumPort:electionPort[:role][;[clientHost:]clientPort]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Server {
    /// A name or an IP address, without brackets.
    pub host: String,
    pub quorum_port: u16,
    pub election_port: u16,
    pub role: Role,
    pub client: Option<Endpoint>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Voter,
    Observer,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    /// A name or an IP address, without brackets.
    pub host: String,
    pub port: u16,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RosterError {
    #[error("{0:?} is not of the form host:quorumPort:electionPort[:participant|:observer][;clientPort]")]
    Shape(String),
    #[error("{0:?} is not of the form server.N=..., with N a whole number")]
    Key(String),
    #[error("{0:?} is not a host name or IP address (an IPv6 address goes in brackets)")]
    Host(String),
    #[error("{0:?} is not a port from 0 to 65535")]
    Port(String),
    #[error("the role {0:?} is neither participant nor observer")]
    Role(String),
    #[error("the quorum port and the election port are both {0}; they must differ")]
    SamePorts(u16),
}

impl Roster {
    pub fn voters(&self) -> impl Iterator<Item = MyId> + '_ {
        self.0.iter().filter(|(_, server)| server.role == Role::Voter).map(|(id, _)| *id)
    }

    pub fn is_voter(&self, id: MyId) -> bool {
        self.0.get(&id).is_some_and(|server| server.role == Role::Voter)
    }

    /// Reads one `server.N=...` line.
    pub fn parse_line(line: &str) -> Result<(MyId, Server), RosterError> {
        let bad_key = || RosterError::Key(line.to_owned());
        let (key, server) = line.split_once('=').ok_or_else(bad_key)?;
        let id = key.trim().strip_prefix("server.").and_then(|id| id.parse().ok()).ok_or_else(bad_key)?;
        Ok((MyId(id), server.parse()?))
    }
}

impl FromStr for Roster {
    type Err = RosterError;

    fn from_str(text: &str) -> Result<Self, RosterError> {
        text.lines().map(Self::parse_line).collect::<Result<_, _>>().map(Self)
    }
}

/// One line for each server, each ended by a newline.
impl fmt::Display for Roster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(id, server)| writeln!(f, "server.{id}={server}"))
    }
}

impl Server {
    /// Whether the host is 0.0.0.0 or `::`. In a container, a member's own line often is.
    pub fn has_wildcard_host(&self) -> bool {
        self.host.parse().is_ok_and(|ip: IpAddr| ip.is_unspecified())
    }

    pub fn quorum_endpoint(&self) -> Endpoint {
        Endpoint { host: self.host.clone(), port: self.quorum_port }
    }

    pub fn election_endpoint(&self) -> Endpoint {
        Endpoint { host: self.host.clone(), port: self.election_port }
    }
}

impl FromStr for Server {
    type Err = RosterError;

    fn from_str(text: &str) -> Result<Self, RosterError> {
        let bad_shape = || RosterError::Shape(text.to_owned());
        let (peer, client) = text.split_once(';').unwrap_or((text, ""));
        let (host, rest) = split_host(peer)?.ok_or_else(bad_shape)?;
        let (quorum, election, role) = match rest.split(':').map(str::trim).collect::<Vec<_>>()[..] {
            [quorum, election] => (quorum, election, Role::Voter),
            [quorum, election, role] => (quorum, election, role.parse()?),
            _ => return Err(bad_shape()),
        };
        let (quorum_port, election_port) = (parse_port(quorum)?, parse_port(election)?);
        if quorum_port == election_port && quorum_port != 0 {
            return Err(RosterError::SamePorts(quorum_port));
        }
        let client = if client.trim().is_empty() {
            None
        } else {
            let (host, port) = split_host(client)?.unwrap_or(("0.0.0.0".to_owned(), client));
            Some(Endpoint { host, port: parse_port(port)? })
        };
        Ok(Self { host, quorum_port, election_port, role, client })
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.quorum_endpoint(), self.election_port, self.role)?;
        self.client.iter().try_for_each(|client| write!(f, ";{client}"))
    }
}

impl FromStr for Role {
    type Err = RosterError;

    fn from_str(text: &str) -> Result<Self, RosterError> {
        match text.to_ascii_lowercase().as_str() {
            "participant" => Ok(Self::Voter),
            "observer" => Ok(Self::Observer),
            _ => Err(RosterError::Role(text.to_owned())),
        }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Voter => "participant",
            Self::Observer => "observer",
        })
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}

/// Splits `host:rest` or `[host]:rest`.
fn split_host(text: &str) -> Result<Option<(String, &str)>, RosterError> {
    let text = text.trim();
    let parts = text.strip_prefix('[').map_or_else(|| text.split_once(':'), |rest| rest.split_once("]:"));
    let Some((host, rest)) = parts else { return Ok(None) };
    let host = host.trim();
    if host.is_empty() || !host.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:%".contains(c)) {
        return Err(RosterError::Host(host.to_owned()));
    }
    Ok(Some((host.to_owned(), rest)))
}

fn parse_port(text: &str) -> Result<u16, RosterError> {
    text.trim().parse().map_err(|_| RosterError::Port(text.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn servers_print_as_apache_prints_them() {
        for (written, printed) in [
            ("a:1:2", "a:1:2:participant"),
            (" a:1:2:Observer ; 3 ", "a:1:2:observer;0.0.0.0:3"),
            ("[2001:db8::2]:1:2;[::1]:3", "[2001:db8::2]:1:2:participant;[::1]:3"),
        ] {
            let server: Server = written.parse().unwrap();
            assert_eq!(server.to_string(), printed);
            assert_eq!(printed.parse(), Ok(server));
        }
    }

    #[test]
    fn errors_name_the_part_that_is_wrong() {
        let error = |text: &str| text.parse::<Server>().unwrap_err();
        assert_eq!(error("a:1"), RosterError::Shape("a:1".into()));
        assert_eq!(error("a:1:1"), RosterError::SamePorts(1));
        assert_eq!(error("a:1:2:boss"), RosterError::Role("boss".into()));
        assert_eq!(error("a:1:2;99999"), RosterError::Port("99999".into()));
        assert_eq!(error("a\nb:1:2"), RosterError::Host("a\nb".into()));
    }
}
