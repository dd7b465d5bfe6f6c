//! TLS for clients and peers, and the ways in which a client gains an identity.
//!
//! Whatever comes from a file is read at the start, where a fault is an error, and again when the
//! file changes, where a fault is logged and changes nothing.

mod authenticator;
mod cursor;
mod digest;
mod error;
mod kerberos;
mod sasl;
mod tls;
mod users;
mod watched;

pub use authenticator::{Authenticator, Grant, Identity, Refused};
pub use error::SetupError;
pub use sasl::{SaslError, SaslExchange, SaslStep};
pub use tls::{ClientTls, PeerTls, starts_tls, subject};
pub use zabra_config::Scheme;
