//! The ZooKeeper client behind Zabra's tools.
//!
//! A [`Client`] is one session on one connection. It never reconnects or resends, so that a tool can
//! say exactly what became of each request. Applications are better served by a full client.

mod client;
mod dial;
mod digest_md5;
mod error;
mod requests;

pub use client::{Client, Credentials, Event};
pub use dial::{Dialler, Security, Stream};
pub use error::{Error, Result};
pub use requests::{AclEntry, Answer, Children};
