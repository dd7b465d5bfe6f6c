use std::{io, path::PathBuf};

use zabra_base::Zxid;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {path:?}: {cause}")]
    Io { path: PathBuf, cause: io::Error },
    #[error("there is no snapshot in {snapshots:?} and no log in {logs:?}")]
    NoData { snapshots: PathBuf, logs: PathBuf },
    #[error(transparent)]
    Damaged(#[from] Damage),
    #[error(
        "{snapshot:?} holds changes up to {needed}, but the logs in {logs:?} end at {reached}; a log is missing"
    )]
    LogTooShort { snapshot: PathBuf, logs: PathBuf, needed: Zxid, reached: Zxid },
    #[error("the znode {path:?} cannot be imported: {reason}")]
    Znode { path: String, reason: String },
}

/// In a compressed file, the offset counts uncompressed bytes.
#[derive(Debug, thiserror::Error)]
#[error("{file:?} at byte {offset}: {fault}")]
pub struct Damage {
    pub file: PathBuf,
    pub offset: u64,
    pub fault: Fault,
}

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("it does not begin as Apache's files of format 2 do")]
    Header,
    #[error("the file ends early")]
    Truncated,
    #[error("the checksum does not match")]
    Checksum,
    #[error("the bytes do not form a record")]
    Malformed,
    #[error("the entry here is incomplete, yet more follows")]
    Hole,
    #[error("the entry is of the unknown type {0}")]
    UnknownType(i32),
    #[error("the entry {found} follows {after}, so entries are missing")]
    Gap { after: Zxid, found: Zxid },
    #[error("{0}")]
    Unreadable(io::Error),
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::UnexpectedEof { Self::Truncated } else { Self::Unreadable(error) }
    }
}

impl From<zabra_wire::Malformed> for Fault {
    fn from(_: zabra_wire::Malformed) -> Self {
        Self::Malformed
    }
}

pub(crate) fn unreadable(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Error {
    |cause| Error::Io { path: path.into(), cause }
}
