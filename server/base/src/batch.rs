use bytes::{BufMut, Bytes};

use crate::Zxid;

/// Milliseconds since 1970 on the leader's clock. It fills Stats and decides no timeout.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct WallTime(pub i64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BatchKind {
    /// The payload is [`Entries`] for the tree.
    Entries,
    /// The payload is a new set of voters, in ZAB's encoding. It takes one zxid.
    Membership,
}

/// Consecutive entries of one epoch, as the leader proposed them.
///
/// A batch is never split: every commit, truncation and snapshot falls between two batches.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Batch {
    /// The last zxid of the batch before this one.
    pub prev: Zxid,
    /// The zxid of this batch's last entry.
    pub last: Zxid,
    /// What was known to be committed when this batch was proposed. Start-up applies that far.
    pub committed: Zxid,
    pub time: WallTime,
    pub kind: BatchKind,
    pub payload: Bytes,
}

impl Batch {
    /// The entries for the tree, each with its zxid.
    pub fn entries(&self) -> impl Iterator<Item = (Zxid, &[u8])> {
        let (epoch, before) = (self.last.epoch(), self.last.counter() - self.entries_len());
        let payload: &[u8] = if self.kind == BatchKind::Entries { &self.payload } else { &[] };
        (before..self.last.counter()).map(move |n| Zxid::new(epoch, n + 1)).zip(EntryIter::new(payload))
    }

    /// How many zxids the batch takes.
    pub fn entries_len(&self) -> u32 {
        let before = if self.prev.epoch() == self.last.epoch() { self.prev.counter() } else { 0 };
        self.last.counter().saturating_sub(before)
    }

    /// The memory that the batch holds, for bounding queues.
    pub fn weight(&self) -> usize {
        size_of::<Self>() + self.payload.len()
    }
}

/// Opaque entries laid end to end, each behind its 32-bit length.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Entries(Vec<u8>);

impl Entries {
    pub fn reserve(&mut self, bytes: usize) {
        self.0.reserve(bytes);
    }

    /// Adds the entry that `write` appends to the buffer.
    pub fn push_with(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        let start = self.0.len();
        self.0.put_u32_le(0);
        write(&mut self.0);
        let length = u32::try_from(self.0.len() - start - 4).expect("request sizes are limited");
        self.0[start..start + 4].copy_from_slice(&length.to_le_bytes());
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn byte_len(&self) -> usize {
        self.0.len()
    }

    pub fn into_bytes(self) -> Bytes {
        self.0.into()
    }
}

/// Reads [`Entries`]. It stops at bytes that are not a whole entry.
pub struct EntryIter<'a>(&'a [u8]);

impl<'a> EntryIter<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    /// How many entries `bytes` holds, if it holds nothing else.
    pub fn count_exactly(bytes: &[u8]) -> Option<u32> {
        let mut entries = EntryIter::new(bytes);
        let count = entries.by_ref().count();
        u32::try_from(count).ok().filter(|_| entries.0.is_empty())
    }
}

impl<'a> Iterator for EntryIter<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        let (length, rest) = self.0.split_first_chunk()?;
        let (entry, rest) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        self.0 = rest;
        Some(entry)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Epoch;

    fn two_entries() -> Bytes {
        let mut entries = Entries::default();
        entries.push_with(|out| out.extend(b"one"));
        entries.push_with(|out| out.extend(b"two"));
        entries.into_bytes()
    }

    #[test]
    fn a_new_epoch_numbers_its_entries_from_one() {
        let zxid = |epoch, counter| Zxid::new(Epoch(epoch), counter);
        let batch = Batch {
            prev: zxid(1, 7),
            last: zxid(2, 2),
            committed: Zxid::ZERO,
            time: WallTime(0),
            kind: BatchKind::Entries,
            payload: two_entries(),
        };
        let entries: Vec<_> = batch.entries().collect();
        assert_eq!(entries, [(zxid(2, 1), &b"one"[..]), (zxid(2, 2), b"two")]);
    }

    #[test]
    fn a_cut_entry_is_not_counted_as_whole() {
        let bytes = two_entries();
        assert_eq!(EntryIter::count_exactly(&bytes), Some(2));
        assert_eq!(EntryIter::count_exactly(&bytes[..bytes.len() - 1]), None);
    }
}
