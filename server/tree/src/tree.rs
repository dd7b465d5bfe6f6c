//! The tree, and what a member can ask about it.

use zabra_base::{Roster, WallTime, Zxid};
use zabra_wire::{Acl, Id, List, Perms, SessionId, Stat};

use crate::{
    Lifetime, Meta, Quota, Session, acl,
    collections::Slot,
    digest::hash_words,
    membership::Membership,
    quota::{self, QUOTA_ROOT},
    sessions::Sessions,
    store::{Cutoff, ROOT, Store},
};

pub(crate) const CONFIG_PATH: &[u8] = b"/zookeeper/config";

/// The znodes that every tree has and nobody can delete.
#[derive(Clone, Copy)]
pub(crate) struct SystemZnodes {
    pub zookeeper: Slot,
    pub quota: Slot,
    pub config: Slot,
}

impl SystemZnodes {
    /// Finds them, after creating those that are missing.
    pub fn ensure(store: &mut Store) -> Self {
        let mut ensure = |parent, name: &[u8], perms, aversion| {
            store.child(parent, name).unwrap_or_else(|| {
                let acl = acl::encode(List::new(&[Acl { perms, id: Id::ANYONE }]));
                store.insert(parent, name, Some(b""), &acl, Meta { aversion, ..Meta::default() })
            })
        };
        let zookeeper = ensure(ROOT, b"zookeeper", Perms::ALL, 0);
        let quota = ensure(zookeeper, b"quota", Perms::ALL, 0);
        Self { zookeeper, quota, config: ensure(zookeeper, b"config", Perms::READ, -1) }
    }

    /// Finds them, if all are there to stay.
    pub fn find(store: &Store) -> Option<Self> {
        let find = |path| {
            store.find(path).ok().filter(|slot| store.get(*slot).meta().lifetime == Lifetime::Persistent)
        };
        Some(Self { zookeeper: find(b"/zookeeper")?, quota: find(QUOTA_ROOT)?, config: find(CONFIG_PATH)? })
    }

    pub fn include(self, slot: Slot) -> bool {
        [ROOT, self.zookeeper, self.quota, self.config].contains(&slot)
    }
}

pub struct Tree {
    pub(crate) zxid: Zxid,
    pub(crate) store: Store,
    pub(crate) system: SystemZnodes,
    pub(crate) sessions: Sessions,
    pub(crate) membership: Membership,
    /// Kept, because working it out takes far longer than the rest of the digest.
    membership_hash: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub znodes: u64,
    pub ephemerals: u64,
    /// The bytes of all paths and all data.
    pub data_size: u64,
    pub sessions: u64,
    pub distinct_acls: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ZnodeView<'a> {
    pub path: Vec<u8>,
    pub data: Option<&'a [u8]>,
    pub acl: List<'a, Acl<'a>>,
    pub stat: Stat,
    pub meta: Meta,
}

impl Tree {
    /// The tree of a new ensemble. A standalone server shows no roster in `/zookeeper/config`.
    pub fn new(roster: Roster, standalone: bool) -> Self {
        let mut store = Store::with_root(&acl::encode(Acl::OPEN));
        let system = SystemZnodes::ensure(&mut store);
        let mut tree = Self::assemble(
            Zxid::ZERO,
            store,
            system,
            Sessions::default(),
            Membership::founding(Roster::default()),
        );
        tree.refound(roster, standalone);
        tree
    }

    pub(crate) fn assemble(
        zxid: Zxid,
        store: Store,
        system: SystemZnodes,
        sessions: Sessions,
        membership: Membership,
    ) -> Self {
        Self { zxid, store, system, sessions, membership_hash: membership.hash(), membership }
    }

    /// Makes this the first state of another ensemble, as a restore or a recovery does.
    pub fn refound(&mut self, roster: Roster, standalone: bool) {
        self.set_membership(Membership::founding(roster));
        let (text, version) = if standalone { (String::new(), 0) } else { (self.membership.text(), -1) };
        self.store.set_data(self.system.config, Some(text.as_bytes()));
        self.store.update(self.system.config, |meta| (meta.version, meta.mzxid) = (version, Zxid::ZERO));
    }

    pub(crate) fn set_membership(&mut self, membership: Membership) {
        self.membership_hash = membership.hash();
        self.membership = membership;
    }

    /// The last zxid that was applied.
    #[inline]
    pub fn zxid(&self) -> Zxid {
        self.zxid
    }

    /// Passes over zxids that hold nothing for the tree.
    pub fn advance(&mut self, zxid: Zxid) {
        self.zxid = self.zxid.max(zxid);
    }

    /// Equal on all members at equal zxids.
    pub fn digest(&self) -> u64 {
        hash_words([self.store.digest(), self.sessions.digest(), self.membership_hash])
    }

    pub fn roster(&self) -> &Roster {
        &self.membership.roster
    }

    /// The zxid of the roster's last change; zero for the founding one.
    pub fn roster_version(&self) -> Zxid {
        self.membership.version
    }

    /// The last list that a majority read in zoo.cfg; at first, the founding roster.
    pub fn listed_roster(&self) -> &Roster {
        &self.membership.listed
    }

    #[inline]
    pub fn session(&self, id: SessionId) -> Option<&Session> {
        self.sessions.get(id)
    }

    pub fn sessions(&self) -> impl Iterator<Item = &Session> {
        self.sessions.iter()
    }

    pub fn owns_ephemerals(&self, session: SessionId) -> bool {
        self.store.mortals().ephemerals_of(session).next().is_some()
    }

    /// The paths of a session's ephemerals, oldest first.
    pub fn ephemerals(&self, session: SessionId) -> impl Iterator<Item = Vec<u8>> + '_ {
        self.store.mortals().ephemerals_of(session).map(|slot| self.store.path(slot))
    }

    /// The paths that an [`Entry::Reap`](crate::Entry::Reap) at this time would remove.
    pub fn reap_candidates(
        &self,
        now: WallTime,
        never_used_ms: Option<u64>,
    ) -> impl Iterator<Item = Vec<u8>> + '_ {
        self.store.mortals().due(Cutoff::new(now, never_used_ms)).map(|slot| self.store.path(slot))
    }

    /// Every quota, with the path that it limits.
    pub fn quotas(&self) -> impl Iterator<Item = (Vec<u8>, Quota)> + '_ {
        quota::all(&self.store, self.system.quota)
    }

    pub fn counts(&self) -> Counts {
        let totals = self.store.totals(ROOT);
        Counts {
            znodes: totals.count as u64,
            ephemerals: self.store.mortals().ephemeral_count() as u64,
            data_size: (totals.bytes + self.store.path_bytes()) as u64,
            sessions: self.sessions.len() as u64,
            distinct_acls: self.store.acl_count() as u64,
        }
    }

    /// Looks at a znode without regard to its ACL.
    pub fn znode(&self, path: &[u8]) -> Option<ZnodeView<'_>> {
        self.store.find(path).ok().map(|slot| self.view(slot))
    }

    /// Every znode, each before its children. Siblings come in no set order.
    pub fn znodes(&self) -> impl Iterator<Item = ZnodeView<'_>> {
        self.store.subtree(ROOT).map(|slot| self.view(slot))
    }

    fn view(&self, slot: Slot) -> ZnodeView<'_> {
        let znode = self.store.get(slot);
        let (path, acl) = (self.store.path(slot), self.store.acl(slot).entries());
        ZnodeView { path, data: znode.data(), acl, stat: self.store.stat(slot), meta: znode.meta() }
    }
}
