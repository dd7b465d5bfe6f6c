//! What a member can find out about itself and its links, for `zabra doctor`.

use std::{
    cmp::Reverse, collections::HashMap, num::NonZeroU32, os::unix::fs::MetadataExt, path::Path,
    time::Duration,
};

use futures::future::join_all;
use zabra_api::admin as pb;
use zabra_base::{Endpoint, MyId, Roster, Server};
use zabra_config::{Config, Topology};
use zabra_replica::Shared;

use crate::{driver::wall_time, peers::Dialler};

/// How many sessions are named for their watches.
const TOP_WATCHERS: usize = 10;

pub fn inspect(shared: &Shared, uptime: Duration) -> pb::Inspection {
    let (metrics, Config { clients, storage, .. }) = (&shared.metrics, &shared.settings.config);
    let unix_time_ms = wall_time().0;
    let (roster, mut watches) = {
        let state = shared.state.read();
        (state.tree.roster().to_string(), state.watch_counts())
    };
    watches.sort_unstable_by_key(|&(_, count)| Reverse(count));
    let mut connections_by_address = HashMap::new();
    for connection in metrics.connections() {
        *connections_by_address.entry(connection.remote.ip().to_string()).or_default() += 1;
    }
    let client_address = clients.plain.as_ref().or(clients.secure.as_ref());
    pb::Inspection {
        roster,
        listed_roster: listed(shared).to_string(),
        client_address: client_address.map(Endpoint::to_string).unwrap_or_default(),
        unix_time_ms,
        uptime_ms: uptime.as_millis() as u64,
        elections: metrics.elections.get(),
        mean_latency_ms: metrics.request_latency().mean() / 1000.0,
        mean_fsync_ms: metrics.fsync_time.totals().mean() / 1000.0,
        outstanding_requests: metrics.outstanding_requests(),
        log_volume: volume(&storage.log_dir),
        snapshot_volume: volume(&storage.data_dir),
        max_connections: clients.max_total.map(NonZeroU32::get),
        max_connections_per_address: clients.max_per_address.map(NonZeroU32::get),
        connections_by_address,
        watches: watches
            .into_iter()
            .take(TOP_WATCHERS)
            .map(|(session, count)| (session.0, count as u64))
            .collect(),
    }
}

/// The other members of the roster or, while there is none, of zoo.cfg.
pub fn peers(shared: &Shared) -> Roster {
    let replicated = shared.state.read().tree.roster().clone();
    let mut peers = if replicated.0.is_empty() { listed(shared) } else { replicated };
    peers.0.remove(&shared.settings.myid());
    peers
}

pub async fn probe(dialler: &Dialler, peers: &Roster) -> Vec<pb::FailedProbe> {
    let probe = async |myid: MyId, server: &Server, port: fn(&Server) -> Endpoint| {
        let error = dialler.connect(myid, port).await.err()?;
        Some(pb::FailedProbe { myid: myid.0, endpoint: port(server).to_string(), error: error.to_string() })
    };
    let mut probes = Vec::new();
    for (&myid, server) in &peers.0 {
        probes.push(probe(myid, server, Server::quorum_endpoint));
        probes.push(probe(myid, server, Server::election_endpoint));
    }
    join_all(probes).await.into_iter().flatten().collect()
}

fn listed(shared: &Shared) -> Roster {
    match &shared.settings.config.topology {
        Topology::Listed(listed) => listed.roster.clone(),
        Topology::Standalone | Topology::Managed(_) => Roster::default(),
    }
}

fn volume(dir: &Path) -> Option<pb::Volume> {
    let space = rustix::fs::statvfs(dir).ok()?;
    Some(pb::Volume {
        device: dir.metadata().ok()?.dev(),
        total_bytes: space.f_blocks.saturating_mul(space.f_frsize),
        available_bytes: space.f_bavail.saturating_mul(space.f_frsize),
    })
}
