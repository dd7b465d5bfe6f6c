//! Reads a file from start to end, decompressed, and knows how far it is.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Cursor, Read},
    path::{Path, PathBuf},
};

use adler2::Adler32;
use flate2::read::GzDecoder;

use crate::{Damage, Error, Fault, error::unreadable};

const BUFFER_BYTES: usize = 256 << 10;
const FORMAT: i32 = 2;
const SNAPPY_MAGIC: &[u8; 8] = b"\x82SNAPPY\0";
/// snappy-java writes blocks of 32 KiB.
const MAX_SNAPPY_BLOCK_BYTES: usize = 16 << 20;

/// Is told how the reading goes.
pub trait Progress {
    fn begin(&self, _file: &Path, _bytes: u64) {}
    fn advance(&self, _bytes: u64) {}
    /// An older snapshot is tried next.
    fn pass_over(&self, _snapshot: &Damage) {}
}

impl Progress for () {}

pub struct Input<'a> {
    path: PathBuf,
    reader: BufReader<Box<dyn Read + 'a>>,
    pub offset: u64,
    /// Of all bytes so far.
    pub checksum: Adler32,
}

impl<'a> Input<'a> {
    pub fn open(path: &Path, progress: &'a dyn Progress) -> Result<Self, Error> {
        let file = File::open(path).map_err(unreadable(path))?;
        progress.begin(path, file.metadata().map_err(unreadable(path))?.len());
        let file = Watched { file, progress };
        let plain: Box<dyn Read> = match path.extension().and_then(|suffix| suffix.to_str()) {
            Some("gz") => Box::new(GzDecoder::new(file)),
            Some("snappy") => Box::new(SnappyJava { source: BufReader::new(file), block: None }),
            _ => Box::new(file),
        };
        let reader = BufReader::with_capacity(BUFFER_BYTES, plain);
        Ok(Self { path: path.into(), reader, offset: 0, checksum: Adler32::new() })
    }

    pub fn damage(&self, offset: u64, fault: Fault) -> Damage {
        Damage { file: self.path.clone(), offset, fault }
    }

    pub fn header(&mut self, magic: &[u8; 4]) -> Result<(), Fault> {
        let (found, format, _database) = (self.array()?, self.int()?, self.long()?);
        (&found == magic && format == FORMAT).then_some(()).ok_or(Fault::Header)
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], Fault> {
        let mut bytes = [0; N];
        self.reader.read_exact(&mut bytes)?;
        self.count(&bytes);
        Ok(bytes)
    }

    pub fn int(&mut self) -> Result<i32, Fault> {
        self.array().map(i32::from_be_bytes)
    }

    pub fn long(&mut self) -> Result<u64, Fault> {
        self.array().map(u64::from_be_bytes)
    }

    /// A buffer or string behind its length.
    pub fn buffer(&mut self) -> Result<Option<Vec<u8>>, Fault> {
        let length = match self.int()? {
            -1 => return Ok(None),
            length => usize::try_from(length).map_err(|_| Fault::Malformed)?,
        };
        let bytes = self.up_to(length)?;
        if bytes.len() == length { Ok(Some(bytes)) } else { Err(Fault::Truncated) }
    }

    /// Fewer bytes only where the file ends. A false length costs no more memory than the file has bytes.
    pub fn up_to(&mut self, length: usize) -> Result<Vec<u8>, Fault> {
        let mut bytes = Vec::with_capacity(length.min(BUFFER_BYTES));
        (&mut self.reader).take(length as u64).read_to_end(&mut bytes)?;
        self.count(&bytes);
        Ok(bytes)
    }

    /// Reads to the end, unless it meets a byte that is not zero.
    pub fn rest_is_zeros(&mut self) -> Result<bool, Fault> {
        static ZEROS: [u8; BUFFER_BYTES] = [0; BUFFER_BYTES];
        loop {
            match self.reader.fill_buf()? {
                [] => return Ok(true),
                bytes if !ZEROS.starts_with(bytes) => return Ok(false),
                bytes => {
                    let length = bytes.len();
                    self.reader.consume(length);
                }
            }
        }
    }

    fn count(&mut self, bytes: &[u8]) {
        self.offset += bytes.len() as u64;
        self.checksum.write_slice(bytes);
    }
}

struct Watched<'a> {
    file: File,
    progress: &'a dyn Progress,
}

impl Read for Watched<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read(buffer).inspect(|&bytes| self.progress.advance(bytes as u64))
    }
}

/// The stream of snappy-java, which is not Snappy's standard one: a header, then raw blocks behind their lengths.
struct SnappyJava<R> {
    source: R,
    /// Absent until the header is read.
    block: Option<Cursor<Vec<u8>>>,
}

impl<R: BufRead> SnappyJava<R> {
    fn next_block(&mut self) -> io::Result<Vec<u8>> {
        let bounded = |length: usize| match length {
            ..=MAX_SNAPPY_BLOCK_BYTES => Ok(length),
            _ => Err(io::Error::other("a Snappy block is too long")),
        };
        let mut length = [0; 4];
        self.source.read_exact(&mut length)?;
        let mut compressed = vec![0; bounded(u32::from_be_bytes(length) as usize)?];
        self.source.read_exact(&mut compressed)?;
        bounded(snap::raw::decompress_len(&compressed)?)?;
        Ok(snap::raw::Decoder::new().decompress_vec(&compressed)?)
    }
}

impl<R: BufRead> Read for SnappyJava<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.block.is_none() {
            let mut header = [0; 16];
            self.source.read_exact(&mut header)?;
            if !header.starts_with(SNAPPY_MAGIC) {
                return Err(io::Error::other("it does not begin as a Snappy stream"));
            }
        }
        loop {
            let taken = self.block.get_or_insert_default().read(buffer)?;
            if taken > 0 || buffer.is_empty() || self.source.fill_buf()?.is_empty() {
                return Ok(taken);
            }
            self.block = Some(Cursor::new(self.next_block()?));
        }
    }
}
