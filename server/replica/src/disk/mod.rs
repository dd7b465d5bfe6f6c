//! Does the replica's reads and writes on a store.

mod image;
mod seed;

use std::io;

use zabra_base::{Charter, DiskId, Zxid};
use zabra_storage::{
    Damage, Disk, Error, FinishedSnapshot, LogRead, Options, Purged, Result, SnapshotWriter, Store, Usage,
};
use zabra_tree::{Frozen, Tree};
use zabra_zab::{DiskRead, DiskWrite, Input, LinkId, Log, Membership, ReadResult, SnapshotChunk, Stored};

use crate::Settings;
use image::Image;
pub(crate) use image::empty_tree;

/// ZAB's limits bound how many of these wait.
pub enum DiskJob {
    Write(DiskWrite),
    Read(LinkId, DiskRead),
    BeginSnapshot(Frozen, Membership),
    RecordSnapshot(FinishedSnapshot),
    Discard(DiskId),
}

pub enum DiskEvent {
    Zab(Input),
    /// A leader's snapshot has replaced all that was here.
    Installed(Box<Tree>, Membership),
    SnapshotRecorded,
    /// The store is empty, and has this new disk id.
    Discarded(Stored),
}

/// Slow work, for a thread that no request waits for.
pub enum Chore<D: Disk> {
    WriteSnapshot(Box<SnapshotTask<D>>),
    /// Dropping it frees the files' space.
    Free(Purged<D>),
}

pub struct SnapshotTask<D: Disk> {
    tree: Frozen,
    membership: Membership,
    writer: SnapshotWriter<D>,
}

/// What a member starts from.
pub struct Recovered {
    pub tree: Tree,
    pub stored: Stored,
    pub replayed_bytes: u64,
    /// Why the member starts empty although it has files.
    pub damage: Option<Damage>,
}

pub struct DiskWorker<D: Disk> {
    store: Store<D>,
    charter: Option<Charter>,
    unreported_writes: u64,
    pub events: Vec<DiskEvent>,
    pub chores: Vec<Chore<D>>,
}

impl<D: Disk> SnapshotTask<D> {
    /// Returns the job that puts the snapshot to use.
    pub fn run(mut self) -> io::Result<DiskJob> {
        image::write(&self.membership, self.tree, &mut self.writer)?;
        self.writer.finish().map(DiskJob::RecordSnapshot).map_err(io::Error::other)
    }
}

impl<D: Disk> DiskWorker<D> {
    pub fn options(settings: &Settings, fresh_disk: DiskId) -> Options {
        let storage = &settings.config.storage;
        Options {
            retained_snapshots: storage.purge_interval.map_or(usize::MAX, |_| storage.retained_snapshots),
            ..Options::new(&storage.log_dir, &storage.data_dir, settings.myid(), fresh_disk)
        }
    }

    pub fn open(disk: D, options: Options) -> Result<(Self, Recovered)> {
        let (mut image, log_dir) = (Image::default(), options.log_dir.clone());
        let (store, opened) = Store::open(disk, options, &mut image)?;
        if let Some(zxid) = image.unreadable {
            let cause =
                io::Error::other(format!("the entry {zxid} is of a kind that this release does not know"));
            return Err(Error::Io { action: "replay the log in", path: log_dir, cause });
        }
        for damage in &opened.skipped_snapshots {
            tracing::warn!(%damage, "passed over a damaged snapshot; an older one and the log make up for it");
        }
        let charter = opened.charter.clone();
        let stored =
            Stored { disk: opened.disk, charter: opened.charter, epochs: opened.epochs, log: image.log };
        let recovered = Recovered {
            tree: image.tree,
            stored,
            replayed_bytes: image.replayed_bytes,
            damage: opened.damage,
        };
        Ok((Self { store, charter, unreported_writes: 0, events: Vec::new(), chores: Vec::new() }, recovered))
    }

    pub fn usage(&self) -> Usage {
        self.store.usage()
    }

    pub fn newest_snapshot(&self) -> Option<Zxid> {
        self.store.newest_snapshot().map(|snapshot| snapshot.zxid)
    }

