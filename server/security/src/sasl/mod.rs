//! The SASL exchange. ZooKeeper negotiates no mechanism and uses no security layer.

mod digest_md5;
mod jaas;

use std::{mem, sync::Arc, time::SystemTime};

use zabra_config::{Auth, Scheme, Secret, keys};

use self::digest_md5::{Challenge, Response};
use crate::{
    Grant, SetupError,
    kerberos::{self, Handshake, Kerberos, Progress},
    users::{self, SuperUser, Users},
    watched::{Files, Watched},
};

/// Active Directory's largest tickets fit.
const MAX_TOKEN_BYTES: usize = 128 << 10;

/// How far one connection has come. It gets one attempt.
#[derive(Default)]
pub struct SaslExchange(State);

#[derive(Default)]
enum State {
    #[default]
    New,
    DigestMd5(Challenge),
    Gssapi(Box<Handshake>),
    Over,
}

/// The reply to a sasl request.
#[derive(Debug, PartialEq, Eq)]
pub enum SaslStep {
    /// Send this token.
    Continue(Vec<u8>),
    /// Send this token. `None` must go out as a null token, for which the Java client waits.
    Done { token: Option<Vec<u8>>, grant: Grant },
    /// Send success and a null token. The connection stays, and gains nothing.
    Tolerated(SaslError),
    /// Send the error with a null token, and close.
    Failed(SaslError),
}

/// Why an exchange failed, for the log. It holds nothing that the client sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SaslError {
    #[error("SASL is not configured")]
    NotConfigured,
    #[error("the client uses a SASL mechanism that is not configured")]
    Mechanism,
    #[error("the token is malformed or out of turn")]
    Malformed,
    #[error("the user is unknown or the password is wrong")]
    Password,
    #[error(
        "no key in the keytab opens the ticket; check the service principal, key version and encryption type"
    )]
    NoKey,
    #[error("the session key's encryption type is not one of the AES types")]
    EncryptionType,
    #[error("the ticket is expired, not yet valid, anonymous or of unchecked origin")]
    Ticket,
    #[error("the client's clock is more than five minutes off")]
    ClockSkew,
    #[error("the authenticator was used before")]
    Replay,
    #[error("the token fails its integrity check")]
    Integrity,
    #[error("the client asks for a SASL security layer")]
    SecurityLayer,
}

/// What the JAAS section offers.
#[derive(Default)]
struct Logins {
    users: Option<Users>,
    keytab: Option<kerberos::Keytab>,
}

pub(crate) struct Sasl {
    jaas: Watched<Logins>,
    users: Option<Watched<Users>>,
    super_user: Option<Arc<Watched<SuperUser>>>,
    super_names: Vec<String>,
    kerberos: Kerberos,
    is_required: bool,
    allows_failure: bool,
}

impl Sasl {
    pub fn new(auth: &Auth, super_user: Option<Arc<Watched<SuperUser>>>) -> Result<Self, SetupError> {
        let settings = auth.sasl.clone();
        let users =
            settings.users_dir.clone().map(|dir| Watched::new(move |files| users::read_users(files, &dir)));
        Ok(Self {
            users: users.transpose()?,
            super_user,
            super_names: settings.super_users.clone(),
            kerberos: Kerberos::new(&settings.kerberos)?,
            is_required: auth.required.contains(&Scheme::Sasl),
            allows_failure: settings.allow_failed,
            jaas: Watched::new(move |files| read_logins(files, &settings))?,
        })
    }

    pub fn is_offered(&self) -> bool {
        let logins = self.jaas.get();
        logins.keytab.is_some() || self.has_passwords(&logins)
    }

    pub fn step(&self, exchange: &mut SaslExchange, token: &[u8], now: SystemTime) -> SaslStep {
        self.advance(&mut exchange.0, token, now).unwrap_or_else(|error| {
            let is_tolerable = self.allows_failure || error == SaslError::NotConfigured;
            if is_tolerable && !self.is_required {
                SaslStep::Tolerated(error)
            } else {
                SaslStep::Failed(error)
            }
        })
    }

