//! Handshakes in memory, with certificates made on the spot or kept in ../stores.

mod handshakes;
mod stores;

use std::{fs, io, path::PathBuf};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::TempDir;
use zabra_config::{Store, Tls};
use zabra_security::{ClientTls, PeerTls};

struct Ca {
    issuer: CertifiedIssuer<'static, KeyPair>,
    dir: TempDir,
}

impl Ca {
    fn new() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, format!("CA {}", rand::random::<u64>()));
        let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        Self { issuer, dir: TempDir::new().unwrap() }
    }

    fn write(&self, name: &str, content: &str) -> PathBuf {
        let path = self.dir.path().join(name);
        fs::write(&path, content).unwrap();
        path
    }

    /// Settings for `host`, which trust this CA.
    fn issue(&self, host: &str) -> Tls {
        self.issue_with(host, |_| {})
    }

    fn issue_with(&self, host: &str, change: impl FnOnce(&mut CertificateParams)) -> Tls {
        let mut params = CertificateParams::new([host.to_owned()]).unwrap();
        params.distinguished_name.push(DnType::CommonName, host);
        change(&mut params);
        let key = KeyPair::generate().unwrap();
        let pem = key.serialize_pem() + &params.signed_by(&key, &self.issuer).unwrap().pem();
        Tls::new(
            Store::new(self.write(host, &pem)),
            Some(Store::new(self.write("ca.crt", &self.issuer.pem()))),
        )
    }
}

/// The subject that the server saw, or the error of the side that refused.
async fn dial(server: &ClientTls, client: &Tls, host: &str) -> io::Result<Option<String>> {
    let (near, far) = tokio::io::duplex(1 << 16);
    let client = PeerTls::new(client).unwrap();
    let (connected, accepted) = tokio::join!(client.connect(host, near), server.accept(far));
    connected?;
    Ok(accepted?.1)
}

async fn handshake(server: &Tls, client: &Tls, host: &str) -> io::Result<Option<String>> {
    dial(&ClientTls::new(server).unwrap(), client, host).await
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(outcome: io::Result<T>, cause: &str) {
    let error = outcome.unwrap_err().to_string();
    assert!(error.contains(cause), "{error}");
}
