//! Derives the indexes from loaded znodes, and checks on the way that they form a tree.

use zabra_wire::path;

use super::{Acls, Interned, Lifetime, ROOT, Store, Znode};
use crate::{
    Totals,
    collections::{Slab, Slot},
};

impl Store {
    /// The error says what is wrong.
    pub fn rebuild(acls: Slab<Interned>, znodes: Slab<Znode>) -> Result<Self, &'static str> {
        let mut store = Self { znodes, acls: Acls::from_lists(acls), ..Self::default() };
        let root = store.znodes.pages().get(ROOT).ok_or("the root is missing")?;
        if root.meta().lifetime != Lifetime::Persistent {
            return Err("the root is not persistent");
        }
        for slot in store.znodes.pages().slots() {
            if store.znodes.pages().get(slot).is_some() {
                store.adopt(slot)?;
            }
        }
        let mut parents = Vec::new();
        for (slot, znode) in store.znodes.iter() {
            store.mortals.add(slot, &znode.meta(), znode.branch().is_some());
            parents.extend(znode.branch().map(|_| slot));
        }
        store.sum_subtrees(&parents);
        if store.totals(ROOT).count != store.znodes.len() as i64 {
            return Err("some znodes do not descend from the root");
        }
        Ok(store)
    }

    /// Enters a znode in the digest, and under its parent.
    fn adopt(&mut self, slot: Slot) -> Result<(), &'static str> {
        let acl = self.get(slot).acl;
        self.acls.lists.pages().get(acl).ok_or("a znode's ACL is missing")?;
        self.acls.add_user(acl);
        self.digest.add(self.hash(slot));
        if slot == ROOT {
            return Ok(());
        }
        let znode = self.get(slot);
        let parent = self.znodes.pages().get(znode.parent).ok_or("a znode's parent is missing")?;
        if matches!(parent.meta().lifetime, Lifetime::Ephemeral(_)) {
            return Err("an ephemeral znode has a child");
        }
        if path::validate_name(znode.name()).is_err() || self.child(znode.parent, znode.name()).is_some() {
            return Err("a znode's name is invalid or taken");
        }
        let own = Totals::of_one(znode.data_len());
        self.path_bytes += 1 + znode.name_len() as i64;
        let branch = self.link(slot);
        let descendants = &mut self.branches[branch].descendants;
        *descendants = *descendants + own;
        Ok(())
    }

    /// Passes each branch's totals up once its own branches have passed theirs. A cycle never does.
    fn sum_subtrees(&mut self, parents: &[Slot]) {
        let branch_of = |store: &Self, slot| store.get(slot).branch().expect("a parent has a branch");
        let below_root = || parents.iter().copied().filter(|slot| *slot != ROOT);
        let mut awaited = vec![0_u32; self.branches.len()];
        below_root().for_each(|slot| awaited[branch_of(self, self.get(slot).parent).number()] += 1);

        let mut ready: Vec<_> =
            below_root().filter(|slot| awaited[branch_of(self, *slot).number()] == 0).collect();
        while let Some(slot) = ready.pop() {
            let (parent, own) = (self.get(slot).parent, self.branches[branch_of(self, slot)].descendants);
            self.path_bytes += own.count * (1 + self.get(slot).name_len() as i64);
            let above = branch_of(self, parent);
            self.branches[above].descendants = self.branches[above].descendants + own;
            awaited[above.number()] -= 1;
            ready.extend((awaited[above.number()] == 0 && parent != ROOT).then_some(parent));
        }
    }
}
