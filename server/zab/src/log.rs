//! The end of the log that is in memory, and the membership that it implies.

use std::collections::VecDeque;

use zabra_base::{Batch, BatchKind, Zxid};

use crate::Membership;

/// Every mark lies between two batches, and `delivered <= committed <= last`.
#[derive(Debug, Default)]
pub struct Log {
    /// All that is not yet delivered and durable, and some older batches for learners.
    batches: VecDeque<Held>,
    /// The summed weight of all batches ever held. Differences give the weight of a range.
    total_weight: usize,
    last: Zxid,
    durable: Zxid,
    committed: Zxid,
    delivered: Zxid,
    /// The voters as of `delivered`; empty while the charter's still hold.
    delivered_membership: Membership,
    later_memberships: VecDeque<(Zxid, Membership)>,
}

#[derive(Debug)]
struct Held {
    batch: Batch,
    weight_before: usize,
}

impl Log {
    /// The log that continues a snapshot.
    pub fn after_snapshot(zxid: Zxid, membership: Membership) -> Self {
        Self {
            last: zxid,
            durable: zxid,
            committed: zxid,
            delivered: zxid,
            delivered_membership: membership,
            ..Self::default()
        }
    }

    /// Takes the next batch from disk at start-up. Returns false if it cannot follow the last one.
    #[must_use]
    pub fn replay(&mut self, batch: Batch) -> bool {
        if !self.accepts(&batch) {
            return false;
        }
        let committed = batch.committed;
        self.append(batch);
        self.durable = self.last;
        self.commit(committed);
        self.trim(0);
        true
    }

    /// The next batch to apply.
    pub fn next_committed(&mut self) -> Option<Batch> {
        let batch = self.after(self.delivered)?.next().filter(|batch| batch.last <= self.committed)?.clone();
        self.delivered = batch.last;
        if let Some((_, membership)) = self.later_memberships.pop_front_if(|(zxid, _)| *zxid == batch.last) {
            self.delivered_membership = membership;
        }
        Some(batch)
    }

    pub fn last(&self) -> Zxid {
        self.last
    }

    pub fn durable(&self) -> Zxid {
        self.durable
    }

    pub fn committed(&self) -> Zxid {
        self.committed
    }

    pub fn delivered(&self) -> Zxid {
        self.delivered
    }

    /// The voters as of the last delivered batch, for a snapshot.
    pub fn delivered_membership(&self) -> &Membership {
        &self.delivered_membership
    }

    /// The voters now: a change takes effect when it is appended.
    pub fn membership(&self) -> &Membership {
        self.membership_at(self.last)
    }

    pub(crate) fn membership_at(&self, zxid: Zxid) -> &Membership {
        let change = self.later_memberships.iter().rfind(|(changed, _)| *changed <= zxid);
        change.map_or(&self.delivered_membership, |(_, membership)| membership)
    }

    pub(crate) fn is_changing_membership(&self) -> bool {
        self.later_memberships.back().is_some_and(|(zxid, _)| *zxid > self.committed)
    }

    pub(crate) fn found(&mut self, founders: Membership) {
        if self.delivered_membership.0.is_empty() {
            self.delivered_membership = founders;
        }
    }

    /// The batches after `zxid`, unless it is older than those in memory or not in this history.
    pub(crate) fn after(&self, zxid: Zxid) -> Option<impl Iterator<Item = &Batch>> {
        let index = self.index_after(zxid);
        let boundary = self.batches.get(index).map_or(self.last, |held| held.batch.prev);
        (boundary == zxid).then(|| self.batches.range(index..).map(|held| &held.batch))
    }

    /// Whether the batches after `zxid` could only be on disk.
    pub(crate) fn has_evicted(&self, zxid: Zxid) -> bool {
        zxid < self.batches.front().map_or(self.last, |held| held.batch.prev)
    }

    /// The weight of the batches that must stay in memory.
    pub(crate) fn backlog(&self) -> usize {
        let first = self.batches.get(self.index_after(self.delivered.min(self.durable)));
        first.map_or(0, |held| self.total_weight - held.weight_before)
    }

    pub(crate) fn accepts(&self, batch: &Batch) -> bool {
        batch.prev == self.last
            && batch.last > batch.prev
            && (batch.kind == BatchKind::Entries || Membership::decode(&batch.payload).is_some())
    }

    pub(crate) fn append(&mut self, batch: Batch) {
        assert!(self.accepts(&batch), "batch {:?} cannot follow {:?}", batch.last, self.last);
        if batch.kind == BatchKind::Membership {
            self.later_memberships.extend(Membership::decode(&batch.payload).map(|new| (batch.last, new)));
        }
        self.last = batch.last;
        let weight_before = self.total_weight;
        self.total_weight += batch.weight();
        self.batches.push_back(Held { batch, weight_before });
    }

    pub(crate) fn truncate_after(&mut self, zxid: Zxid) {
        assert!(zxid >= self.committed, "cutting at {zxid:?} would lose committed entries");
        while let Some(cut) = self.batches.pop_back_if(|held| held.batch.last > zxid) {
            self.total_weight = cut.weight_before;
        }
        self.later_memberships.retain(|(changed, _)| *changed <= zxid);
        self.last = zxid;
        self.durable = self.durable.min(zxid);
    }

    pub(crate) fn commit(&mut self, zxid: Zxid) {
        self.committed = self.committed.max(zxid.min(self.last));
    }

    pub(crate) fn mark_durable(&mut self, zxid: Zxid) {
        self.durable = zxid;
    }

    /// Forgets batches that are delivered and durable, until those weigh at most `cache`.
    pub(crate) fn trim(&mut self, cache: usize) {
        let keep_from = (self.total_weight - self.backlog()).saturating_sub(cache);
        while self.batches.pop_front_if(|held| held.weight_before < keep_from).is_some() {}
    }

    fn index_after(&self, zxid: Zxid) -> usize {
        // Nearly all lookups are for one of the last few batches.
        let recent = self.batches.iter().rev().take(8).position(|held| held.batch.last <= zxid);
        recent.map_or_else(
            || self.batches.partition_point(|held| held.batch.last <= zxid),
            |later| self.batches.len() - later,
        )
    }
}
