use zabra_base::Zxid;
use zabra_wire::{Password, SessionId, record};

use crate::{
    Sequence,
    collections::{Index, KeyHash, Pages, Slab, Slot},
    digest::{Digest, hash_words},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Session {
    pub id: SessionId,
    pub password: Password,
    pub timeout_ms: u32,
    /// The zxid of the entry that attached its present connection.
    pub attachment: Zxid,
    /// The only write of that attachment that can apply now.
    pub next_sequence: Sequence,
}

record!(Session { id, password, timeout_ms, attachment, next_sequence });

impl Session {
    /// Leaves out the password, because monitoring shows the digest.
    fn hash(&self) -> u64 {
        hash_words([self.id.0, self.timeout_ms.into(), self.attachment.to_bits(), self.next_sequence.0])
    }
}

#[derive(Default)]
pub(crate) struct Sessions {
    live: Slab<Session>,
    by_id: Index,
    digest: Digest,
}

impl Sessions {
    #[inline]
    fn find(&self, id: SessionId) -> Option<Slot> {
        self.by_id.find(KeyHash::of(id), |slot| self.live[slot].id == id)
    }

    #[inline]
    pub fn get(&self, id: SessionId) -> Option<&Session> {
        self.find(id).map(|slot| &self.live[slot])
    }

    /// Says whether the id was free.
    pub fn insert(&mut self, session: Session) -> bool {
        let is_free = session.id != SessionId::NONE && self.find(session.id).is_none();
        if is_free {
            self.by_id.insert(KeyHash::of(session.id), self.live.insert(session));
            self.digest.add(session.hash());
        }
        is_free
    }

    #[inline]
    pub fn update<T>(&mut self, id: SessionId, change: impl FnOnce(&mut Session) -> T) -> Option<T> {
        let slot = self.find(id)?;
        let session = &mut self.live[slot];
        let old_hash = session.hash();
        let result = change(session);
        self.digest.replace(old_hash, session.hash());
        Some(result)
    }

    pub fn remove(&mut self, id: SessionId) -> Option<Session> {
        let slot = self.find(id)?;
        self.by_id.remove(KeyHash::of(id), slot);
        let session = self.live.remove(slot);
        self.digest.remove(session.hash());
        Some(session)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Session> {
        self.live.iter().map(|(_, session)| session)
    }

    pub fn len(&self) -> usize {
        self.live.len()
    }

    pub fn digest(&self) -> u64 {
        self.digest.0
    }

    pub fn freeze(&self) -> Pages<Session> {
        self.live.pages().clone()
    }
}
