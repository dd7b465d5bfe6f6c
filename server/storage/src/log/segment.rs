//! One file of the log, and reading it.

use bytes::{Buf, BufMut, Bytes, TryGetError};
use zabra_base::{Batch, Zxid};

use super::record::{self, Header};
use crate::{
    Damage, Disk, Fault, Result,
    dir::{Dir, File},
    envelope::{self, Envelope},
    name::{Lineage, Name, Sequence},
};

pub const FIRST_RECORD: u64 = envelope::size_around(16).next_multiple_of(record::ALIGNMENT as u64);
/// How much is read at once, and how far apart the index's positions are.
const STRIDE: usize = 64 << 10;

/// A place between two batches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub after: Zxid,
    pub offset: u64,
}

struct SegmentHeader {
    salt: u64,
    after: Zxid,
}

impl Envelope for SegmentHeader {
    const MAGIC: &[u8; 8] = b"ZABRA-LG";

    fn put_body(&self, out: &mut Vec<u8>) {
        out.put_u64_le(self.salt);
        out.put_u64_le(self.after.to_bits());
    }

    fn get_body(body: &mut Bytes) -> Result<Self, TryGetError> {
        Ok(Self { salt: body.try_get_u64_le()?, after: Zxid::from_bits(body.try_get_u64_le()?) })
    }
}

pub struct Segment {
    pub sequence: Sequence,
    pub salt: u64,
    /// Of the file, with the zeros after the last record.
    pub size: u64,
    /// Some positions among the records that were read or written. Never empty.
    index: Vec<Position>,
}

impl Segment {
    /// Durably creates a segment whose first batch will follow `after`.
    pub fn create(dir: &Dir<impl Disk>, lineage: Lineage, sequence: Sequence, after: Zxid) -> Result<Self> {
        let header = SegmentHeader { salt: sequence.salt(lineage), after };
        let mut bytes = header.encode();
        bytes.resize(FIRST_RECORD as usize, 0);
        dir.write(Name::Segment(sequence), &bytes)?;
        Ok(Self::new(sequence, &header, FIRST_RECORD))
    }

    pub fn load(dir: &Dir<impl Disk>, lineage: Lineage, sequence: Sequence) -> Result<Self> {
        let file = dir.open(Name::Segment(sequence))?;
        let header = SegmentHeader::read(&file, 0)?;
        if header.salt != sequence.salt(lineage) {
            return Err(Fault::BadBytes.at(file.path(), 0).into());
        }
        Ok(Self::new(sequence, &header, file.size()?))
    }

    fn new(sequence: Sequence, header: &SegmentHeader, size: u64) -> Self {
        Self {
            sequence,
            salt: header.salt,
            size,
            index: vec![Position { after: header.after, offset: FIRST_RECORD }],
        }
    }

    pub fn name(&self) -> Name {
        Name::Segment(self.sequence)
    }

    pub fn start(&self) -> Position {
        self.index[0]
    }

    pub fn remember(&mut self, position: Position) {
        if self.index.last().is_some_and(|last| position.offset >= last.offset + STRIDE as u64) {
            self.index.push(position);
        }
    }

    pub fn shorten(&mut self, size: u64) {
        self.index.retain(|position| position.offset <= size);
        self.size = size;
    }

    /// Reads from the last known position that is not beyond `zxid`.
    pub fn read_near<D: Disk>(&mut self, dir: &Dir<D>, zxid: Zxid) -> Result<Reader<'_, D>> {
        let position = self.index[self.index.partition_point(|known| known.after <= zxid).saturating_sub(1)];
        let file = dir.open(self.name())?;
        Ok(Reader { segment: self, file, position, buffer: Bytes::new(), buffer_offset: position.offset })
    }
}

pub struct Reader<'a, D: Disk> {
    segment: &'a mut Segment,
    file: File<D>,
    position: Position,
    buffer: Bytes,
    buffer_offset: u64,
}

impl<D: Disk> Reader<'_, D> {
    pub fn position(&self) -> Position {
        self.position
    }

    /// The next batch, if an intact record follows that continues the log.
    pub fn next(&mut self) -> Result<Option<Batch>> {
        let (Position { after, offset }, salt) = (self.position, self.segment.salt);
        let Some(header) = Header::decode(self.bytes(offset, record::HEADER)?, salt) else { return Ok(None) };
        let payload = self.bytes(offset + record::HEADER as u64, header.payload_length)?;
        let batch = header.with_payload(payload).filter(|batch| batch.prev == after && batch.last > after);
        if let Some(batch) = &batch {
            self.position =
                Position { after: batch.last, offset: offset + record::size(batch.payload.len()) as u64 };
            self.segment.remember(self.position);
        }
        Ok(batch)
    }

    /// The next batch, which is known to have been synced.
    pub fn expect_next(&mut self) -> Result<Batch> {
        self.next()?.ok_or_else(|| self.damage().into())
    }

    pub fn damage(&self) -> Damage {
        Fault::BadBytes.at(self.file.path(), self.position.offset)
    }

    /// Whether some later record says that the bytes at this position had been synced.
    pub fn was_synced_here(&mut self) -> Result<bool> {
        let (here, salt) = (self.position.offset, self.segment.salt);
        for offset in (here..self.segment.size).step_by(record::ALIGNMENT) {
            if Header::decode(self.bytes(offset, record::HEADER)?, salt)
                .is_some_and(|later| later.synced > here)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// So many bytes from `offset`, unless the file ends first.
    fn bytes(&mut self, offset: u64, length: usize) -> Result<&[u8]> {
        let left = self.segment.size.saturating_sub(offset) as usize;
        let length = length.min(left);
        if offset < self.buffer_offset
            || offset + length as u64 > self.buffer_offset + self.buffer.len() as u64
        {
            self.buffer = self.file.read(offset, length.max(STRIDE).min(left))?;
            self.buffer_offset = offset;
        }
        let rest = &self.buffer[(offset - self.buffer_offset) as usize..];
        Ok(&rest[..length.min(rest.len())])
    }
}
