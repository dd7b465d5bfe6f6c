//! The log: batches in a chain of segments, and the state file that says where the chain ends.

mod read;
mod record;
mod recovery;
mod segment;
mod state;

use std::collections::VecDeque;

pub use read::LogRead;
use segment::{FIRST_RECORD, Position, Segment};
use state::{State, StateFile};
use zabra_base::{Batch, Epochs, Zxid};

use crate::{
    Disk, Error, Purged, Result,
    dir::{Dir, File},
    name::{Lineage, Name, Sequence},
};

/// A sync that grows the file must also write the file system's metadata. So a small one brings
/// zeros along, and the following syncs overwrite them. For large syncs, writing every byte twice
/// would cost more than the metadata does.
const SMALL_SYNC: usize = 64 << 10;
const ZEROS_AHEAD: u64 = 256 << 10;
/// Written pages leave the system's cache this many bytes at a time.
const CACHED_STRIDE: u64 = 2 << 20;
/// A larger buffer is given back after its sync.
const KEPT_BUFFER: usize = 4 << 20;

pub struct Log<D: Disk> {
    dir: Dir<D>,
    segment_size: u64,
    state: StateFile<D>,
    /// Oldest first, and never empty.
    segments: VecDeque<Segment>,
    /// The newest segment's file, and how far it is synced.
    file: File<D>,
    synced: u64,
    /// The records that follow `synced`.
    unwritten: Vec<u8>,
    last: Zxid,
    /// The bytes of all records replayed and appended.
    written: u64,
}

impl<D: Disk> Log<D> {
    /// Writes the files of an empty log.
    pub fn create(dir: &Dir<D>, lineage: Lineage) -> Result<()> {
        let segment = Segment::create(dir, lineage, Sequence::FIRST, Zxid::ZERO)?.sequence;
        let epochs = Epochs::default();
        let state =
            State { epochs, lineage, segment, sealed: FIRST_RECORD, truncating: false, installed: false };
        StateFile::create(dir, state)
    }

    /// The zxid that the oldest batch follows.
    pub fn start(&self) -> Zxid {
        self.segments[0].start().after
    }

    pub fn last(&self) -> Zxid {
        self.last
    }

    pub fn epochs(&self) -> Epochs {
        self.state.get().epochs
    }

    pub fn lineage(&self) -> Lineage {
        self.state.get().lineage
    }

    pub fn size(&self) -> u64 {
        self.segments.iter().map(|segment| segment.size).sum()
    }

    pub fn written(&self) -> u64 {
        self.written
    }

    pub fn append(&mut self, batch: &Batch) -> Result<()> {
        if batch.prev != self.last || batch.last <= batch.prev {
            return Err(Error::OutOfOrder { prev: batch.prev, last: batch.last, end: self.last });
        }
        if self.end().offset > FIRST_RECORD && self.end().offset >= self.segment_size {
            self.sync()?;
            self.begin_segment(self.state.get(), self.last)?;
        }
        record::encode(batch, self.newest().salt, self.synced, &mut self.unwritten);
        self.written += record::size(batch.payload.len()) as u64;
        self.last = batch.last;
        let end = self.end();
        self.newest().remember(end);
        Ok(())
    }

    pub fn sync(&mut self) -> Result<()> {
        if self.unwritten.is_empty() {
            return Ok(());
        }
        let (end, size) = (self.end().offset, self.newest().size);
        if end > size && self.unwritten.len() <= SMALL_SYNC {
            let zeros = self.segment_size.saturating_sub(end).min(ZEROS_AHEAD);
            self.unwritten.resize(self.unwritten.len() + zeros as usize, 0);
        }
        self.file.write(self.synced, &self.unwritten)?;
        self.file.sync()?;
        self.newest().size = size.max(self.synced + self.unwritten.len() as u64);
        if end / CACHED_STRIDE > self.synced / CACHED_STRIDE {
            self.file.uncache(end - end % CACHED_STRIDE);
        }
        self.synced = end;
        self.unwritten.clear();
        self.unwritten.shrink_to(KEPT_BUFFER);
        Ok(())
    }

