//! Opens connections, with or without TLS.

use std::{io, path::Path, sync::Arc, time::Duration};

use rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, ServerName, pem::PemObject},
};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    net::TcpStream,
};
use tokio_rustls::TlsConnector;
use zabra_base::Endpoint;
use zabra_config::Tls;
use zabra_security::{PeerTls, SetupError};

use crate::{Error, Result};

const MAX_WORD_ANSWER_BYTES: u64 = 64 << 20;

pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<S: AsyncRead + AsyncWrite + Send + Unpin> Stream for S {}

#[derive(Clone)]
pub enum Security {
    Plain,
    /// Only the server shows a certificate.
    Anonymous(TlsConnector),
    Mutual(Arc<PeerTls>),
}

impl Security {
    /// Trusts the certificates of a PEM file.
    pub fn anonymous(ca: &Path) -> io::Result<Self> {
        let mut roots = RootCertStore::empty();
        for certificate in CertificateDer::pem_file_iter(ca).map_err(io::Error::other)? {
            roots.add(certificate.map_err(io::Error::other)?).map_err(io::Error::other)?;
        }
        if roots.is_empty() {
            return Err(io::Error::other("it holds no certificate in PEM form"));
        }
        #[allow(deprecated, reason = "ring builds with a C compiler alone")]
        let builder = ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
        let builder = builder.with_safe_default_protocol_versions().map_err(io::Error::other)?;
        let config = builder.with_root_certificates(roots).with_no_client_auth();
        Ok(Self::Anonymous(Arc::new(config).into()))
    }

    pub fn mutual(settings: &Tls) -> Result<Self, SetupError> {
        Ok(Self::Mutual(Arc::new(PeerTls::new(settings)?)))
    }
}

#[derive(Clone)]
pub struct Dialler {
    pub security: Security,
    /// Bounds connecting, and the wait for each answer.
    pub timeout: Duration,
}

impl Dialler {
    pub async fn dial(&self, endpoint: &Endpoint) -> Result<Box<dyn Stream>> {
        self.in_time(async {
            let tcp = TcpStream::connect((endpoint.host.as_str(), endpoint.port)).await?;
            tcp.set_nodelay(true)?;
            Ok::<Box<dyn Stream>, _>(match &self.security {
                Security::Plain => Box::new(tcp),
                Security::Anonymous(tls) => {
                    let name = ServerName::try_from(endpoint.host.clone()).map_err(io::Error::other)?;
                    Box::new(tls.connect(name, tcp).await?)
                }
                Security::Mutual(tls) => Box::new(tls.connect(&endpoint.host, tcp).await?),
            })
        })
        .await
    }

    /// The answer to a four-letter word.
    pub async fn word(&self, endpoint: &Endpoint, word: &str) -> Result<String> {
        let mut stream = self.dial(endpoint).await?;
        self.in_time(async {
            stream.write_all(word.as_bytes()).await?;
            stream.flush().await?;
            let mut answer = Vec::new();
            match stream.take(MAX_WORD_ANSWER_BYTES).read_to_end(&mut answer).await {
                // A server may end TLS without its closing alert.
                Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => Err(error.into()),
                _ if answer.is_empty() => Err(Error::NoSession),
                _ => Ok(String::from_utf8_lossy(&answer).into_owned()),
            }
        })
        .await
    }

    pub(crate) async fn in_time<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::time::timeout(self.timeout, work).await.map_err(|_| Error::TimedOut(self.timeout))?
    }
}
