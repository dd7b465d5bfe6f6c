//! When to take a snapshot.

use zabra_tree::Tree;

use crate::Settings;

#[derive(Default)]
pub struct Snapshots {
    /// Applied since the last snapshot began.
    entries: u64,
    bytes: u64,
    is_running: bool,
}

impl Snapshots {
    pub fn note(&mut self, entries: u64, bytes: u64) {
        self.entries += entries;
        self.bytes += bytes;
    }

    /// Says whether to begin one now.
    pub fn begin(&mut self, tree: &Tree, settings: &Settings) -> bool {
        let begins = !self.is_running && settings.is_snapshot_due(self.entries, self.bytes, tree.counts());
        if begins {
            *self = Self { entries: 0, bytes: 0, is_running: true };
        }
        begins
    }

    pub fn finish(&mut self) {
        self.is_running = false;
    }

    /// The tree was replaced by one that is on disk already.
    pub fn reset(&mut self) {
        (self.entries, self.bytes) = (0, 0);
    }
}
