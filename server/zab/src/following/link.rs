//! The learner's end of a link. Synchronisation and broadcast share its one append path.

use std::time::{Duration, Instant};

use zabra_base::{Batch, Epoch, Epochs, MyId, Zxid};

use crate::{
    DiskWrite, Hello, LinkId, Output, Problem, Refusal, SnapshotChunk, ToLeader, ToLearner, context::Context,
    disk::Ticket,
};

/// The link is of no more use.
pub struct Broken;

#[derive(Debug)]
pub struct Link {
    pub id: LinkId,
    /// The leader, or a relay.
    pub peer: MyId,
    epoch: Epoch,
    dial_timeout: Duration,
    stage: Stage,
    /// The log is known to equal the leader's up to here. What lies beyond may yet be cut.
    matched: Zxid,
    last_ack: (Zxid, bool),
    next_ack: Instant,
    heard: Instant,
}

/// The history reaches the disk first, then the epoch, and only then does the leader hear of it.
/// With the epoch first, a crash could leave a short log that outranks a complete one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    Dialled,
    TakingHistory,
    WritingChunk { next_offset: u64 },
    Installing(Zxid),
    SyncingHistory(Ticket),
    SavingEpoch(Ticket),
    Synced,
    Serving,
}

impl Link {
    pub fn dial(cx: &mut Context, peer: MyId, epoch: Epoch, dial_timeout: Duration) -> Self {
        let (id, committed) = (LinkId::Dialled(cx.rng.u64(..)), cx.log.committed());
        let hello = Hello {
            envelope: cx.envelope(peer),
            epoch,
            committed,
            last: cx.log.last(),
            listed: cx.settings.listed.clone(),
        };
        cx.emit(Output::Dial(id, hello));
        Self {
            id,
            peer,
            epoch,
            dial_timeout,
            stage: Stage::Dialled,
            matched: committed,
            last_ack: (committed, false),
            next_ack: cx.now + cx.timing().keepalive(),
            heard: cx.now,
        }
    }

    pub fn is_serving(&self) -> bool {
        self.stage == Stage::Serving
    }

    pub fn on_message(&mut self, cx: &mut Context, message: ToLearner) -> Result<(), Broken> {
        self.heard = cx.now;
        match (message, self.stage) {
            (ToLearner::Refuse(refusal), _) => {
                cx.problem = Some(match refusal {
                    Refusal::DuplicateMyId => Problem::DuplicateMyId(cx.me.id),
                    Refusal::Diverged => Problem::Diverged { leader: self.peer },
                });
                return Err(Broken);
            }
            (ToLearner::Welcome(charter), Stage::Dialled) => {
                if cx.charter.is_none() {
                    cx.save_charter(charter);
                }
                cx.save_epochs(Epochs { accepted: self.epoch, ..cx.epochs });
                self.stage = Stage::TakingHistory;
            }
            (_, Stage::Dialled) => return Err(Broken),
            (ToLearner::Append { batches, committed }, _) => {
                batches.into_iter().try_for_each(|batch| self.take_batch(cx, batch))?;
                cx.log.commit(committed.min(self.matched));
            }
            (ToLearner::Snapshot(chunk), Stage::TakingHistory) => self.take_chunk(cx, chunk)?,
            (ToLearner::NewLeader, Stage::TakingHistory) => {
                self.cut_unmatched(cx);
                self.stage = Stage::SyncingHistory(cx.disk.ticket());
            }
            (ToLearner::UpToDate, Stage::Synced) => self.stage = Stage::Serving,
            _ => return Err(Broken),
        }
        Ok(())
    }

    pub fn advance(&mut self, cx: &mut Context) -> Result<(), Broken> {
        self.follow_disk(cx)?;
        let synced = matches!(self.stage, Stage::Synced | Stage::Serving);
        let limit = match self.stage {
            Stage::Dialled => self.dial_timeout,
            _ => cx.timing().stall_limit(synced),
        };
        if cx.has_passed(self.heard, limit) || cx.disk.is_stuck(limit, cx.now) {
            return Err(Broken);
        }
        let durable = self.matched.min(cx.log.durable());
        if (durable, synced) != self.last_ack || cx.now >= self.next_ack {
            self.last_ack = (durable, synced);
            self.next_ack = cx.now + cx.timing().keepalive();
            cx.emit(Output::ToLeader(self.id, ToLeader::Ack { durable, synced }));
        }
        Ok(())
    }

    pub fn deadline(&self) -> Instant {
        self.next_ack
    }

    /// Moves through the stages that wait for the disk.
    fn follow_disk(&mut self, cx: &mut Context) -> Result<(), Broken> {
        loop {
            self.stage = match self.stage {
                Stage::WritingChunk { next_offset } if cx.disk.is_drained() => {
                    cx.emit(Output::ToLeader(self.id, ToLeader::NextChunk { offset: next_offset }));
                    Stage::TakingHistory
                }
                Stage::Installing(zxid) if cx.disk.is_drained() => {
                    if cx.log.last() != zxid {
                        return Err(Broken);
                    }
                    self.matched = zxid;
                    Stage::TakingHistory
                }
                Stage::SyncingHistory(ticket) if cx.disk.has_done(ticket) => {
                    cx.save_epochs(Epochs { current: self.epoch, ..cx.epochs });
                    Stage::SavingEpoch(cx.disk.ticket())
                }
                Stage::SavingEpoch(ticket) if cx.disk.has_done(ticket) => Stage::Synced,
                _ => return Ok(()),
            };
        }
    }

    fn take_batch(&mut self, cx: &mut Context, batch: Batch) -> Result<(), Broken> {
        if batch.prev != self.matched || matches!(self.stage, Stage::Installing(_)) {
            return Err(Broken);
        }
        // Only one leader makes the batches of an epoch, so equal zxids mean equal batches. One that
        // is already here must stay: it may be committed on the strength of this copy.
        let own = cx.log.after(self.matched).and_then(|mut later| later.next());
        let last = batch.last;
        if own.is_none_or(|own| own.last != last) {
            self.cut_unmatched(cx);
            if !cx.log.accepts(&batch) {
                return Err(Broken);
            }
            cx.append(batch);
        }
        self.matched = last;
        Ok(())
    }

    /// TRUNC. The leader has every committed entry, so what it lacks was never committed.
    fn cut_unmatched(&self, cx: &mut Context) {
        if cx.log.last() > self.matched {
            cx.log.truncate_after(self.matched);
            cx.write(DiskWrite::TruncateAfter(self.matched));
        }
    }

    fn take_chunk(&mut self, cx: &mut Context, chunk: SnapshotChunk) -> Result<(), Broken> {
        // Installing would drop the entries after the snapshot, which may be committed. The log only
        // lacked the news that it is committed this far; the next link starts from there.
        if cx.log.after(chunk.zxid).is_some() {
            cx.log.commit(chunk.zxid);
            return Err(Broken);
        }
        self.stage = if chunk.is_last {
            Stage::Installing(chunk.zxid)
        } else {
            Stage::WritingChunk { next_offset: chunk.offset + chunk.data.len() as u64 }
        };
        cx.write(DiskWrite::Snapshot(chunk));
        Ok(())
    }
}
