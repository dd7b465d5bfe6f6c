//! The log at start-up: first read it, changing nothing, and only then repair its end.

use std::collections::VecDeque;

use zabra_base::Zxid;

use super::{Log, Segment, Sequence, StateFile, record};
use crate::{Damage, Disk, Fault, Restore, Result, dir::Dir, error::catch_damage, name::Name};

const REWRITE_STEP: usize = 1 << 20;

impl<D: Disk> Log<D> {
    /// Finds the unbroken run of segments that ends with the newest. Also returns what to report
    /// should no snapshot reach the start of that run. Call [`Self::replay`] next.
    pub fn load(dir: &Dir<D>, segment_size: u64) -> Result<(Self, Damage)> {
        let state_file = StateFile::load(dir)?;
        let state = state_file.get();
        let mut segments = VecDeque::from([Segment::load(dir, state.lineage, state.segment)?]);
        let file = dir.open(segments[0].name())?;
        let gap = loop {
            let earlier = Sequence(segments[0].sequence.0.wrapping_sub(1));
            match catch_damage(Segment::load(dir, state.lineage, earlier))? {
                // Segments are found by bisection, so their starts must be in order.
                Ok(segment) if segment.start().after > segments[0].start().after => {
                    break Fault::BadBytes.at(dir.path_of(segment.name()), 0);
                }
                Ok(segment) => segments.push_front(segment),
                Err(damage) => break damage,
            }
        };
        let (oldest, start) = (&segments[0], segments[0].start());
        let is_older = |name| matches!(name, Name::Segment(sequence) if sequence < oldest.sequence);
        let gap = if dir.list()?.into_iter().any(is_older) {
            gap
        } else {
            Fault::NoSnapshot(start.after).at(dir.path_of(oldest.name()), 0)
        };
        let log = Self {
            dir: dir.clone(),
            segment_size,
            state: state_file,
            segments,
            file,
            synced: start.offset,
            unwritten: Vec::new(),
            last: start.after,
            written: 0,
        };
        Ok((log, gap))
    }

    pub fn is_whole_history(&self) -> bool {
        self.start() == Zxid::ZERO && !self.state.get().installed
    }

    /// Gives `restore` each batch after `from`, and finds the end of the log.
    pub fn replay(&mut self, from: Zxid, restore: &mut impl Restore) -> Result<()> {
        let state = self.state.get();
        let mut reached = from;
        for index in self.segment_holding(from).unwrap_or(0)..self.segments.len() {
            let known_end = self.end_of(index);
            let mut reader = self.segments[index].read_near(&self.dir, from)?;
            loop {
                let here = reader.position();
                (self.synced, self.last) = (here.offset, here.after);
                let is_sealed = known_end.is_some() || here.offset < state.sealed;
                if known_end == Some(here.after) || (state.truncating && !is_sealed) {
                    break;
                }
                match reader.next()? {
                    Some(batch) if batch.prev == reached => {
                        reached = batch.last;
                        self.written += record::size(batch.payload.len()) as u64;
                        restore.batch(batch);
                    }
                    Some(_) => {}
                    None if is_sealed || reader.was_synced_here()? => return Err(reader.damage().into()),
                    None => break,
                }
            }
        }
        if reached != self.last {
            return Err(Fault::SnapshotOutsideLog(from).at(self.file.path(), self.synced).into());
        }
        Ok(())
    }

    /// Makes what was replayed durable, and removes the rest.
    pub fn repair(&mut self) -> Result<()> {
        // After a failed sync Linux keeps the pages but forgets that they are dirty. Syncing again
        // would skip them, so what no seal vouches for is written anew.
        for offset in (self.state.get().sealed..self.synced).step_by(REWRITE_STEP) {
            self.file
                .write(offset, &self.file.read(offset, REWRITE_STEP.min((self.synced - offset) as usize))?)?;
        }
        // The state that was read may not be durable yet, and it is what justifies the cut.
        self.state.save(self.state.get())?;
        self.cut_tail()?;
        self.dir.remove_if(|name| matches!(name, Name::Segment(_)) && !self.holds(name))?;
        Ok(())
    }
}
