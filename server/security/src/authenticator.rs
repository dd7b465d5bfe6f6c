//! Turns what a client shows into identities.

use std::{sync::Arc, time::SystemTime};

use subtle::ConstantTimeEq;
use zabra_config::{Auth, Config, Scheme, keys};

use crate::{
    SaslExchange, SaslStep, SetupError, digest,
    sasl::Sasl,
    users::{self, SuperUser},
    watched::Watched,
};

/// What an ACL entry is matched with.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Identity {
    pub scheme: Scheme,
    pub id: String,
}

/// What a connection gains by authenticating.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grant {
    pub identity: Identity,
    /// The connection passes every ACL from now on.
    pub is_super: bool,
}

impl Grant {
    pub(crate) fn new(scheme: Scheme, id: String, is_super: bool) -> Self {
        Self { identity: Identity { scheme, id }, is_super }
    }
}

/// The answer to the client is AUTHFAILED, and its connection is closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("this scheme takes no credential here")]
pub struct Refused;

/// One for a member, shared by its connections.
pub struct Authenticator {
    auth: Auth,
    super_user: Option<Arc<Watched<SuperUser>>>,
    sasl: Sasl,
}

impl Authenticator {
    pub fn new(config: &Config) -> Result<Self, SetupError> {
        let auth = config.auth.clone();
        let super_user = auth
            .super_user_dir
            .clone()
            .map(|dir| Watched::new(move |files| users::read_super_user(files, &dir)).map(Arc::new));
        let super_user = super_user.transpose()?;
        let sasl = Sasl::new(&auth, super_user.clone())?;
        if auth.required.contains(&Scheme::Sasl) && !sasl.is_offered() {
            let message =
                "SASL is required, but nobody can log in; add a section Server with users or a keytab";
            let file = auth.sasl.jaas_file.clone();
            return Err(SetupError { file, ..SetupError::in_setting(keys::JAAS_FILE, message) });
        }
        Ok(Self { auth, super_user, sasl })
    }

    /// Whether an ACL may name `scheme`. It may always name `world` and `auth`.
    pub fn provides(&self, scheme: Scheme) -> bool {
        self.auth.provides(scheme)
    }

    /// Whether a connection that holds identities of these schemes may make requests other than auth
    /// and sasl. Every connection holds an `ip` identity, which need not be listed.
    pub fn admits(&self, held: impl IntoIterator<Item = Scheme>) -> bool {
        let required = &self.auth.required;
        required.is_empty() || held.into_iter().chain([Scheme::Ip]).any(|scheme| required.contains(&scheme))
    }

    /// Whether a failed SASL exchange is answered with SESSIONCLOSEDREQUIRESASLAUTH instead of AUTHFAILED.
    pub fn requires_sasl(&self) -> bool {
        self.auth.required.contains(&Scheme::Sasl)
    }

    /// Answers an auth request. `Ok(None)` is a success that adds nothing.
    pub fn authenticate(
        &self,
        scheme: &[u8],
        credential: &[u8],
        has_certificate: bool,
    ) -> Result<Option<Grant>, Refused> {
        match str::from_utf8(scheme).ok().and_then(Scheme::from_name) {
            Some(Scheme::Digest) => self.digest(&String::from_utf8_lossy(credential)).map(Some),
            Some(Scheme::Ip) => Ok(None),
            Some(Scheme::X509) if has_certificate => Ok(None),
            _ => Err(Refused),
        }
    }

    /// What a verified certificate with this [`subject`](crate::subject) gives.
    pub fn certificate(&self, subject: String) -> Grant {
        let is_super = self.auth.x509_super_user.as_ref() == Some(&subject);
        Grant::new(Scheme::X509, subject, is_super)
    }

    /// Answers a sasl request. A null token counts as an empty one.
    pub fn sasl(&self, exchange: &mut SaslExchange, token: &[u8]) -> SaslStep {
        self.sasl.step(exchange, token, SystemTime::now())
    }

    /// A wrong password is no failure: it gives an identity that matches nothing.
    fn digest(&self, credential: &str) -> Result<Grant, Refused> {
        let algorithm = self.auth.digest.ok_or(Refused)?;
        let id = digest::id(algorithm, credential);
        let mounted = self.super_user.as_ref().map(|user| {
            let user = user.get();
            digest::id(algorithm, &format!("{}:{}", user.name, user.password.expose()))
        });
        let mut super_ids =
            self.auth.super_digests.iter().map(|digest| digest.expose()).chain(mounted.as_deref());
        let is_super = super_ids.any(|known| known.as_bytes().ct_eq(id.as_bytes()).into());
        Ok(Grant::new(Scheme::Digest, id, is_super))
    }
}
