//! From settings and stores to rustls' configurations.

use std::sync::Arc;

use rustls::{
    ClientConfig, ServerConfig, SupportedCipherSuite, SupportedProtocolVersion,
    client::Resumption,
    crypto::{CryptoProvider, ring},
    server::NoServerSessionStorage,
    sign::{CertifiedKey, SingleCertAndKey},
    version::{TLS12, TLS13},
};
use zabra_config::{ClientAuth, Tls, TlsScope, TlsVersion, keys};

use super::{private_key, stores::OpenStore, trust::Trust};
use crate::{SetupError, watched::Files};

pub(super) struct Material {
    scope: TlsScope,
    provider: Arc<CryptoProvider>,
    versions: Vec<&'static SupportedProtocolVersion>,
    identity: Arc<SingleCertAndKey>,
    trust: Arc<Trust>,
}

impl Material {
    pub fn load(files: &mut Files, settings: &Tls, scope: TlsScope) -> Result<Self, SetupError> {
        #[allow(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but builds with a C compiler alone"
        )]
        let mut provider = ring::default_provider();
        if !settings.cipher_suites.is_empty() {
            provider.cipher_suites.retain(|suite| settings.cipher_suites.contains(&standard_name(suite)));
        }
        let versions = settings.versions.iter().map(|version| match version {
            TlsVersion::V1_2 => &TLS12,
            TlsVersion::V1_3 => &TLS13,
        });
        // A version without a suite must not be offered, or it would be chosen and then fail.
        let has_suite = |version: &&_| provider.cipher_suites.iter().any(|suite| suite.version() == *version);
        Ok(Self {
            scope,
            versions: versions.filter(has_suite).collect(),
            identity: Arc::new(identity(files, settings, scope)?.into()),
            trust: Arc::new(trust(files, settings, scope, &provider)?),
            provider: Arc::new(provider),
        })
    }

    /// No session is resumed, so each connection's certificate is checked against today's trust.
    pub fn server(&self) -> Result<ServerConfig, SetupError> {
        let mut config = ServerConfig::builder_with_provider(self.provider.clone())
            .with_protocol_versions(&self.versions)
            .map_err(|_| self.no_usable_suite())?
            .with_client_cert_verifier(self.trust.clone())
            .with_cert_resolver(self.identity.clone());
        config.session_storage = Arc::new(NoServerSessionStorage {});
        config.send_tls13_tickets = 0;
        config.alpn_protocols = self.protocols();
        Ok(config)
    }

    pub fn client(&self) -> Result<ClientConfig, SetupError> {
        let mut config = ClientConfig::builder_with_provider(self.provider.clone())
            .with_protocol_versions(&self.versions)
            .map_err(|_| self.no_usable_suite())?
            .dangerous()
            .with_custom_certificate_verifier(self.trust.clone())
            .with_client_cert_resolver(self.identity.clone());
        config.resumption = Resumption::disabled();
        config.alpn_protocols = self.protocols();
        Ok(config)
    }

    fn protocols(&self) -> Vec<Vec<u8>> {
        match self.scope {
            TlsScope::Clients => Vec::new(),
            TlsScope::Peers => vec![b"h2".to_vec()],
        }
    }

    fn no_usable_suite(&self) -> SetupError {
        let known = ring::DEFAULT_CIPHER_SUITES.iter().map(standard_name).collect::<Vec<_>>().join(", ");
        let message = format!("no listed suite exists for the enabled protocols; choose among {known}");
        SetupError::in_setting(&self.scope.key(keys::CIPHER_SUITES), message)
    }
}

fn standard_name(suite: &SupportedCipherSuite) -> String {
    suite.suite().as_str().unwrap_or_default().replace("TLS13_", "TLS_")
}

fn identity(files: &mut Files, settings: &Tls, scope: TlsScope) -> Result<CertifiedKey, SetupError> {
    let store = OpenStore::read(files, &settings.key_store, scope.key(keys::KEY_STORE))?;
    let (mut key, chain) = store.key_and_chain()?;
    if let Some(path) = &settings.key_file {
        let key_file = zabra_config::Store { path: path.clone(), ..settings.key_store.clone() };
        let key_file = OpenStore::read(files, &key_file, scope.key(keys::KEY_FILE))?;
        key = Some(
            key_file.key_and_chain()?.0.ok_or_else(|| key_file.fault("there is no private key; add it"))?,
        );
    }
    let key = key.ok_or_else(|| {
        store.fault(format!(
            "there is no private key; add it, or name its file in {}",
            scope.key(keys::KEY_FILE)
        ))
    })?;
    private_key::certify(key, chain).map_err(|message| store.fault(message))
}

fn trust(
    files: &mut Files,
    settings: &Tls,
    scope: TlsScope,
    provider: &CryptoProvider,
) -> Result<Trust, SetupError> {
    let mut trust = Trust::new(settings, provider.signature_verification_algorithms);
    if settings.client_auth == ClientAuth::None {
        return Ok(trust);
    }
    let key = scope.key(keys::TRUST_STORE);
    let store = settings.trust_store.as_ref();
    let store =
        store.ok_or_else(|| SetupError::in_setting(&key, "missing; name the file with the trusted CAs"))?;
    let store = OpenStore::read(files, store, key)?;
    for certificate in store.trusted()? {
        trust
            .add(certificate)
            .map_err(|error| store.fault(format!("a certificate is bad ({error}); remove it")))?;
    }
    Ok(trust)
}