    fn advance(&self, state: &mut State, token: &[u8], now: SystemTime) -> Result<SaslStep, SaslError> {
        let before = mem::replace(state, State::Over);
        if !self.is_offered() {
            return Err(SaslError::NotConfigured);
        }
        if token.len() > MAX_TOKEN_BYTES {
            return Err(SaslError::Malformed);
        }
        let logins = self.jaas.get();
        let progress = match before {
            // DIGEST-MD5 opens with an empty token and GSSAPI with a ticket, so both can be offered.
            State::New if token.is_empty() && self.has_passwords(&logins) => {
                let challenge = Challenge::new();
                let token = challenge.token();
                *state = State::DigestMd5(challenge);
                return Ok(SaslStep::Continue(token));
            }
            State::New => {
                let keytab =
                    logins.keytab.as_ref().filter(|_| !token.is_empty()).ok_or(SaslError::Mechanism)?;
                self.kerberos.accept(keytab, token, now)?
            }
            State::DigestMd5(challenge) => return self.check_password(&logins, &challenge, token),
            State::Gssapi(handshake) => handshake.step(token)?,
            State::Over => return Err(SaslError::Malformed),
        };
        Ok(match progress {
            Progress::Reply(token, handshake) => {
                *state = State::Gssapi(handshake);
                SaslStep::Continue(token)
            }
            Progress::Authenticated(id) => SaslStep::Done { token: None, grant: self.grant(id, false) },
        })
    }

    fn has_passwords(&self, logins: &Logins) -> bool {
        logins.users.is_some() || self.users.is_some() || self.super_user.is_some()
    }

    fn check_password(
        &self,
        logins: &Logins,
        challenge: &Challenge,
        token: &[u8],
    ) -> Result<SaslStep, SaslError> {
        let response = Response::parse(token, challenge)?;
        let user = response.user();
        let super_user = self.super_user.as_ref().map(|known| known.get()).filter(|known| known.name == user);
        let password = (super_user.as_ref().map(|known| known.password.clone()))
            .or_else(|| self.users.as_ref()?.get().get(&user).cloned())
            .or_else(|| logins.users.as_ref()?.get(&user).cloned());
        // An unknown user takes as long as a known one.
        let proof = response.verify(password.as_ref().map_or("", Secret::expose));
        let token = proof.filter(|_| password.is_some()).ok_or(SaslError::Password)?;
        Ok(SaslStep::Done { token: Some(token), grant: self.grant(user, super_user.is_some()) })
    }

    fn grant(&self, id: String, is_mounted_super_user: bool) -> Grant {
        let is_super = is_mounted_super_user || self.super_names.contains(&id);
        Grant::new(Scheme::Sasl, id, is_super)
    }
}

fn read_logins(files: &mut Files, settings: &zabra_config::Sasl) -> Result<Logins, SetupError> {
    let mut logins = Logins::default();
    let Some(path) = &settings.jaas_file else { return Ok(logins) };
    let fault = |message: String| SetupError::in_file(path, keys::JAAS_FILE, message);
    let name = settings.jaas_section.as_deref().unwrap_or("Server");
    let modules = jaas::section(&files.read_text(path, keys::JAAS_FILE)?, name).map_err(fault)?;
    if modules.is_empty() && settings.jaas_section.is_some() {
        return Err(fault(format!(
            "there is no section {name:?}; add it, or correct {}",
            keys::JAAS_SECTION
        )));
    }

    for module in modules {
        if module.class.ends_with("Krb5LoginModule") {
            let option = |name: &str| {
                let missing = || fault(format!("Krb5LoginModule has no {name}; add {name}=\"...\""));
                module.options.get(name).ok_or_else(missing)
            };
            let keytab = option("keyTab")?.trim_start_matches("file:");
            logins.keytab = Some(kerberos::Keytab::read(files, keytab.as_ref(), option("principal")?)?);
        } else {
            let users = module.options.into_iter().filter_map(|(option, password)| {
                Some((option.strip_prefix("user_")?.to_owned(), Secret::new(password)))
            });
            logins.users.get_or_insert_default().extend(users);
        }
    }
    Ok(logins)
}
