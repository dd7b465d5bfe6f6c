use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use zabra_base::{Batch, BatchKind, Charter, DiskId, EnsembleId, Epoch, MyId, WallTime, Zxid};
use zabra_storage::{Disk, LogRead, MemoryDisk, Opened, Options, Restore, Result, Store};

pub const FIRST_DISK: DiskId = DiskId(1);
pub const FRESH_DISK: DiskId = DiskId(2);

/// All that a store gives back.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Restored {
    pub snapshot: Option<(Zxid, Vec<u8>)>,
    pub batches: Vec<Batch>,
}

impl Restore for Restored {
    fn snapshot(&mut self, zxid: Zxid, body: &mut dyn io::Read) -> io::Result<()> {
        assert_eq!(*self, Self::default());
        body.read_to_end(&mut self.snapshot.insert((zxid, Vec::new())).1).map(drop)
    }

    fn batch(&mut self, batch: Batch) {
        self.batches.push(batch);
    }

    fn forget(&mut self) {
        *self = Self::default();
    }
}

pub fn options(fresh_disk: DiskId) -> Options {
    Options {
        segment_size: 2048,
        retained_snapshots: 2,
        ..Options::new("/log", "/snapshots", MyId(1), fresh_disk)
    }
}

pub fn charter(ensemble: u64) -> Charter {
    Charter { ensemble: EnsembleId(ensemble), membership: "voters".into() }
}

pub fn zxid(counter: u32) -> Zxid {
    Zxid::new(Epoch(1), counter)
}

pub fn batch(prev: Zxid, last: Zxid, payload: Vec<u8>) -> Batch {
    let kind = if payload.len() % 7 == 1 { BatchKind::Membership } else { BatchKind::Entries };
    Batch {
        prev,
        last,
        committed: prev,
        time: WallTime(last.counter().into()),
        kind,
        payload: payload.into(),
    }
}

/// Batches that end at 10, 20 and so on. Six of them fill a segment.
pub fn batches(count: u32) -> Vec<Batch> {
    let end = |n| if n == 0 { Zxid::ZERO } else { zxid(n * 10) };
    (0..count).map(|n| batch(end(n), end(n + 1), vec![n as u8 + 1; 300])).collect()
}

pub fn body(zxid: Zxid) -> Vec<u8> {
    zxid.to_bits().to_le_bytes().repeat(150)
}

/// A founded store with [`batches`], each synced by itself.
pub fn filled(count: u32) -> (MemoryDisk, Store<MemoryDisk>) {
    let disk = MemoryDisk::default();
    let (mut store, _) = Store::open(disk.clone(), options(FIRST_DISK), &mut ()).unwrap();
    store.save_charter(&charter(7)).unwrap();
    for batch in batches(count) {
        store.append(&batch).unwrap();
        store.sync().unwrap();
    }
    (disk, store)
}

pub fn reopen(disk: &MemoryDisk) -> (Store<MemoryDisk>, Opened, Restored) {
    let mut restored = Restored::default();
    let (store, opened) = Store::open(disk.clone(), options(FRESH_DISK), &mut restored).unwrap();
    (store, opened, restored)
}

pub fn take_snapshot(store: &mut Store<impl Disk>, zxid: Zxid) -> Result<()> {
    let mut writer = store.begin_snapshot(zxid)?;
    writer.write_all(&body(zxid)).expect("a body this small is only buffered");
    store.record_snapshot(writer.finish()?).map(drop)
}

/// Another member's snapshot file.
pub fn snapshot_file(zxid: Zxid) -> Vec<u8> {
    let (_, mut store) = filled(0);
    store.append(&batch(Zxid::ZERO, zxid, Vec::new())).unwrap();
    take_snapshot(&mut store, zxid).unwrap();
    store.read_snapshot(zxid, 0, usize::MAX).unwrap().unwrap().bytes.into()
}

pub fn install(store: &mut Store<impl Disk>, zxid: Zxid, file: &[u8]) -> Result<Restored> {
    for (chunk, offset) in file.chunks(700).zip((0..).step_by(700)) {
        store.receive_snapshot(zxid, offset, chunk)?;
    }
    let mut restored = Restored::default();
    store.install_snapshot(zxid, &mut restored)?;
    Ok(restored)
}

pub fn read_to_end(store: &mut Store<impl Disk>, mut after: Zxid, max_bytes: usize) -> Result<Vec<Batch>> {
    let mut all = Vec::new();
    loop {
        let LogRead::Batches(batches) = store.read_log(after, max_bytes)? else {
            panic!("nothing follows {after}")
        };
        let Some(last) = batches.last() else { return Ok(all) };
        after = last.last;
        all.extend(batches);
    }
}

pub fn segment(sequence: u64) -> PathBuf {
    format!("/log/zabra/log.{sequence:016x}").into()
}

pub fn files(disk: &MemoryDisk, prefix: &str) -> Vec<PathBuf> {
    disk.image().into_keys().filter(|path| path.to_str().unwrap().starts_with(prefix)).collect()
}

pub fn edit(disk: &MemoryDisk, path: impl AsRef<Path>, change: impl FnOnce(&mut Vec<u8>)) {
    let mut image = disk.image();
    change(image.entry(path.as_ref().into()).or_default());
    disk.roll_back(Path::new("/"), &image);
}
