//! Every metric, under Apache's name. `mntr` and `/metrics` are two renderings of this list.

use std::collections::BTreeMap;

use zabra_wire::EventType;

use crate::{
    Learner, Mode, Monitor, Quota, Sizes, Status, Timer,
    environment::{self, Space},
    metrics::{Totals, namespace},
    text::{millis, rounded, whole_millis},
};

pub struct Figure<'a> {
    pub name: &'static str,
    pub help: &'static str,
    pub reading: Reading<'a>,
}

pub enum Reading<'a> {
    Gauge(i64),
    Average(f64),
    Counter(u64),
    Summary(Totals),
    /// Shown with its median.
    Time(&'a Timer),
    /// Shown with its high quantiles too.
    Latency(&'a Timer),
    /// One reading for each value of the label `key`.
    Keyed(Vec<(String, Reading<'a>)>),
}

use Reading::*;

type Row<'a> = (&'static str, Reading<'a>, &'static str);

fn gauge(value: impl TryInto<i64>) -> Reading<'static> {
    Gauge(value.try_into().unwrap_or(i64::MAX))
}

impl Monitor {
    pub(crate) fn figures(&self, status: &Status) -> Vec<Figure<'_>> {
        let mut rows = self.state(status);
        rows.extend(self.disks());
        rows.extend(self.clients());
        rows.extend(self.replication());
        rows.extend(self.namespaces());
        if self.config.topology.myid().is_some() {
            rows.push(("quorum_size", gauge(status.roster.voters().count()), "Voters in the ensemble"));
        }
        if status.is_leader() {
            rows.extend(leader(status, &self.metrics.proposal_size));
        }
        rows.into_iter().map(|(name, reading, help)| Figure { name, help, reading }).collect()
    }

    #[rustfmt::skip]
    fn state(&self, status: &Status) -> Vec<Row<'_>> {
        let mut rows = vec![
            ("uptime", gauge(self.started.elapsed().as_millis()), "Milliseconds since the member started"),
            ("znode_count", gauge(status.node_count()), "Znodes, with the root counted twice"),
            ("approximate_data_size", gauge(status.data_size), "Bytes of all paths and values"),
            ("ephemerals_count", gauge(status.ephemerals), "Ephemeral znodes"),
            ("watch_count", gauge(status.watches), "Watches on this member"),
            ("global_sessions", gauge(status.global_sessions), "Sessions in the ensemble"),
            ("local_sessions", gauge(status.local_sessions), "Sessions that only this member knows"),
            ("zabra_serving", gauge(status.mode.is_some()), "1 while the member serves clients"),
            ("zabra_leading", gauge(matches!(status.mode, Some(Mode::Leader | Mode::Standalone))),
                "1 while the member leads or stands alone"),
            ("zabra_log_bytes", gauge(status.log_size), "Size of the log on disk"),
            ("zabra_snapshot_bytes", gauge(status.snapshot_size), "Size of the snapshots on disk"),
        ];
        rows.extend(environment::open_files().map(|n| ("open_file_descriptor_count", gauge(n), "Open files")));
        let limit = environment::max_open_files();
        rows.extend(limit.map(|n| ("max_file_descriptor_count", gauge(n), "Limit on open files")));
        rows
    }

    fn disks(&self) -> [Row<'_>; 2] {
        let storage = &self.config.storage;
        let spaces = [("log", &storage.log_dir), ("snapshots", &storage.data_dir)]
            .map(|(key, dir)| Some((key, environment::space(dir)?)));
        let keyed = |bytes: fn(&Space) -> u64| {
            Keyed(spaces.iter().flatten().map(|(key, it)| (key.to_string(), gauge(bytes(it)))).collect())
        };
        [
            ("zabra_disk_free_bytes", keyed(|it| it.free), "Room left on the disk of the log or snapshots"),
            ("zabra_disk_size_bytes", keyed(|it| it.size), "Size of the disk of the log or snapshots"),
        ]
    }

    #[rustfmt::skip]
    fn clients(&self) -> Vec<Row<'_>> {
        let it = &*self.metrics;
        let (latency, [last, min, max]) = (it.latency.totals(), it.response_size.last_min_max());
        let fired = |event| Summary(it.watches_fired(event).totals());
        vec![
            ("num_alive_connections", gauge(it.connection_count()), "Client connections"),
            ("outstanding_requests", gauge(it.outstanding_requests()), "Requests not yet answered"),
            ("packets_received", gauge(it.packets_received.get()), "Requests received"),
            ("packets_sent", gauge(it.packets_sent.get()), "Replies and watch events sent"),
            ("avg_latency", Average(rounded(millis(latency.mean()))), "Mean milliseconds of a request"),
            ("min_latency", gauge(whole_millis(latency.min)), "Milliseconds of the fastest request"),
            ("max_latency", gauge(whole_millis(latency.max)), "Milliseconds of the slowest request"),
            ("readlatency", Latency(&it.read_latency), "Milliseconds from a read's arrival to its reply"),
            ("updatelatency", Latency(&it.update_latency),
                "Milliseconds from a write's arrival to its reply"),
            ("last_client_response_size", Gauge(last), "Bytes of the last reply"),
            ("min_client_response_size", Gauge(min), "Bytes of the smallest reply"),
            ("max_client_response_size", Gauge(max), "Bytes of the largest reply"),
            ("bytes_received_count", Counter(it.bytes_received.get()), "Bytes of requests"),
            ("response_bytes", Counter(it.response_bytes.get()), "Bytes of replies"),
            ("watch_bytes", Counter(it.watch_bytes.get()), "Bytes of watch events"),
            ("node_created_watch_count", fired(EventType::Created), "Watches fired by a creation"),
            ("node_deleted_watch_count", fired(EventType::Deleted), "Watches fired by a deletion"),
            ("node_changed_watch_count", fired(EventType::DataChanged), "Watches fired by a new value"),
            ("node_children_watch_count", fired(EventType::ChildrenChanged),
                "Watches fired by a change of children"),
            ("connection_request_count", Counter(it.connection_requests.get()),
                "Session handshakes received"),
            ("connection_revalidate_count", Counter(it.sessions_resumed.get()),
                "Handshakes for an existing session"),
            ("connection_rejected", Counter(it.connections_rejected.get()), "Connections refused"),
            ("connection_drop_count", Counter(it.connections_dropped.get()),
                "Connections that ended with their session open"),
            ("sessionless_connections_expired", Counter(it.sessionless_connections_expired.get()),
                "Connections closed for lack of a handshake"),
            ("stale_sessions_expired", Counter(it.sessions_expired.get()), "Sessions expired"),
            ("auth_failed_count", gauge(it.auth_failures.get()), "Failed authentications"),
            ("unsuccessful_handshake", Counter(it.failed_tls_handshakes.get()), "Failed TLS handshakes"),
        ]
    }

    #[rustfmt::skip]
    fn replication(&self) -> Vec<Row<'_>> {
        let it = &*self.metrics;
        vec![
            ("looking_count", Counter(it.elections.get()),
                "Times that the member began to look for a leader"),
            ("proposal_count", Counter(it.proposals.get()), "Entries proposed as leader"),
            ("commit_count", Counter(it.commits.get()), "Entries committed"),
            ("diff_count", Counter(it.diffs_sent.get()), "Members caught up from the log"),
            ("snap_count", Counter(it.snapshots_sent.get()), "Members caught up from a snapshot"),
            ("digest_mismatches_count", Counter(it.digest_mismatches.get()),
                "Times that the tree differed from a peer's"),
            ("election_time", Time(&it.election_time), "Milliseconds to find a leader"),
            ("follower_sync_time", Time(&it.follower_sync_time),
                "Milliseconds to catch up with a new leader"),
            ("unavailable_time", Time(&it.unavailable_time),
                "Milliseconds from losing a leader to serving with one"),
            ("quorum_ack_latency", Latency(&it.quorum_ack_latency),
                "Milliseconds from proposal to commit on the leader"),
            ("propagation_latency", Latency(&it.propagation_latency),
                "Milliseconds from proposal to being applied here"),
            ("fsynctime", Time(&it.fsync_time), "Milliseconds to write and sync the log"),
            ("snapshottime", Time(&it.snapshot_time), "Milliseconds to write a snapshot"),
            ("dbinittime", Time(&it.load_time), "Milliseconds to load the snapshot and log"),
        ]
    }

    #[rustfmt::skip]
    fn namespaces(&self) -> Vec<Row<'_>> {
        let (it, quotas) = (&*self.metrics, self.member.quotas());
        let keyed = |totals: Vec<(String, Totals)>, reading: fn(Totals) -> Reading<'static>| {
            Keyed(totals.into_iter().map(|(name, totals)| (name, reading(totals))).collect())
        };
        vec![
            ("read_per_namespace", keyed(it.reads.totals(), Summary), "Bytes read"),
            ("write_per_namespace", keyed(it.writes.totals(), Summary), "Bytes written"),
            ("quota_exceeded_error_per_namespace", keyed(it.quota_errors.totals(), |all| Counter(all.count)),
                "Writes that a quota refused"),
            ("quota_count_limit_per_namespace", sum_by_namespace(&quotas, |quota| quota.count_limit),
                "Znodes that quotas allow"),
            ("quota_bytes_limit_per_namespace", sum_by_namespace(&quotas, |quota| quota.bytes_limit),
                "Bytes that quotas allow"),
            ("quota_count_usage_per_namespace", sum_by_namespace(&quotas, |quota| Some(quota.count)),
                "Znodes under quotas"),
            ("quota_bytes_usage_per_namespace", sum_by_namespace(&quotas, |quota| Some(quota.bytes)),
                "Bytes under quotas"),
        ]
    }
}

