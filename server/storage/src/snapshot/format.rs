//! A snapshot file: a header, checksummed blocks of the opaque body, and an empty block.

use std::{io, ops::Range};

use bytes::{Buf, BufMut, Bytes, TryGetError};
use zabra_base::Zxid;

use crate::{
    Disk, Error, Fault, Result,
    dir::File,
    envelope::{self, Envelope},
};

/// Every block has this size, except the last that holds anything.
pub const MAX_BLOCK: usize = 64 << 10;
const BLOCK_HEADER: usize = 8;
const FIRST_BLOCK: u64 = envelope::size_around(size_of::<u64>());

pub struct Header(pub Zxid);

impl Envelope for Header {
    const MAGIC: &[u8; 8] = b"ZABRA-SN";

    fn put_body(&self, out: &mut Vec<u8>) {
        out.put_u64_le(self.0.to_bits());
    }

    fn get_body(body: &mut Bytes) -> Result<Self, TryGetError> {
        Ok(Self(Zxid::from_bits(body.try_get_u64_le()?)))
    }
}

/// What precedes a block. The checksum also ties it to its snapshot and its place.
pub fn block_header(zxid: Zxid, offset: u64, block: &[u8]) -> [u8; BLOCK_HEADER] {
    let mut checksum = crc32fast::Hasher::new();
    checksum.update(&zxid.to_bits().to_le_bytes());
    checksum.update(&offset.to_le_bytes());
    checksum.update(block);
    (u64::from(checksum.finalize()) << 32 | block.len() as u64).to_le_bytes()
}

/// Yields the body of a snapshot, each block only once its checksum has matched.
struct Body<'a, D: Disk> {
    file: &'a File<D>,
    zxid: Zxid,
    next_block: Option<u64>,
    block: io::Cursor<Vec<u8>>,
    /// Kept here because the reader's caller may wrap or swallow the `io::Error`.
    failure: Option<Error>,
}

/// Lets `load` read the body, then checks whatever it left unread.
pub fn read(
    file: &File<impl Disk>,
    zxid: Zxid,
    load: impl FnOnce(&mut dyn io::Read) -> io::Result<()>,
) -> Result<()> {
    let mut body = Body::open(file, zxid)?;
    let loaded = load(&mut body);
    body.failure.take().map_or(Ok(()), Err)?;
    while let Some(offset) = body.next_block {
        body.read_block(offset)?;
    }
    loaded.map_err(|cause| Error::Unloadable { file: file.path().into(), cause })
}

/// Checks the blocks that begin within `range` of a file of `size` bytes.
pub fn check(file: &File<impl Disk>, zxid: Zxid, size: u64, range: Range<u64>) -> Result<()> {
    let stride = (BLOCK_HEADER + MAX_BLOCK) as u64;
    let first = FIRST_BLOCK + range.start.saturating_sub(FIRST_BLOCK).next_multiple_of(stride);
    let last = size.saturating_sub(BLOCK_HEADER as u64);
    let blocks = (first..range.end.min(last)).step_by(stride as usize);
    let mut body = Body::open(file, zxid)?;
    blocks.chain(range.contains(&last).then_some(last)).try_for_each(|offset| body.read_block(offset))
}

impl<'a, D: Disk> Body<'a, D> {
    fn open(file: &'a File<D>, zxid: Zxid) -> Result<Self> {
        if Header::read(file, 0)?.0 != zxid {
            return Err(Fault::BadBytes.at(file.path(), 0).into());
        }
        Ok(Self { file, zxid, next_block: Some(FIRST_BLOCK), block: io::Cursor::default(), failure: None })
    }

    fn read_block(&mut self, offset: u64) -> Result<()> {
        let mut header = [0; BLOCK_HEADER];
        let header_length = self.file.read_into(offset, &mut header)?;
        let length = ((&header[..]).get_u32_le() as usize).min(MAX_BLOCK);
        let start = offset + BLOCK_HEADER as u64;
        let mut block = std::mem::take(&mut self.block).into_inner();
        block.resize(length, 0);
        let read = self.file.read_into(start, &mut block)?;
        if header[..header_length] != block_header(self.zxid, offset, &block[..read]) {
            return Err(Fault::BadBytes.at(self.file.path(), offset).into());
        }
        self.next_block = (length > 0).then_some(start + length as u64);
        self.block = io::Cursor::new(block);
        Ok(())
    }
}

impl<D: Disk> io::Read for Body<'_, D> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some(offset) = self.next_block.filter(|_| !self.block.has_remaining())
            && let Err(failure) = self.read_block(offset)
        {
            return Err(io::Error::other(self.failure.insert(failure).to_string()));
        }
        self.block.read(buffer)
    }
}
