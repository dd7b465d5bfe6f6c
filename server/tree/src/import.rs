//! Builds a tree from the znodes and sessions of another server.

use zabra_base::{Roster, Zxid};
use zabra_wire::{Acl, List, Password, SessionId, path};

use crate::{
    Lifetime, Meta, Sequence, Session, Tree, acl,
    membership::Membership,
    quota,
    sessions::Sessions,
    store::{ROOT, Store},
    tree::SystemZnodes,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ImportError {
    #[error(transparent)]
    Path(#[from] path::PathError),
    #[error("its parent is missing or ephemeral")]
    Parent,
    #[error("it is there twice")]
    Duplicate,
    #[error("its owner {0} is not a live session")]
    Owner(SessionId),
    #[error("the root and the znodes of /zookeeper must be persistent")]
    SystemZnode,
}

/// Takes the sessions first, and then each znode before its children.
pub struct Importer {
    store: Store,
    sessions: Sessions,
}

impl Default for Importer {
    fn default() -> Self {
        Self { store: Store::with_root(&acl::encode(Acl::OPEN)), sessions: Sessions::default() }
    }
}

impl Importer {
    pub fn add_session(
        &mut self,
        id: SessionId,
        password: Password,
        timeout_ms: u32,
    ) -> Result<(), ImportError> {
        let session =
            Session { id, password, timeout_ms, attachment: Zxid::ZERO, next_sequence: Sequence::FIRST };
        self.sessions.insert(session).then_some(()).ok_or(ImportError::Duplicate)
    }

    /// The root is `/`. Its czxid is always zero.
    pub fn add_znode(
        &mut self,
        path: &[u8],
        data: Option<&[u8]>,
        acl: List<'_, Acl<'_>>,
        meta: Meta,
    ) -> Result<(), ImportError> {
        path::validate(path)?;
        let (store, acl) = (&mut self.store, acl::encode(acl));
        let Some((parent, name)) = path::split(path).filter(|_| path != path::ROOT) else {
            store.set_data(ROOT, data);
            store.set_acl(ROOT, &acl);
            store.update(ROOT, |root| *root = Meta { czxid: root.czxid, lifetime: root.lifetime, ..meta });
            return Ok(());
        };
        let can_have_children =
            |slot: &_| !matches!(store.get(*slot).meta().lifetime, Lifetime::Ephemeral(_));
        let parent = store.find(parent).ok().filter(can_have_children).ok_or(ImportError::Parent)?;
        if store.child(parent, name).is_some() {
            return Err(ImportError::Duplicate);
        }
        if let Lifetime::Ephemeral(owner) = meta.lifetime {
            self.sessions.get(owner).ok_or(ImportError::Owner(owner))?;
        }
        store.insert(parent, name, data, &acl, meta);
        Ok(())
    }

    /// Adds the system znodes that are missing, shows the roster, and recounts the quotas.
    pub fn finish(mut self, zxid: Zxid, roster: Roster, standalone: bool) -> Result<Tree, ImportError> {
        let store = &mut self.store;
        SystemZnodes::ensure(store);
        let system = SystemZnodes::find(store).ok_or(ImportError::SystemZnode)?;
        let quota_znodes: Vec<_> = store.subtree(system.quota).map(|slot| (slot, store.path(slot))).collect();
        quota_znodes.into_iter().for_each(|(slot, path)| quota::start_counting(store, slot, &path));
        let mut tree =
            Tree::assemble(zxid, self.store, system, self.sessions, Membership::founding(Roster::default()));
        tree.refound(roster, standalone);
        Ok(tree)
    }
}
