//! Reads the entries of a log file.

use std::path::Path;

use adler2::{Adler32, adler32_slice};

use crate::{Damage, Error, Fault, Progress, Txn, input::Input};

const END_OF_ENTRY: u8 = 0x42;
/// The checksum and the length.
const ENTRY_HEADER_BYTES: usize = 12;

pub struct LogReader<'a> {
    input: Input<'a>,
    payload: Vec<u8>,
    entry_start: u64,
}

impl<'a> LogReader<'a> {
    pub fn open(path: &Path, progress: &'a dyn Progress) -> Result<Self, Error> {
        let mut input = Input::open(path, progress)?;
        match input.header(b"ZKLG") {
            // A server that died while it began the file leaves it empty, or all zeros.
            Ok(()) | Err(Fault::Truncated) => {}
            Err(Fault::Header) if input.rest_is_zeros().is_ok_and(|is_zeros| is_zeros) => {}
            Err(fault) => return Err(input.damage(0, fault).into()),
        }
        Ok(Self { input, payload: Vec::new(), entry_start: 0 })
    }

    /// An entry that was being written when the server died ends the file: nobody was told of it.
    pub fn next_txn(&mut self) -> Result<Option<Txn<'_>>, Damage> {
        self.entry_start = self.input.offset;
        match self.read_payload() {
            Ok(true) => Txn::decode(&self.payload).map(Some).map_err(|fault| self.damage(fault)),
            Ok(false) => Ok(None),
            Err(fault) => Err(self.damage(fault)),
        }
    }

    /// At the entry that was read last.
    pub(crate) fn damage(&self, fault: Fault) -> Damage {
        self.input.damage(self.entry_start, fault)
    }

    fn read_payload(&mut self) -> Result<bool, Fault> {
        let header = self.input.up_to(ENTRY_HEADER_BYTES)?;
        let Ok((checksum, length)) = zabra_wire::Reader::new(&header).read::<(u64, i32)>() else {
            return Ok(false);
        };
        let length = usize::try_from(length).map_err(|_| Fault::Malformed)?;
        self.payload = self.input.up_to(length + 1)?;
        if self.payload.get(length) == Some(&END_OF_ENTRY) {
            self.payload.pop();
            return if u64::from(adler32_slice(&self.payload)) == checksum {
                Ok(true)
            } else {
                Err(Fault::Checksum)
            };
        }
        // Apache stops here in any case, and so loses whatever follows a damaged entry.
        let is_torn = self.payload.get(length).is_none_or(|&mark| mark == 0)
            && !hides_an_entry(&self.payload, checksum)
            && self.input.rest_is_zeros()?;
        if is_torn { Ok(false) } else { Err(Fault::Hole) }
    }
}

/// Whether a whole entry begins `bytes`, so that it is only its length that is wrong.
fn hides_an_entry(bytes: &[u8], checksum: u64) -> bool {
    let mut sum = Adler32::new();
    bytes
        .split_inclusive(|&byte| byte == END_OF_ENTRY)
        .filter_map(|piece| piece.strip_suffix(&[END_OF_ENTRY]))
        .any(|piece| {
            sum.write_slice(piece);
            let matches = u64::from(sum.checksum()) == checksum;
            sum.write_slice(&[END_OF_ENTRY]);
            matches
        })
}
