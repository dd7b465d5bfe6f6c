//! A log file of Apache, which holds results.

use zabra_import::{Change, Kind, LogReader};

use super::{Line, Log, Step};
use crate::shell::acl;

pub fn print(log: &Log) -> anyhow::Result<()> {
    let mut reader = LogReader::open(&log.source, &())?;
    while let Some(txn) = reader.next_txn()? {
        for &change in &txn.changes {
            let step = match txn.changes.len() {
                1 => describe(change),
                operations => describe(change).with("multi", operations),
            };
            log.print(Line { zxid: txn.zxid, time: txn.time, session: Some(txn.session), step })?;
        }
    }
    Ok(())
}

fn describe(change: Change<'_>) -> Step<'_> {
    match change {
        Change::OpenSession { timeout_ms } => Step::new("createSession").with("timeout", timeout_ms),
        Change::CloseSession { .. } => Step::new("closeSession"),
        Change::Create { path, data, kind: Kind::Persistent, .. } => Step::on("create", path).with_data(data),
        Change::Create { path, data, kind, .. } => {
            Step::on("create", path).with_data(data).with("mode", format_args!("{kind:?}"))
        }
        Change::Delete { path } => Step::on("delete", path),
        Change::SetData { path, data, version } => {
            Step::on("setData", path).with_data(data).with("version", version)
        }
        Change::SetAcl { path, acl, version } => {
            Step::on("setAcl", path).with("version", version).with("acl", acl::to_line(acl))
        }
        Change::Check { path, version } => Step::on("check", path).with("ifVersion", version),
        Change::Failed { code } => Step::new("error").with("code", code),
    }
}
