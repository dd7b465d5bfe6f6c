use std::{io, path::PathBuf};

use zabra_base::{DiskId, EnsembleId, MyId, Zxid};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// After any error but [`Error::Transfer`] the store must be dropped: a sync that failed once
/// proves nothing by succeeding later.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action} {path:?}: {cause}")]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    #[error("another process is using {0:?}; stop it, or give each member its own directories")]
    Locked(PathBuf),
    #[error("{dir:?} holds the data of myid {found}, but this member is myid {expected}")]
    OtherMember { dir: PathBuf, found: MyId, expected: MyId },
    #[error("{:?} belongs to ensemble {}, but {:?} to ensemble {}", .dirs[0], .ids[0], .dirs[1], .ids[1])]
    MixedEnsembles { dirs: [PathBuf; 2], ids: [EnsembleId; 2] },
    #[error(
        "{:?} belongs to disk {}, but {:?} to disk {}; empty the one that is out of place",
        .dirs[0], .ids[0], .dirs[1], .ids[1]
    )]
    MixedDisks { dirs: [PathBuf; 2], ids: [DiskId; 2] },
    #[error("{0:?} is in the wrong directory: logs belong under dataLogDir and snapshots under dataDir")]
    Misplaced(PathBuf),
    #[error("{file:?} has format version {version}; it needs the later release of Zabra that wrote it")]
    NewerFormat { file: PathBuf, version: u32 },
    #[error("{0:?} holds Apache ZooKeeper's data; convert it with `zabra import`, or move it to start empty")]
    ApacheData(PathBuf),
    #[error("the snapshot {file:?} is intact but cannot be loaded: {cause}")]
    Unloadable { file: PathBuf, cause: io::Error },
    #[error("the batch from {prev} to {last} does not continue the log, which ends at {end}")]
    OutOfOrder { prev: Zxid, last: Zxid, end: Zxid },
    #[error("cannot truncate the log to {0}: no batch ends there, or a snapshot is later")]
    CannotTruncate(Zxid),
    #[error("cannot take a snapshot of {0}, which is outside the log")]
    CannotSnapshot(Zxid),
    /// Found while running. The next start reports it in [`Opened::damage`](crate::Opened::damage).
    #[error(transparent)]
    Damaged(#[from] Damage),
    /// The store is unchanged, and the snapshot can be sent again.
    #[error("a snapshot did not arrive intact: {0}")]
    Transfer(Damage),
}

/// Something that was durable and can no longer be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{file:?} at byte {offset}: {fault}")]
pub struct Damage {
    pub file: PathBuf,
    pub offset: u64,
    pub fault: Fault,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("the file is missing")]
    Missing,
    #[error("the bytes are not those that were written")]
    BadBytes,
    #[error("the file is older than the snapshot directory")]
    RolledBack,
    #[error("the log begins after {0}, and no usable snapshot reaches that far")]
    NoSnapshot(Zxid),
    #[error("the log does not hold {0}, where a snapshot was taken")]
    SnapshotOutsideLog(Zxid),
}

impl Fault {
    pub(crate) fn at(self, file: impl Into<PathBuf>, offset: u64) -> Damage {
        Damage { file: file.into(), offset, fault: self }
    }
}

/// Tells damage, which a caller may get around, from the errors that it must pass on.
pub(crate) fn catch_damage<T>(result: Result<T>) -> Result<Result<T, Damage>> {
    match result {
        Err(Error::Damaged(damage)) => Ok(Err(damage)),
        other => other.map(Ok),
    }
}
