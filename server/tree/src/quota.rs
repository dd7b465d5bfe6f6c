//! Quotas, which clients keep in ordinary znodes.
//!
//! The quota of `/a` is in force while `/zookeeper/quota/a/zookeeper_limits` exists. The server keeps
//! the totals in its sibling `zookeeper_stats`, without a change of version or a watch event.

use std::ops::{Add, Neg};

use zabra_wire::{ErrorCode, path};

use crate::{collections::Slot, store::Store};

pub(crate) const QUOTA_ROOT: &[u8] = b"/zookeeper/quota";
const LIMITS: &[u8] = b"zookeeper_limits";
const STATS: &[u8] = b"zookeeper_stats";
/// What a missing or unreadable figure counts as.
const UNSET: i64 = -1;
/// Each write below a quota reads its znodes, so only this much of them counts.
const MAX_TEXT: usize = 512;

/// A number of znodes and of their data bytes; or a change to those, or a limit on them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    pub count: i64,
    pub bytes: i64,
}

impl Totals {
    pub(crate) fn of_one(data_len: usize) -> Self {
        Self { count: 1, bytes: data_len as i64 }
    }

    pub(crate) fn of_growth(old_len: usize, new_len: usize) -> Self {
        Self { count: 0, bytes: new_len as i64 - old_len as i64 }
    }

    fn parse(store: &Store, slot: Option<Slot>, count_key: &str, bytes_key: &str) -> Self {
        let data = slot.and_then(|slot| store.get(slot).data()).unwrap_or_default();
        let text = String::from_utf8_lossy(&data[..data.len().min(MAX_TEXT)]);
        let figure = |key| {
            let value = text.rsplit([',', ';']).find_map(|pair| pair.strip_prefix(key)?.strip_prefix('='));
            value.and_then(|value| value.split('=').next()?.parse().ok()).unwrap_or(UNSET)
        };
        Self { count: figure(count_key), bytes: figure(bytes_key) }
    }

    fn store(self, store: &mut Store, stats: Slot) {
        store.set_data(stats, Some(format!("count={},bytes={}", self.count, self.bytes).as_bytes()));
    }
}

impl Add for Totals {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { count: self.count.wrapping_add(other.count), bytes: self.bytes.wrapping_add(other.bytes) }
    }
}

impl Neg for Totals {
    type Output = Self;

    fn neg(self) -> Self {
        Self { count: -self.count, bytes: -self.bytes }
    }
}

/// The figures of one quota. A negative limit is no limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Quota {
    pub used: Totals,
    pub soft_limit: Totals,
    pub hard_limit: Totals,
}

impl Quota {
    fn read(store: &Store, holder: Slot) -> Self {
        let limits = store.child(holder, LIMITS);
        Self {
            used: Totals::parse(store, store.child(holder, STATS), "count", "bytes"),
            soft_limit: Totals::parse(store, limits, "count", "bytes"),
            hard_limit: Totals::parse(store, limits, "countHardLimit", "byteHardLimit"),
        }
    }
}

/// The deepest quota at or above a path.
#[derive(Clone, Copy)]
pub(crate) struct Account {
    /// The parent of the limits and the stats.
    holder: Slot,
    stats: Slot,
}

impl Account {
    #[inline]
    pub fn of(store: &Store, quota_root: Slot, path: &[u8]) -> Option<Self> {
        if !store.has_children(quota_root) {
            return None;
        }
        let mirrors = path::names(path)?.scan(quota_root, |mirror, name| {
            *mirror = store.child(*mirror, name)?;
            Some(*mirror)
        });
        let holder = mirrors.filter(|mirror| store.child(*mirror, LIMITS).is_some()).last()?;
        Some(Self { holder, stats: store.child(holder, STATS)? })
    }

    /// Refuses a change that ends above a hard limit, and says whether it ends above a soft one.
    pub fn check(self, store: &Store, change: Totals) -> Result<bool, ErrorCode> {
        let Quota { used, soft_limit, hard_limit } = Quota::read(store, self.holder);
        let total = used + change;
        let passes = |limit: Totals| {
            change.count != 0 && (0..total.count).contains(&limit.count)
                || change.bytes != 0 && (0..total.bytes).contains(&limit.bytes)
        };
        if passes(hard_limit) { Err(ErrorCode::QuotaExceeded) } else { Ok(passes(soft_limit)) }
    }

    pub fn charge(self, store: &mut Store, change: Totals) {
        if change != Totals::default() {
            (Totals::parse(store, Some(self.stats), "count", "bytes") + change).store(store, self.stats);
        }
    }
}

/// If `path` is that of a quota's stats, fills them in from the subtree that they describe.
pub(crate) fn start_counting(store: &mut Store, slot: Slot, path: &[u8]) {
    if let Some((subject, STATS)) = path.strip_prefix(QUOTA_ROOT).and_then(path::split) {
        store.find(subject).map_or(Totals::default(), |subject| store.totals(subject)).store(store, slot);
    }
}

/// Every quota, with the path that it limits.
pub(crate) fn all(store: &Store, quota_root: Slot) -> impl Iterator<Item = (Vec<u8>, Quota)> + '_ {
    let holders = store.subtree(quota_root).skip(1).filter(|slot| store.child(*slot, LIMITS).is_some());
    holders.map(|holder| (store.path(holder).split_off(QUOTA_ROOT.len()), Quota::read(store, holder)))
}
