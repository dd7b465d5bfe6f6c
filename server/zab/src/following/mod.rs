//! A follower or an Observer. The two differ only in whether the leader counts their acks.

mod link;

use std::{collections::BTreeSet, time::Instant};

use zabra_base::{Epoch, MyId};

use crate::{
    Heartbeat, LinkId, Output, Route, Signal, ToLeader, ToLearner, context::Context, looking::Cause,
};
use link::Link;

#[derive(Debug)]
pub struct Following {
    pub leader: MyId,
    pub epoch: Epoch,
    pub caught_up: BTreeSet<MyId>,
    /// When the leader counts as gone, unless it is heard again.
    expires: Instant,
    /// Absent until the disk has drained.
    link: Option<Link>,
}

impl Following {
    pub fn new(cx: &mut Context, leader: MyId, epoch: Epoch) -> Self {
        cx.notices.clear();
        Self { leader, epoch, caught_up: BTreeSet::new(), expires: cx.now, link: None }
    }

    pub fn route(&self) -> Option<Route> {
        let link = self.link.as_ref().filter(|link| link.is_serving())?;
        Some(Route::Following { leader: self.leader, link: link.id })
    }

    pub fn link(&self) -> Option<LinkId> {
        self.link.as_ref().map(|link| link.id)
    }

    pub fn lost(&self) -> Cause {
        Cause { lost_leader: Some(self.leader), heir: None }
    }

    pub fn on_heartbeat(&mut self, cx: &mut Context, heartbeat: Heartbeat) {
        let timeout = cx.timing().election_timeout;
        self.expires = cx.now + timeout + timeout.mul_f64(cx.rng.f64() / 5.0);
        self.caught_up = heartbeat.caught_up;
        cx.signal(self.leader, Signal::HeartbeatAck { epoch: self.epoch, round: heartbeat.round });
    }

    pub fn on_message(&mut self, cx: &mut Context, id: LinkId, message: ToLearner) -> Result<(), Cause> {
        let lost = self.lost();
        let Some(link) = self.link.as_mut().filter(|link| link.id == id) else { return Ok(()) };
        match message {
            ToLearner::Abdicate { successor } => Err(Cause { heir: Some(successor), ..lost }),
            message => link.on_message(cx, message).map_err(|link::Broken| lost),
        }
    }

    pub fn send(&self, cx: &mut Context, message: ToLeader) {
        if let Some(link) = self.link() {
            cx.emit(Output::ToLeader(link, message));
        }
    }

    pub fn advance(&mut self, cx: &mut Context) -> Result<(), Cause> {
        if cx.now >= self.expires {
            return Err(self.lost());
        }
        if self.link.is_none() && cx.disk.is_drained() {
            self.link = Some(Link::dial(cx, self.leader, self.epoch));
        }
        let outcome = self.link.as_mut().map_or(Ok(()), |link| link.advance(cx));
        outcome.map_err(|link::Broken| self.lost())
    }

    pub fn deadline(&self) -> Instant {
        self.link.as_ref().map_or(self.expires, |link| link.deadline().min(self.expires))
    }
}
