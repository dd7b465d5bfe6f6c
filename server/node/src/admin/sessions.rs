//! Finds the client behind a session or an ephemeral.

use std::time::UNIX_EPOCH;

use tonic::Status;
use zabra_api::admin::{self as pb, describe_session_request::Subject};
use zabra_replica::Shared;
use zabra_tree::{Lifetime, Tree};
use zabra_wire::SessionId;

const LISTED_EPHEMERALS: usize = 50;

pub fn describe(shared: &Shared, subject: Subject) -> Result<pb::SessionReport, Status> {
    let connections = shared.metrics.connections();
    let state = shared.state.read();
    let id = match subject {
        Subject::Session(id) => SessionId(id),
        Subject::Path(path) => owner(&state.tree, &path)?,
    };
    let session = state.tree.session(id).ok_or_else(|| unknown(id))?;
    let connection = connections.iter().rfind(|it| it.session.is_some_and(|(held, _)| held == id));
    let client = connection.map(|connection| pb::SessionClient {
        address: connection.remote.to_string(),
        connected_unix_ms: connection.established.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis()
            as i64,
        silent_ms: connection.heard.elapsed().as_millis() as u64,
        watches: state
            .watch_counts()
            .iter()
            .filter(|(held, _)| *held == id)
            .map(|&(_, count)| count as u64)
            .sum(),
    });
    let paths = state.tree.ephemerals(id).take(LISTED_EPHEMERALS);
    Ok(pb::SessionReport {
        session: id.0,
        timeout_ms: session.timeout_ms,
        ephemeral_count: state.tree.ephemerals(id).count() as u64,
        ephemerals: paths.map(|path| String::from_utf8_lossy(&path).into_owned()).collect(),
        client,
    })
}

pub fn unknown(session: SessionId) -> Status {
    Status::not_found(format!("there is no session {session}"))
}

fn owner(tree: &Tree, path: &str) -> Result<SessionId, Status> {
    match tree.znode(path.as_bytes()).map(|znode| znode.meta.lifetime) {
        Some(Lifetime::Ephemeral(owner)) => Ok(owner),
        Some(_) => Err(Status::not_found(format!(
            "{path:?} is not ephemeral; a lock's holder is one of its children"
        ))),
        None => Err(Status::not_found(format!("{path:?} does not exist"))),
    }
}
