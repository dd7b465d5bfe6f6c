//! The one way in which a running member's tree changes.

use std::cmp::Ordering;

use zabra_base::{Roster, WallTime, Zxid};
use zabra_wire::{ErrorCode, Reply, Request, RequestError, SessionId, Write, Xid};

use crate::{
    Attachment, Caller, Changes, Entry, RosterBasis, Sequence, Session, Tree, WriteEntry,
    membership::Membership, store::Cutoff, txn::Txn,
};

/// What became of an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It had no effect, and a write has no reply.
    Ignored(Ignored),
    /// The session is open, and this entry's zxid is its attachment.
    Attached,
    /// An OpenSession or Attach had no effect.
    Refused(Refusal),
    /// A write was answered. For a multi, the error is that of the item that failed.
    Written(Result<(), ErrorCode>),
    /// By an Expire, or by a closeSession, which was answered.
    SessionClosed,
    Reaped,
    /// By a SetRoster, or by a reconfig, which was answered.
    RosterChanged,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ignored {
    NoSession,
    /// Another connection has attached since.
    Fenced,
    /// The write has been applied before.
    Duplicate,
    /// An earlier write of the attachment is missing.
    Gap,
    /// The znode is gone, in use again, or not of a kind that is reaped.
    NotDue,
    /// The roster does not have the expected version.
    RosterVersion,
    /// The listed roster asks for nothing new.
    RosterUnchanged,
    /// The roster has no voter, so no later entry could be committed.
    RosterWithoutVoters,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// The client has seen a zxid that this log has not reached. Close without a reply.
    ClientIsAhead,
    /// The origin chose the id of a live session, or zero.
    IdTaken,
    /// There is no such session, or the password is wrong. Send the expired reply.
    Expired,
}

impl Tree {
    /// Applies a committed entry, and replaces the contents of `changes` with what it did.
    ///
    /// If the entry is a write that is not ignored, its whole reply frame is appended to `reply`. The
    /// notifications for `changes` must reach that client first.
    pub fn apply(
        &mut self,
        zxid: Zxid,
        time: WallTime,
        entry: &Entry<'_>,
        changes: &mut Changes,
        reply: Option<&mut Vec<u8>>,
    ) -> Outcome {
        self.advance(zxid);
        changes.clear();
        let mut txn =
            Txn { tree: self, changes, zxid, time, session: SessionId::NONE, caller: Caller::default() };
        let outcome = match entry {
            Entry::OpenSession(claim) | Entry::Attach(claim) if claim.last_zxid_seen >= zxid => {
                Ok(Outcome::Refused(Refusal::ClientIsAhead))
            }
            Entry::OpenSession(claim) => Ok(txn.open_session(claim)),
            Entry::Attach(claim) => Ok(txn.attach(claim)),
            Entry::Write(write) => txn.write(write, reply),
            Entry::Expire { session } => txn.close_session(*session),
            Entry::Reap { path, never_used_ms } => txn.reap(path, Cutoff::new(time, *never_used_ms)),
            Entry::SetRoster { roster, basis, .. } => txn.set_roster_if(roster, *basis),
        };
        outcome.unwrap_or_else(Outcome::Ignored)
    }

    /// Ends every session and deletes its ephemerals, as a restore does.
    pub fn close_all_sessions(&mut self, time: WallTime) {
        let mut sessions: Vec<_> = self.sessions().map(|session| session.id).collect();
        sessions.sort_unstable();
        let mut changes = Changes::default();
        for session in sessions {
            self.apply(self.zxid, time, &Entry::Expire { session }, &mut changes, None);
        }
    }
}

impl<'a> Txn<'a> {
    fn attached(&self, claim: &Attachment) -> Session {
        let Attachment { session: id, password, timeout_ms, .. } = *claim;
        Session { id, password, timeout_ms, attachment: self.zxid, next_sequence: Sequence::FIRST }
    }

    fn open_session(&mut self, claim: &Attachment) -> Outcome {
        if self.tree.sessions.insert(self.attached(claim)) {
            Outcome::Attached
        } else {
            Outcome::Refused(Refusal::IdTaken)
        }
    }

