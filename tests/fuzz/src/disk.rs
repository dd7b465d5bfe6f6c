//! Damages a store's files, and forges their checksums by the formats of `docs/storage.md`.

use std::{io, path::Path};

use arbitrary::{Result, Unstructured};
use zabra_base::{Batch, DiskId, MyId, Zxid};
use zabra_storage::{MemoryDisk, Options, Restore};

use crate::mutate;

const SECOND_STATE: usize = 4096;
const FIRST_RECORD: usize = 40;
const RECORD_HEADER: usize = 64;
const FIRST_BLOCK: usize = 28;
const BLOCK_HEADER: usize = 8;

pub fn options() -> Options {
    Options { segment_size: 256, retained_snapshots: 2, ..Options::new("/log", "/data", MyId(1), DiskId(1)) }
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Restored {
    pub snapshot: Option<(Zxid, Vec<u8>)>,
    pub batches: Vec<Batch>,
}

impl Restore for Restored {
    fn snapshot(&mut self, zxid: Zxid, body: &mut dyn io::Read) -> io::Result<()> {
        body.read_to_end(&mut self.snapshot.insert((zxid, Vec::new())).1).map(drop)
    }

    fn batch(&mut self, batch: Batch) {
        self.batches.push(batch);
    }

    fn forget(&mut self) {
        *self = Self::default();
    }
}

/// Removes or mutates one file.
pub fn damage(disk: &MemoryDisk, forge: bool, input: &mut Unstructured) -> Result<()> {
    let mut image = disk.image();
    let path = input.choose_iter(image.keys())?.clone();
    let mut file = image.remove(&path).unwrap();
    if input.int_in_range(0..=7)? < 7 {
        mutate(&mut file, 4, input)?;
        if forge {
            forge_checksums(&mut file);
        }
        image.insert(path, file);
    }
    disk.roll_back(Path::new("/"), &image);
    Ok(())
}

/// Goes as far as the file's lengths make sense.
pub fn forge_checksums(file: &mut [u8]) -> Option<()> {
    forge_envelope(file)?;
    match &file[..8] {
        b"ZABRA-ST" => forge_envelope(file.get_mut(SECOND_STATE..)?),
        b"ZABRA-LG" => forge_records(file.get_mut(FIRST_RECORD..)?),
        b"ZABRA-SN" => forge_blocks(file),
        _ => None,
    }
}

fn forge_envelope(file: &mut [u8]) -> Option<()> {
    let end = 16 + length_at(file, 12)?;
    put(file, end, crc32fast::hash(file.get(..end)?))
}

fn forge_records(mut rest: &mut [u8]) -> Option<()> {
    // Zeros follow the last record.
    while rest.iter().any(|byte| *byte != 0) {
        let end = RECORD_HEADER + length_at(rest, 52)?;
        put(rest, 56, crc32fast::hash(rest.get(RECORD_HEADER..end.min(rest.len()))?))?;
        put(rest, 60, crc32fast::hash(&rest[..60]))?;
        rest = rest.get_mut(end.next_multiple_of(8)..)?;
    }
    Some(())
}

fn forge_blocks(file: &mut [u8]) -> Option<()> {
    let mut offset = FIRST_BLOCK;
    loop {
        let block = offset + BLOCK_HEADER..offset + BLOCK_HEADER + length_at(file, offset)?;
        let checked = [&file[16..24], &(offset as u64).to_le_bytes(), file.get(block.clone())?].concat();
        put(file, offset + 4, crc32fast::hash(&checked))?;
        offset = block.end;
    }
}

fn length_at(bytes: &[u8], offset: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.get(offset..)?.first_chunk()?) as usize)
}

fn put(bytes: &mut [u8], offset: usize, checksum: u32) -> Option<()> {
    *bytes.get_mut(offset..)?.first_chunk_mut()? = checksum.to_le_bytes();
    Some(())
}

/// If a format has moved on, the forgeries would all stop at the checksums without a sign.
pub fn assert_forgery_is_exact(disk: &MemoryDisk) {
    for (path, file) in disk.image() {
        let mut forged = file.clone();
        forge_checksums(&mut forged);
        assert!(file.starts_with(b"ZABRA-") && forged == file, "the format of {path:?} has changed");
    }
}
