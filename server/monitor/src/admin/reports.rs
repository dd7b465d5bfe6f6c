//! The longer results.

use std::time::Duration;

use serde_json::{Value, json};
use zabra_base::{Endpoint, Role};

use super::{fields, long};
use crate::{
    Mode, Monitor, Sizes, Status, ZabState, environment,
    metrics::ConnectionState,
    text::{millis, rounded, unix_millis, whole_millis},
};

const SLOW_SYNC: Duration = Duration::from_secs(1);

pub fn server_stats(monitor: &Monitor, status: &Status, mode: Mode) -> Value {
    let (metrics, latency) = (&monitor.metrics, monitor.metrics.latency.totals());
    let mut stats = json!({
        "version": environment::version(),
        "read_only": status.is_read_only(),
        "server_stats": {
            "packets_sent": metrics.packets_sent.get(),
            "packets_received": metrics.packets_received.get(),
            "fsync_threshold_exceed_count": metrics.fsync_time.count_from(SLOW_SYNC),
            "client_response_stats": sizes(&metrics.response_size),
            "server_state": mode.name(),
            "outstanding_requests": metrics.outstanding_requests(),
            "min_latency": whole_millis(latency.min),
            "avg_latency": rounded(millis(latency.mean())),
            "max_latency": whole_millis(latency.max),
            "data_dir_size": status.snapshot_size,
            "log_dir_size": status.log_size,
            "last_processed_zxid": status.zxid.to_bits(),
            "num_alive_client_connections": metrics.connection_count(),
            "uptime": monitor.started.elapsed().as_millis() as u64,
            "auth_failed_count": metrics.auth_failures.get(),
        },
        "client_response": sizes(&metrics.response_size),
        "node_count": status.node_count(),
    });
    if status.is_leader() {
        stats["proposal_stats"] = sizes(&metrics.proposal_size);
    }
    stats
}

fn sizes(sizes: &Sizes) -> Value {
    let [last, min, max] = sizes.last_min_max();
    json!({"last_buffer_size": last, "min_buffer_size": min, "max_buffer_size": max})
}

pub fn connections(monitor: &Monitor, with_sessions: bool) -> Value {
    let all = monitor.metrics.connections();
    let list =
        |secure| all.iter().filter(move |it| it.secure == secure).map(|it| connection(it, with_sessions));
    json!({"connections": Value::from_iter(list(false)), "secure_connections": Value::from_iter(list(true))})
}

fn connection(connection: &ConnectionState, with_session: bool) -> Value {
    let traffic = connection.traffic;
    let brief = json!({
        "remote_socket_address": connection.remote.to_string(),
        "interest_ops": u8::from(connection.session.is_some()),
        "outstanding_requests": connection.outstanding,
        "packets_received": traffic.received,
        "packets_sent": traffic.sent,
    });
    if !with_session {
        return brief;
    }
    let (session, timeout) = connection.session.unwrap_or_default();
    let details = json!({
        "session_id": long(session),
        "last_operation": traffic.last_operation_name(),
        "established": unix_millis(connection.established),
        "session_timeout": timeout.as_millis() as u64,
        "last_cxid": traffic.last_xid.map_or(0, |xid| xid.0),
        "last_zxid": traffic.last_zxid.map_or(-1, |zxid| zxid.to_bits() as i64),
        "last_response_time": traffic.last_response.map_or(0, unix_millis),
        "last_latency": whole_millis(traffic.last_latency),
        "min_latency": whole_millis(traffic.latency.min),
        "avg_latency": whole_millis(traffic.latency.mean() as u64),
        "max_latency": whole_millis(traffic.latency.max),
    });
    fields(brief).chain(fields(details)).collect()
}

pub fn last_snapshot(status: &Status) -> Value {
    match status.last_snapshot {
        Some((zxid, time)) => {
            json!({"zxid": format!("{:x}", zxid.to_bits()), "timestamp": unix_millis(time) / 1000})
        }
        None => json!({"zxid": format!("{:x}", -1_i64), "timestamp": -1}),
    }
}

pub fn leader(status: &Status) -> Value {
    let server = status.leader.and_then(|leader| status.roster.0.get(&leader));
    json!({
        "is_leader": status.is_leader(),
        "leader_id": status.leader.map_or(-1, |leader| leader.0 as i64),
        "leader_ip": server.map_or("", |server| &server.host),
    })
}

pub fn observers(status: &Status) -> Value {
    let observers =
        status.synced_observers().map(|it| json!({"sid": it.myid.0, "last_zxid": it.acked.to_bits()}));
    let observers: Vec<_> = observers.collect();
    json!({"synced_observers": observers.len(), "observers": observers})
}

pub fn voting_view(status: &Status) -> Value {
    let voters =
        status.roster.0.iter().filter(|(_, server)| server.role == Role::Voter).map(|(myid, server)| {
            let view = json!({
                "server_addresses": [server.quorum_endpoint().to_string()],
                "election_addresses": [server.election_endpoint().to_string()],
                "client_address": server.client.as_ref().map(Endpoint::to_string),
                "learner_type": server.role.to_string(),
            });
            (myid.to_string(), view)
        });
    json!({"current_config": Value::from_iter(voters)})
}

pub fn zabstate(monitor: &Monitor, status: &Status) -> Value {
    let (Some(myid), Some(server)) = (monitor.config.topology.myid(), monitor.own_server(status)) else {
        return json!({"voting": false, "zabstate": ""});
    };
    let address = |at: Endpoint| json!({"one": at.to_string(), "all_addresses": [at.to_string()]});
    json!({
        "myid": myid.0,
        "is_leader": status.is_leader(),
        "quorum_address": address(server.quorum_endpoint()),
        "election_address": address(server.election_endpoint()),
        "client_address": server.client.as_ref().map(Endpoint::to_string),
        "voting": status.zab_state == ZabState::Broadcast && matches!(status.mode, Some(Mode::Leader | Mode::Follower)),
        "last_zxid": status.zxid.to_string(),
        "zab_epoch": status.zxid.epoch().0,
        "zab_counter": status.zxid.counter(),
        "zabstate": status.zab_state.name(),
    })
}
