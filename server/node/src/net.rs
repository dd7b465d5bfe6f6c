//! Listening sockets.

use std::{
    io,
    net::{Ipv6Addr, SocketAddr, TcpListener, ToSocketAddrs},
    time::Duration,
};

use socket2::{Domain, Socket, Type};
use tokio::net::TcpStream;
use zabra_base::Endpoint;
use zabra_config::{ALL_INTERFACES, Config, Topology};

use crate::Error;

/// The kernel lowers it to its own limit.
const DEFAULT_BACKLOG: i32 = 4096;

/// A member's ports. They are bound before its data is loaded, so that a clash is reported at once.
#[derive(Default)]
pub struct Ports {
    pub plain: Option<TcpListener>,
    pub secure: Option<TcpListener>,
    pub quorum: Option<TcpListener>,
    pub election: Option<TcpListener>,
    pub admin: Option<TcpListener>,
    pub metrics: Option<TcpListener>,
}

impl Ports {
    /// Where `config` says port 0, it is given the port that the system chose.
    pub fn bind(config: &mut Config) -> Result<Self, Error> {
        let backlog =
            config.clients.listen_backlog.map_or(DEFAULT_BACKLOG, |n| n.get().try_into().unwrap_or(i32::MAX));
        let open = |key, endpoint: Option<&mut Endpoint>| {
            let Some(endpoint) = endpoint else { return Ok(None) };
            let listener = listen(endpoint, backlog).map_err(|cause| Error::Listen {
                key,
                endpoint: endpoint.clone(),
                cause,
            })?;
            endpoint.port = listener.local_addr()?.port();
            Ok::<_, Error>(Some(listener))
        };
        let admin =
            match open("admin.serverPort", config.monitoring.admin.as_mut().map(|admin| &mut admin.listen)) {
                // Members on one host usually all leave it at its default, and Apache lets them.
                Err(error) if config.topology != Topology::Standalone => {
                    tracing::warn!("{error}; this member has no AdminServer");
                    None
                }
                outcome => outcome?,
            };
        let mut ports = Self {
            plain: open("clientPort", config.clients.plain.as_mut())?,
            secure: open("secureClientPort", config.clients.secure.as_mut())?,
            admin,
            metrics: open("metricsProvider.httpPort", config.monitoring.metrics.as_mut())?,
            ..Self::default()
        };
        let (server, on_all_interfaces) = match &mut config.topology {
            Topology::Standalone => return Ok(ports),
            Topology::Listed(listed) => {
                let server = listed
                    .roster
                    .0
                    .get_mut(&listed.myid)
                    .ok_or(Error::Layout("the roster lacks this myid"))?;
                (server, listed.listen_on_all_interfaces)
            }
            Topology::Managed(managed) => (&mut managed.server, true),
        };
        let host = if on_all_interfaces { ALL_INTERFACES } else { &server.host };
        for (listener, port) in
            [(&mut ports.quorum, &mut server.quorum_port), (&mut ports.election, &mut server.election_port)]
        {
            let mut endpoint = Endpoint { host: host.to_owned(), port: *port };
            *listener = open("this member's server.N line", Some(&mut endpoint))?;
            *port = endpoint.port;
        }
        Ok(ports)
    }
}

fn listen(endpoint: &Endpoint, backlog: i32) -> io::Result<TcpListener> {
    // As in Java, the wildcard takes IPv6 too where the system has it.
    let dual_stack =
        (endpoint.host == ALL_INTERFACES).then_some(SocketAddr::from((Ipv6Addr::UNSPECIFIED, endpoint.port)));
    let mut addresses: Vec<_> = (endpoint.host.as_str(), endpoint.port).to_socket_addrs()?.collect();
    addresses.sort_by_key(SocketAddr::is_ipv6);
    let mut outcome = Err(io::Error::other("the host has no address"));
    for address in dual_stack.into_iter().chain(addresses) {
        outcome = listen_at(address, backlog);
        if outcome.as_ref().err().is_none_or(|error| error.kind() == io::ErrorKind::AddrInUse) {
            break;
        }
    }
    outcome
}

fn listen_at(address: SocketAddr, backlog: i32) -> io::Result<TcpListener> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    if address.is_ipv6() {
        socket.set_only_v6(false)?;
    }
    socket.set_reuse_address(true)?;
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    socket.listen(backlog)?;
    Ok(socket.into())
}

/// Waits out errors, which come from a lack of file descriptors or from a client that gave up.
pub async fn accept(listener: &tokio::net::TcpListener) -> (TcpStream, SocketAddr) {
    loop {
        match listener.accept().await {
            Ok((stream, peer)) if stream.set_nodelay(true).is_ok() => {
                return (stream, SocketAddr::new(peer.ip().to_canonical(), peer.port()));
            }
            Ok(_) => {}
            Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        }
    }
}
