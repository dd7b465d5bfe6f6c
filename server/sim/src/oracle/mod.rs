//! The one true history, against which all members and clients are checked.
//!
//! It sees every batch that goes to a disk. The first member to apply a batch makes it history, for
//! good: whatever anyone applies or shows later must agree with it.

mod logs;

use std::{collections::BTreeMap, time::Instant};

use zabra_base::{Batch, BatchKind, Charter, DiskId, EnsembleId, Epoch, MyId, Roster, Zxid};
use zabra_tree::{Changes, Entry, Ignored, Outcome, Tree, WriteEntry};
use zabra_wire::{Request, SessionId, Stat, Xid, path};
use zabra_zab::{History, Membership};

use crate::{
    Count, Tally,
    violation::{Checked, ensure, fail},
};
use logs::Logs;

pub struct Oracle {
    pub tree: Tree,
    pub seats: Membership,
    last_counter: u32,
    ensemble: Option<EnsembleId>,
    leaders: BTreeMap<Epoch, MyId>,
    logs: Logs,
    /// The tree's digest after each committed batch.
    digests: BTreeMap<Zxid, u64>,
    /// Each znode's Stat after each of its changes. A child's coming or going changes its parent.
    versions: BTreeMap<Vec<u8>, Vec<(Zxid, Option<Stat>)>>,
    writes: BTreeMap<(SessionId, Xid), Write>,
    sessions: BTreeMap<SessionId, Session>,
    changes: Changes,
}

struct Write {
    /// The write before it on its connection.
    follows: Option<Xid>,
    reply: Option<Vec<u8>>,
}

#[derive(Default)]
struct Session {
    last_write: Option<Xid>,
    /// Until then its client takes itself for connected.
    connected_until: Option<Instant>,
}

impl Oracle {
    pub fn new(last_counter: u32) -> Self {
        let tree = Tree::new(Roster::default(), true);
        let root = tree.znode(b"/").map(|root| root.stat);
        let (seats, ensemble, leaders, logs, writes, sessions, changes) = Default::default();
        let digests = [(Zxid::ZERO, tree.digest())].into();
        let versions = [(b"/".to_vec(), vec![(Zxid::ZERO, root)])].into();
        Self {
            tree,
            seats,
            last_counter,
            ensemble,
            leaders,
            logs,
            digests,
            versions,
            writes,
            sessions,
            changes,
        }
    }

    /// The last committed zxid.
    pub fn head(&self) -> Zxid {
        self.tree.zxid()
    }

    pub fn voters_at(&self, zxid: Zxid) -> &Membership {
        self.logs.voters_at(zxid)
    }

    /// Whether a proposal that may yet be committed changes the votes.
    pub fn may_reseat(&self) -> bool {
        self.logs.proposed_after(self.head()).any(|batch| batch.kind == BatchKind::Membership)
    }

    /// For a charter that is on a disk.
    pub fn see_charter(&mut self, charter: &Charter) -> Checked {
        if self.ensemble.is_none() {
            self.seats = Membership::decode(&charter.membership).unwrap_or_default();
            self.logs.founders = self.seats.clone().into();
        }
        let first = *self.ensemble.get_or_insert(charter.ensemble);
        ensure!(first == charter.ensemble, OneEnsemble, "{} was founded beside {first}", charter.ensemble);
        Ok(())
    }

    /// Says whether the leader is news.
    pub fn see_leader(&mut self, epoch: Epoch, leader: MyId) -> Checked<bool> {
        let known = self.leaders.insert(epoch, leader);
        ensure!(known.is_none_or(|it| it == leader), OneLeader, "{known:?} and {leader} led epoch {epoch}");
        Ok(known.is_none())
    }

    pub fn see_batch(&mut self, batch: &Batch) -> Checked {
        ensure!(batch.last.counter() <= self.last_counter, OneHistory, "{:?} overran its epoch", batch.last);
        self.logs.propose(batch)
    }

    pub fn see_disk(&mut self, disk: DiskId, durable: History) -> Checked {
        self.logs.store(disk, durable);
        self.logs.check_elections_keep(self.head())
    }

    pub fn see_tree(&mut self, member: MyId, tree: &Tree, now: Instant, tally: &mut Tally) -> Checked {
        let (head, zxid) = (self.head(), tree.zxid());
        let is_history = self.digests.contains_key(&zxid) || self.logs.holds(zxid, head);
        ensure!(is_history, OneHistory, "{member} applied {zxid:?}, off the history up to {head:?}");
        if zxid > head {
            let news: Vec<_> = self.logs.back_to(zxid, head).cloned().collect();
            news.iter().rev().try_for_each(|batch| self.commit(batch, now, tally))?;
            self.logs.check_elections_keep(zxid)?;
        }
        ensure!(self.digests[&zxid] == tree.digest(), EqualDigests, "{member} has another tree at {zxid:?}");
        Ok(())
    }

