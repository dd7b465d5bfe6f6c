//! One member's state machine: it hands each input to the current state, and moves between states.

mod control;
mod signals;

use std::time::Instant;

use bytes::Bytes;
use zabra_base::{Batch, Charter, DiskId, Epoch, Epochs, MyId, Roster, WallTime};

use crate::{
    Checkpoint, Envelope, Input, Log, Output, Phase, Problem, Route, Settings, Signal, Status,
    context::Context,
    following::Following,
    founding::Blank,
    leading::Leading,
    learners::Learners,
    looking::{Cause, Looking},
};

/// What the disk held at start-up.
#[derive(Debug)]
pub struct Stored {
    pub disk: DiskId,
    pub charter: Option<Charter>,
    pub epochs: Epochs,
    pub log: Log,
}

/// The member is not in a state to do what was asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Declined(pub &'static str);

#[derive(Debug)]
pub struct Zab {
    cx: Context,
    state: State,
    /// A leader that this member could not sync with is left alone until then.
    shunned: Option<(MyId, Epoch, Instant)>,
    is_prompted: bool,
}

#[derive(Debug)]
enum State {
    Blank(Blank),
    Looking(Box<Looking>),
    Following(Box<Following>),
    Leading(Box<Leading>),
    /// The disk cannot be trusted, so nothing more may be said in its name. Its data stays until
    /// there is a leader: if every voter is in this state, it is all that is left.
    Void {
        discarding: bool,
    },
}

impl State {
    fn learners(&mut self, cx: &Context) -> Option<&mut Learners> {
        match self {
            Self::Leading(leading) => Some(&mut leading.learners),
            Self::Following(following) => following.learners(cx),
            _ => None,
        }
    }
}

impl Zab {
    pub fn new(settings: Settings, stored: Stored, now: Instant) -> Self {
        let mut cx = Context::new(settings, stored, now);
        Self { state: leaderless(&mut cx, Cause::default()), cx, shunned: None, is_prompted: false }
    }

    pub fn handle(&mut self, input: Input, now: Instant) {
        let cx = &mut self.cx;
        cx.now = now;
        match (input, &mut self.state) {
            (Input::Signal(envelope, signal), _) => self.on_signal(envelope, signal),
            (Input::Written(writes), _) => {
                if let Some(durable) = cx.disk.complete(writes, now) {
                    cx.log.mark_durable(durable);
                }
            }
            (Input::SnapshotInstalled(zxid, membership), _) => cx.log = Log::after_snapshot(zxid, membership),
            (Input::LinkAccepted(link, hello), state) => {
                let is_expected = hello.epoch == cx.epochs.current && is_for(cx, &hello.envelope);
                match state.learners(cx).filter(|_| is_expected) {
                    Some(learners) => learners.accept(cx, link, hello),
                    None => cx.emit(Output::Close(link)),
                }
            }
            (Input::Read(link, result), state) => {
                if let Some(learners) = state.learners(cx) {
                    learners.on_read(cx, link, result);
                }
            }
            (Input::FromLearner(link, message), State::Leading(leading)) => {
                leading.on_message(cx, link, message)
            }
            (Input::FromLearner(link, message), State::Following(following)) => {
                following.on_learner_message(cx, link, message);
            }
            (Input::LinkClosed(link), State::Leading(leading)) => leading.on_link_closed(link),
            (Input::LinkClosed(link), State::Following(following)) => {
                following.on_link_closed(cx, link).unwrap_or_else(|cause| self.look(cause));
            }
            (Input::FromLeader(link, message), State::Following(following)) => {
                following.on_message(cx, link, message).unwrap_or_else(|cause| self.look(cause));
            }
            _ => {}
        }
    }

    /// Does all that the inputs so far and the time call for. Call it after each run of inputs, after
    /// applying batches, and by [`Self::deadline`].
    pub fn advance(&mut self, now: Instant, time: WallTime) {
        (self.cx.now, self.is_prompted) = (now, false);
        loop {
            let cx = &mut self.cx;
            let outcome = match &mut self.state {
                State::Blank(blank) => {
                    if cx.charter.is_none() {
                        blank.advance(cx);
                    }
                    if cx.charter.is_some() { Err(Cause::default()) } else { Ok(()) }
                }
                State::Looking(looking) => match looking.advance(cx) {
                    Some(epoch) => {
                        self.state = State::Leading(Box::new(Leading::new(cx, epoch)));
                        continue;
                    }
                    None => Ok(()),
                },
                State::Following(following) => following.advance(cx),
                State::Leading(leading) => leading.advance(cx, time),
                State::Void { .. } => Ok(()),
            };
            match outcome {
                Ok(()) => break,
                Err(cause) => self.look(cause),
            }
        }
        if self.route().is_some() {
            self.cx.problem = None;
        }
        self.cx.log.trim(self.cx.settings.limits.cache);
    }

    pub fn deadline(&self) -> Instant {
        match &self.state {
            State::Blank(blank) => blank.deadline(),
            State::Looking(_) | State::Void { .. } => Looking::deadline(&self.cx),
            State::Following(following) => following.deadline(&self.cx),
            State::Leading(leading) => leading.deadline(&self.cx),
        }
    }

    /// Whether there are outputs, or something has been asked for since [`Self::advance`].
    pub fn has_work(&self) -> bool {
        self.is_prompted || !self.cx.outputs.is_empty()
    }

    pub fn poll_output(&mut self) -> Option<Output> {
        self.cx.outputs.pop_front()
    }

