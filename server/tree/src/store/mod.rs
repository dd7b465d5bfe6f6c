//! The znodes and their indexes. It keeps them consistent, and knows none of ZooKeeper's rules.
//!
//! Only the znodes and their ACLs are frozen for a snapshot. All else is derived from those.

mod acls;
mod edit;
mod journal;
mod mortals;
mod rebuild;
mod znode;

use std::{iter, sync::OnceLock};

use acls::Acls;
pub(crate) use acls::Interned;
use journal::Undo;
pub(crate) use mortals::{Cutoff, Mortals};
use triomphe::Arc;
use zabra_wire::{ErrorCode, Record, Stat, path};
pub(crate) use znode::Znode;
pub use znode::{Lifetime, Meta};

use crate::{
    Totals,
    acl::AccessList,
    collections::{Index, KeyHash, Pages, Slab, Slot},
    digest::Digest,
};

pub(crate) const ROOT: Slot = Slot::FIRST;

/// What is kept for a znode while it has children.
#[derive(Clone, Default)]
struct Branch {
    /// Each shard caches its names as getChildren returns them.
    children: Index<OnceLock<Vec<u8>>>,
    descendants: Totals,
}

#[derive(Default)]
pub(crate) struct Store {
    znodes: Slab<Znode>,
    acls: Acls,
    branches: Slab<Branch>,
    mortals: Mortals,
    digest: Digest,
    /// The lengths of all paths but the root's.
    path_bytes: i64,
    /// How to take back the changes since [`Store::begin`].
    journal: Option<Vec<Undo>>,
}

impl Store {
    #[inline]
    pub fn get(&self, slot: Slot) -> &Znode {
        &self.znodes[slot]
    }

    /// As in Apache, the empty path names the root too.
    #[inline]
    pub fn find(&self, path: &[u8]) -> Result<Slot, ErrorCode> {
        if path.is_empty() { Ok(ROOT) } else { self.find_below(ROOT, path).ok_or(ErrorCode::NoNode) }
    }

    #[inline]
    pub fn find_below(&self, start: Slot, path: &[u8]) -> Option<Slot> {
        path::names(path)?.try_fold(start, |parent, name| self.child(parent, name))
    }

    #[inline]
    pub fn child(&self, parent: Slot, name: &[u8]) -> Option<Slot> {
        self.branch(parent)?.children.find(KeyHash::of(name), |child| self.get(child).name() == name)
    }

    #[inline]
    fn branch(&self, slot: Slot) -> Option<&Branch> {
        Some(&self.branches[self.get(slot).branch()?])
    }

    pub fn has_children(&self, slot: Slot) -> bool {
        self.get(slot).branch().is_some()
    }

    #[inline]
    fn child_count(&self, slot: Slot) -> u32 {
        self.branch(slot).map_or(0, |branch| branch.children.len() as u32)
    }

    /// In no set order.
    pub fn children(&self, slot: Slot) -> impl Iterator<Item = Slot> + '_ {
        self.branch(slot)
            .into_iter()
            .flat_map(|branch| branch.children.shards())
            .flat_map(|shard| shard.slots())
    }

    /// The znodes of a subtree, each before its children.
    pub fn subtree(&self, top: Slot) -> impl Iterator<Item = Slot> + '_ {
        let mut pending = vec![top];
        iter::from_fn(move || pending.pop().inspect(|slot| pending.extend(self.children(*slot))))
    }

    /// Appends the list of the children's names.
    pub fn put_children(&self, slot: Slot, out: &mut Vec<u8>) {
        self.child_count(slot).put(out);
        for shard in self.branch(slot).into_iter().flat_map(|branch| branch.children.shards()) {
            out.extend_from_slice(shard.cache.get_or_init(|| {
                // Gathering first lets the processor wait for many znodes at once.
                let names: Vec<_> = shard.slots().map(|child| self.get(child).name()).collect();
                let mut listing =
                    Vec::with_capacity(names.iter().map(|name| size_of::<u32>() + name.len()).sum());
                names.iter().for_each(|name| name.put(&mut listing));
                listing
            }));
        }
    }

    #[inline]
    pub fn stat(&self, slot: Slot) -> Stat {
        self.get(slot).stat(self.child_count(slot))
    }

    #[inline]
    pub fn acl(&self, slot: Slot) -> &Arc<AccessList> {
        self.acls.get(self.get(slot).acl)
    }

    /// The znodes and data bytes of a subtree, with its top.
    pub fn totals(&self, slot: Slot) -> Totals {
        let descendants = self.branch(slot).map_or(Totals::default(), |branch| branch.descendants);
        descendants + Totals::of_one(self.get(slot).data_len())
    }

    pub fn path(&self, slot: Slot) -> Vec<u8> {
        let lineage = || {
            let upward = iter::successors(Some(slot), |slot| Some(self.get(*slot).parent));
            upward.take_while(|slot| *slot != ROOT).map(|slot| self.get(slot))
        };
        let mut end = lineage().map(|znode| 1 + znode.name_len()).sum::<usize>();
        let mut path = vec![b'/'; end.max(1)];
        for znode in lineage() {
            path[end - znode.name_len()..end].copy_from_slice(znode.name());
            end -= 1 + znode.name_len();
        }
        path
    }

    pub fn mortals(&self) -> &Mortals {
        &self.mortals
    }

    pub fn digest(&self) -> u64 {
        self.digest.0
    }

    pub fn acl_count(&self) -> usize {
        self.acls.lists.len()
    }

    pub fn path_bytes(&self) -> i64 {
        self.path_bytes
    }

    pub fn freeze(&self) -> (Pages<Interned>, Pages<Znode>) {
        (self.acls.lists.pages().clone(), self.znodes.pages().clone())
    }

    /// All that a znode adds to the digest.
    fn hash(&self, slot: Slot) -> u64 {
        let znode = self.get(slot);
        let acl = znode.acl_hash(self.acl(slot).hash());
        znode.meta_hash().wrapping_add(znode.contents_hash()).wrapping_add(acl)
    }
}
