//! One batch as it lies in a segment: a checksummed header, the payload, padding.

use bytes::{Buf, BufMut, Bytes};
use zabra_base::{Batch, BatchKind, WallTime, Zxid};

pub const HEADER: usize = 64;
/// Records begin at multiples of this.
pub const ALIGNMENT: usize = 8;

/// Appends a record. The segment is durable up to `synced` before any of the record is written.
pub fn encode(batch: &Batch, salt: u64, synced: u64, out: &mut Vec<u8>) {
    let start = out.len();
    out.put_u64_le(salt);
    out.put_u64_le(synced);
    out.put_u64_le(batch.prev.to_bits());
    out.put_u64_le(batch.last.to_bits());
    out.put_u64_le(batch.committed.to_bits());
    out.put_i64_le(batch.time.0);
    out.put_u32_le(match batch.kind {
        BatchKind::Entries => 0,
        BatchKind::Membership => 1,
    });
    out.put_u32_le(u32::try_from(batch.payload.len()).expect("batch sizes are limited"));
    out.put_u32_le(crc32fast::hash(&batch.payload));
    out.put_u32_le(crc32fast::hash(&out[start..]));
    out.put_slice(&batch.payload);
    out.resize(start + size(batch.payload.len()), 0);
}

pub fn size(payload: usize) -> usize {
    HEADER + payload.next_multiple_of(ALIGNMENT)
}

pub struct Header {
    pub synced: u64,
    pub payload_length: usize,
    payload_checksum: u32,
    without_payload: Batch,
}

impl Header {
    /// Reads the header that `bytes` begin with, if it is intact and of this segment.
    pub fn decode(bytes: &[u8], salt: u64) -> Option<Self> {
        let (checked, checksum) = bytes.get(..HEADER)?.split_last_chunk()?;
        let mut fields = checked;
        if fields.get_u64_le() != salt || crc32fast::hash(checked) != u32::from_le_bytes(*checksum) {
            return None;
        }
        Some(Self {
            synced: fields.get_u64_le(),
            without_payload: Batch {
                prev: Zxid::from_bits(fields.get_u64_le()),
                last: Zxid::from_bits(fields.get_u64_le()),
                committed: Zxid::from_bits(fields.get_u64_le()),
                time: WallTime(fields.get_i64_le()),
                kind: *[BatchKind::Entries, BatchKind::Membership].get(fields.get_u32_le() as usize)?,
                payload: Bytes::new(),
            },
            payload_length: fields.get_u32_le() as usize,
            payload_checksum: fields.get_u32_le(),
        })
    }

    /// The batch, if `payload` is intact.
    pub fn with_payload(self, payload: &[u8]) -> Option<Batch> {
        (payload.len() == self.payload_length && crc32fast::hash(payload) == self.payload_checksum)
            .then(|| Batch { payload: Bytes::copy_from_slice(payload), ..self.without_payload })
    }
}
