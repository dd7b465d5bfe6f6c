//! The longer answers.

use std::{collections::BTreeMap, time::SystemTime};

use zabra_base::Role;

use super::{bare, indented};
use crate::{
    Mode, Monitor, Status, environment,
    listings::{by_expiry, ephemerals, sessions_by_expiry},
    metrics::ConnectionState,
    text::{concat, date, millis, rounded, unix_millis, whole_millis},
};

impl Monitor {
    pub(super) fn srvr(&self, status: &Status, mode: Mode, clients: &str) -> String {
        let (metrics, latency) = (&self.metrics, self.metrics.latency.totals());
        let (min, mean, max) =
            (whole_millis(latency.min), rounded(millis(latency.mean())), whole_millis(latency.max));
        let mut text = format!("Zookeeper version: {}\n", environment::version());
        if status.is_read_only() {
            text += "READ-ONLY mode; serving only read-only clients\n";
        }
        text += &format!(
            "{clients}Latency min/avg/max: {min}/{mean:?}/{max}\nReceived: {}\nSent: {}\nConnections: {}\n\
             Outstanding: {}\nZxid: {}\nMode: {}\nNode count: {}\n",
            metrics.packets_received.get(),
            metrics.packets_sent.get(),
            metrics.connection_count(),
            metrics.outstanding_requests(),
            status.zxid,
            mode.name(),
            status.node_count(),
        );
        if status.is_leader() {
            let [last, min, max] = metrics.proposal_size.last_min_max();
            text += &format!("Proposal sizes last/min/max: {last}/{min}/{max}\n");
        }
        text
    }

    pub(super) fn cons(&self, with_sessions: bool) -> String {
        let line = |connection: ConnectionState| {
            let ConnectionState { remote, outstanding, traffic, .. } = connection;
            format!(
                " /{remote}[{}](queued={outstanding},recved={},sent={}{})\n",
                u8::from(connection.session.is_some()),
                traffic.received,
                traffic.sent,
                session_details(&connection).filter(|_| with_sessions).unwrap_or_default(),
            )
        };
        concat(self.metrics.connections(), line) + "\n"
    }

    pub(super) fn conf(&self, status: &Status) -> String {
        let settings = concat(self.settings(status), |(key, _, value)| format!("{key}={}\n", bare(&value)));
        let (Some(server), timing) = (self.own_server(status), self.config.timing) else { return settings };
        format!(
            "{settings}initLimit={}\nsyncLimit={}\nelectionAlg=3\nelectionPort={}\nquorumPort={}\npeerType={}\n\
             membership: \n{}version={:x}",
            timing.init_limit.div_duration_f64(timing.tick).round(),
            timing.sync_limit.div_duration_f64(timing.tick).round(),
            server.election_port,
            server.quorum_port,
            u8::from(server.role == Role::Observer),
            status.roster,
            status.roster_version,
        )
    }

    pub(super) fn dump(&self, mode: Mode) -> String {
        let sessions = self.member.sessions();
        let tracker = if matches!(mode, Mode::Leader | Mode::Standalone) {
            expiry_sets("Session", sessions_by_expiry(&sessions))
        } else {
            let lines =
                concat(&sessions, |session| format!("{}\t{}ms\n", session.id, session.timeout.as_millis()));
            format!("Global Sessions({}):\n{lines}", sessions.len())
        };
        let connections = self.metrics.connections().into_iter().filter_map(|connection| {
            let (session, timeout) = connection.session?;
            let left = timeout.saturating_sub(connection.heard.elapsed());
            Some((left, format!("ip: /{} sessionId: {session}", connection.remote)))
        });
        format!(
            "SessionTracker dump:\n{tracker}ephemeral nodes dump:\nSessions with Ephemerals ({}):\n{}\
             Connections dump:\n{}",
            ephemerals(&sessions).count(),
            concat(ephemerals(&sessions), |(session, paths)| format!("{session}:\n{}", indented(paths))),
            expiry_sets("Connections", by_expiry(connections)),
        )
    }
}

fn session_details(connection: &ConnectionState) -> Option<String> {
    let ((session, timeout), traffic) = (connection.session?, connection.traffic);
    Some(format!(
        ",sid={session},lop={},est={},to={},lcxid={:#x},lzxid={:#x},lresp={},llat={},minlat={},avglat={},maxlat={}",
        traffic.last_operation_name(),
        unix_millis(connection.established),
        timeout.as_millis(),
        traffic.last_xid.map_or(0, |xid| xid.0),
        traffic.last_zxid.map_or(u64::MAX, |zxid| zxid.to_bits()),
        traffic.last_response.map_or(0, unix_millis),
        whole_millis(traffic.last_latency),
        whole_millis(traffic.latency.min),
        whole_millis(traffic.latency.mean() as u64),
        whole_millis(traffic.latency.max),
    ))
}

fn expiry_sets(of: &str, sets: BTreeMap<SystemTime, Vec<impl ToString>>) -> String {
    let heading = format!("{of} Sets ({})/({}):\n", sets.len(), sets.values().map(Vec::len).sum::<usize>());
    let set = |(time, items): (SystemTime, Vec<_>)| {
        format!("{} expire at {}:\n{}", items.len(), date(time, "%a %b %d %H:%M:%S UTC %Y"), indented(items))
    };
    heading + &concat(sets, set)
}
