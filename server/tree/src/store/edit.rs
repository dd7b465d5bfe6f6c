//! The five ways in which the store changes. Each keeps the indexes, digest and journal in step.

use zabra_wire::Record;

use super::{Branch, Meta, ROOT, Store, Undo, Znode};
use crate::{
    Totals,
    collections::{KeyHash, Slot},
};

impl Store {
    pub fn with_root(acl: &[u8]) -> Self {
        let mut store = Self::default();
        let acl = store.acls.acquire(acl);
        let root = store.znodes.insert(Znode::new(ROOT, acl, Meta::default(), &[], 0, true));
        store.digest.add(store.hash(root));
        store
    }

    /// The name must be valid, and new under this parent.
    pub fn insert(&mut self, parent: Slot, name: &[u8], data: Option<&[u8]>, acl: &[u8], meta: Meta) -> Slot {
        let name_len = name.len().try_into().expect("the length of paths is limited");
        let contents = [name, data.unwrap_or_default()].concat();
        let acl = self.acls.acquire(acl);
        self.insert_znode(Znode::new(parent, acl, meta, &contents, name_len, data.is_some()))
    }

    pub(super) fn insert_znode(&mut self, znode: Znode) -> Slot {
        let (parent, meta) = (znode.parent, znode.meta());
        let slot = self.znodes.insert(znode);
        self.digest.add(self.hash(slot));
        self.mortals.add(slot, &meta, false);
        if !self.has_children(parent) {
            self.mortals.remove(parent, &self.get(parent).meta());
        }
        self.link(slot);
        self.path_bytes += self.add_to_ancestors(slot, self.totals(slot));
        self.record(|_| Undo::Insert(slot));
        slot
    }

    /// Indexes a znode under its parent, and returns the parent's branch.
    pub(super) fn link(&mut self, slot: Slot) -> Slot {
        let (parent, hash) = (self.get(slot).parent, KeyHash::of(self.get(slot).name()));
        let branch = self.get(parent).branch().unwrap_or_else(|| {
            let branch = self.branches.insert(Branch::default());
            self.znodes[parent].set_branch(Some(branch));
            branch
        });
        if let Some(listing) = self.branches[branch].children.insert(hash, slot).get_mut() {
            self.znodes[slot].name().put(listing);
        }
        branch
    }

    /// The znode must have no children, and must not be the root.
    pub fn remove(&mut self, slot: Slot) {
        self.record(|store| Undo::Remove(store.get(slot).clone(), store.acl(slot).clone()));
        self.path_bytes -= self.add_to_ancestors(slot, -self.totals(slot));
        self.digest.remove(self.hash(slot));
        let znode = self.znodes.remove(slot);
        self.mortals.remove(slot, &znode.meta());
        self.acls.release(znode.acl);

        let branch = self.get(znode.parent).branch().expect("a parent has a branch");
        self.branches[branch].children.remove(KeyHash::of(znode.name()), slot);
        if self.branches[branch].children.len() == 0 {
            self.branches.remove(branch);
            self.znodes[znode.parent].set_branch(None);
            self.mortals.add(znode.parent, &self.get(znode.parent).meta(), false);
        }
    }

    pub fn set_data(&mut self, slot: Slot, data: Option<&[u8]>) {
        self.record(|store| Undo::Data(slot, store.get(slot).clone()));
        let znode = &mut self.znodes[slot];
        let (old_hash, old_len) = (znode.contents_hash(), znode.data_len());
        znode.set_data(data);
        self.digest.replace(old_hash, znode.contents_hash());
        let growth = Totals::of_growth(old_len, znode.data_len());
        if growth.bytes != 0 {
            self.add_to_ancestors(slot, growth);
        }
    }

    /// No multi can set an ACL, so this is never undone.
    pub fn set_acl(&mut self, slot: Slot, acl: &[u8]) {
        let (old, new) = (self.get(slot).acl, self.acls.acquire(acl));
        let hash = |acl| self.znodes[slot].acl_hash(self.acls.get(acl).hash());
        self.digest.replace(hash(old), hash(new));
        self.znodes[slot].acl = new;
        self.acls.release(old);
    }

    pub fn update(&mut self, slot: Slot, change: impl FnOnce(&mut Meta)) {
        let old = self.get(slot).meta();
        let mut new = old;
        change(&mut new);
        self.record(|_| Undo::Meta(slot, old));
        // The other hashes of a znode are tied to it by its czxid.
        assert_eq!(old.czxid, new.czxid);
        let znode = &mut self.znodes[slot];
        let old_hash = znode.meta_hash();
        znode.set_meta(new);
        self.digest.replace(old_hash, znode.meta_hash());
        self.mortals.remove(slot, &old);
        self.mortals.add(slot, &new, self.has_children(slot));
    }

    /// Returns the length of the znode's path, which the walk finds anyway.
    fn add_to_ancestors(&mut self, mut slot: Slot, change: Totals) -> i64 {
        let mut path_len = 0;
        while slot != ROOT {
            path_len += 1 + self.get(slot).name_len() as i64;
            slot = self.get(slot).parent;
            let branch = self.get(slot).branch().expect("a parent has a branch");
            let descendants = &mut self.branches[branch].descendants;
            *descendants = *descendants + change;
        }
        path_len
    }
}
