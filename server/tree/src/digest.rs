//! A fingerprint of the state that costs little to keep up to date.

use xxhash_rust::xxh3::xxh3_64_with_seed;

/// The sum of the hashes of the state's parts, so it does not depend on how the state came about.
///
/// Snapshots hold it and members compare it: a change to any hash is a change of format.
#[derive(Clone, Copy, Default)]
pub(crate) struct Digest(pub u64);

impl Digest {
    pub fn add(&mut self, part: u64) {
        self.0 = self.0.wrapping_add(part);
    }

    pub fn remove(&mut self, part: u64) {
        self.0 = self.0.wrapping_sub(part);
    }

    pub fn replace(&mut self, old: u64, new: u64) {
        self.remove(old);
        self.add(new);
    }
}

#[inline]
pub(crate) fn hash_bytes(bytes: &[u8], seed: u64) -> u64 {
    xxh3_64_with_seed(bytes, seed)
}

#[inline]
pub(crate) fn hash_words<const N: usize>(words: [u64; N]) -> u64 {
    hash_bytes(words.map(u64::to_le_bytes).as_flattened(), 0)
}