    pub fn next_committed(&mut self) -> Option<Batch> {
        // Applying makes room for proposals that were held back.
        let was_full = self.cx.log.backlog() >= self.cx.settings.limits.backlog;
        let batch = self.cx.log.next_committed()?;
        self.is_prompted |=
            was_full || matches!(&self.state, State::Leading(it) if it.has_awaited(batch.last));
        Some(batch)
    }

    pub fn log(&self) -> &Log {
        &self.cx.log
    }

    /// Present while entries can be submitted.
    pub fn route(&self) -> Option<Route> {
        match &self.state {
            State::Following(following) => following.route(),
            State::Leading(leading) if leading.is_established() => Some(Route::Leading(leading.epoch)),
            _ => None,
        }
    }

    /// Sends one or more [`zabra_base::Entries`] toward the log. They keep their order, and are lost
    /// only if the route changes.
    pub fn submit(&mut self, entries: Bytes) {
        self.is_prompted = true;
        match &mut self.state {
            State::Following(following) => following.submit(entries),
            State::Leading(leading) => leading.submit(entries),
            _ => {}
        }
    }

    /// Gives the leader a note, and has it prove with a quorum that it still led after receiving it.
    /// The answer is a zxid that covers all it had been given by then. Ask again only once that has
    /// come or the route has changed. Notes of several members may reach the leader joined end to end.
    pub fn confirm(&mut self, note: Bytes) {
        self.is_prompted = true;
        match &mut self.state {
            State::Following(following) => following.confirm(&note),
            State::Leading(leading) => leading.confirm(&mut self.cx, None, note),
            _ => {}
        }
    }

    /// Sets the wanted members. Call it as soon as an applied batch changes them.
    pub fn set_roster(&mut self, roster: Roster) {
        (self.cx.roster, self.is_prompted) = (roster, true);
        if let State::Leading(leading) = &mut self.state {
            leading.review_seats();
        }
    }

    /// On the leader: the server list that a quorum of voters read in their zoo.cfg, or its own if
    /// there is no roster yet.
    pub fn listed(&self) -> Option<Roster> {
        let State::Leading(leading) = &self.state else { return None };
        leading.listed(&self.cx)
    }

    /// Tells the other members this one's digest, if it is a voter.
    pub fn announce(&mut self, checkpoint: Checkpoint) {
        if self.route().is_some() && self.cx.log.membership().seats(self.cx.me) {
            let others: Vec<_> = self.cx.roster.0.keys().copied().filter(|&id| id != self.cx.me.id).collect();
            self.cx.signal_all(others, &Signal::Checkpoint(checkpoint));
        }
    }

    /// Takes this member out of the ensemble until a leader has refilled it.
    pub fn distrust(&mut self, problem: Problem) {
        if !matches!(self.state, State::Void { .. }) {
            self.cx.problem = Some(problem);
            self.enter(State::Void { discarding: false });
        }
    }

    pub fn phase(&self) -> Phase {
        match (&self.state, self.route()) {
            (State::Blank(_) | State::Void { .. }, _) => Phase::Blank,
            (State::Looking(_), _) => Phase::Looking,
            (_, None) => Phase::Syncing,
            (_, Some(Route::Leading(_))) => Phase::Leading,
            _ if self.cx.log.membership().seats(self.cx.me) => Phase::Following,
            _ => Phase::Observing,
        }
    }

    pub fn status(&self) -> Status {
        let cx = &self.cx;
        let mut status = Status {
            me: cx.me,
            ensemble: cx.ensemble(),
            is_charter_durable: cx.is_charter_durable(),
            phase: self.phase(),
            leader: None,
            epoch: cx.epochs.current,
            logged: cx.log.durable(),
            membership: cx.log.membership().clone(),
            caught_up: Default::default(),
            leading: None,
            problem: cx.problem,
        };
        match &self.state {
            State::Blank(_) | State::Void { .. } | State::Looking(_) => {}
            State::Following(following) => {
                status.leader = Some(following.leader);
                status.caught_up = following.caught_up.clone();
            }
            State::Leading(leading) => {
                status.leader = Some(cx.me.id);
                status.caught_up = leading.caught_up(cx).iter().map(|member| member.id).collect();
                status.leading = leading.is_established().then(|| leading.status(cx));
            }
        }
        status
    }

    fn look(&mut self, cause: Cause) {
        if let State::Following(following) = &self.state
            && following.route().is_none()
        {
            self.shunned =
                Some((following.leader, following.epoch, self.cx.now + self.cx.timing().heartbeat()));
        }
        let next = leaderless(&mut self.cx, cause);
        self.enter(next);
    }

    fn enter(&mut self, next: State) {
        match std::mem::replace(&mut self.state, next) {
            State::Following(mut following) => following.close_links(&mut self.cx),
            State::Leading(leading) => leading.learners.close_all(&mut self.cx),
            _ => {}
        }
    }
}

fn leaderless(cx: &mut Context, cause: Cause) -> State {
    if cx.charter.is_some() {
        State::Looking(Box::new(Looking::new(cx, cause)))
    } else {
        State::Blank(Blank::new(cx))
    }
}

/// Whether a message is meant for this member, and comes from its ensemble or from none.
fn is_for(cx: &Context, envelope: &Envelope) -> bool {
    let is_foreign = cx.ensemble().zip(envelope.ensemble).is_some_and(|(ours, theirs)| ours != theirs);
    envelope.to == cx.me.id && !is_foreign
}
