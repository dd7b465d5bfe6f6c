//! Finds the znodes that end without a delete, so that nobody has to scan the tree for them.

use std::collections::BTreeSet;

use zabra_base::{WallTime, Zxid};
use zabra_wire::SessionId;

use super::{Lifetime, Meta};
use crate::collections::Slot;

/// When a childless container or TTL znode may be removed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Due {
    After(WallTime),
    /// A container that has had no child goes only if the leader sets an interval for that.
    NeverUsedSince(WallTime),
}

impl Due {
    const AT_ONCE: Self = Self::After(WallTime(i64::MIN));

    fn of(meta: &Meta) -> Option<Self> {
        match meta.lifetime {
            Lifetime::Container if meta.counter == 0 => Some(Self::NeverUsedSince(meta.mtime)),
            Lifetime::Container => Some(Self::AT_ONCE),
            Lifetime::Ttl { millis } => {
                Some(Self::After(WallTime(meta.mtime.0.saturating_add_unsigned(millis))))
            }
            Lifetime::Persistent | Lifetime::Ephemeral(_) => None,
        }
    }
}

/// The time against which containers and TTL znodes are judged.
#[derive(Clone, Copy)]
pub(crate) struct Cutoff {
    now: WallTime,
    never_used_before: WallTime,
}

impl Cutoff {
    pub fn new(now: WallTime, never_used_ms: Option<u64>) -> Self {
        let before = never_used_ms.map_or(i64::MIN, |millis| now.0.saturating_sub_unsigned(millis));
        Self { now, never_used_before: WallTime(before) }
    }

    /// Whether a childless znode with this metadata may be removed.
    pub fn has_passed(self, meta: &Meta) -> bool {
        match Due::of(meta) {
            Some(Due::After(time)) => time < self.now,
            Some(Due::NeverUsedSince(time)) => time < self.never_used_before,
            None => false,
        }
    }
}

#[derive(Default)]
pub(crate) struct Mortals {
    ephemerals: BTreeSet<(SessionId, Zxid, Slot)>,
    childless: BTreeSet<(Due, Slot)>,
}

impl Mortals {
    #[inline]
    pub(super) fn add(&mut self, slot: Slot, meta: &Meta, has_children: bool) {
        if let Lifetime::Ephemeral(owner) = meta.lifetime {
            self.ephemerals.insert((owner, meta.czxid, slot));
        } else if let Some(due) = Due::of(meta).filter(|_| !has_children) {
            self.childless.insert((due, slot));
        }
    }

    #[inline]
    pub(super) fn remove(&mut self, slot: Slot, meta: &Meta) {
        if let Lifetime::Ephemeral(owner) = meta.lifetime {
            self.ephemerals.remove(&(owner, meta.czxid, slot));
        } else if let Some(due) = Due::of(meta) {
            self.childless.remove(&(due, slot));
        }
    }

    pub fn ephemeral_count(&self) -> usize {
        self.ephemerals.len()
    }

    /// Oldest first.
    pub fn ephemerals_of(&self, owner: SessionId) -> impl Iterator<Item = Slot> + '_ {
        let all = (owner, Zxid::ZERO, Slot::FIRST)..=(owner, Zxid::from_bits(u64::MAX), Slot::LAST);
        self.ephemerals.range(all).map(|(_, _, slot)| *slot)
    }

    pub fn owners(&self) -> impl Iterator<Item = SessionId> + '_ {
        self.ephemerals.iter().map(|(owner, ..)| *owner)
    }

    pub fn due(&self, cutoff: Cutoff) -> impl Iterator<Item = Slot> + '_ {
        let before = |due: fn(WallTime) -> Due, time| {
            self.childless.range((due(WallTime(i64::MIN)), Slot::FIRST)..(due(time), Slot::FIRST))
        };
        let due = before(Due::After, cutoff.now).chain(before(Due::NeverUsedSince, cutoff.never_used_before));
        due.map(|(_, slot)| *slot)
    }
}
