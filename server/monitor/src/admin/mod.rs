//! The AdminServer's commands.

mod json;
mod reports;

use std::{collections::HashMap, sync::atomic::Ordering::Relaxed};

use axum::http::StatusCode;
use serde_json::{Value, json};
use zabra_wire::SessionId;

use crate::{
    Metrics, Mode, Monitor, Status, environment,
    listings::{ephemerals, sessions_by_expiry},
    monitor::NOT_SERVING,
    text::{concat, unix_millis},
};

pub type Parameters = HashMap<String, String>;

/// Gives a JSON object, or the text of the `error` field.
enum Action {
    Always(fn(&Monitor, &Parameters) -> Result<Value, String>),
    WhileServing(fn(&Monitor, &Status, Mode) -> Value),
    InEnsemble(fn(&Status) -> Value),
    Reset(fn(&Metrics)),
    Disabled,
}

use Action::*;

/// Each command's names, the primary one first.
const COMMANDS: &[(&[&str], Action)] = &[
    (&["configuration", "conf", "config"], WhileServing(|monitor, status, _| configuration(monitor, status))),
    (&["connection_stat_reset", "crst"], Reset(Metrics::reset_connections)),
    (&["connections", "cons"], WhileServing(|monitor, _, _| reports::connections(monitor, true))),
    (&["dirs"], WhileServing(|_, status, _| dirs(status))),
    (&["dump"], WhileServing(|monitor, _, _| dump(monitor))),
    (&["environment", "env", "envi"], Always(|_, _| Ok(Value::from_iter(environment::properties())))),
    (&["get_trace_mask", "gtmk"], Always(|monitor, _| Ok(trace_mask(monitor)))),
    (&["hash"], WhileServing(|monitor, _, _| digests(monitor))),
    (&["initial_configuration", "icfg"], WhileServing(|monitor, _, _| initial_configuration(monitor))),
    (&["is_read_only", "isro"], WhileServing(|_, status, _| json!({"read_only": status.is_read_only()}))),
    (&["last_snapshot", "lsnp"], WhileServing(|_, status, _| reports::last_snapshot(status))),
    (&["leader", "lead"], InEnsemble(reports::leader)),
    (
        &["monitor", "mntr"],
        WhileServing(|monitor, status, mode| Value::from_iter(monitor.mntr(status, mode))),
    ),
    // The leader keeps no figures on Observers that could be reset.
    (&["observer_connection_stat_reset", "orst"], Reset(|_| {})),
    (&["observers", "obsr"], WhileServing(|_, status, _| reports::observers(status))),
    (&["restore", "rest"], Disabled),
    (&["ruok"], WhileServing(|_, _, _| Value::Null)),
    (&["server_stats", "srvr"], WhileServing(reports::server_stats)),
    (&["set_trace_mask", "stmk"], Always(set_trace_mask)),
    (&["snapshot", "snap"], Disabled),
    (&["stat_reset", "srst"], Reset(Metrics::reset_server_stats)),
    (&["stats", "stat"], WhileServing(stats)),
    (&["system_properties", "sysp"], Always(|_, _| Ok(Value::from_iter(environment::properties())))),
    (&["voting_view"], InEnsemble(reports::voting_view)),
    (&["watch_summary", "wchs"], WhileServing(|monitor, _, _| watch_summary(monitor))),
    (&["watches", "wchc"], WhileServing(|monitor, _, _| watches(monitor))),
    (&["watches_by_path", "wchp"], WhileServing(|monitor, _, _| watches_by_path(monitor))),
    (&["zabstate"], Always(|monitor, _| Ok(reports::zabstate(monitor, &monitor.member.status())))),
];

/// A page that links to every command.
pub fn index(command_url: &str) -> String {
    let url = command_url.replace('&', "&amp;").replace('"', "&quot;");
    concat(COMMANDS, |(names, _)| format!("<a href=\"{url}/{0}\">{0}</a>\n<br/>\n", names[0]))
}

