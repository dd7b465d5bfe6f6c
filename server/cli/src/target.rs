//! The flags that say where an ensemble is and how to talk to it.

use std::{
    net::IpAddr,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Context;
use clap::Args;
use zabra_base::Endpoint;
use zabra_client::{Client, Credentials, Dialler, Security};
use zabra_config::{Config, DEFAULT_CLIENT_PORT, Environment, Managed, Store, Tls, Topology};

const LOOPBACK: &str = "127.0.0.1";

/// No server that was asked gave an answer.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unreachable(pub String);

#[derive(Args)]
#[command(next_help_heading = "Connection")]
pub struct ClientFlags {
    /// Client ports, tried in order [default: that of --config, or else 127.0.0.1:2181]
    #[arg(long, env = "ZABRA_SERVER", global = true, value_name = "HOST:PORT,...", value_delimiter = ',', value_parser = client_endpoint)]
    server: Vec<Endpoint>,
    /// Take the addresses and certificates from a member's zoo.cfg
    #[arg(long, env = "ZABRA_CONFIG", global = true, value_name = "ZOO_CFG")]
    config: Option<PathBuf>,
    /// Authenticate, such as with digest:USER:PASSWORD
    #[arg(long, env = "ZABRA_AUTH", global = true, hide_env_values = true, value_name = "SCHEME:PROOF")]
    auth: Vec<String>,
    /// Log in with SASL DIGEST-MD5
    #[arg(long, env = "ZABRA_SASL", global = true, hide_env_values = true, value_name = "USER:PASSWORD")]
    sasl: Option<String>,
    /// Use TLS on the client port, and trust the CAs in this PEM file
    #[arg(long, env = "ZABRA_TLS_CA", global = true, value_name = "FILE")]
    tls_ca: Option<PathBuf>,
    /// The certificate to show there, with its key unless --tls-key is given
    #[arg(long, env = "ZABRA_TLS_CERT", global = true, value_name = "FILE")]
    tls_cert: Option<PathBuf>,
    #[arg(long, env = "ZABRA_TLS_KEY", global = true, value_name = "FILE")]
    tls_key: Option<PathBuf>,
    /// How long to wait for a connection or an answer
    #[arg(long, global = true, value_name = "SECONDS", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
    /// Print JSON, one value on each line
    #[arg(long, global = true, help_heading = "Output")]
    pub json: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Connection")]
pub struct EnsembleFlags {
    #[command(flatten)]
    pub client: ClientFlags,
    /// Quorum ports, where the admin API is. Unlike --server they need no quorum
    #[arg(long, env = "ZABRA_MEMBER", global = true, help_heading = "Connection", value_name = "HOST:PORT,...", value_delimiter = ',', value_parser = quorum_endpoint)]
    member: Vec<Endpoint>,
    /// Use mutual TLS on quorum ports, and trust the CAs in this PEM file
    #[arg(long, env = "ZABRA_PEER_CA", global = true, help_heading = "Connection", value_name = "FILE")]
    peer_ca: Option<PathBuf>,
    /// The certificate to show there, with its key unless --peer-key is given
    #[arg(long, env = "ZABRA_PEER_CERT", global = true, help_heading = "Connection", value_name = "FILE")]
    peer_cert: Option<PathBuf>,
    #[arg(long, env = "ZABRA_PEER_KEY", global = true, help_heading = "Connection", value_name = "FILE")]
    peer_key: Option<PathBuf>,
}

/// How to reach client ports.
pub struct Clients {
    pub servers: Vec<Endpoint>,
    pub dialler: Dialler,
    pub credentials: Credentials,
}

/// How to reach the admin API.
pub struct Peers {
    /// If there are none, a client port has to name them.
    pub members: Vec<Endpoint>,
    pub dialler: Dialler,
}

impl Clients {
    pub async fn connect(&self) -> anyhow::Result<Client> {
        let mut failures = Vec::new();
        for server in &self.servers {
            match Client::connect(&self.dialler, server, &self.credentials).await {
                Ok(client) => return Ok(client),
                Err(error) if error.code().is_some() => return Err(error).context(server.to_string()),
                Err(error) => failures.push(format!("{server}: {error}")),
            }
        }
        Err(Unreachable(format!("cannot open a session: {}", failures.join("; "))).into())
    }
}

impl ClientFlags {
    pub fn clients(&self) -> anyhow::Result<Clients> {
        let config = self.config()?;
        let config_tls =
            config.as_ref().filter(|it| it.clients.plain.is_none()).and_then(|it| it.client_tls.as_ref());
        let security = match (&self.tls_ca, &self.tls_cert, config_tls) {
            (Some(ca), None, _) => Security::anonymous(ca).with_context(|| format!("cannot use {ca:?}"))?,
            (ca, Some(cert), _) => {
                mutual(ca.as_deref().context("--tls-cert needs --tls-ca")?, cert, &self.tls_key)?
            }
            (None, None, Some(tls)) => Security::mutual(tls)?,
            (None, None, None) => Security::Plain,
        };
        let default = || Endpoint { host: LOOPBACK.into(), port: DEFAULT_CLIENT_PORT };
        let servers = match &self.server[..] {
            [] => vec![config.as_ref().and_then(own_client_port).unwrap_or_else(default)],
            servers => servers.to_vec(),
        };
        // clap would repeat a bad value, and these hold passwords.
        let pair = |text: &String, flag: &str| {
            let (first, rest) =
                text.split_once(':').with_context(|| format!("the value of {flag} needs a colon"))?;
            anyhow::Ok((first.to_owned(), rest.to_owned()))
        };
        let credentials = Credentials {
            auth: self.auth.iter().map(|auth| pair(auth, "--auth")).collect::<Result<_, _>>()?,
            sasl: self.sasl.as_ref().map(|sasl| pair(sasl, "--sasl")).transpose()?,
        };
        Ok(Clients { servers, dialler: self.dialler(security), credentials })
    }

    fn config(&self) -> anyhow::Result<Option<Config>> {
        self.config.as_deref().map(load).transpose()
    }

    fn dialler(&self, security: Security) -> Dialler {
        Dialler { security, timeout: Duration::from_secs(self.timeout.into()) }
    }
}

impl EnsembleFlags {
    pub fn peers(&self) -> anyhow::Result<Peers> {
        let config = self.client.config()?;
        let security =
            match (&self.peer_ca, &self.peer_cert, config.as_ref().and_then(|it| it.peer_tls.as_ref())) {
                (Some(ca), Some(cert), _) => mutual(ca, cert, &self.peer_key)?,
                (None, None, Some(tls)) => Security::mutual(tls)?,
                (None, None, None) => Security::Plain,
                _ => anyhow::bail!("--peer-ca and --peer-cert go together"),
            };
        let members = match config.map(|config| config.topology) {
            _ if !self.member.is_empty() || !self.client.server.is_empty() => self.member.clone(),
            Some(Topology::Listed(listed)) => {
                listed.roster.0.values().map(|it| on_host(it.quorum_endpoint(), LOOPBACK)).collect()
            }
            Some(Topology::Managed(managed)) => vec![managed.server.quorum_endpoint()],
            Some(Topology::Standalone) | None => Vec::new(),
        };
        Ok(Peers { members, dialler: self.client.dialler(security) })
    }

    /// Whether --member is all that says where the ensemble is.
    pub fn names_only_members(&self) -> bool {
        !self.member.is_empty() && self.client.server.is_empty()
    }
}

pub fn load(zoo_cfg: &Path) -> anyhow::Result<Config> {
    Ok(zabra_config::load(zoo_cfg, &Environment::of_process())?.config)
}

/// Puts `host` in place of an address that means all interfaces.
pub fn on_host(endpoint: Endpoint, host: &str) -> Endpoint {
    let is_wildcard = endpoint.host.parse().is_ok_and(|ip: IpAddr| ip.is_unspecified());
    if is_wildcard { Endpoint { host: host.into(), ..endpoint } } else { endpoint }
}

pub fn client_endpoint(text: &str) -> Result<Endpoint, String> {
    endpoint(text, DEFAULT_CLIENT_PORT)
}

fn quorum_endpoint(text: &str) -> Result<Endpoint, String> {
    endpoint(text, Managed::QUORUM_PORT)
}

fn endpoint(text: &str, default_port: u16) -> Result<Endpoint, String> {
    let malformed =
        || "expected HOST or HOST:PORT, with an IPv6 address in brackets and no chroot".to_owned();
    let (host, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
        Some((host, port)) => (host, port.parse().map_err(|_| malformed())?),
        None => (text, default_port),
    };
    let bare = host.strip_prefix('[').and_then(|host| host.strip_suffix(']'));
    match bare.or(Some(host).filter(|host| !host.is_empty() && !host.contains([':', '/']))) {
        Some(host) => Ok(Endpoint { host: host.into(), port }),
        None => Err(malformed()),
    }
}

fn own_client_port(config: &Config) -> Option<Endpoint> {
    // A certificate names the member's host, not the loopback address.
    let host = match &config.topology {
        _ if config.clients.plain.is_some() => LOOPBACK,
        Topology::Standalone => "localhost",
        Topology::Listed(listed) => &listed.roster.0[&listed.myid].host,
        Topology::Managed(managed) => &managed.server.host,
    };
    config.clients.plain.clone().or(config.clients.secure.clone()).map(|port| on_host(port, host))
}

fn mutual(ca: &Path, cert: &Path, key: &Option<PathBuf>) -> anyhow::Result<Security> {
    Ok(Security::mutual(&Tls { key_file: key.clone(), ..Tls::new(Store::new(cert), Some(Store::new(ca))) })?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_may_lack_its_port() {
        let parsed = |text| client_endpoint(text).map(|endpoint| endpoint.to_string()).ok();
        assert_eq!(parsed("zk").as_deref(), Some("zk:2181"));
        assert_eq!(parsed("[::1]").as_deref(), Some("[::1]:2181"));
        assert_eq!(parsed("[::1]:7").as_deref(), Some("[::1]:7"));
        assert_eq!(["", "::1", "zk:2181/app", "zk/app", "zk:70000"].map(parsed), [const { None }; 5]);
    }
}
