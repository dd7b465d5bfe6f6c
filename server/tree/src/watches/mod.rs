//! The watches of a member's connections.

mod kinds;
mod requests;
mod trigger;

use std::collections::{BTreeMap, BTreeSet};

use kinds::Kinds;
pub use trigger::Notice;
use zabra_wire::WatchKind;

use crate::collections::{Index, KeyHash, Slab, Slot};

#[derive(Clone)]
struct WatchedPath<W> {
    path: Box<[u8]>,
    watchers: BTreeMap<W, Kinds>,
    /// Watchers for each kind, so that a change passes by a path whose watches cannot match.
    tally: [u32; Kinds::EACH.len()],
}

#[derive(Default)]
struct Watcher {
    paths: BTreeSet<Slot>,
    watches: usize,
    path_bytes: usize,
}

/// Which watcher, such as a connection, has which kinds of watch on which path.
pub struct Watches<W> {
    paths: Slab<WatchedPath<W>>,
    by_path: Index,
    watchers: BTreeMap<W, Watcher>,
    /// Recursive watches by the length of their path. Only ancestors of these lengths are looked up.
    recursive_lengths: BTreeMap<usize, usize>,
    len: usize,
    path_bytes: usize,
}

impl<W> Default for Watches<W> {
    fn default() -> Self {
        let (paths, by_path) = Default::default();
        Self {
            paths,
            by_path,
            watchers: BTreeMap::new(),
            recursive_lengths: BTreeMap::new(),
            len: 0,
            path_bytes: 0,
        }
    }
}

impl<W: Copy + Ord> Watches<W> {
    pub fn add(&mut self, watcher: W, kind: WatchKind, path: &[u8]) {
        let slot = self.find(path).unwrap_or_else(|| {
            let watched =
                WatchedPath { path: path.into(), watchers: BTreeMap::new(), tally: Default::default() };
            let slot = self.paths.insert(watched);
            self.by_path.insert(KeyHash::of(path), slot);
            slot
        });
        let watched = &mut self.paths[slot];
        let held = watched.watchers.entry(watcher).or_default();
        if held.contains(kind) {
            return;
        }
        *held = *held | Kinds::of(kind);
        watched.tally[kind as usize] += 1;
        if kind == WatchKind::Recursive {
            *self.recursive_lengths.entry(path.len()).or_default() += 1;
        }
        let account = self.watchers.entry(watcher).or_default();
        if account.paths.insert(slot) {
            account.path_bytes += path.len();
            self.path_bytes += path.len();
        }
        account.watches += 1;
        self.len += 1;
    }

    /// Removes all watches of a watcher.
    pub fn remove_watcher(&mut self, watcher: W) {
        self.remove_some(watcher, usize::MAX);
    }

    /// Removes a watcher's watches on at most this many paths, and says whether any are left.
    pub fn remove_some(&mut self, watcher: W, max_paths: usize) -> bool {
        for _ in 0..max_paths {
            let Some(&slot) = self.watchers.get(&watcher).and_then(|account| account.paths.first()) else {
                break;
            };
            self.remove(watcher, Kinds::ALL, slot);
        }
        self.watchers.contains_key(&watcher)
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn watcher_count(&self) -> usize {
        self.watchers.len()
    }

    pub fn path_count(&self) -> usize {
        self.paths.len()
    }

    pub fn count_of(&self, watcher: W) -> usize {
        self.watchers.get(&watcher).map_or(0, |account| account.watches)
    }

    /// The lengths of the paths that a watcher watches, for a limit on its memory.
    pub fn path_bytes_of(&self, watcher: W) -> usize {
        self.watchers.get(&watcher).map_or(0, |account| account.path_bytes)
    }

    /// The sum of [`Self::path_bytes_of`] over all watchers.
    pub fn path_bytes(&self) -> usize {
        self.path_bytes
    }

    /// Every watch. Those of one path are together.
    pub fn iter(&self) -> impl Iterator<Item = (&[u8], W, WatchKind)> {
        self.paths.iter().flat_map(|(_, watched)| {
            let watchers = watched.watchers.iter();
            watchers.flat_map(|(watcher, held)| held.iter().map(|kind| (&*watched.path, *watcher, kind)))
        })
    }

    #[inline]
    fn find(&self, path: &[u8]) -> Option<Slot> {
        self.by_path.find(KeyHash::of(path), |slot| *self.paths[slot].path == *path)
    }

    /// The watcher must have a watch of some kind on this path.
    fn remove(&mut self, watcher: W, kinds: Kinds, slot: Slot) {
        let watched = &mut self.paths[slot];
        let account = self.watchers.get_mut(&watcher).expect("a watcher with watches has an account");
        let held = watched.watchers.get_mut(&watcher).expect("the watcher watches this path");
        for kind in (*held & kinds).iter() {
            watched.tally[kind as usize] -= 1;
            account.watches -= 1;
            self.len -= 1;
            if kind == WatchKind::Recursive {
                let alike = self.recursive_lengths.remove(&watched.path.len()).filter(|alike| *alike > 1);
                self.recursive_lengths.extend(alike.map(|alike| (watched.path.len(), alike - 1)));
            }
        }
        *held = held.without(kinds);
        if held.is_empty() {
            watched.watchers.remove(&watcher);
            account.paths.remove(&slot);
            account.path_bytes -= watched.path.len();
            self.path_bytes -= watched.path.len();
        }
        if account.paths.is_empty() {
            self.watchers.remove(&watcher);
        }
        if watched.watchers.is_empty() {
            self.by_path.remove(KeyHash::of(&*watched.path), slot);
            self.paths.remove(slot);
        }
    }
}
