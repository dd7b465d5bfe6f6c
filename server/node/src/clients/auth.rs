//! Turns what the authenticator grants into a connection's credentials.

use zabra_replica::Authenticate;
use zabra_security::{Authenticator, Grant, SaslExchange, SaslStep, Scheme};
use zabra_tree::{Caller, Credentials, Identity};
use zabra_wire::ErrorCode;

pub struct Proofs<'a> {
    authenticator: &'a Authenticator,
    certificate: Option<Grant>,
    exchange: SaslExchange,
    /// A SASL exchange has failed, and the client has yet to wait for the answer.
    pub owes_delay: bool,
}

impl<'a> Proofs<'a> {
    pub fn new(authenticator: &'a Authenticator, subject: Option<String>) -> Self {
        let certificate = subject.map(|subject| authenticator.certificate(subject));
        Self { authenticator, certificate, exchange: SaslExchange::default(), owes_delay: false }
    }

    pub fn of_certificate(&self) -> Vec<Identity<'_>> {
        self.certificate.iter().flat_map(identities).collect()
    }
}

impl Authenticate for Proofs<'_> {
    fn auth(&mut self, scheme: &[u8], proof: &[u8], credentials: &mut Credentials) -> Result<(), ErrorCode> {
        let grant = self.authenticator.authenticate(scheme, proof, self.certificate.is_some());
        grant.map_err(|_| ErrorCode::AuthFailed)?.map_or(Ok(()), |grant| add(&grant, credentials))
    }

    fn sasl(&mut self, token: &[u8], credentials: &mut Credentials) -> Result<Option<Vec<u8>>, ErrorCode> {
        match self.authenticator.sasl(&mut self.exchange, token) {
            SaslStep::Continue(token) => Ok(Some(token)),
            SaslStep::Done { token, grant } => add(&grant, credentials).map(|()| token),
            SaslStep::Tolerated(error) => {
                tracing::debug!(%error, "a client goes on without SASL");
                Ok(None)
            }
            SaslStep::Failed(error) => {
                self.owes_delay = true;
                tracing::warn!(%error, "a client has failed SASL authentication");
                Err(match self.authenticator.requires_sasl() {
                    true => ErrorCode::SessionClosedRequireAuth,
                    false => ErrorCode::AuthFailed,
                })
            }
        }
    }

    fn admits(&self, caller: Caller<'_>) -> bool {
        self.authenticator
            .admits(caller.identities().filter_map(|identity| Scheme::from_name(identity.scheme())))
    }
}

fn identities(grant: &Grant) -> impl Iterator<Item = Identity<'_>> {
    let id = grant.identity.id.as_bytes();
    let own = match grant.identity.scheme {
        Scheme::Digest => Some(Identity::Digest(id)),
        Scheme::Sasl => Some(Identity::Sasl(id)),
        Scheme::X509 => Some(Identity::X509(id)),
        Scheme::Ip => None,
    };
    own.into_iter().chain(grant.is_super.then_some(Identity::Super))
}

fn add(grant: &Grant, credentials: &mut Credentials) -> Result<(), ErrorCode> {
    identities(grant).try_for_each(|identity| credentials.add(identity)).map_err(|_| ErrorCode::AuthFailed)
}
