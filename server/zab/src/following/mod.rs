//! A follower or an Observer. The two differ only in whether the leader counts their acks.

mod link;
mod relay;
mod upstream;

use std::{collections::BTreeSet, time::Instant};

use bytes::Bytes;
use zabra_base::{Epoch, MyId};

use crate::{
    Heartbeat, LinkId, Output, Report, Route, Signal, ToLeader, ToLearner, context::Context,
    learners::Learners, looking::Cause, submissions::Submissions,
};
use link::{Broken, Link};
use relay::Relay;
use upstream::Upstream;

#[derive(Debug)]
pub struct Following {
    pub leader: MyId,
    pub epoch: Epoch,
    pub caught_up: BTreeSet<MyId>,
    /// When the leader counts as gone, unless it is heard again.
    expires: Instant,
    upstream: Upstream,
    /// Absent until the disk has drained.
    link: Option<Link>,
    relay: Relay,
    /// Its own and its learners', for this link.
    submissions: Submissions,
}

impl Following {
    pub fn new(cx: &mut Context, leader: MyId, epoch: Epoch) -> Self {
        cx.notices.clear();
        Self {
            leader,
            epoch,
            caught_up: BTreeSet::new(),
            expires: cx.now,
            upstream: Upstream::default(),
            link: None,
            relay: Relay::new(cx),
            submissions: Submissions::default(),
        }
    }

    pub fn route(&self) -> Option<Route> {
        let link = self.link.as_ref().filter(|link| link.is_serving())?;
        Some(Route::Following { leader: self.leader, link: link.id })
    }

    /// The members that this one feeds, if it can. Only an Observer that the leader itself feeds can,
    /// so relays form no chain.
    pub fn learners(&mut self, cx: &Context) -> Option<&mut Learners> {
        let is_direct = self.link.as_ref().is_some_and(|link| link.is_serving() && link.peer == self.leader);
        (is_direct && cx.zone().is_some()).then_some(&mut self.relay.learners)
    }

    pub fn on_heartbeat(&mut self, cx: &mut Context, heartbeat: Heartbeat) {
        let timeout = cx.timing().election_timeout;
        self.expires = cx.now + timeout + timeout.mul_f64(cx.rng.f64() / 5.0);
        self.caught_up = heartbeat.caught_up;
        cx.signal(self.leader, Signal::HeartbeatAck { epoch: self.epoch, round: heartbeat.round });
        let zone = cx.zone().map(str::to_owned);
        self.upstream.name(zone.as_ref().and_then(|zone| heartbeat.relays.get(zone)).copied());
        if let Some(zone) = zone {
            let fed_by = self.link.as_ref().filter(|link| link.is_serving()).map(|link| link.peer);
            let report = Report { epoch: self.epoch, zone, fed_by, acked: cx.log.durable() };
            cx.signal(self.leader, Signal::Report(report));
        }
    }

    pub fn on_message(&mut self, cx: &mut Context, id: LinkId, message: ToLearner) -> Result<(), Cause> {
        let Some(link) = self.link.as_mut().filter(|link| link.id == id) else { return Ok(()) };
        match message {
            ToLearner::Abdicate { successor } => return Err(Cause { heir: Some(successor), ..self.lost() }),
            ToLearner::Confirmed(zxid) if link.is_serving() => self.relay.on_confirmed(cx, zxid),
            message => return link.on_message(cx, message).or_else(|Broken| self.on_broken_link(cx)),
        }
        Ok(())
    }

    pub fn on_learner_message(&mut self, cx: &mut Context, link: LinkId, message: ToLeader) {
        match self.relay.learners.on_message(cx, link, message) {
            Some(ToLeader::Forward(entries)) => {
                let is_queued = self.submissions.push(entries, cx.settings.limits.queue);
                if !is_queued {
                    self.relay.learners.close(cx, link);
                }
            }
            Some(ToLeader::Confirm(note)) => self.relay.confirm(Some(link), &note),
            _ => {}
        }
    }

    pub fn on_link_closed(&mut self, cx: &mut Context, id: LinkId) -> Result<(), Cause> {
        self.relay.learners.forget(id);
        if self.link.as_ref().is_some_and(|link| link.id == id) { self.on_broken_link(cx) } else { Ok(()) }
    }

    pub fn submit(&mut self, entries: Bytes) {
        if self.route().is_some() {
            self.submissions.push_own(entries);
        }
    }

    pub fn confirm(&mut self, note: &[u8]) {
        self.relay.confirm(None, note);
    }

    pub fn advance(&mut self, cx: &mut Context) -> Result<(), Cause> {
        if cx.now >= self.expires {
            return Err(self.lost());
        }
        let wanted = self.upstream.choose(cx, self.leader);
        if self.link.as_ref().is_some_and(|link| Some(link.peer) != wanted) {
            self.close_links(cx);
        }
        if let Some(peer) = wanted.filter(|_| self.link.is_none() && cx.disk.is_drained()) {
            let dial_timeout =
                if peer == self.leader { cx.timing().election_timeout * 2 } else { cx.timing().patience() };
            self.link = Some(Link::dial(cx, peer, self.epoch, dial_timeout));
        }
        if let Some(Err(Broken)) = self.link.as_mut().map(|link| link.advance(cx)) {
            self.on_broken_link(cx)?;
            return self.advance(cx);
        }
        if let Some(Route::Following { link, .. }) = self.route() {
            self.upstream.note_success(wanted);
            // While the disk is busy an ack is due soon, and the entries can leave with that.
            for run in self.submissions.release(cx, cx.log.durable() < cx.log.last()) {
                cx.emit(Output::ToLeader(link, ToLeader::Forward(run.entries)));
            }
            self.relay.learners.advance(cx, true);
            if let Some(note) = self.relay.ask() {
                cx.emit(Output::ToLeader(link, ToLeader::Confirm(note)));
            }
        }
        Ok(())
    }

    pub fn deadline(&self, cx: &Context) -> Instant {
        let timers = self.link.iter().map(Link::deadline).chain(self.submissions.deadline(cx));
        timers.fold(self.expires, Instant::min)
    }

    /// What was passed on for other learners may be lost with the link, so theirs must close too.
    pub fn close_links(&mut self, cx: &mut Context) {
        cx.outputs.extend(self.link.take().map(|link| Output::Close(link.id)));
        self.relay.learners.close_all(cx);
        (self.relay, self.submissions) = (Relay::new(cx), Submissions::default());
    }

    fn lost(&self) -> Cause {
        Cause { lost_leader: Some(self.leader), heir: None }
    }

    /// A broken link to the leader suggests that the leader is gone. One to a relay does not.
    fn on_broken_link(&mut self, cx: &mut Context) -> Result<(), Cause> {
        if self.link.as_ref().is_some_and(|link| link.peer == self.leader) {
            return Err(self.lost());
        }
        self.close_links(cx);
        self.upstream.note_failure(cx);
        Ok(())
    }
}