    /// After an error the member must end: a sync that has failed proves nothing by succeeding later.
    pub fn run(&mut self, job: DiskJob) -> Result<()> {
        match job {
            DiskJob::Write(write) => {
                self.write(write)?;
                self.unreported_writes += 1;
            }
            DiskJob::Read(link, read) => {
                let result = self.read(read)?;
                self.events.push(DiskEvent::Zab(Input::Read(link, result)));
            }
            DiskJob::BeginSnapshot(tree, membership) => match self.store.begin_snapshot(tree.zxid()) {
                Ok(writer) => self.chores.push(Chore::WriteSnapshot(Box::new(SnapshotTask {
                    tree,
                    membership,
                    writer,
                }))),
                // A leader's snapshot has replaced this tree meanwhile.
                Err(Error::CannotSnapshot(_)) => self.events.push(DiskEvent::SnapshotRecorded),
                Err(error) => return Err(error),
            },
            DiskJob::RecordSnapshot(finished) => {
                self.chores.push(Chore::Free(self.store.record_snapshot(finished)?));
                self.events.push(DiskEvent::SnapshotRecorded);
            }
            DiskJob::Discard(disk) => {
                self.commit()?;
                self.store.discard(disk)?;
                let stored = Stored {
                    disk,
                    charter: self.charter.clone(),
                    epochs: Default::default(),
                    log: Log::default(),
                };
                self.events.push(DiskEvent::Discarded(stored));
            }
        }
        Ok(())
    }

    /// The group commit: one sync for all writes since the last. Says whether there were any.
    pub fn commit(&mut self) -> Result<bool> {
        let writes = std::mem::take(&mut self.unreported_writes);
        if writes > 0 {
            self.store.sync()?;
            self.events.push(DiskEvent::Zab(Input::Written(writes)));
        }
        Ok(writes > 0)
    }

    /// Call it when the log falls idle, so that later damage to its end is not taken for a torn write.
    pub fn seal(&mut self) -> Result<()> {
        self.store.seal()
    }

    fn write(&mut self, write: DiskWrite) -> Result<()> {
        match write {
            DiskWrite::Append(batch) => self.store.append(&batch),
            DiskWrite::TruncateAfter(zxid) => self.store.truncate(zxid),
            DiskWrite::Epochs(epochs) => self.store.save_epochs(epochs),
            DiskWrite::Charter(charter) => self.store.save_charter(self.charter.insert(charter)),
            DiskWrite::Snapshot(chunk) => match self.receive(chunk) {
                // ZAB sees that the log has not moved, and starts over.
                Err(error @ Error::Transfer(_)) => {
                    tracing::warn!(%error, "asking for the snapshot again");
                    Ok(())
                }
                other => other,
            },
        }
    }

    fn receive(&mut self, SnapshotChunk { zxid, offset, data, is_last }: SnapshotChunk) -> Result<()> {
        self.store.receive_snapshot(zxid, offset, &data)?;
        if is_last {
            // Earlier appends are reported first: they are not of the log that follows the snapshot.
            self.commit()?;
            let mut image = Image::default();
            self.chores.push(Chore::Free(self.store.install_snapshot(zxid, &mut image)?));
            self.events.push(DiskEvent::Installed(Box::new(image.tree), image.log.membership().clone()));
        }
        Ok(())
    }

    fn read(&mut self, read: DiskRead) -> Result<ReadResult> {
        Ok(match read {
            DiskRead::Log { after, max_bytes } => match self.store.read_log(after, max_bytes)? {
                LogRead::Batches(batches) if !batches.is_empty() => ReadResult::Batches(batches),
                _ => ReadResult::Missing,
            },
            DiskRead::Snapshot { zxid: wanted, offset, max_bytes } => {
                let Some(zxid) = wanted.or(self.newest_snapshot()) else { return Ok(ReadResult::Missing) };
                match self.store.read_snapshot(zxid, offset, max_bytes)? {
                    Some(chunk) => {
                        let (data, is_last) = (chunk.bytes, chunk.is_last);
                        ReadResult::Chunk(SnapshotChunk { zxid, offset, data, is_last })
                    }
                    // It has proved damaged, and an older one is the newest now.
                    None if wanted.is_none() && self.newest_snapshot() != Some(zxid) => self.read(read)?,
                    None => ReadResult::Missing,
                }
            }
        })
    }
}
