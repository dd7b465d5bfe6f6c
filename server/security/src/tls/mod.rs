//! TLS on the client port and between peers.
//!
//! No handshake here has a deadline: the caller sets one.

mod configs;
mod jks;
mod private_key;
mod stores;
mod subject;
mod trust;

use std::{io, sync::Arc};

use rustls::{ClientConfig, CommonState, ServerConfig, pki_types::ServerName};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::{TlsAcceptor, TlsConnector, client, server};
use zabra_config::{Tls, TlsScope};

use self::configs::Material;
use crate::{SetupError, watched::Watched};

/// The server's end of the secure client port.
pub struct ClientTls(Watched<ServerConfig>);

impl ClientTls {
    pub fn new(settings: &Tls) -> Result<Self, SetupError> {
        let settings = settings.clone();
        Watched::new(move |files| Material::load(files, &settings, TlsScope::Clients)?.server()).map(Self)
    }

    /// Also gives the [`subject`] of the client's certificate, if it showed one.
    pub async fn accept<S>(&self, stream: S) -> io::Result<(server::TlsStream<S>, Option<String>)>
    where
        S: AsyncRead + AsyncWrite + Unpin,
    {
        let stream = TlsAcceptor::from(self.0.get()).accept(stream).await?;
        let subject = subject(stream.get_ref().1);
        Ok((stream, subject))
    }
}

/// Both ends of the links between peers, and the calling end of the admin API: mutual TLS for HTTP/2.
pub struct PeerTls(Watched<(Arc<ServerConfig>, Arc<ClientConfig>)>);

impl PeerTls {
    pub fn new(settings: &Tls) -> Result<Self, SetupError> {
        let settings = Tls { client_auth: zabra_config::ClientAuth::Need, ..settings.clone() };
        let watched = Watched::new(move |files| {
            let material = Material::load(files, &settings, TlsScope::Peers)?;
            Ok((Arc::new(material.server()?), Arc::new(material.client()?)))
        });
        watched.map(Self)
    }

    pub async fn accept<S>(&self, stream: S) -> io::Result<server::TlsStream<S>>
    where
        S: AsyncRead + AsyncWrite + Unpin,
    {
        TlsAcceptor::from(self.0.get().0.clone()).accept(stream).await
    }

    /// `host` is the dialled member's host in the roster, whichever address `stream` goes to.
    pub async fn connect<S>(&self, host: &str, stream: S) -> io::Result<client::TlsStream<S>>
    where
        S: AsyncRead + AsyncWrite + Unpin,
    {
        let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
        TlsConnector::from(self.0.get().1.clone()).connect(name, stream).await
    }
}

/// Whether a connection to a unified port speaks TLS. As the start of a length, this byte would
/// announce a connect request of over 350 MiB.
pub fn starts_tls(first_byte: u8) -> bool {
    first_byte == u8::from(rustls::ContentType::Handshake)
}

/// The subject of the other side's certificate, as Java prints it in the form of RFC 2253.
pub fn subject(connection: &CommonState) -> Option<String> {
    let certificate = trust::parse(connection.peer_certificates()?.first()?).ok()?;
    subject::print(certificate.subject())
}