/// As on Apache, a command that fails still has the status 200, unless it is disabled.
pub fn run(monitor: &Monitor, name: &str, parameters: &Parameters) -> (StatusCode, Vec<u8>) {
    let command = COMMANDS.iter().find(|(names, _)| names.contains(&name));
    let serving = || {
        let status = monitor.member.status();
        status.mode.map(|mode| (status, mode)).ok_or(NOT_SERVING.to_owned())
    };
    let outcome = match command.map(|(_, action)| action) {
        None => Err(format!("Unknown command: {name}")),
        Some(Always(run)) => run(monitor, parameters),
        Some(WhileServing(run)) => serving().map(|(status, mode)| run(monitor, &status, mode)),
        Some(InEnsemble(_)) if monitor.config.topology.myid().is_none() => {
            Err("server is not initialized".into())
        }
        Some(InEnsemble(run)) => serving().map(|(status, _)| run(&status)),
        Some(Reset(reset)) => serving().map(|_| reset(&monitor.metrics)).map(|()| Value::Null),
        Some(Disabled) => Err("This command is disabled; use `zabra backup` and `zabra restore`".into()),
    };
    let code =
        if matches!(command, Some((_, Disabled))) { StatusCode::SERVICE_UNAVAILABLE } else { StatusCode::OK };
    let (result, error) =
        outcome.map_or_else(|error| (Value::Null, error.into()), |result| (result, Value::Null));
    let name = command.map_or(name, |(names, _)| names[0]);
    (code, json::object(fields(result).chain([("command".into(), name.into()), ("error".into(), error)])))
}

fn fields(object: Value) -> impl Iterator<Item = (String, Value)> {
    if let Value::Object(fields) = object { fields } else { Default::default() }.into_iter()
}

/// Java prints a session id as a signed number.
fn long(session: SessionId) -> i64 {
    session.0 as i64
}

fn longs(sessions: Vec<SessionId>) -> Value {
    sessions.into_iter().map(long).collect()
}

fn configuration(monitor: &Monitor, status: &Status) -> Value {
    monitor.settings(status).into_iter().filter_map(|(_, key, value)| Some((key?, value))).collect()
}

fn initial_configuration(monitor: &Monitor) -> Value {
    json!({"initial_configuration": monitor.config.text})
}

fn dirs(status: &Status) -> Value {
    json!({"datadir_size": status.snapshot_size, "logdir_size": status.log_size})
}

fn digests(monitor: &Monitor) -> Value {
    let digests = monitor.member.digests().into_iter();
    let digests = digests.map(|(zxid, digest)| json!({"zxid": zxid.to_bits(), "digest": digest as i64}));
    json!({"digests": Value::from_iter(digests)})
}

fn stats(monitor: &Monitor, status: &Status, mode: Mode) -> Value {
    let connections = reports::connections(monitor, false);
    fields(reports::server_stats(monitor, status, mode)).chain(fields(connections)).collect()
}

fn watch_summary(monitor: &Monitor) -> Value {
    let all = monitor.member.watch_summary();
    json!({"num_connections": all.connections, "num_paths": all.paths, "num_total_watches": all.watches})
}

fn watches(monitor: &Monitor) -> Value {
    let sessions =
        monitor.watched_paths().into_iter().map(|(session, paths)| (long(session).to_string(), paths));
    json!({"session_id_to_watched_paths": Value::from_iter(sessions)})
}

fn watches_by_path(monitor: &Monitor) -> Value {
    let paths = monitor.watching_sessions().into_iter().map(|(path, sessions)| (path, longs(sessions)));
    json!({"path_to_session_ids": Value::from_iter(paths)})
}

fn trace_mask(monitor: &Monitor) -> Value {
    json!({"tracemask": monitor.trace_mask.load(Relaxed)})
}

fn dump(monitor: &Monitor) -> Value {
    let sessions = monitor.member.sessions();
    let expiries = sessions_by_expiry(&sessions)
        .into_iter()
        .map(|(time, ids)| (unix_millis(time).to_string(), longs(ids)));
    let ephemerals = ephemerals(&sessions).map(|(session, paths)| (long(session).to_string(), paths));
    json!({
        "expiry_time_to_session_ids": Value::from_iter(expiries),
        "session_id_to_ephemeral_paths": Value::from_iter(ephemerals),
    })
}

fn set_trace_mask(monitor: &Monitor, parameters: &Parameters) -> Result<Value, String> {
    const NEEDED: &str = "setTraceMask requires long traceMask argument";
    let text = parameters.get("traceMask").ok_or(NEEDED)?;
    let mask = text.parse().map_err(|_| format!("{NEEDED}, got {text}"))?;
    monitor.trace_mask.store(mask, Relaxed);
    Ok(trace_mask(monitor))
}
