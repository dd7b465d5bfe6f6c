//! The members that a leader or a relay feeds.

mod feed;

use std::{collections::BTreeMap, time::Instant};

use zabra_base::{MyId, Zxid};

use crate::{Hello, Identity, LinkId, Output, ReadResult, Refusal, ToLeader, ToLearner, context::Context};
use feed::{Feed, Hangup};

/// Who asked for a confirmation: a learner, or without a link this member itself.
pub type Asker = Option<LinkId>;

pub fn answer(asker: Asker, zxid: Zxid) -> Output {
    asker.map_or(Output::Confirmed(zxid), |link| Output::ToLearner(link, ToLearner::Confirmed(zxid)))
}

#[derive(Debug)]
pub struct Learners {
    /// One for each myid.
    feeds: BTreeMap<MyId, Feed>,
    /// A learner keeps up if it has what was committed between one and two patiences ago.
    pace: Zxid,
    next_pace: (Zxid, Instant),
    last_sync_progress: Instant,
}

impl Learners {
    pub fn new(cx: &Context) -> Self {
        let pace = cx.log.last();
        Self { feeds: BTreeMap::new(), pace, next_pace: (pace, cx.now), last_sync_progress: cx.now }
    }

    pub fn ids(&self) -> impl Iterator<Item = MyId> + '_ {
        self.feeds.keys().copied()
    }

    pub fn synced(&self, member: Identity) -> Option<&Feed> {
        self.feeds.get(&member.id).filter(|feed| feed.learner == member && feed.is_synced())
    }

    pub fn keeping_up(&self) -> impl Iterator<Item = Identity> + '_ {
        self.feeds
            .values()
            .filter(|feed| feed.is_synced() && self.keeps_pace(feed.acked))
            .map(|feed| feed.learner)
    }

    pub fn last_sync_progress(&self) -> Instant {
        self.last_sync_progress
    }

    pub fn accept(&mut self, cx: &mut Context, link: LinkId, hello: Hello) {
        let learner = hello.envelope.from;
        let is_rival = |feed: &Feed| {
            let holds_seat = cx.log.membership().seats(learner);
            feed.learner != learner && !holds_seat && !cx.has_passed(feed.heard, cx.timing().election_timeout)
        };
        if learner.id == cx.me.id || self.feeds.get(&learner.id).is_some_and(is_rival) {
            return hang_up(cx, link, Hangup(Some(Refusal::DuplicateMyId)));
        }
        let feed = Feed::new(cx, link, hello);
        feed.send(
            cx,
            ToLearner::Welcome(cx.charter.clone().expect("a member that feeds others has a charter")),
        );
        if let Some(replaced) = self.feeds.insert(learner.id, feed) {
            cx.emit(Output::Close(replaced.link));
        }
    }

    /// Returns the message if it is a request for the leader.
    pub fn on_message(&mut self, cx: &mut Context, link: LinkId, message: ToLeader) -> Option<ToLeader> {
        let feed = self.on_link(link)?;
        feed.heard = cx.now;
        match message {
            ToLeader::Ack { durable, synced } => feed.on_ack(cx, durable, synced),
            ToLeader::NextChunk { offset } => feed.on_next_chunk(cx, offset),
            ToLeader::Forward(_) | ToLeader::Confirm(_) => return Some(message),
        }
        None
    }

    pub fn synced_count(&self) -> usize {
        self.feeds.values().filter(|feed| feed.is_synced()).count()
    }

    pub fn keeps_pace(&self, acked: Zxid) -> bool {
        acked >= self.pace
    }

    pub fn on_read(&mut self, cx: &mut Context, link: LinkId, result: ReadResult) {
        if let Some(Err(reason)) = self.on_link(link).map(|feed| feed.on_read(cx, result)) {
            self.forget(link);
            hang_up(cx, link, reason);
        }
    }

    /// Returns whose link it was.
    pub fn forget(&mut self, link: LinkId) -> Option<MyId> {
        self.feeds.extract_if(.., |_, feed| feed.link == link).next().map(|(id, _)| id)
    }

    pub fn close(&mut self, cx: &mut Context, link: LinkId) {
        self.forget(link);
        cx.emit(Output::Close(link));
    }

    pub fn close_all(&self, cx: &mut Context) {
        cx.outputs.extend(self.feeds.values().map(|feed| Output::Close(feed.link)));
    }

    pub fn send_all(&self, cx: &mut Context, message: &ToLearner) {
        self.feeds.values().for_each(|feed| feed.send(cx, message.clone()));
    }

    pub fn advance(&mut self, cx: &mut Context, established: bool) {
        self.feeds.retain(|_, feed| {
            if !feed.is_synced() && cx.log.membership().seats(feed.learner) {
                self.last_sync_progress = self.last_sync_progress.max(feed.progressed);
            }
            feed.advance(cx, established).map_err(|reason| hang_up(cx, feed.link, reason)).is_ok()
        });
    }

    /// Notes how far the learners have come, once for each heartbeat.
    pub fn take_stock(&mut self, cx: &mut Context) {
        let committed = cx.log.committed();
        if cx.has_passed(self.next_pace.1, cx.timing().patience()) {
            self.pace = self.pace.max(self.next_pace.0);
            self.next_pace = (committed, cx.now);
        }
        let synced = self.feeds.values().filter(|feed| feed.is_synced());
        let held = synced.map(|feed| (feed.learner.disk, feed.acked)).chain([(cx.me.disk, cx.log.durable())]);
        cx.witness(&held.map(|(disk, zxid)| (disk, zxid.min(committed))).collect());
    }

    pub fn acked(&self) -> impl Iterator<Item = (Identity, Zxid)> + '_ {
        self.feeds.values().map(|feed| (feed.learner, feed.acked))
    }

    fn on_link(&mut self, link: LinkId) -> Option<&mut Feed> {
        self.feeds.values_mut().find(|feed| feed.link == link)
    }
}

fn hang_up(cx: &mut Context, link: LinkId, Hangup(refusal): Hangup) {
    cx.outputs.extend(refusal.map(|refusal| Output::ToLearner(link, ToLearner::Refuse(refusal))));
    cx.emit(Output::Close(link));
}
