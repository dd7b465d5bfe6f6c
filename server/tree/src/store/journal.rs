//! Takes back the changes of a multi that fails.

use triomphe::Arc;

use super::{Meta, Store, Znode};
use crate::{acl::AccessList, collections::Slot};

/// A change, with what was there before it.
pub(super) enum Undo {
    Insert(Slot),
    Remove(Znode, Arc<AccessList>),
    Data(Slot, Znode),
    Meta(Slot, Meta),
}

impl Store {
    /// Starts to record changes, for about this many operations.
    pub fn begin(&mut self, operations: usize) {
        self.journal = Some(Vec::with_capacity(2 * operations));
    }

    pub fn commit(&mut self) {
        self.journal = None;
    }

    pub fn roll_back(&mut self) {
        for undo in self.journal.take().into_iter().flatten().rev() {
            match undo {
                Undo::Insert(slot) => self.remove(slot),
                Undo::Remove(mut znode, acl) => {
                    znode.acl = self.acls.acquire(acl.encoded());
                    self.insert_znode(znode);
                }
                Undo::Data(slot, old) => self.set_data(slot, old.data()),
                Undo::Meta(slot, old) => self.update(slot, |meta| *meta = old),
            }
        }
    }

    #[inline]
    pub(super) fn record(&mut self, undo: impl FnOnce(&Self) -> Undo) {
        let undo = self.journal.is_some().then(|| undo(self));
        if let (Some(journal), Some(undo)) = (&mut self.journal, undo) {
            journal.push(undo);
        }
    }
}