#[rustfmt::skip]
fn leader(status: &Status, proposal_size: &Sizes) -> Vec<Row<'static>> {
    let [last, min, max] = proposal_size.last_min_max();
    let synced = |wanted: &dyn Fn(&Learner) -> bool| {
        gauge(status.learners.iter().filter(|it| it.caught_up && wanted(it)).count())
    };
    let lags = status.learners.iter().map(|learner| (learner.myid.to_string(), gauge(learner.lag)));
    vec![
        ("leader_uptime", gauge(status.leader_uptime.as_millis()), "Milliseconds as leader"),
        ("learners", gauge(status.learners.len()), "Members that the leader feeds"),
        ("synced_followers", synced(&|it| it.votes), "Voters that keep up"),
        ("synced_non_voting_followers", synced(&|it| !it.votes && status.roster.is_voter(it.myid)),
            "Members that keep up and await a vote"),
        ("synced_observers", gauge(status.synced_observers().count()), "Observers that keep up"),
        ("pending_syncs", gauge(status.pending_syncs), "Sync requests that await a quorum"),
        ("last_proposal_size", Gauge(last), "Bytes of the last proposed batch"),
        ("min_proposal_size", Gauge(min), "Bytes of the smallest proposed batch"),
        ("max_proposal_size", Gauge(max), "Bytes of the largest proposed batch"),
        ("zabra_learner_lag", Keyed(lags.collect()),
            "Committed entries that the member with this myid has not acknowledged"),
    ]
}

fn sum_by_namespace(quotas: &[Quota], value: fn(&Quota) -> Option<u64>) -> Reading<'static> {
    let mut sums = BTreeMap::<String, u64>::new();
    for (quota, value) in quotas.iter().filter_map(|quota| Some((quota, value(quota)?))) {
        let sum = sums.entry(String::from_utf8_lossy(namespace(quota.path.as_bytes())).into()).or_default();
        *sum = sum.saturating_add(value);
    }
    Keyed(sums.into_iter().map(|(name, sum)| (name, gauge(sum))).collect())
}