    fn attach(&mut self, claim: &Attachment) -> Outcome {
        if self.tree.session(claim.session).is_none_or(|session| session.password != claim.password) {
            return Outcome::Refused(Refusal::Expired);
        }
        let attached = self.attached(claim);
        self.tree.sessions.update(claim.session, |session| *session = attached);
        Outcome::Attached
    }

    fn write(&mut self, entry: &WriteEntry<'a>, out: Option<&mut Vec<u8>>) -> Result<Outcome, Ignored> {
        self.tree
            .sessions
            .update(entry.session, |session| take_turn(session, entry))
            .ok_or(Ignored::NoSession)??;
        (self.session, self.caller) = (entry.session, entry.caller);

        let (xid, write) = match Request::decode(entry.request) {
            Ok((xid, Request::Write(write))) => (xid, Some(write)),
            Ok((xid, _)) => (xid, None),
            Err(RequestError::Malformed(header) | RequestError::UnknownOpCode(header)) => (header.xid, None),
            Err(RequestError::NoHeader) => (Xid::default(), None),
        };
        let reply = Reply { xid, zxid: self.zxid };
        let mut run = |body: Option<&mut Vec<u8>>| match write.ok_or(ErrorCode::MarshallingError)? {
            Write::Op(op) => self.run(op, body).map(|()| Outcome::Written(Ok(()))),
            Write::Multi(ops) => Ok(Outcome::Written(self.multi(ops, body))),
            Write::SetAcl { path, acl, version } => {
                self.set_acl(path, acl, version, body).map(|()| Outcome::Written(Ok(())))
            }
            Write::Reconfig(request) => {
                self.reconfig(request, entry.reconfig.as_deref(), body).map(|()| Outcome::RosterChanged)
            }
            Write::CloseSession => self.close_session(entry.session).map_err(|_| ErrorCode::SessionExpired),
        };
        let outcome = match out {
            Some(out) => reply.with(out, |body| run(Some(body))),
            None => run(None),
        };
        Ok(outcome.unwrap_or_else(|error| Outcome::Written(Err(error))))
    }

    fn close_session(&mut self, id: SessionId) -> Result<Outcome, Ignored> {
        self.tree.sessions.remove(id).ok_or(Ignored::NoSession)?;
        let store = &self.tree.store;
        let owned = store.mortals().ephemerals_of(id);
        let mut owned: Vec<_> =
            owned.map(|slot| (store.get(slot).meta().czxid, store.path(slot), slot)).collect();
        // Those of one multi are in the order of their slots, which differs between members.
        owned.sort_unstable();
        owned.into_iter().for_each(|(_, path, slot)| self.remove(slot, &path));
        Ok(Outcome::SessionClosed)
    }

    fn reap(&mut self, path: &[u8], cutoff: Cutoff) -> Result<Outcome, Ignored> {
        let store = &self.tree.store;
        let is_due = |slot: &_| !store.has_children(*slot) && cutoff.has_passed(&store.get(*slot).meta());
        let slot = store.find(path).ok().filter(is_due).ok_or(Ignored::NotDue)?;
        self.remove(slot, path);
        Ok(Outcome::Reaped)
    }

    fn set_roster_if(&mut self, roster: &Roster, basis: RosterBasis) -> Result<Outcome, Ignored> {
        let present = &self.tree.membership;
        match basis {
            _ if roster.voters().next().is_none() => return Err(Ignored::RosterWithoutVoters),
            RosterBasis::Version(version) if version != present.version => {
                return Err(Ignored::RosterVersion);
            }
            RosterBasis::Version(_) => {}
            RosterBasis::Listed if *roster == present.listed => return Err(Ignored::RosterUnchanged),
            RosterBasis::Listed => {
                self.tree.set_membership(Membership { listed: roster.clone(), ..present.clone() })
            }
        }
        self.set_roster(roster.clone());
        Ok(Outcome::RosterChanged)
    }
}

/// Lets each write of the present attachment through once, in order, however often it is resent.
fn take_turn(session: &mut Session, write: &WriteEntry<'_>) -> Result<(), Ignored> {
    match write.sequence.cmp(&session.next_sequence) {
        _ if write.attachment != session.attachment => Err(Ignored::Fenced),
        Ordering::Less => Err(Ignored::Duplicate),
        Ordering::Greater => Err(Ignored::Gap),
        Ordering::Equal => {
            session.next_sequence = write.sequence.next();
            Ok(())
        }
    }
}
