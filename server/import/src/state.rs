//! Apache's tree as it stores it, and the replay of its log.
//!
//! The snapshot may already hold any change that is replayed. So nothing is checked, and a znode that
//! is missing or already there is no error.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    rc::Rc,
};

use zabra_base::Zxid;
use zabra_tree::Meta;
use zabra_wire::{Acl, List, Record, SessionId, path};

use crate::{Change, Kind, Txn};

pub const DIGEST_VERSION: i32 = 2;
pub const CONTAINER_OWNER: u64 = 1 << 63;
pub const TTL_OWNER: u64 = 0xff << 56;

pub type EncodedAcl = Rc<[u8]>;

#[derive(Clone, Copy)]
pub struct Digest {
    pub zxid: Zxid,
    pub value: u64,
}

pub struct Znode {
    pub data: Option<Box<[u8]>>,
    /// Absent if it was made after the snapshot's table of ACLs. A later entry then gives it.
    pub acl: Option<EncodedAcl>,
    /// Its lifetime is not set: `owner` says that.
    pub meta: Meta,
    /// A session, or the mark of a container or a TTL.
    pub owner: u64,
}

#[derive(Default)]
pub struct State {
    /// Each timeout in milliseconds.
    pub sessions: BTreeMap<SessionId, i32>,
    /// In this order a parent comes before its children.
    pub znodes: BTreeMap<Box<[u8]>, Znode>,
    by_owner: HashMap<u64, BTreeSet<Box<[u8]>>>,
    acls: HashSet<EncodedAcl>,
}

pub fn encode_acl<'a>(acl: List<'a, Acl<'a>>) -> EncodedAcl {
    let mut encoded = Vec::new();
    acl.put(&mut encoded);
    encoded.into()
}

impl State {
    /// The tree of a server that has done nothing.
    pub fn fresh() -> Self {
        let mut state = Self::default();
        for path in [path::ROOT, b"/zookeeper", b"/zookeeper/quota"] {
            let acl = Some(encode_acl(Acl::OPEN));
            state.insert(path, Znode { data: Some([].into()), acl, meta: Meta::default(), owner: 0 });
        }
        state
    }

    pub fn insert(&mut self, path: &[u8], znode: Znode) {
        if znode.owner != 0 {
            self.by_owner.entry(znode.owner).or_default().insert(path.into());
        }
        self.znodes.insert(path.into(), znode);
    }

    /// Says whether the entry may have changed the digest.
    pub fn replay(&mut self, txn: &Txn<'_>) -> bool {
        if txn.has_failed() {
            return false;
        }
        txn.changes.iter().for_each(|&change| self.apply(txn, change));
        !matches!(txn.changes[..], [Change::OpenSession { .. }])
    }

    fn apply(&mut self, txn: &Txn<'_>, change: Change<'_>) {
        let Txn { session, zxid, time, .. } = *txn;
        match change {
            Change::OpenSession { timeout_ms } => drop(self.sessions.insert(session, timeout_ms)),
            Change::CloseSession { ephemerals } => {
                self.sessions.remove(&session);
                ephemerals.iter().for_each(|path| self.delete(path, zxid));
                self.by_owner
                    .remove(&session.0)
                    .into_iter()
                    .flatten()
                    .for_each(|path| self.delete(&path, zxid));
            }
            Change::Create { path, data, acl, kind, parent_counter } => {
                let Some(Znode { meta: parent, .. }) = self.znodes.get_mut(path::parent(path)) else {
                    return;
                };
                let counter = parent_counter.unwrap_or(parent.counter.wrapping_add(1));
                if counter > parent.counter {
                    (parent.counter, parent.pzxid) = (counter, zxid);
                }
                let acl = Some(self.intern(acl));
                if let Some(present) = self.znodes.get_mut(path) {
                    present.acl = acl;
                    return;
                }
                let owner = match kind {
                    Kind::Persistent => 0,
                    Kind::Ephemeral => session.0,
                    Kind::Container => CONTAINER_OWNER,
                    Kind::Ttl { millis } => TTL_OWNER | millis,
                };
                let meta = Meta {
                    czxid: zxid,
                    mzxid: zxid,
                    pzxid: zxid,
                    ctime: time,
                    mtime: time,
                    ..Meta::default()
                };
                self.insert(path, Znode { data: data.map(Box::from), acl, meta, owner });
            }
            Change::Delete { path } => self.delete(path, zxid),
            Change::SetData { path, data, version } => {
                if let Some(znode) = self.znodes.get_mut(path) {
                    znode.data = data.map(Box::from);
                    znode.meta = Meta { version, mzxid: zxid, mtime: time, ..znode.meta };
                }
            }
            Change::SetAcl { path, acl, version } => {
                let acl = self.intern(acl);
                if let Some(znode) = self.znodes.get_mut(path) {
                    (znode.acl, znode.meta.aversion) = (Some(acl), version);
                }
            }
            Change::Check { .. } | Change::Failed { .. } => {}
        }
    }

    /// Any descendants come from later entries, which will create them again.
    fn delete(&mut self, path: &[u8], zxid: Zxid) {
        if let Some(parent) = self.znodes.get_mut(path::parent(path)) {
            parent.meta.pzxid = parent.meta.pzxid.max(zxid);
        }
        // `0` is the byte after `/`.
        let below = Box::from([path, b"/"].concat())..Box::from([path, b"0"].concat());
        let descendants: Vec<_> = self.znodes.extract_if(below, |_, _| true).collect();
        for (path, znode) in descendants.into_iter().chain(self.znodes.remove_entry(path)) {
            if let Some(owned) = self.by_owner.get_mut(&znode.owner) {
                owned.remove(&path);
            }
        }
    }

    fn intern<'a>(&mut self, acl: List<'a, Acl<'a>>) -> EncodedAcl {
        let encoded = encode_acl(acl);
        self.acls.get(&encoded).cloned().unwrap_or_else(|| {
            self.acls.insert(encoded.clone());
            encoded
        })
    }

    /// Apache's: it covers paths, data and Stats, but neither ACLs nor what lies below `/zookeeper`.
    pub fn digest(&self) -> u64 {
        let mut stat = Vec::new();
        let of_znode = |(path, Znode { data, meta, owner, .. }): (&[u8], &Znode)| {
            stat.clear();
            ((meta.czxid, meta.mzxid, meta.pzxid), (meta.ctime.0, meta.mtime.0)).put(&mut stat);
            (meta.version, meta.counter, meta.aversion, *owner).put(&mut stat);
            let mut crc = crc32fast::Hasher::new();
            crc.update(if path == path::ROOT { b"" } else { path });
            crc.update(data.as_deref().unwrap_or_default());
            crc.update(&stat);
            u64::from(crc.finalize())
        };
        let covered = self.znodes.iter().map(|(path, znode)| (&**path, znode));
        covered.filter(|(path, _)| !path.starts_with(b"/zookeeper/")).map(of_znode).fold(0, u64::wrapping_add)
    }
}
