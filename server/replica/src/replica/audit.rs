//! The audit log. Each write is recorded by the member that its client is connected to.

use zabra_tree::{ChangeKind, Changes, Identity, Outcome, WriteEntry};
use zabra_wire::{OpCode, Request, Write};

pub fn record(entry: &WriteEntry<'_>, outcome: Outcome, changes: &Changes) {
    let Ok((_, Request::Write(write))) = Request::decode(entry.request) else { return };
    let names = |is_ip: bool| {
        let identities =
            entry.caller.identities().filter(|identity| matches!(identity, Identity::Ip(_)) == is_ip);
        identities
            .map(|identity| String::from_utf8_lossy(&identity.user()).into_owned())
            .collect::<Vec<_>>()
            .join(",")
    };
    let (session, user, ip) = (entry.session, names(false), names(true));
    // Debug formatting quotes and escapes what the client chose.
    let line = |operation: &str, path: &[u8], result: &str| {
        let znode = String::from_utf8_lossy(path);
        tracing::info!(target: "audit", %session, ?user, ip, operation, ?znode, result);
    };
    if matches!(outcome, Outcome::Written(Err(_))) {
        return line(failed_operation(write.opcode()), paths_of(entry).next().unwrap_or_default(), "failure");
    }
    for change in changes.iter() {
        let operation = match (change.kind, write) {
            (_, Write::Reconfig(_)) => "reconfig",
            (_, Write::CloseSession) => "ephemeralZNodeDeleteOnSessionClose",
            (ChangeKind::Created(_), _) => "create",
            (ChangeKind::Deleted, _) => "delete",
            (ChangeKind::DataChanged, _) => "setData",
            (ChangeKind::AclChanged, _) => "setAcl",
        };
        line(operation, change.path, "success");
    }
}

/// The paths that a write names.
pub fn paths_of<'a>(entry: &WriteEntry<'a>) -> impl Iterator<Item = &'a [u8]> {
    let paths = match Request::decode(entry.request) {
        Ok((_, Request::Write(Write::Op(op)))) => vec![op.path()],
        Ok((_, Request::Write(Write::Multi(ops)))) => ops.iter().map(|op| op.path()).collect(),
        Ok((_, Request::Write(Write::SetAcl { path, .. }))) => vec![path],
        _ => Vec::new(),
    };
    paths.into_iter()
}

fn failed_operation(opcode: OpCode) -> &'static str {
    match opcode {
        OpCode::Delete => "delete",
        OpCode::SetData => "setData",
        OpCode::SetAcl => "setAcl",
        OpCode::Multi => "multiOperation",
        OpCode::Reconfig => "reconfig",
        _ => "create",
    }
}
