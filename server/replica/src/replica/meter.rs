//! Turns what the replica sees into metrics and log lines.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use zabra_base::{Batch, Zxid};
use zabra_monitor::Metrics;
use zabra_wire::EventType;
use zabra_zab::{Phase, Problem, Status, ToLearner};

const WARNING_INTERVAL: Duration = Duration::from_secs(10);

pub struct Meter {
    phase: Phase,
    phase_since: Instant,
    unavailable_since: Instant,
    problem: Option<Problem>,
    /// On the leader, when each uncommitted batch was proposed.
    proposed: VecDeque<(Zxid, Instant)>,
    next_warning: Instant,
}

impl Meter {
    pub fn new(now: Instant) -> Self {
        let proposed = VecDeque::new();
        Self {
            phase: Phase::Blank,
            phase_since: now,
            unavailable_since: now,
            problem: None,
            proposed,
            next_warning: now,
        }
    }

    pub fn phase(&self) -> (Phase, Instant) {
        (self.phase, self.phase_since)
    }

    pub fn observe(&mut self, metrics: &Metrics, status: &Status, now: Instant) {
        if let Some(problem) = status.problem.filter(|_| self.problem.is_none() || self.may_warn(now)) {
            self.next_warning = now + WARNING_INTERVAL;
            tracing::error!("{problem}");
        }
        self.problem = status.problem;
        if status.phase == self.phase {
            return;
        }
        let serves = |phase| matches!(phase, Phase::Leading | Phase::Following | Phase::Observing);
        match (self.phase, status.phase) {
            (_, Phase::Looking) => metrics.elections.increment(),
            (Phase::Looking, _) => metrics.election_time.observe(now - self.phase_since, 1),
            (Phase::Syncing, Phase::Following | Phase::Observing) => {
                metrics.follower_sync_time.observe(now - self.phase_since, 1);
            }
            _ => {}
        }
        match (serves(self.phase), serves(status.phase)) {
            (true, false) => self.unavailable_since = now,
            (false, true) => metrics.unavailable_time.observe(now - self.unavailable_since, 1),
            _ => {}
        }
        let (leader, epoch, zxid) = (status.leader.map(|id| id.0), status.epoch.0, status.logged);
        if status.problem.is_none() {
            tracing::info!(leader, epoch, %zxid, "{}", format!("{:?}", status.phase).to_lowercase());
        }
        (self.phase, self.phase_since) = (status.phase, now);
        self.proposed.clear();
    }

    pub fn appended(&mut self, metrics: &Metrics, batch: &Batch, now: Instant) {
        metrics.proposals.add(batch.entries_len().into());
        if self.phase == Phase::Leading {
            metrics.proposal_size.observe(batch.payload.len());
            self.proposed.push_back((batch.last, now));
        }
    }

    pub fn applied(&mut self, metrics: &Metrics, last: Zxid, entries: u64, age: Duration, now: Instant) {
        metrics.commits.add(entries);
        metrics.propagation_latency.observe(age, entries);
        if let Some((_, proposed)) = self.proposed.pop_front_if(|(zxid, _)| *zxid <= last) {
            metrics.quorum_ack_latency.observe(now - proposed, entries);
        }
    }

    /// Keeps a warning that every request could cause from flooding the log.
    pub fn may_warn(&mut self, now: Instant) -> bool {
        let may = now >= self.next_warning;
        if may {
            self.next_warning = now + WARNING_INTERVAL;
        }
        may
    }
}

pub fn sent(metrics: &Metrics, message: &ToLearner) {
    match message {
        // Every sync ends with a DIFF, also one that began with a snapshot.
        ToLearner::NewLeader => metrics.diffs_sent.increment(),
        ToLearner::Snapshot(chunk) if chunk.offset == 0 => metrics.snapshots_sent.increment(),
        _ => {}
    }
}

/// `fired` is in the order of the events' codes.
pub fn watches_fired(metrics: &Metrics, fired: [u64; 4]) {
    use EventType::*;
    for (event, count) in [Created, Deleted, DataChanged, ChildrenChanged].into_iter().zip(fired) {
        metrics.watches_fired(event).observe(count, count.min(1));
    }
}
