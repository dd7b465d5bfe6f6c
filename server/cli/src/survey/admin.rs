//! A report from the admin API.

use std::time::Duration;

use zabra_api::admin as pb;
use zabra_base::{MyId, Zxid};
use zabra_wire::SessionId;

use super::{Extent, Limit, Report, View, entries_between};
use crate::{
    members::parse_roster,
    peer::{Peer, role_name},
};

pub async fn report(blank: Report, peer: &Peer, leader: Option<&Peer>, extent: Extent) -> Report {
    let (status, seen) = (&peer.status, &peer.inspection);
    let volumes = seen.log_volume.zip(seen.snapshot_volume);
    let used_percent = |it: pb::Volume| {
        100u64.saturating_sub((it.available_bytes as f64 * 100.0 / it.total_bytes.max(1) as f64) as u64)
    };
    let probed = match extent {
        Extent::Glance => None,
        Extent::Thorough => peer.ask(peer.api().probe_peers(pb::ProbePeersRequest {})).await.ok(),
    };
    let describe = |it: pb::FailedProbe| (MyId(it.myid), format!("{} ({})", it.endpoint, it.error));
    Report {
        role: Some(role_name(status.role())),
        problem: Some(status.problem.clone()).filter(|problem| !problem.is_empty()),
        zxid: Some(Zxid::from_bits(status.applied_zxid)),
        lag: leader.and_then(|leader| lag(status, &leader.status)),
        connections: Some(status.connections),
        outstanding: Some(seen.outstanding_requests),
        latency_ms: Some(seen.mean_latency_ms),
        fsync_ms: Some(seen.mean_fsync_ms),
        elections: Some((seen.elections, Duration::from_millis(seen.uptime_ms))),
        view: Some(View {
            roster: parse_roster(&seen.roster),
            listed: parse_roster(&seen.listed_roster),
            ensemble: status.ensemble,
            digest: Some(status.digest),
        }),
        shares_disk: volumes.map(|(log, snapshots)| log.device == snapshots.device),
        used_percent: volumes.map(|(log, snapshots)| used_percent(log).max(used_percent(snapshots))),
        connection_limits: Some(limits(seen)),
        watches: Some(seen.watches.iter().map(|(&session, &count)| (SessionId(session), count)).collect()),
        clock_ahead: Some(peer.clock_ahead),
        failed_dials: probed.map(|probed| probed.failures.into_iter().map(describe).collect()),
        ..blank
    }
}

/// The leader's own count is of one instant, which two answers are not.
fn lag(member: &pb::MemberStatus, leader: &pb::MemberStatus) -> Option<u64> {
    match leader.learners.iter().find(|learner| (learner.myid, learner.disk) == (member.myid, member.disk)) {
        Some(learner) => Some(learner.lag),
        None if member.ensemble != leader.ensemble => None,
        None => {
            Some(entries_between(Zxid::from_bits(member.logged_zxid), Zxid::from_bits(leader.applied_zxid)))
        }
    }
}

fn limits(seen: &pb::Inspection) -> Vec<Limit> {
    let counts = &seen.connections_by_address;
    let total = seen.max_connections.map(|allowed| Limit {
        of: "maxCnxns".into(),
        used: counts.values().sum(),
        allowed: allowed.into(),
    });
    let per_address = seen
        .max_connections_per_address
        .and_then(|allowed| Limit::per_address(counts.clone(), allowed.into()));
    total.into_iter().chain(per_address).collect()
}
