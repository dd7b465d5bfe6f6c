//! Who hears of a change.

use zabra_wire::{EventType, Notification, WatchKind, path};

use super::{Kinds, Watches};
use crate::{Caller, ChangeKind, Changes, changes::Readers, collections::Slot};

/// A notification, to be sent if its watcher may see it.
#[derive(Clone, Copy)]
pub struct Notice<'a> {
    pub notification: Notification<'a>,
    readers: &'a Readers,
}

impl Notice<'_> {
    #[inline]
    pub fn is_visible_to(&self, caller: Caller<'_>) -> bool {
        self.readers.include(caller)
    }
}

impl<W: Copy + Ord> Watches<W> {
    /// Calls `deliver` once for each event and watcher, in order, and uses up the one-shot watches.
    #[inline]
    pub fn trigger(&mut self, changes: &Changes, mut deliver: impl FnMut(W, Notice<'_>)) {
        if self.is_empty() {
            return;
        }
        for change in changes.iter() {
            let event = match change.kind {
                ChangeKind::Created(_) => EventType::Created,
                ChangeKind::Deleted => EventType::Deleted,
                ChangeKind::DataChanged => EventType::DataChanged,
                ChangeKind::AclChanged => continue,
            };
            let mut fire = |event, path, readers| {
                let notice =
                    Notice { notification: Notification { zxid: Some(change.zxid), event, path }, readers };
                self.take_watchers(event, path).into_iter().for_each(|watcher| deliver(watcher, notice));
            };
            fire(event, change.path, change.readers);
            if event != EventType::DataChanged {
                fire(EventType::ChildrenChanged, path::parent(change.path), change.parent_readers);
            }
        }
    }

    fn take_watchers(&mut self, event: EventType, path: &[u8]) -> Vec<W> {
        let fired = Kinds::fired_by(event);
        let mut watchers = Vec::new();
        if let Some(slot) = self.find(path) {
            watchers.extend(self.holders(slot, fired));
            let used_up: Vec<_> = self.holders(slot, fired & Kinds::ONE_SHOT).collect();
            used_up.into_iter().for_each(|watcher| self.remove(watcher, fired & Kinds::ONE_SHOT, slot));
        }
        if fired.contains(WatchKind::Recursive) {
            let lengths = self.recursive_lengths.range(1..path.len().max(1)).map(|(len, _)| *len);
            let ancestors = lengths.filter(|len| *len == path::ROOT.len() || path[*len] == b'/');
            for slot in ancestors.filter_map(|len| self.find(&path[..len])) {
                watchers.extend(self.holders(slot, Kinds::of(WatchKind::Recursive)));
            }
            watchers.sort();
            watchers.dedup();
        }
        watchers
    }

    fn holders(&self, slot: Slot, kinds: Kinds) -> impl Iterator<Item = W> + '_ {
        let watched = &self.paths[slot];
        let has_any = kinds.iter().any(|kind| watched.tally[kind as usize] > 0);
        let watchers = has_any.then_some(&watched.watchers).into_iter().flatten();
        watchers.filter(move |(_, held)| held.intersects(kinds)).map(|(watcher, _)| *watcher)
    }
}
