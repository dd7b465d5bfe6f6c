//! Entries on their way to the log: on the leader until they get their zxids, and on a learner until
//! it forwards them.
//!
//! A lone submission never waits. One that arrives while the member is busy with earlier entries waits
//! briefly for company, because each batch costs every member a message and a sync.

use std::{collections::VecDeque, time::Instant};

use bytes::Bytes;
use zabra_base::EntryIter;

use crate::context::Context;

#[derive(Debug, Default)]
pub struct Submissions {
    waiting: VecDeque<Run>,
    bytes: usize,
    /// Set at each release, so that a slow disk or a distant quorum still has several batches in flight.
    gathers_until: Option<Instant>,
}

#[derive(Debug)]
pub struct Run {
    pub entries: Bytes,
    pub count: u32,
}

impl Submissions {
    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    /// Takes this member's own entries, which its clients' limits bound.
    pub fn push_own(&mut self, entries: Bytes) {
        assert!(self.push(entries, usize::MAX), "a member submits only whole entries");
    }

    /// Returns false if the entries are malformed or there is no room for them.
    #[must_use]
    pub fn push(&mut self, entries: Bytes, limit: usize) -> bool {
        let count = EntryIter::count_exactly(&entries).filter(|&count| count > 0 && self.bytes < limit);
        let Some(count) = count else { return false };
        self.bytes += entries.len();
        self.waiting.push_back(Run { entries, count });
        true
    }

    /// Gives out all that waits, in as few runs as their size allows, or else nothing for now.
    pub fn release(&mut self, cx: &Context, is_busy: bool) -> impl Iterator<Item = Run> + use<'_> {
        let limit = cx.settings.limits.batch;
        let holds = self.is_empty() || (is_busy && self.bytes < limit && self.deadline(cx).is_some());
        if !holds {
            self.gathers_until = Some(cx.now + cx.timing().gathering());
        }
        std::iter::from_fn(move || if holds { None } else { self.pop_joined(limit) })
    }

    /// When what waits for company must leave without.
    pub fn deadline(&self, cx: &Context) -> Option<Instant> {
        self.gathers_until.filter(|&until| cx.now < until && !self.is_empty())
    }

    fn pop_joined(&mut self, limit: usize) -> Option<Run> {
        let mut run = self.waiting.pop_front()?;
        let (mut size, mut joined) = (run.entries.len(), Vec::new());
        while let Some(next) = self.waiting.pop_front_if(|next| size + next.entries.len() <= limit) {
            if joined.is_empty() {
                joined.reserve(self.bytes.min(limit));
                joined.extend_from_slice(&run.entries);
            }
            joined.extend_from_slice(&next.entries);
            (size, run.count) = (joined.len(), run.count + next.count);
        }
        self.bytes -= size;
        Some(if joined.is_empty() { run } else { Run { entries: joined.into(), ..run } })
    }
}
