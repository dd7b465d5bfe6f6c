//! How every file begins: magic, format version, length, body, checksum.
//!
//! All versions keep this shape, so that a later format is told from a damaged file.

use bytes::{Buf, BufMut, Bytes, TryGetError};

use crate::{Disk, Error, Fault, Result, dir::File};

const VERSION: u32 = 1;
const PREFIX: usize = 16;
const CHECKSUM: usize = 4;
/// Far above any body, and small enough to allocate on the word of a damaged length.
const MAX_BODY: usize = 1 << 20;

pub trait Envelope: Sized {
    const MAGIC: &[u8; 8];

    fn put_body(&self, out: &mut Vec<u8>);
    fn get_body(body: &mut Bytes) -> Result<Self, TryGetError>;

    fn encode(&self) -> Vec<u8> {
        let mut body = Vec::new();
        self.put_body(&mut body);
        assert!(body.len() <= MAX_BODY, "an envelope of {} bytes could not be read back", body.len());
        let mut out = Self::MAGIC.to_vec();
        out.put_u32_le(VERSION);
        out.put_u32_le(body.len() as u32);
        out.extend(body);
        out.put_u32_le(crc32fast::hash(&out));
        out
    }

    fn read(file: &File<impl Disk>, offset: u64) -> Result<Self> {
        let damaged = || Error::from(Fault::BadBytes.at(file.path(), offset));
        let mut prefix = file.read(offset, PREFIX)?;
        if prefix.len() < PREFIX || prefix.split_to(Self::MAGIC.len()) != Self::MAGIC[..] {
            return Err(damaged());
        }
        let (version, length) = (prefix.get_u32_le(), prefix.get_u32_le() as usize);
        let whole = file.read(offset, PREFIX + length.min(MAX_BODY) + CHECKSUM)?;
        let (checked, checksum) = whole.split_at_checked(PREFIX + length).ok_or_else(damaged)?;
        if checksum != crc32fast::hash(checked).to_le_bytes() {
            return Err(damaged());
        }
        if version > VERSION {
            return Err(Error::NewerFormat { file: file.path().into(), version });
        }
        Self::get_body(&mut whole.slice(PREFIX..checked.len())).map_err(|_| damaged())
    }
}

/// The size of an envelope around so many bytes.
pub const fn size_around(body: usize) -> u64 {
    (PREFIX + body + CHECKSUM) as u64
}
