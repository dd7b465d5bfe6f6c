//! A hash table of slots, whose keys stay in the slab.

use std::{
    hash::{BuildHasher, Hash},
    slice,
    sync::LazyLock,
};

use foldhash::quality::RandomState;
use hashbrown::HashTable;

use super::Slot;

/// Past this size a table is split, so that growing rehashes one shard at a time.
const SPLIT_AT: usize = 14_000;
const SHARDS: usize = 256;
/// Smaller tables are not worth shrinking.
const SHRINK_ABOVE: usize = 64;

/// Seeded at random in each process, so that a client cannot choose keys that collide.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct KeyHash(u32);

impl KeyHash {
    #[inline]
    pub fn of(key: impl Hash) -> Self {
        static SEED: LazyLock<RandomState> = LazyLock::new(RandomState::default);
        Self(SEED.hash_one(key) as u32)
    }

    /// The table uses both ends of a 64-bit hash.
    fn spread(self) -> u64 {
        u64::from(self.0).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }

    /// Follows x(4 - x) / 3 from 0 to 1, which gives the last shard twice the share of the first. So
    /// shards double at different times, and each can reuse the memory that another has outgrown.
    fn shard(self) -> usize {
        const ONE: u64 = 1 << 16;
        let x = u64::from(self.0) / ONE;
        (x * (4 * ONE - x) * SHARDS as u64 / (3 * ONE * ONE)) as usize
    }
}

#[derive(Clone, Default)]
pub(crate) struct Shard<Cache> {
    table: HashTable<(KeyHash, Slot)>,
    /// Whatever the owner derives from this shard. A removal or a split resets it.
    pub cache: Cache,
}

impl<Cache> Shard<Cache> {
    pub fn slots(&self) -> impl Iterator<Item = Slot> + '_ {
        self.table.iter().map(|(_, slot)| *slot)
    }
}

#[derive(Clone)]
pub(crate) enum Index<Cache = ()> {
    Whole(Shard<Cache>),
    Split { shards: Box<[Shard<Cache>]>, len: usize },
}

impl<Cache: Default> Default for Index<Cache> {
    fn default() -> Self {
        Self::Whole(Shard::default())
    }
}

impl<Cache: Default> Index<Cache> {
    pub fn len(&self) -> usize {
        match self {
            Self::Whole(shard) => shard.table.len(),
            Self::Split { len, .. } => *len,
        }
    }

    pub fn shards(&self) -> &[Shard<Cache>] {
        match self {
            Self::Whole(shard) => slice::from_ref(shard),
            Self::Split { shards, .. } => shards,
        }
    }

    #[inline]
    pub fn find(&self, hash: KeyHash, has_key: impl Fn(Slot) -> bool) -> Option<Slot> {
        let shard = match self {
            Self::Whole(shard) => shard,
            Self::Split { shards, .. } => &shards[hash.shard()],
        };
        shard.table.find(hash.spread(), |entry| entry.0 == hash && has_key(entry.1)).map(|entry| entry.1)
    }

    /// The slot's key must not be present. Returns the cache that now lacks the slot.
    pub fn insert(&mut self, hash: KeyHash, slot: Slot) -> &mut Cache {
        if let Self::Whole(whole) = self
            && whole.table.len() >= SPLIT_AT
        {
            let entries = std::mem::take(&mut whole.table);
            *self = Self::Split { shards: (0..SHARDS).map(|_| Shard::default()).collect(), len: 0 };
            for (hash, slot) in entries {
                self.insert(hash, slot);
            }
        }
        let Shard { table, cache } = self.shard_to_change(hash, 1);
        table.insert_unique(hash.spread(), (hash, slot), |entry| entry.0.spread());
        cache
    }

    /// The slot must be present.
    pub fn remove(&mut self, hash: KeyHash, slot: Slot) {
        let Shard { table, cache } = self.shard_to_change(hash, -1);
        *cache = Cache::default();
        table.find_entry(hash.spread(), |entry| entry.1 == slot).ok().expect("the slot is indexed").remove();
        // Listing a table takes time in proportion to its buckets.
        if table.num_buckets() > SHRINK_ABOVE.max(8 * table.len()) {
            table.shrink_to(2 * table.len(), |entry| entry.0.spread());
        }
    }

    fn shard_to_change(&mut self, hash: KeyHash, growth: isize) -> &mut Shard<Cache> {
        match self {
            Self::Whole(shard) => shard,
            Self::Split { shards, len } => {
                *len = len.wrapping_add_signed(growth);
                &mut shards[hash.shard()]
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{super::Slab, *};

    #[test]
    fn keys_are_found_across_a_split_and_a_shrink() {
        let mut keys = Slab::default();
        let mut index = Index::<()>::default();
        for key in 0..2 * SPLIT_AT {
            index.insert(KeyHash::of(key), keys.insert(key));
        }
        for (slot, key) in keys.iter().filter(|(_, key)| *key % 100 != 0) {
            index.remove(KeyHash::of(key), slot);
        }
        assert_eq!((index.len(), index.shards().len()), (2 * SPLIT_AT / 100, SHARDS));
        for (slot, key) in keys.iter() {
            let found = index.find(KeyHash::of(key), |slot| keys[slot] == *key);
            assert_eq!(found, (key % 100 == 0).then_some(slot));
        }
    }
}
