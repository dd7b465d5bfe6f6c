//! The client ports.

mod auth;
mod census;
mod pump;

use std::{io, net::SocketAddr, sync::Arc, time::Duration};

use bytes::BytesMut;
use socket2::SockRef;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    time::{Instant, timeout, timeout_at},
};
use zabra_config::Config;
use zabra_monitor::{Monitor, Word};
use zabra_replica::{Connection, Shared};
use zabra_security::{Authenticator, ClientTls, SetupError, starts_tls};

use crate::{net, threads::Lanes};
use auth::Proofs;
use census::Census;
use pump::Pump;

/// A client has this long to finish TLS and send its first frame.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

/// A client has this long to take its last bytes.
const FAREWELL_TIMEOUT: Duration = Duration::from_secs(10);

/// What checks who a client is.
pub struct Gate {
    tls: Option<ClientTls>,
    authenticator: Authenticator,
}

impl Gate {
    pub fn new(config: &Config) -> Result<Self, SetupError> {
        Ok(Self {
            tls: config.client_tls.as_ref().map(ClientTls::new).transpose()?,
            authenticator: Authenticator::new(config)?,
        })
    }
}

pub struct Front {
    pub monitor: Arc<Monitor>,
    shared: Arc<Shared>,
    gate: Gate,
    census: Arc<Census>,
    lanes: Lanes,
}

struct Arrival {
    peer: SocketAddr,
    is_secure: bool,
    /// Of the client's certificate.
    subject: Option<String>,
    deadline: Instant,
}

impl Front {
    pub fn new(shared: Arc<Shared>, gate: Gate, monitor: Arc<Monitor>, lanes: Lanes) -> Self {
        Self { census: Census::new(&shared.settings.config.clients), monitor, shared, gate, lanes }
    }

    pub async fn listen(self: Arc<Self>, listener: TcpListener, is_secure: bool) {
        loop {
            let (tcp, peer) = net::accept(&listener).await;
            let Some(pass) = self.census.admit(peer.ip()) else {
                self.shared.metrics.connections_rejected.increment();
                continue;
            };
            let (front, tcp) = (self.clone(), tcp.into_std());
            let arrival =
                Arrival { peer, is_secure, subject: None, deadline: Instant::now() + HANDSHAKE_TIMEOUT };
            self.lanes.spawn(async move {
                if let Err(error) = front.secure(tcp, arrival).await {
                    tracing::debug!(%peer, %error, "a client's connection has failed");
                }
                drop(pass);
            });
        }
    }

    async fn secure(&self, tcp: io::Result<std::net::TcpStream>, mut arrival: Arrival) -> io::Result<()> {
        let (tcp, settings) = (TcpStream::from_std(tcp?)?, &self.shared.settings.config.clients);
        if settings.tcp_keepalive {
            SockRef::from(&tcp).set_keepalive(true)?;
        }
        if settings.port_unification && !arrival.is_secure {
            let mut first = [0];
            timeout_at(arrival.deadline, tcp.peek(&mut first)).await??;
            arrival.is_secure = starts_tls(first[0]);
        }
        if !arrival.is_secure {
            return self.serve(tcp, arrival).await;
        }
        let tls = self.gate.tls.as_ref().ok_or(io::Error::other("no key store is configured"))?;
        // Boxed, so that plain connections do not each carry the room for a TLS session.
        Box::pin(async {
            let accepted =
                timeout_at(arrival.deadline, tls.accept(tcp)).await.unwrap_or_else(|late| Err(late.into()));
            let (stream, subject) =
                accepted.inspect_err(|_| self.shared.metrics.failed_tls_handshakes.increment())?;
            self.serve(stream, Arrival { subject, ..arrival }).await
        })
        .await
    }

    async fn serve(
        &self,
        mut stream: impl AsyncRead + AsyncWrite + Unpin,
        arrival: Arrival,
    ) -> io::Result<()> {
        let proofs = Proofs::new(&self.gate.authenticator, arrival.subject);
        let connection =
            Connection::open(&self.shared, arrival.peer, arrival.is_secure, &proofs.of_certificate());
        let mut input = BytesMut::new();
        let opening = timeout_at(arrival.deadline, self.read_opening(&mut stream, &mut input)).await;
        match opening.inspect_err(|_| self.shared.metrics.sessionless_connections_expired.increment())?? {
            Some(word) => {
                let answer =
                    self.monitor.answer(word, &input[4..4 + self.monitor.argument_length(word)]).await;
                timeout(FAREWELL_TIMEOUT, stream.write_all(answer.as_bytes())).await??;
            }
            None => Pump::new(&self.shared, &connection, proofs, input).run(&mut stream).await?,
        }
        drop(connection);
        // Closing with unread input resets the connection, and the client may lose the last reply.
        let farewell = async {
            stream.shutdown().await?;
            while stream.read(&mut [0; 256]).await? > 0 {}
            Ok(())
        };
        timeout(Duration::from_secs(1), farewell).await?
    }

    /// Reads a four-letter word with its argument, or else the first frame.
    async fn read_opening(
        &self,
        stream: &mut (impl AsyncRead + Unpin),
        input: &mut BytesMut,
    ) -> io::Result<Option<Word>> {
        let limit = self.shared.settings.config.clients.max_request_bytes;
        loop {
            match input.first_chunk().copied().and_then(Word::parse) {
                Some(word) if input.len() >= 4 + self.monitor.argument_length(word) => return Ok(Some(word)),
                None if zabra_wire::split_frame(&mut &input[..], limit) != Ok(None) => return Ok(None),
                _ if stream.read_buf(input).await? == 0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                _ => {}
            }
        }
    }
}
