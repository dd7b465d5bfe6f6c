//! The state that a snapshot holds, and how the store's contents become a tree and a log.

use std::io::{self, Read, Write};

use zabra_base::{Batch, Roster, Zxid};
use zabra_storage::Restore;
use zabra_tree::{Changes, Entry, Frozen, Tree};
use zabra_zab::{Log, Membership};

/// The body of a snapshot: the voters behind their 32-bit length, then the tree.
pub fn write(membership: &Membership, tree: Frozen, mut out: impl Write) -> io::Result<()> {
    let voters = membership.encode();
    out.write_all(&(voters.len() as u32).to_le_bytes())?;
    out.write_all(&voters)?;
    tree.write_to(out)
}

pub fn empty_tree() -> Tree {
    // The first leader sets the roster with an entry, so that the tree depends on the log alone.
    Tree::new(Roster::default(), true)
}

/// Applies what is known to be committed, and keeps the rest for a leader to decide on.
pub struct Image {
    pub tree: Tree,
    pub log: Log,
    /// The size of what was applied on top of the snapshot.
    pub replayed_bytes: u64,
    /// A batch or an entry that this release cannot read.
    pub unreadable: Option<Zxid>,
    changes: Changes,
}

impl Default for Image {
    fn default() -> Self {
        let (log, changes) = Default::default();
        Self { tree: empty_tree(), log, replayed_bytes: 0, unreadable: None, changes }
    }
}

impl Restore for Image {
    fn snapshot(&mut self, zxid: Zxid, body: &mut dyn Read) -> io::Result<()> {
        let mut length = [0; 4];
        body.read_exact(&mut length)?;
        let mut voters = Vec::new();
        body.take(u32::from_le_bytes(length).into()).read_to_end(&mut voters)?;
        let membership =
            Membership::decode(&voters).ok_or(io::Error::other("its list of voters is malformed"))?;
        self.tree = Tree::load(body).map_err(|error| match error {
            zabra_tree::SnapshotError::Io(error) => error,
            other => io::Error::other(other),
        })?;
        self.log = Log::after_snapshot(zxid, membership);
        Ok(())
    }

    fn batch(&mut self, batch: Batch) {
        let last = batch.last;
        if !self.log.replay(batch) {
            self.unreadable.get_or_insert(last);
        }
        while let Some(batch) = self.log.next_committed() {
            for (zxid, entry) in batch.entries() {
                match Entry::decode(entry) {
                    Ok(entry) => drop(self.tree.apply(zxid, batch.time, &entry, &mut self.changes, None)),
                    Err(_) => drop(self.unreadable.get_or_insert(zxid)),
                }
            }
            self.tree.advance(batch.last);
            self.replayed_bytes += batch.weight() as u64;
        }
    }

    fn forget(&mut self) {
        *self = Self::default();
    }
}
