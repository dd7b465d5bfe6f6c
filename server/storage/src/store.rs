use zabra_base::{Batch, Charter, DiskId, Epochs, Zxid};

use crate::{
    Disk, Error, Fault, FinishedSnapshot, LogRead, Options, Purged, Restore, Result, SnapshotChunk,
    SnapshotInfo, SnapshotWriter,
    dir::SCRATCH,
    identity::Identity,
    layout::Layout,
    log::Log,
    name::Name,
    snapshot::{self, Draft, Origin, Snapshots},
};

/// Everything that one member keeps on disk.
///
/// Each change but [`Store::append`] is atomic, and durable when it returns.
pub struct Store<D: Disk> {
    /// Absent from finding damage until the first write.
    contents: Option<Contents<D>>,
    identity: Identity,
    options: Options,
    last_temporary: u64,
    layout: Layout<D>,
}

pub struct Contents<D: Disk> {
    pub log: Log<D>,
    pub snapshots: Snapshots<D>,
    /// What [`Log::written`] was when the newest snapshot began.
    pub written_at_snapshot: u64,
    pub incoming: Option<Draft<D>>,
}

/// Bytes on disk.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub log: u64,
    pub snapshots: u64,
    /// How much the log has grown since the newest snapshot was begun.
    pub log_since_snapshot: u64,
}

impl<D: Disk> Store<D> {
    pub(crate) fn new(
        layout: Layout<D>,
        options: Options,
        identity: Identity,
        contents: Option<Contents<D>>,
    ) -> Self {
        Self { contents, identity, options, last_temporary: SCRATCH, layout }
    }

    /// Where the log ends, synced or not.
    pub fn last_zxid(&self) -> Zxid {
        self.contents.as_ref().map_or(Zxid::ZERO, |contents| contents.log.last())
    }

    /// The earliest zxid that [`Self::read_log`] can continue from.
    pub fn log_start(&self) -> Zxid {
        self.contents.as_ref().map_or(Zxid::ZERO, |contents| contents.log.start())
    }

    pub fn newest_snapshot(&self) -> Option<SnapshotInfo> {
        self.contents.as_ref()?.snapshots.newest()
    }

    pub fn usage(&self) -> Usage {
        self.contents.as_ref().map_or_else(Usage::default, |contents| Usage {
            log: contents.log.size(),
            snapshots: contents.snapshots.size(),
            log_since_snapshot: contents.log.written() - contents.written_at_snapshot,
        })
    }

    /// Adds a batch, which must follow the last one. It is durable after [`Self::sync`].
    pub fn append(&mut self, batch: &Batch) -> Result<()> {
        self.writable()?.log.append(batch)
    }

    /// Makes all appended batches durable with one write and one sync.
    pub fn sync(&mut self) -> Result<()> {
        self.contents.as_mut().map_or(Ok(()), |contents| contents.log.sync())
    }

    /// Syncs and records that it did, so that bad bytes in the last batches count as damage and not
    /// as a torn write. Call it when the log falls idle. It costs nothing when there is nothing new.
    pub fn seal(&mut self) -> Result<()> {
        self.contents.as_mut().map_or(Ok(()), |contents| contents.log.seal(contents.log.epochs()))
    }

    /// Removes every batch after the one that ends at `after`, and syncs the others.
    pub fn truncate(&mut self, after: Zxid) -> Result<()> {
        if self.newest_snapshot().is_some_and(|snapshot| snapshot.zxid > after) {
            return Err(Error::CannotTruncate(after));
        }
        self.writable()?.log.truncate(after)
    }

    /// Syncs, then reads batches that weigh up to `max_bytes` together, or a single heavier one.
    pub fn read_log(&mut self, after: Zxid, max_bytes: usize) -> Result<LogRead> {
        let is_in_snapshot = self.newest_snapshot().is_some_and(|snapshot| snapshot.zxid > after);
        match self.contents.as_mut().map(|contents| contents.log.read(after, max_bytes)) {
            None if after == Zxid::ZERO => Ok(LogRead::Batches(Vec::new())),
            None => Ok(LogRead::Unknown { before: Zxid::ZERO }),
            // Start-up does not read that part, so a restart would not cure it.
            Some(Err(Error::Damaged(_))) if is_in_snapshot => Ok(LogRead::Purged),
            Some(read) => read,
        }
    }

    /// Syncs the log first, so that an epoch is never durable before the history that came with it.
    pub fn save_epochs(&mut self, epochs: Epochs) -> Result<()> {
        self.writable()?.log.seal(epochs)
    }

    pub fn save_charter(&mut self, charter: &Charter) -> Result<()> {
        self.writable()?;
        if self.identity.charter.as_ref() == Some(charter) {
            return Ok(());
        }
        self.identity.charter = Some(charter.clone());
        self.identity.revision += 1;
        self.layout.save_identity(&self.identity)
    }

    /// Sets all files aside and starts empty as the disk `fresh`. The charter stays.
    pub fn discard(&mut self, fresh: DiskId) -> Result<()> {
        self.contents = None;
        self.identity = Identity::new(self.identity.myid, fresh, self.identity.charter.take());
        self.writable().map(drop)
    }

