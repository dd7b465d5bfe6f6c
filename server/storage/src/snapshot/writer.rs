use std::io;

use super::{
    Draft, SnapshotInfo,
    format::{self, Header, MAX_BLOCK},
};
use crate::{Disk, Result, envelope::Envelope, name::Lineage};

/// Takes the body of a snapshot, on any thread. It buffers by itself. Dropping it abandons the snapshot.
/// The snapshot directory stays locked while it lives.
pub struct SnapshotWriter<D: Disk> {
    draft: Draft<D>,
    block: Vec<u8>,
    origin: Origin,
}

/// The log as it was when a snapshot began.
#[derive(Clone, Copy, Debug)]
pub struct Origin {
    pub lineage: Lineage,
    pub log_written: u64,
}

/// A durable snapshot, for [`Store::record_snapshot`](crate::Store::record_snapshot).
#[derive(Debug)]
#[must_use]
pub struct FinishedSnapshot {
    pub info: SnapshotInfo,
    pub(crate) origin: Origin,
}

impl<D: Disk> SnapshotWriter<D> {
    pub(crate) fn new(mut draft: Draft<D>, origin: Origin) -> Result<Self> {
        draft.append(&Header(draft.zxid).encode())?;
        Ok(Self { draft, block: Vec::new(), origin })
    }

    pub fn finish(self) -> Result<FinishedSnapshot> {
        let origin = self.origin;
        let draft = self.into_draft()?;
        let info = SnapshotInfo { zxid: draft.zxid, size: draft.size };
        draft.publish(origin.lineage)?;
        Ok(FinishedSnapshot { info, origin })
    }

    pub(crate) fn into_draft(mut self) -> Result<Draft<D>> {
        if !self.block.is_empty() {
            self.write_block()?;
        }
        // An empty block marks the end.
        self.write_block()?;
        Ok(self.draft)
    }

    fn write_block(&mut self) -> Result<()> {
        self.draft.append(&format::block_header(self.draft.zxid, self.draft.size, &self.block))?;
        self.draft.append(&self.block)?;
        self.block.clear();
        Ok(())
    }
}

impl<D: Disk> io::Write for SnapshotWriter<D> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.block.len() == MAX_BLOCK {
            self.write_block().map_err(io::Error::other)?;
        }
        let taken = bytes.len().min(MAX_BLOCK - self.block.len());
        self.block.extend_from_slice(&bytes[..taken]);
        Ok(taken)
    }

    /// Nothing counts until [`Self::finish`].
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
