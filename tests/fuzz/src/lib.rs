//! What the fuzz targets share. Each target turns its input into choices, so none needs seed files.

pub mod disk;
pub mod member;
pub mod requests;

use arbitrary::{Result, Unstructured};

/// Makes up to `limit` changes: bytes are overwritten, inserted, removed, copied or cut off.
pub fn mutate(bytes: &mut Vec<u8>, limit: usize, input: &mut Unstructured) -> Result<()> {
    for _ in 0..input.int_in_range(0..=limit)? {
        let start = usize::from(input.arbitrary::<u16>()?) % (bytes.len() + 1);
        let length = input.int_in_range(1..=8)?;
        let span = start..bytes.len().min(start + length);
        match input.int_in_range(0..=6)? {
            0 => input.fill_buffer(&mut bytes[span])?,
            1 => bytes[span].fill(input.arbitrary()?),
            2 => bytes[span].iter_mut().take(1).for_each(|byte| *byte ^= 1 << (length - 1)),
            3 => drop(bytes.splice(start..start, input.bytes(length)?.iter().copied())),
            4 => drop(bytes.drain(span)),
            5 => {
                let to = input.int_in_range(0..=bytes.len() - span.len())?;
                bytes.copy_within(span, to);
            }
            _ => bytes.truncate(start),
        }
    }
    Ok(())
}
