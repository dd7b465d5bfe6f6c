//! The server's side of SASL's GSSAPI mechanism (RFC 4752) with Kerberos 5 (RFC 4120 and 4121).
//!
//! An acceptor needs only its keytab: it never talks to a KDC.

mod crypto;
mod keytab;
mod messages;
mod names;
mod replay;
mod wrap;

use std::time::{Duration, SystemTime};

use parking_lot::Mutex;

pub(crate) use self::keytab::Keytab;
use self::{
    crypto::Usage,
    messages::{ApRequest, Authenticator, TicketBody},
    names::Naming,
    replay::ReplayCache,
    wrap::Wrapper,
};
use crate::{SaslError, SetupError};

const MAX_CLOCK_SKEW: Duration = Duration::from_secs(300);

/// The first byte of an offer or a choice has a bit for each security layer. Three bytes of buffer size follow.
const NO_SECURITY_LAYER: u8 = 1;

pub(crate) struct Kerberos {
    naming: Naming,
    replays: Mutex<ReplayCache>,
}

pub(crate) enum Progress {
    Reply(Vec<u8>, Box<Handshake>),
    /// With the client's `sasl` id.
    Authenticated(String),
}

/// What is left of an exchange once the ticket is accepted.
pub(crate) struct Handshake {
    id: String,
    wrapper: Wrapper,
    has_offered: bool,
}

impl Kerberos {
    pub fn new(settings: &zabra_config::Kerberos) -> Result<Self, SetupError> {
        Ok(Self { naming: Naming::new(settings)?, replays: Mutex::default() })
    }

    /// Takes the client's first token.
    pub fn accept(&self, keytab: &Keytab, token: &[u8], now: SystemTime) -> Result<Progress, SaslError> {
        let request = ApRequest::from_token(token)?;
        let (service, ticket) = keytab.open(&request.ticket()?)?;
        let ticket = TicketBody::parse(&ticket)?;
        let (valid_from, valid_until) = ticket.lifetime();
        if !ticket.is_usable() || valid_from > now + MAX_CLOCK_SKEW || valid_until + MAX_CLOCK_SKEW < now {
            return Err(SaslError::Ticket);
        }

        let session_key = ticket.session_key()?;
        let plain = session_key.decrypt(Usage::Authenticator, request.authenticator())?;
        let authenticator = Authenticator::parse(&plain)?;
        let client = ticket.client()?;
        if authenticator.client()? != client {
            return Err(SaslError::Integrity);
        }
        let sent = authenticator.time();
        if sent > now + MAX_CLOCK_SKEW || sent + MAX_CLOCK_SKEW < now {
            return Err(SaslError::ClockSkew);
        }
        self.replays.lock().admit(&client, sent, request.authenticator(), now)?;

        let id = self.naming.id(&client, &service.realm);
        let sequence = authenticator.sequence();
        let key = authenticator.subkey()?.unwrap_or_else(|| session_key.clone());
        if !(request.wants_mutual() || authenticator.wants_mutual()) {
            let wrapper = Wrapper { key, is_acceptor_subkey: false, sequence };
            return Ok(Handshake { id, wrapper, has_offered: false }.offer());
        }
        // With a fresh key for the last tokens, a recorded exchange is useless on any member.
        let key = key.fresh();
        let reply = authenticator.reply(&session_key, &key)?;
        let wrapper = Wrapper { key, is_acceptor_subkey: true, sequence };
        Ok(Progress::Reply(reply, Box::new(Handshake { id, wrapper, has_offered: false })))
    }
}

impl Handshake {
    pub fn step(self, token: &[u8]) -> Result<Progress, SaslError> {
        if !self.has_offered {
            return if token.is_empty() { Ok(self.offer()) } else { Err(SaslError::Malformed) };
        }
        // The name that may follow the choice cannot make the client someone else.
        match self.wrapper.unwrap(token)?[..] {
            [NO_SECURITY_LAYER, _, _, _, ..] => Ok(Progress::Authenticated(self.id)),
            _ => Err(SaslError::SecurityLayer),
        }
    }

    fn offer(self) -> Progress {
        let offer = self.wrapper.wrap(&[NO_SECURITY_LAYER, 0, 0, 0]);
        Progress::Reply(offer, Box::new(Self { has_offered: true, ..self }))
    }
}

#[cfg(test)]
mod tests;
