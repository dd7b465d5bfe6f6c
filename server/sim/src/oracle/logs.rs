//! Every batch that was proposed, and how far each disk has come along them.
//!
//! That is enough to tell whether a crash and an election *could* lose a commit now. So a wrong step is
//! caught when it is taken, and not only in the rare run in which the worst follows.

use std::{collections::BTreeMap, rc::Rc};

use zabra_base::{Batch, BatchKind, DiskId, Epoch, Zxid};
use zabra_zab::{History, Membership};

use crate::violation::{Checked, ensure, fail};

const EMPTY: History = History { epoch: Epoch(0), last: Zxid::ZERO };

#[derive(Default)]
pub struct Logs {
    pub founders: Rc<Membership>,
    /// By its last zxid, with the voters as of then.
    proposed: BTreeMap<Zxid, (Batch, Rc<Membership>)>,
    /// What is durable. A disk that is lost stays, like one that is cut off for good.
    disks: BTreeMap<DiskId, History>,
}

impl Logs {
    pub fn propose(&mut self, batch: &Batch) -> Checked {
        if let Some((known, _)) = self.proposed.get(&batch.last) {
            ensure!(known == batch, OneHistory, "two different batches end at {:?}", batch.last);
            return Ok(());
        }
        let voters = match batch.kind {
            BatchKind::Membership => Rc::new(Membership::decode(&batch.payload).unwrap_or_default()),
            BatchKind::Entries => self.voters_at(batch.prev).clone(),
        };
        self.proposed.insert(batch.last, (batch.clone(), voters));
        Ok(())
    }

    pub fn voters_at(&self, zxid: Zxid) -> &Rc<Membership> {
        self.proposed.get(&zxid).map_or(&self.founders, |(_, voters)| voters)
    }

    pub fn proposed_after(&self, zxid: Zxid) -> impl Iterator<Item = &Batch> {
        self.proposed.range(zxid..).map(|(_, (batch, _))| batch).filter(move |batch| batch.last > zxid)
    }

    /// The batches of the log that ends at `last` which end after `zxid`, the newest first.
    pub fn back_to(&self, last: Zxid, zxid: Zxid) -> impl Iterator<Item = &Batch> {
        let ending_at = move |last| self.proposed.get(&last).filter(|_| last > zxid).map(|(batch, _)| batch);
        std::iter::successors(ending_at(last), move |batch| ending_at(batch.prev))
    }

    /// Whether the log that ends at `last` has the batch that ends at `zxid`.
    pub fn holds(&self, last: Zxid, zxid: Zxid) -> bool {
        self.back_to(last, zxid).last().map_or(last, |oldest| oldest.prev) == zxid
    }

    pub fn store(&mut self, disk: DiskId, history: History) {
        self.disks.insert(disk, history);
    }

    /// No disk that lacks a commit may rank as high as a quorum of the voters that it knows.
    pub fn check_elections_keep(&self, committed: Zxid) -> Checked {
        for (disk, own) in self.disks.iter().filter(|(_, own)| !self.holds(own.last, committed)) {
            if self
                .voters_at(own.last)
                .is_quorum(|voter| self.disks.get(&voter.disk).unwrap_or(&EMPTY) <= own)
            {
                fail!(Durable, "{disk:?} lacks {committed:?}, and could be elected by {:?}", self.disks);
            }
        }
        Ok(())
    }
}
