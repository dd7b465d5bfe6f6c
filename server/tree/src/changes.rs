//! What applied entries did to znodes, for watches and the audit log.

use std::ops::Range;

use triomphe::Arc;
use zabra_base::Zxid;
use zabra_wire::{CreateMode, Perms};

use crate::{Caller, acl::AccessList, collections::Slot, store::Store};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChangeKind {
    Created(CreateMode),
    Deleted,
    DataChanged,
    /// It fires no watch.
    AclChanged,
}

/// Who could read a znode at the time of a change. `None` is everyone, which spares a shared count.
#[derive(Clone)]
pub(crate) struct Readers(Option<Arc<AccessList>>);

impl Readers {
    fn of(store: &Store, slot: Slot) -> Self {
        Self(Some(store.acl(slot)).filter(|acl| !acl.anyone_may(Perms::READ)).cloned())
    }

    pub fn include(&self, caller: Caller<'_>) -> bool {
        self.0.as_ref().is_none_or(|acl| acl.allows(caller, Perms::READ))
    }
}

#[derive(Clone, Copy)]
pub struct Change<'a> {
    pub zxid: Zxid,
    pub kind: ChangeKind,
    pub path: &'a [u8],
    pub(crate) readers: &'a Readers,
    pub(crate) parent_readers: &'a Readers,
}

struct Recorded {
    zxid: Zxid,
    kind: ChangeKind,
    path: Range<usize>,
    readers: Readers,
    parent_readers: Readers,
}

/// The changes of the last applied entry, in order. Reusing one spares all allocation.
#[derive(Default)]
pub struct Changes {
    recorded: Vec<Recorded>,
    paths: Vec<u8>,
    pub(crate) over_soft_quota: bool,
}

impl Changes {
    /// What is kept allocated after an entry that changed very much.
    const RETAINED_BYTES: usize = 1 << 20;

    pub fn is_empty(&self) -> bool {
        self.recorded.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = Change<'_>> {
        self.recorded.iter().map(|change| Change {
            zxid: change.zxid,
            kind: change.kind,
            path: &self.paths[change.path.clone()],
            readers: &change.readers,
            parent_readers: &change.parent_readers,
        })
    }

    /// Whether the entry left a subtree above a soft limit, which deserves a warning.
    pub fn over_soft_quota(&self) -> bool {
        self.over_soft_quota
    }

    pub(crate) fn clear(&mut self) {
        self.recorded.clear();
        self.recorded.shrink_to(Self::RETAINED_BYTES / size_of::<Recorded>());
        self.paths.clear();
        self.paths.shrink_to(Self::RETAINED_BYTES);
        self.over_soft_quota = false;
    }

    /// The znode must be in the store, so a delete is recorded before it is made.
    pub(crate) fn push(&mut self, store: &Store, zxid: Zxid, kind: ChangeKind, slot: Slot, path: &[u8]) {
        let start = self.paths.len();
        self.paths.extend_from_slice(path);
        let parent_readers = match kind {
            ChangeKind::Created(_) | ChangeKind::Deleted => Readers::of(store, store.get(slot).parent),
            ChangeKind::DataChanged | ChangeKind::AclChanged => Readers(None),
        };
        let readers = Readers::of(store, slot);
        self.recorded.push(Recorded { zxid, kind, path: start..self.paths.len(), readers, parent_readers });
    }
}
