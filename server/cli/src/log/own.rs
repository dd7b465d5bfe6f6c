//! Zabra's log, which holds requests: each member works out their results when it applies them.

use anyhow::{Context, bail};
use zabra_base::{Batch, BatchKind};
use zabra_storage::{LogRead, Store};
use zabra_tree::Entry;
use zabra_wire::{ANY_VERSION, CreateMode, Op, Request, SessionId, Write};

use super::{Line, Log, Step, untouched::Untouched};
use crate::{directories::Directories, output::joined, shell::acl, target::load};

const READ_BYTES: usize = 1 << 20;

pub fn print(log: &Log) -> anyhow::Result<()> {
    let (mut store, opened) =
        Store::open(Untouched, Directories::of(load(&log.source)?).existing()?, &mut ())?;
    if let Some(damage) = opened.damage {
        bail!(damage);
    }
    let mut after = store.log_start();
    while after < store.last_zxid() {
        let batches = match store.read_log(after, READ_BYTES)? {
            LogRead::Batches(batches) if !batches.is_empty() => batches,
            _ => bail!("the log after {after} is damaged, or was purged meanwhile"),
        };
        for batch in &batches {
            print_batch(log, batch)?;
            after = batch.last;
        }
    }
    Ok(())
}

fn print_batch(log: &Log, batch: &Batch) -> anyhow::Result<()> {
    if batch.kind == BatchKind::Membership {
        let seats = String::from_utf8_lossy(&batch.payload);
        let step = Step::new("setVoters").with("seats", joined(seats.lines(), ","));
        log.print(Line { zxid: batch.last, time: batch.time, session: None, step })?;
    }
    for (zxid, entry) in batch.entries() {
        let (session, steps) = Entry::decode(entry)
            .map(describe)
            .with_context(|| format!("the entry {zxid} is of an unknown kind"))?;
        steps.into_iter().try_for_each(|step| log.print(Line { zxid, time: batch.time, session, step }))?;
    }
    Ok(())
}

/// It leaves out passwords and the callers' digests.
fn describe(entry: Entry<'_>) -> (Option<SessionId>, Vec<Step<'_>>) {
    let (session, step) = match entry {
        Entry::OpenSession(claim) => {
            (Some(claim.session), Step::new("createSession").with("timeout", claim.timeout_ms))
        }
        Entry::Attach(claim) => {
            (Some(claim.session), Step::new("reconnect").with("timeout", claim.timeout_ms))
        }
        Entry::Expire { session } => (Some(session), Step::new("expireSession")),
        Entry::Reap { path, .. } => (None, Step::on("reap", path)),
        Entry::SetRoster { roster, .. } => {
            (None, Step::new("setRoster").with("members", joined(roster.to_string().lines(), ",")))
        }
        Entry::Write(write) => {
            let steps = match Request::decode(write.request) {
                Ok((_, Request::Write(request))) => describe_write(request),
                _ => vec![Step::new("malformed")],
            };
            return (Some(write.session), steps);
        }
    };
    (session, vec![step])
}

fn describe_write(write: Write<'_>) -> Vec<Step<'_>> {
    vec![match write {
        Write::Multi(ops) => return ops.iter().map(|op| describe_op(op).with("multi", ops.len())).collect(),
        Write::Op(op) => describe_op(op),
        Write::SetAcl { path, acl, version } => {
            expecting(Step::on("setAcl", path), version).with("acl", acl::to_line(acl))
        }
        Write::CloseSession => Step::new("closeSession"),
        Write::Reconfig(it) => {
            let lists = [("add", it.joining), ("remove", it.leaving), ("members", it.new_members)];
            let given =
                lists.into_iter().filter_map(|(name, list)| Some((name, String::from_utf8_lossy(list?))));
            given.fold(Step::new("reconfig"), |step, (name, list)| step.with(name, list))
        }
    }]
}

fn describe_op(op: Op<'_>) -> Step<'_> {
    match op {
        Op::Create(create) => {
            let step = Step::on("create", create.path).with_data(create.data);
            match create.mode() {
                Some(CreateMode::Persistent) => step,
                Some(mode) => step.with("mode", format_args!("{mode:?}")),
                None => step.with("mode", create.flags),
            }
        }
        Op::Delete { path, version } => expecting(Step::on("delete", path), version),
        Op::SetData { path, data, version } => expecting(Step::on("setData", path).with_data(data), version),
        Op::Check { path, version } => expecting(Step::on("check", path), version),
    }
}

fn expecting(step: Step<'_>, version: i32) -> Step<'_> {
    if version == ANY_VERSION { step } else { step.with("ifVersion", version) }
}
