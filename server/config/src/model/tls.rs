use std::path::PathBuf;

use crate::Secret;

/// The TLS settings of the client port or of the peer ports.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tls {
    /// The member's certificate chain, and its key unless `key_file` has that.
    pub key_store: Store,
    /// A PEM file with the key.
    pub key_file: Option<PathBuf>,
    pub trust_store: Option<Store>,
    /// Peers always need a certificate.
    pub client_auth: ClientAuth,
    pub versions: Vec<TlsVersion>,
    /// Standard names, such as `TLS_AES_128_GCM_SHA256`. None at all allows every suite there is.
    pub cipher_suites: Vec<String>,
    /// A dialled peer's certificate must name its host.
    pub verify_host_names: bool,
}

impl Tls {
    /// Mutual TLS with every check on.
    pub fn new(key_store: Store, trust_store: Option<Store>) -> Self {
        Self {
            key_store,
            key_file: None,
            trust_store,
            client_auth: ClientAuth::Need,
            versions: vec![TlsVersion::V1_3, TlsVersion::V1_2],
            cipher_suites: Vec::new(),
            verify_host_names: true,
        }
    }
}

/// A PEM, PKCS12 or JKS file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Store {
    pub path: PathBuf,
    pub password: Option<Password>,
}

impl Store {
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), password: None }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Password {
    Text(Secret),
    File(PathBuf),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClientAuth {
    Need,
    Want,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TlsVersion {
    V1_2,
    V1_3,
}

/// Each `ssl.*` key exists twice: for clients, and as `ssl.quorum.*` for peers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TlsScope {
    Clients,
    Peers,
}

impl TlsScope {
    /// This scope's name for one of the `ssl.*` [keys](crate::keys).
    pub fn key(self, key: &str) -> String {
        match self {
            Self::Clients => key.to_owned(),
            Self::Peers => key.replacen("ssl.", "ssl.quorum.", 1),
        }
    }
}
