//! The snapshots of the current lineage.

mod draft;
mod format;
mod writer;

use std::collections::BTreeMap;

use bytes::Bytes;
pub use draft::Draft;
pub use writer::{FinishedSnapshot, Origin, SnapshotWriter};
use zabra_base::Zxid;

use crate::{
    Damage, Disk, Error, Purged, Restore, Result,
    dir::Dir,
    error::catch_damage,
    name::{Lineage, Name},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SnapshotInfo {
    pub zxid: Zxid,
    /// Of the file, in bytes.
    pub size: u64,
}

/// A piece of a snapshot file, as it is sent to another member.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SnapshotChunk {
    pub bytes: Bytes,
    pub is_last: bool,
}

pub struct Snapshots<D: Disk> {
    dir: Dir<D>,
    lineage: Lineage,
    sizes: BTreeMap<Zxid, u64>,
    /// The oldest snapshot that was being sent since the last purge.
    in_use: Option<Zxid>,
}

impl<D: Disk> Snapshots<D> {
    /// Lists the snapshots that a log which continues after `log_start` can be replayed on.
    pub fn find(dir: &Dir<D>, lineage: Lineage, log_start: Zxid) -> Result<Self> {
        let mut sizes = BTreeMap::new();
        for name in dir.list()? {
            if let Name::Snapshot(of, zxid) = name
                && of == lineage
                && zxid >= log_start
            {
                sizes.insert(zxid, dir.open(name)?.size()?);
            }
        }
        Ok(Self { dir: dir.clone(), lineage, sizes, in_use: None })
    }

    /// Gives `restore` the newest intact snapshot, if any. Forgets and returns the damaged ones before it.
    pub fn restore_newest(&mut self, restore: &mut impl Restore) -> Result<Vec<Damage>> {
        let mut skipped = Vec::new();
        while let Some(SnapshotInfo { zxid, .. }) = self.newest() {
            let file = self.dir.open(Name::Snapshot(self.lineage, zxid))?;
            let Err(damage) = catch_damage(format::read(&file, zxid, |body| restore.snapshot(zxid, body)))?
            else {
                break;
            };
            restore.forget();
            skipped.push(damage);
            self.sizes.remove(&zxid);
        }
        Ok(skipped)
    }

    /// Removes the files of all snapshots but those listed.
    pub fn remove_unlisted(&self) -> Result<Purged<D>> {
        self.dir.remove_if(|name| {
            matches!(name, Name::Snapshot(of, zxid) if of != self.lineage || !self.sizes.contains_key(&zxid))
        })
    }

    pub fn newest(&self) -> Option<SnapshotInfo> {
        self.sizes.last_key_value().map(|(&zxid, &size)| SnapshotInfo { zxid, size })
    }

    pub fn size(&self) -> u64 {
        self.sizes.values().sum()
    }

    pub fn add(&mut self, snapshot: SnapshotInfo) {
        self.sizes.insert(snapshot.zxid, snapshot.size);
    }

    /// The oldest snapshot to keep, once there are `retain` of them. One that is being sent is kept
    /// too, since its receiver needs the rest of it and then the log that follows.
    pub fn take_horizon(&mut self, retain: usize) -> Option<Zxid> {
        let in_use = self.in_use.take();
        let retained = *self.sizes.keys().nth_back(retain.saturating_sub(1))?;
        Some(retained.min(in_use.unwrap_or(retained)))
    }

    pub fn purge_before(&mut self, horizon: Zxid) -> Result<Purged<D>> {
        let old = self.sizes.extract_if(..horizon, |_, _| true);
        self.dir.remove(old.map(|(zxid, _)| Name::Snapshot(self.lineage, zxid)))
    }

    /// A snapshot that proves damaged is forgotten, or its receiver would ask for it for ever. That is
    /// an error only if no other is left to take its place.
    pub fn read_chunk(&mut self, zxid: Zxid, offset: u64, max_bytes: usize) -> Result<Option<SnapshotChunk>> {
        let Some(&size) = self.sizes.get(&zxid).filter(|size| offset <= **size) else { return Ok(None) };
        self.in_use = Some(zxid.min(self.in_use.unwrap_or(zxid)));
        let length = (size - offset).min(max_bytes as u64);
        let bytes = self.dir.open(Name::Snapshot(self.lineage, zxid)).and_then(|file| {
            format::check(&file, zxid, size, offset..offset + length)?;
            file.read(offset, length as usize)
        });
        match bytes {
            Err(Error::Damaged(_)) if self.sizes.len() > 1 => {
                self.sizes.remove(&zxid);
                self.dir.remove([Name::Snapshot(self.lineage, zxid)]).map(|_| None)
            }
            bytes => Ok(Some(SnapshotChunk { bytes: bytes?, is_last: offset + length == size })),
        }
    }
}

/// Checks all of a received snapshot, and only then gives it to `restore`.
pub fn restore_received(draft: &Draft<impl Disk>, restore: &mut impl Restore) -> Result<()> {
    catch_damage(format::read(&draft.file, draft.zxid, |_| Ok(())))?.map_err(Error::Transfer)?;
    format::read(&draft.file, draft.zxid, |body| restore.snapshot(draft.zxid, body))
}