    /// Syncs, then records that it did, together with `epochs`.
    pub fn seal(&mut self, epochs: Epochs) -> Result<()> {
        self.sync()?;
        let state = State { epochs, sealed: self.synced, ..self.state.get() };
        if state == self.state.get() { Ok(()) } else { self.state.save(state) }
    }

    pub fn truncate(&mut self, after: Zxid) -> Result<()> {
        self.sync()?;
        if after == self.last {
            return Ok(());
        }
        let index =
            self.segment_holding(after).filter(|_| after < self.last).ok_or(Error::CannotTruncate(after))?;
        let segment = &mut self.segments[index];
        let mut reader = segment.read_near(&self.dir, after)?;
        while reader.position().after < after {
            reader.expect_next()?;
        }
        let end = reader.position();
        if end.after != after {
            return Err(Error::CannotTruncate(after));
        }
        // A half-done cut could look like damage, so the intent is recorded first.
        self.state.save(State {
            segment: segment.sequence,
            sealed: end.offset,
            truncating: true,
            ..self.state.get()
        })?;
        self.file = self.dir.open(segment.name())?;
        self.dir.remove(self.segments.drain(index + 1..).map(|later| later.name()))?;
        (self.synced, self.last) = (end.offset, after);
        self.cut_tail()
    }

    /// Replaces the log with an empty one of the next lineage, which continues after `zxid`.
    pub fn restart_after(&mut self, zxid: Zxid) -> Result<Purged<D>> {
        self.unwritten.clear();
        self.begin_segment(
            State { lineage: self.lineage().next(), installed: true, ..self.state.get() },
            zxid,
        )?;
        self.remove_oldest(self.segments.len() - 1)
    }

    /// Removes the segments that hold nothing after `zxid`.
    pub fn purge_through(&mut self, zxid: Zxid) -> Result<Purged<D>> {
        self.remove_oldest(self.segment_holding(zxid).unwrap_or(0))
    }

    fn remove_oldest(&mut self, count: usize) -> Result<Purged<D>> {
        self.dir.remove(self.segments.drain(..count).map(|old| old.name()))
    }

    fn begin_segment(&mut self, state: State, after: Zxid) -> Result<()> {
        let segment = Segment::create(&self.dir, state.lineage, state.segment.next(), after)?;
        self.state.save(State { segment: segment.sequence, sealed: FIRST_RECORD, ..state })?;
        self.file = self.dir.open(segment.name())?;
        self.segments.push_back(segment);
        (self.synced, self.last) = (FIRST_RECORD, after);
        Ok(())
    }

    /// Drops what follows the last batch for good, so that no later append can revive a stale record.
    fn cut_tail(&mut self) -> Result<()> {
        let end = self.synced;
        self.file.set_size(end)?;
        self.file.sync()?;
        self.newest().shorten(end);
        self.state.save(State { sealed: end, truncating: false, ..self.state.get() })
    }

    /// The segment with the batch that follows `zxid`, unless the log starts later.
    fn segment_holding(&self, zxid: Zxid) -> Option<usize> {
        self.segments.partition_point(|segment| segment.start().after <= zxid).checked_sub(1)
    }

    /// The last zxid in a segment that is not the newest.
    fn end_of(&self, index: usize) -> Option<Zxid> {
        self.segments.get(index + 1).map(|next| next.start().after)
    }

    fn holds(&self, name: Name) -> bool {
        let range = self.segments[0].sequence..=self.state.get().segment;
        matches!(name, Name::Segment(sequence) if range.contains(&sequence))
    }

    fn end(&self) -> Position {
        Position { after: self.last, offset: self.synced + self.unwritten.len() as u64 }
    }

    fn newest(&mut self) -> &mut Segment {
        self.segments.back_mut().expect("a log has a segment")
    }
}
