use std::{io, time::Duration};

use zabra_base::{Endpoint, MyId};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Setup(#[from] zabra_security::SetupError),
    #[error(transparent)]
    Storage(#[from] zabra_storage::Error),
    #[error("cannot write a snapshot: {0}")]
    Snapshot(io::Error),
    #[error(
        "the data is damaged, and there is no other member to repair it from: {0}; the files are untouched"
    )]
    Damaged(zabra_storage::Damage),
    #[error(
        "the data belongs to an ensemble with {0} voters, which zoo.cfg does not list; to shrink it, first mark \
         the other servers as observers in every zoo.cfg and restart them one at a time"
    )]
    NotStandalone(usize),
    #[error("cannot listen on {endpoint} ({key}): {cause}")]
    Listen { key: &'static str, endpoint: Endpoint, cause: io::Error },
    #[error("{0}")]
    Layout(&'static str),
    #[error("member {myid} does not serve after {waited:?}{}", problem.as_ref().map(|it| format!(": {it}")).unwrap_or_default())]
    NotReady { myid: MyId, waited: Duration, problem: Option<String> },
    #[error("a thread of the member has panicked")]
    Panicked,
    #[error("cannot start: {0}")]
    System(#[from] io::Error),
}
