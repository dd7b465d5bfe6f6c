use std::{io, time::Duration};

use zabra_wire::{ErrorCode, Malformed};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The server answered with an error.
    #[error(transparent)]
    Refused(#[from] ErrorCode),
    #[error("the connection was lost; a write may or may not have taken effect")]
    Lost,
    #[error(
        "the server closed the connection; it may have no quorum, be at its connection limit, or expect TLS"
    )]
    NoSession,
    #[error("no answer within {0:?}")]
    TimedOut(Duration),
    #[error("the answer is not in ZooKeeper's protocol")]
    Protocol,
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl From<Malformed> for Error {
    fn from(_: Malformed) -> Self {
        Self::Protocol
    }
}

impl Error {
    pub fn code(&self) -> Option<ErrorCode> {
        match self {
            Self::Refused(code) => Some(*code),
            _ => None,
        }
    }
}