    /// Syncs, then begins the snapshot of `zxid`, which must be committed and end a batch of the log.
    pub fn begin_snapshot(&mut self, zxid: Zxid) -> Result<SnapshotWriter<D>> {
        if !(self.log_start()..=self.last_zxid()).contains(&zxid) {
            return Err(Error::CannotSnapshot(zxid));
        }
        self.sync()?;
        self.begin_import(zxid)
    }

    /// Takes note of a snapshot, and purges the snapshots and segments that are no longer needed.
    /// A snapshot that an install or a discard has overtaken is removed instead.
    pub fn record_snapshot(&mut self, finished: FinishedSnapshot) -> Result<Purged<D>> {
        let FinishedSnapshot { info, origin } = finished;
        let is_current = |contents: &&mut Contents<D>| contents.log.lineage() == origin.lineage;
        let Some(contents) =
            self.contents.as_mut().filter(is_current).filter(|it| it.log.start() <= info.zxid)
        else {
            return self.layout.snapshots.remove([Name::Snapshot(origin.lineage, info.zxid)]);
        };
        contents.snapshots.add(info);
        contents.written_at_snapshot = contents.written_at_snapshot.max(origin.log_written);
        match contents.snapshots.take_horizon(self.options.retained_snapshots) {
            Some(horizon) => {
                Ok(contents.snapshots.purge_before(horizon)?.and(contents.log.purge_through(horizon)?))
            }
            None => Ok(Purged::default()),
        }
    }

    /// Reads a snapshot's file for another member, unless it is gone or damaged: then begin again
    /// with the newest. Each read spares the snapshot, and the log after it, from the next purge.
    pub fn read_snapshot(
        &mut self,
        zxid: Zxid,
        offset: u64,
        max_bytes: usize,
    ) -> Result<Option<SnapshotChunk>> {
        self.contents
            .as_mut()
            .map_or(Ok(None), |contents| contents.snapshots.read_chunk(zxid, offset, max_bytes))
    }

    /// Takes the next chunk of another member's snapshot. Offset 0 begins a new transfer.
    pub fn receive_snapshot(&mut self, zxid: Zxid, offset: u64, bytes: &[u8]) -> Result<()> {
        if offset == 0 {
            self.writable()?.incoming = Some(self.draft(zxid)?);
        }
        let incoming = self.writable()?.incoming.as_mut();
        match incoming.filter(|draft| (draft.zxid, draft.size) == (zxid, offset)) {
            Some(draft) => draft.append(bytes),
            None => Err(self.missing_chunk(offset)),
        }
    }

    /// Checks the received snapshot, gives it to `restore`, and replaces the log and all other
    /// snapshots with it. After [`Error::Transfer`], `restore` has not been called.
    pub fn install_snapshot(&mut self, zxid: Zxid, restore: &mut impl Restore) -> Result<Purged<D>> {
        let incoming = self.contents.as_mut().and_then(|contents| contents.incoming.take());
        let draft = incoming.filter(|draft| draft.zxid == zxid).ok_or_else(|| self.missing_chunk(0))?;
        snapshot::restore_received(&draft, restore)?;
        self.replace_history(draft)
    }

    /// Begins a snapshot of state from elsewhere, for [`Self::install_import`].
    pub fn begin_import(&mut self, zxid: Zxid) -> Result<SnapshotWriter<D>> {
        let log = &self.writable()?.log;
        let origin = Origin { lineage: log.lineage(), log_written: log.written() };
        SnapshotWriter::new(self.draft(zxid)?, origin)
    }

    /// Replaces the log and all snapshots with the one that `writer` was given.
    pub fn install_import(&mut self, writer: SnapshotWriter<D>) -> Result<Purged<D>> {
        self.replace_history(writer.into_draft()?)
    }

    fn replace_history(&mut self, draft: Draft<D>) -> Result<Purged<D>> {
        let (dir, zxid) = (self.layout.snapshots.clone(), draft.zxid);
        let contents = self.writable()?;
        let lineage = contents.log.lineage().next();
        // The new file counts for nothing until the log's state names its lineage.
        draft.publish(lineage)?;
        let segments = contents.log.restart_after(zxid)?;
        contents.snapshots = Snapshots::find(&dir, lineage, zxid)?;
        contents.written_at_snapshot = contents.log.written();
        Ok(segments.and(contents.snapshots.remove_unlisted()?))
    }

    fn draft(&mut self, zxid: Zxid) -> Result<Draft<D>> {
        self.writable()?;
        self.last_temporary += 1;
        Draft::create(&self.layout.snapshots, Name::Temporary(self.last_temporary), zxid)
    }

    fn missing_chunk(&self, offset: u64) -> Error {
        Error::Transfer(Fault::Missing.at(self.layout.snapshots.path(), offset))
    }

    /// The contents, once any damaged files have been set aside.
    fn writable(&mut self) -> Result<&mut Contents<D>> {
        match &mut self.contents {
            Some(contents) => Ok(contents),
            absent => {
                self.layout.recreate(&self.identity)?;
                Ok(absent.insert(Contents::load(&self.layout, &self.options, &mut ())?.0))
            }
        }
    }
}
