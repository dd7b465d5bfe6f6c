//! Entries that wait for their zxids.

use std::collections::VecDeque;

use bytes::Bytes;
use zabra_base::{Batch, BatchKind, EntryIter, Epoch, WallTime, Zxid};

use crate::context::Context;

#[derive(Debug, Default)]
pub struct Proposals {
    /// Each submission, with the number of entries in it.
    waiting: VecDeque<(Bytes, u32)>,
    bytes: usize,
}

/// The epoch has no zxids left.
pub struct CounterEnded;

impl Proposals {
    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    /// Returns false if the entries are malformed or there is no room for them.
    #[must_use]
    pub fn push(&mut self, entries: Bytes, limit: usize) -> bool {
        let count = EntryIter::count_exactly(&entries).filter(|&count| count > 0 && self.bytes < limit);
        let Some(count) = count else { return false };
        self.bytes += entries.len();
        self.waiting.push_back((entries, count));
        true
    }

    /// Proposes all that waits, in as few batches as their size allows.
    pub fn flush(&mut self, cx: &mut Context, epoch: Epoch, time: WallTime) -> Result<(), CounterEnded> {
        while let Some((first, mut count)) = self.waiting.pop_front() {
            let mut size = first.len();
            let mut parts = vec![first];
            let limit = cx.settings.limits.batch;
            while let Some((next, more)) = self.waiting.pop_front_if(|(next, _)| size + next.len() <= limit) {
                (size, count) = (size + next.len(), count + more);
                parts.push(next);
            }
            self.bytes -= size;
            let payload = if parts.len() == 1 { parts.remove(0) } else { parts.concat().into() };
            propose(cx, epoch, time, BatchKind::Entries, payload, count)?;
        }
        Ok(())
    }
}

pub fn propose(
    cx: &mut Context,
    epoch: Epoch,
    time: WallTime,
    kind: BatchKind,
    payload: Bytes,
    count: u32,
) -> Result<(), CounterEnded> {
    let prev = cx.log.last();
    let last = prev.max(Zxid::new(epoch, 0)).checked_add(count);
    let last = last.filter(|last| last.counter() <= cx.settings.limits.last_counter).ok_or(CounterEnded)?;
    cx.append(Batch { prev, last, committed: cx.log.committed(), time, kind, payload });
    Ok(())
}
