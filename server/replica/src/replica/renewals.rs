//! Gathers the connections that want their sessions renewed, and asks the leader for all at once.
//!
//! The answer is a zxid. Once that is applied, a session that still exists has been renewed, and the
//! tree shows every write that was acknowledged before the question, which is what `sync` promises.

use std::{collections::VecDeque, mem, sync::Arc};

use bytes::Bytes;
use zabra_base::Zxid;
use zabra_wire::SessionId;

use crate::Connection;

type Group = Vec<(Arc<Connection>, SessionId)>;

/// A connection is in here at most once.
#[derive(Default)]
pub struct Renewals {
    waiting: Group,
    asked: Group,
    answered: VecDeque<(Zxid, Group)>,
}

impl Renewals {
    pub fn add(&mut self, group: Group) {
        self.waiting.extend(group);
    }

    pub fn len(&self) -> usize {
        self.waiting.len() + self.asked.len()
    }

    /// The note for the leader, if it is time to ask.
    pub fn ask(&mut self) -> Option<Bytes> {
        (self.asked.is_empty() && !self.waiting.is_empty()).then(|| {
            mem::swap(&mut self.asked, &mut self.waiting);
            self.asked.iter().flat_map(|(_, session)| session.0.to_le_bytes()).collect()
        })
    }

    pub fn answer(&mut self, zxid: Zxid) {
        self.answered.push_back((zxid, mem::take(&mut self.asked)));
    }

    pub fn pop_confirmed(&mut self, applied: Zxid) -> Option<Group> {
        self.answered.pop_front_if(|(zxid, _)| *zxid <= applied).map(|(_, group)| group)
    }

    /// The route has changed. An answer may be lost, or name a zxid that will never be committed.
    pub fn restart(&mut self) {
        self.waiting.append(&mut self.asked);
        self.waiting.extend(self.answered.drain(..).flat_map(|(_, group)| group));
    }

    pub fn clear(&mut self) {
        self.waiting.clear();
    }
}

pub fn sessions_in(note: &[u8]) -> impl Iterator<Item = SessionId> + '_ {
    note.as_chunks().0.iter().map(|id| SessionId(u64::from_le_bytes(*id)))
}
