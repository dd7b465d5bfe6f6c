//! The small record that says where the log ends. Writing it commits every change but an append.

use bytes::{Buf, BufMut, Bytes, TryGetError};
use zabra_base::{Epoch, Epochs};

use crate::{
    Disk, Result,
    dir::{Dir, File},
    envelope::Envelope,
    error::catch_damage,
    name::{Lineage, Name, Sequence},
};

/// Where the second copy lies: in another sector, also on disks with large ones.
const SECOND_COPY: u64 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct State {
    pub epochs: Epochs,
    pub lineage: Lineage,
    /// The newest segment. Any later one is left over.
    pub segment: Sequence,
    /// That segment is synced at least this far.
    pub sealed: u64,
    /// A truncation is under way: whatever follows `sealed` is void.
    pub truncating: bool,
    /// The lineage began with a snapshot, so the log alone is never the whole history.
    pub installed: bool,
}

/// Holds the state twice, and overwrites both copies in place with one sync.
///
/// Each copy lies within a sector, so after a power cut it is either old or new, and either will
/// do, because the change was not yet reported as done. If one copy rots, the other is as new.
pub struct StateFile<D: Disk> {
    file: File<D>,
    state: State,
}

impl<D: Disk> StateFile<D> {
    pub fn create(dir: &Dir<D>, state: State) -> Result<()> {
        dir.write(Name::State, &both_copies(&state))
    }

    pub fn load(dir: &Dir<D>) -> Result<Self> {
        let file = dir.open(Name::State)?;
        let state = catch_damage(State::read(&file, 0))?.or_else(|_| State::read(&file, SECOND_COPY))?;
        Ok(Self { file, state })
    }

    pub fn get(&self) -> State {
        self.state
    }

    pub fn save(&mut self, state: State) -> Result<()> {
        self.file.write(0, &both_copies(&state))?;
        self.file.sync()?;
        self.state = state;
        Ok(())
    }
}

fn both_copies(state: &State) -> Vec<u8> {
    let copy = state.encode();
    let mut bytes = copy.clone();
    bytes.resize(SECOND_COPY as usize, 0);
    bytes.extend(copy);
    bytes
}

impl Envelope for State {
    const MAGIC: &[u8; 8] = b"ZABRA-ST";

    fn put_body(&self, out: &mut Vec<u8>) {
        out.put_u32_le(self.epochs.accepted.0);
        out.put_u32_le(self.epochs.current.0);
        out.put_u64_le(self.lineage.0);
        out.put_u64_le(self.segment.0);
        out.put_u64_le(self.sealed);
        out.put_u8(self.truncating.into());
        out.put_u8(self.installed.into());
    }

    fn get_body(body: &mut Bytes) -> Result<Self, TryGetError> {
        Ok(Self {
            epochs: Epochs {
                accepted: Epoch(body.try_get_u32_le()?),
                current: Epoch(body.try_get_u32_le()?),
            },
            lineage: Lineage(body.try_get_u64_le()?),
            segment: Sequence(body.try_get_u64_le()?),
            sealed: body.try_get_u64_le()?,
            truncating: body.try_get_u8()? != 0,
            installed: body.try_get_u8()? != 0,
        })
    }
}