    pub fn expect_write(&mut self, session: SessionId, xid: Xid, follows: Option<Xid>) {
        self.writes.insert((session, xid), Write { follows, reply: None });
    }

    /// The reply frame of a write that has taken effect.
    pub fn reply_to(&self, session: SessionId, xid: Xid) -> Option<&[u8]> {
        self.writes.get(&(session, xid))?.reply.as_deref()
    }

    pub fn set_connected_until(&mut self, session: SessionId, until: Option<Instant>) {
        self.sessions.entry(session).or_default().connected_until = until;
    }

    pub fn stat_at(&self, path: &[u8], zxid: Zxid) -> Option<Stat> {
        self.versions.get(path)?.iter().rfind(|(changed, _)| *changed <= zxid)?.1
    }

    pub fn first_change_after(&self, path: &[u8], zxid: Zxid) -> Option<Zxid> {
        let versions = self.versions.get(path)?;
        Some(versions.get(versions.partition_point(|(changed, _)| *changed <= zxid))?.0)
    }

    fn commit(&mut self, batch: &Batch, now: Instant, tally: &mut Tally) -> Checked {
        if batch.kind == BatchKind::Membership {
            self.seats.clone_from(self.logs.voters_at(batch.last));
            tally.note(Count::SeatChanges);
        }
        let has_few_zxids_left = batch.prev.counter() > self.last_counter / 4 * 3;
        tally.add(
            Count::CounterRollovers,
            (batch.prev.epoch() < batch.last.epoch() && has_few_zxids_left).into(),
        );
        for (zxid, entry) in batch.entries() {
            let Ok(entry) = Entry::decode(entry) else { fail!(OneHistory, "{zxid:?} is unreadable") };
            let mut reply = Vec::new();
            let outcome = self.tree.apply(zxid, batch.time, &entry, &mut self.changes, Some(&mut reply));
            self.record_versions(zxid);
            tally.note(Count::Commits);
            match (&entry, outcome) {
                (_, Outcome::Ignored(Ignored::Duplicate)) => tally.note(Count::IgnoredDuplicates),
                (_, Outcome::Ignored(Ignored::Fenced)) => tally.note(Count::FencedWrites),
                (_, Outcome::Ignored(_)) => {}
                (Entry::Write(write), _) => self.take_effect(write, reply)?,
                (Entry::Expire { session }, _) => {
                    tally.note(Count::SessionExpiries);
                    let until = self.sessions.get(session).and_then(|session| session.connected_until);
                    ensure!(until <= Some(now), Lease, "{session} expired while its client was connected");
                }
                _ => {}
            }
            if outcome == Outcome::SessionClosed {
                self.check_ephemerals()?;
            }
        }
        self.tree.advance(batch.last);
        self.digests.insert(batch.last, self.tree.digest());
        Ok(())
    }

    fn record_versions(&mut self, zxid: Zxid) {
        for change in self.changes.iter() {
            for path in [change.path, path::parent(change.path)] {
                let stat = self.tree.znode(path).map(|znode| znode.stat);
                let versions = self.versions.entry(path.to_vec()).or_default();
                if versions.last().is_none_or(|(_, last)| *last != stat) {
                    versions.push((zxid, stat));
                }
            }
        }
    }

    fn take_effect(&mut self, entry: &WriteEntry<'_>, reply: Vec<u8>) -> Checked {
        let (session, xid) = (entry.session, Request::decode(entry.request).map(|(xid, _)| xid));
        let Some((xid, write)) = xid.ok().and_then(|xid| Some((xid, self.writes.get_mut(&(session, xid))?)))
        else {
            fail!(ExactlyOnce, "{session} never sent {xid:?}")
        };
        ensure!(write.reply.replace(reply).is_none(), ExactlyOnce, "{xid:?} of {session} took effect twice");
        let last = self.sessions.entry(session).or_default().last_write.replace(xid);
        let is_next = last < Some(xid) && write.follows.is_none_or(|earlier| last == Some(earlier));
        ensure!(is_next, SessionOrder, "{xid:?} of {session} took effect right after {last:?}");
        Ok(())
    }

    fn check_ephemerals(&self) -> Checked {
        for znode in self.tree.znodes() {
            let owner = znode.stat.ephemeral_owner;
            let is_owned = owner == SessionId::NONE || self.tree.session(owner).is_some();
            ensure!(is_owned, Ephemerals, "{} outlived {owner}", znode.path.escape_ascii());
        }
        Ok(())
    }
}
