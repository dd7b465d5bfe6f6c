//! The feeding end of a link: it sends one learner the history, at that learner's pace.

use std::{collections::VecDeque, time::Instant};

use zabra_base::{Batch, Roster, Zxid};

use crate::{DiskRead, Hello, Identity, LinkId, Output, ReadResult, Refusal, ToLearner, context::Context};

/// Bounds the queue of a link that carries many small messages.
const MAX_UNACKED_MESSAGES: usize = 1024;

#[derive(Debug)]
pub struct Feed {
    pub link: LinkId,
    pub learner: Identity,
    pub listed: Option<Roster>,
    pub acked: Zxid,
    pub heard: Instant,
    /// When the learner last got further, or had nothing to acknowledge.
    pub progressed: Instant,
    stage: Stage,
    source: Source,
    sent: Zxid,
    sent_commit: Zxid,
    /// The last zxid and the weight of each message in flight.
    unacked: VecDeque<(Zxid, usize)>,
    unacked_weight: usize,
    next_keepalive: Instant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    SendingHistory { until: Zxid },
    AwaitingSync,
    Synced,
    Serving,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Source {
    Memory,
    ReadingLog,
    /// The zxid is unknown until the first chunk has been read.
    Snapshot(Option<Zxid>),
}

/// The link must close, with or without a reason for the learner.
pub struct Hangup(pub Option<Refusal>);

impl Feed {
    pub fn new(cx: &Context, link: LinkId, hello: Hello) -> Self {
        // A learner may have more of this epoch than its relay. That must not be cut.
        let ahead = Some(hello.last).filter(|last| last.epoch() == hello.epoch).unwrap_or_default();
        Self {
            link,
            learner: hello.envelope.from,
            listed: hello.listed,
            acked: hello.committed,
            heard: cx.now,
            progressed: cx.now,
            stage: Stage::SendingHistory { until: cx.log.last().max(ahead) },
            source: Source::Memory,
            sent: hello.committed,
            sent_commit: hello.committed,
            unacked: VecDeque::new(),
            unacked_weight: 0,
            next_keepalive: cx.now + cx.timing().keepalive(),
        }
    }

    /// Whether the learner has stored this leader's epoch. Until then its acks count for nothing,
    /// because an election would not prefer its log.
    pub fn is_synced(&self) -> bool {
        matches!(self.stage, Stage::Synced | Stage::Serving)
    }

    pub fn send(&self, cx: &mut Context, message: ToLearner) {
        cx.emit(Output::ToLearner(self.link, message));
    }

    pub fn on_ack(&mut self, cx: &Context, durable: Zxid, synced: bool) {
        if self.source == Source::Snapshot(Some(durable)) {
            (self.source, self.sent) = (Source::Memory, durable);
        }
        if durable > self.acked && durable <= self.sent {
            (self.acked, self.progressed) = (durable, cx.now);
        }
        while let Some((_, weight)) = self.unacked.pop_front_if(|(last, _)| *last <= durable) {
            self.unacked_weight -= weight;
        }
        if synced && self.stage == Stage::AwaitingSync {
            (self.stage, self.progressed) = (Stage::Synced, cx.now);
        }
    }

    pub fn on_next_chunk(&mut self, cx: &mut Context, offset: u64) {
        if let Source::Snapshot(zxid) = self.source {
            self.progressed = cx.now;
            let read = DiskRead::Snapshot { zxid, offset, max_bytes: cx.settings.limits.window };
            cx.emit(Output::Read(self.link, read));
        }
    }

    pub fn on_read(&mut self, cx: &mut Context, result: ReadResult) -> Result<(), Hangup> {
        match (self.source, result) {
            (Source::ReadingLog, ReadResult::Batches(batches)) => {
                self.source = Source::Memory;
                self.send_batches(cx, batches);
            }
            // A learner that falls this far behind later starts over, since a snapshot belongs to a sync.
            (Source::ReadingLog, ReadResult::Missing)
                if matches!(self.stage, Stage::SendingHistory { .. }) =>
            {
                self.source = Source::Snapshot(None);
                self.on_next_chunk(cx, 0);
            }
            (Source::Snapshot(_), ReadResult::Chunk(chunk)) if chunk.zxid > self.sent => {
                self.source = Source::Snapshot(Some(chunk.zxid));
                self.send(cx, ToLearner::Snapshot(chunk));
            }
            // The log reaches back to the learner's last commit, and does not contain it.
            (Source::Snapshot(None), _) => return Err(Hangup(Some(Refusal::Diverged))),
            _ => return Err(Hangup(None)),
        }
        Ok(())
    }

    pub fn advance(&mut self, cx: &mut Context, established: bool) -> Result<(), Hangup> {
        if self.is_synced() && self.acked >= cx.log.last() {
            self.progressed = cx.now;
        }
        let limit = cx.timing().stall_limit(self.is_synced());
        if cx.has_passed(self.heard, limit) || cx.has_passed(self.progressed, limit) {
            return Err(Hangup(None));
        }
        self.send_history(cx)?;
        if self.sent_commit < cx.log.committed().min(self.sent) || cx.now >= self.next_keepalive {
            self.send_batches(cx, Vec::new());
        }
        match self.stage {
            Stage::SendingHistory { until } if self.sent >= until && self.source == Source::Memory => {
                self.stage = Stage::AwaitingSync;
                self.send(cx, ToLearner::NewLeader);
            }
            Stage::Synced if established => {
                self.stage = Stage::Serving;
                self.send(cx, ToLearner::UpToDate);
            }
            _ => {}
        }
        Ok(())
    }

    fn send_history(&mut self, cx: &mut Context) -> Result<(), Hangup> {
        if self.sent > cx.log.last() && self.sent.epoch() == cx.epochs.current {
            return Ok(());
        }
        let limits = cx.settings.limits;
        while self.source == Source::Memory
            && self.sent != cx.log.last()
            && self.unacked_weight < limits.window
            && self.unacked.len() < MAX_UNACKED_MESSAGES
        {
            if cx.log.has_evicted(self.sent) {
                self.source = Source::ReadingLog;
                cx.emit(Output::Read(
                    self.link,
                    DiskRead::Log { after: self.sent, max_bytes: limits.window / 2 },
                ));
                break;
            }
            let mut weight = 0;
            let later = cx.log.after(self.sent).ok_or(Hangup(Some(Refusal::Diverged)))?;
            let fits = |batch: &&Batch| {
                let has_room = weight < limits.batch;
                weight += batch.weight();
                has_room
            };
            let batches = later.take_while(fits).cloned().collect();
            self.send_batches(cx, batches);
        }
        Ok(())
    }

    fn send_batches(&mut self, cx: &mut Context, batches: Vec<Batch>) {
        if let Some(batch) = batches.last() {
            let weight = batches.iter().map(Batch::weight).sum();
            self.sent = batch.last;
            self.unacked.push_back((batch.last, weight));
            self.unacked_weight += weight;
        }
        self.sent_commit = cx.log.committed().min(self.sent);
        self.next_keepalive = cx.now + cx.timing().keepalive();
        self.send(cx, ToLearner::Append { batches, committed: self.sent_commit });
    }
}
