//! Each distinct ACL, stored once for as long as a znode has it.

use triomphe::Arc;

use crate::{
    acl::AccessList,
    collections::{Index, KeyHash, Slab, Slot},
};

#[derive(Clone)]
pub(crate) struct Interned {
    pub list: Arc<AccessList>,
    users: usize,
}

impl Interned {
    pub fn unused(encoded: &[u8]) -> Self {
        Self { list: Arc::new(AccessList::new(encoded)), users: 0 }
    }
}

#[derive(Default)]
pub(super) struct Acls {
    pub lists: Slab<Interned>,
    by_encoding: Index,
}

impl Acls {
    pub fn from_lists(lists: Slab<Interned>) -> Self {
        let mut by_encoding = Index::default();
        for (slot, interned) in lists.iter() {
            by_encoding.insert(KeyHash::of(interned.list.encoded()), slot);
        }
        Self { lists, by_encoding }
    }

    #[inline]
    pub fn get(&self, slot: Slot) -> &Arc<AccessList> {
        &self.lists[slot].list
    }

    /// The slot of this list, with one more user.
    pub fn acquire(&mut self, encoded: &[u8]) -> Slot {
        let hash = KeyHash::of(encoded);
        let slot =
            self.by_encoding.find(hash, |slot| self.get(slot).encoded() == encoded).unwrap_or_else(|| {
                let slot = self.lists.insert(Interned::unused(encoded));
                self.by_encoding.insert(hash, slot);
                slot
            });
        self.add_user(slot);
        slot
    }

    pub fn add_user(&mut self, slot: Slot) {
        self.lists[slot].users += 1;
    }

    pub fn release(&mut self, slot: Slot) {
        self.lists[slot].users -= 1;
        if self.lists[slot].users == 0 {
            let interned = self.lists.remove(slot);
            self.by_encoding.remove(KeyHash::of(interned.list.encoded()), slot);
        }
    }
}
