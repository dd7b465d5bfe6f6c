//! One member with a disk that a script can stall and inspect.

use std::{collections::VecDeque, time::Instant};

use zabra_base::{Batch, Charter, DiskId, Epochs, Zxid};
use zabra_zab::{
    DiskRead, DiskWrite, Input, Log, Membership, ReadResult, Settings, SnapshotChunk, Stored, Zab,
};

#[derive(Clone)]
pub struct Disk {
    pub id: DiskId,
    pub charter: Option<Charter>,
    pub epochs: Epochs,
    pub snapshot: Snapshot,
    pub log: Vec<Batch>,
}

#[derive(Clone, Default)]
pub struct Snapshot {
    zxid: Zxid,
    membership: Membership,
    applied: Vec<String>,
}

pub struct Machine {
    pub settings: Settings,
    pub disk: Disk,
    pub zab: Option<Zab>,
    pub applied: Vec<String>,
    pub confirmed: Vec<Zxid>,
    /// Issued and not yet durable.
    pub unwritten: VecDeque<DiskWrite>,
    /// The disk stops before the first write that this matches.
    pub stall_at: fn(&DiskWrite) -> bool,
    /// Every write that became durable.
    pub written: Vec<DiskWrite>,
    pub discarded: bool,
}

impl Disk {
    pub fn empty(id: u64) -> Self {
        Self {
            id: DiskId(id),
            charter: None,
            epochs: Epochs::default(),
            snapshot: Snapshot::default(),
            log: vec![],
        }
    }
}

impl Machine {
    pub fn new(settings: Settings) -> Self {
        Self {
            disk: Disk::empty(settings.me.0),
            settings,
            zab: None,
            applied: vec![],
            confirmed: vec![],
            unwritten: VecDeque::new(),
            stall_at: |_| false,
            written: vec![],
            discarded: false,
        }
    }

    pub fn start(&mut self, now: Instant) {
        let Disk { id, charter, epochs, snapshot, log: batches } = self.disk.clone();
        let mut log = Log::after_snapshot(snapshot.zxid, snapshot.membership);
        assert!(batches.into_iter().all(|batch| log.replay(batch)));
        self.settings.seed += 100;
        self.applied = snapshot.applied;
        self.zab = Some(Zab::new(self.settings.clone(), Stored { disk: id, charter, epochs, log }, now));
    }

    pub fn crash(&mut self) {
        self.zab = None;
        self.unwritten.clear();
        self.stall_at = |_| false;
    }

    /// Returns whether there was anything to apply.
    pub fn apply(&mut self) -> bool {
        let Some(batch) = self.zab.as_mut().and_then(Zab::next_committed) else { return false };
        self.applied.extend(batch.entries().map(|(_, entry)| String::from_utf8(entry.to_vec()).unwrap()));
        true
    }

    /// Replaces the applied part of the log with a snapshot, on disk and in memory.
    pub fn compact(&mut self, now: Instant) {
        let log = self.zab.as_ref().unwrap().log();
        let zxid = log.delivered();
        self.disk.snapshot =
            Snapshot { zxid, membership: log.delivered_membership().clone(), applied: self.applied.clone() };
        self.disk.log.retain(|batch| batch.last > zxid);
        self.start(now);
    }

    /// Completes the next write.
    pub fn write(&mut self) -> Vec<Input> {
        let stall_at = self.stall_at;
        let Some(write) = self.unwritten.pop_front_if(|write| !stall_at(write)) else { return vec![] };
        self.written.push(write.clone());
        match write {
            DiskWrite::Append(batch) => self.disk.log.push(batch),
            DiskWrite::TruncateAfter(zxid) => self.disk.log.retain(|batch| batch.last <= zxid),
            DiskWrite::Epochs(epochs) => self.disk.epochs = epochs,
            DiskWrite::Charter(charter) => self.disk.charter = Some(charter),
            DiskWrite::Snapshot(SnapshotChunk { zxid, data, .. }) => {
                let (membership, applied) = str::from_utf8(&data).unwrap().split_once('|').unwrap();
                let membership = Membership::decode(membership.as_bytes()).unwrap();
                self.applied = applied.split(',').map(String::from).collect();
                self.disk.log.clear();
                self.disk.snapshot =
                    Snapshot { zxid, membership: membership.clone(), applied: self.applied.clone() };
                return vec![Input::SnapshotInstalled(zxid, membership), Input::Written(1)];
            }
        }
        vec![Input::Written(1)]
    }

    pub fn read(&self, read: DiskRead) -> ReadResult {
        let Disk { log, snapshot, .. } = &self.disk;
        match read {
            DiskRead::Log { after, .. } => match log.iter().position(|batch| batch.prev == after) {
                Some(first) => ReadResult::Batches(log[first..].to_vec()),
                None => ReadResult::Missing,
            },
            DiskRead::Snapshot { .. } => {
                let data =
                    [&snapshot.membership.encode()[..], b"|", snapshot.applied.join(",").as_bytes()].concat();
                ReadResult::Chunk(SnapshotChunk {
                    zxid: snapshot.zxid,
                    offset: 0,
                    data: data.into(),
                    is_last: true,
                })
            }
        }
    }
}
