//! The leader: it brings a quorum to its history, then orders, replicates and commits entries.

mod listed;
mod proposals;
mod reseat;
mod rounds;
mod zones;

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Instant,
};

use bytes::Bytes;
use zabra_base::{BatchKind, Epoch, Epochs, MyId, Roster, WallTime, Zxid};

use crate::{
    Heartbeat, Identity, LeaderStatus, LearnerStatus, LinkId, Output, Signal, ToLeader, ToLearner,
    context::Context,
    disk::Ticket,
    learners::{Asker, Learners, answer},
    looking::Cause,
    submissions::Submissions,
};
use proposals::CounterEnded;
use reseat::Step;
use rounds::Rounds;
use zones::Zones;

pub use proposals::propose;

#[derive(Debug)]
pub struct Leading {
    pub epoch: Epoch,
    pub learners: Learners,
    since: Instant,
    /// The end of the history that this leader was elected with.
    inherited: Zxid,
    /// The write of this leader's own epoch, until a quorum has its history.
    establishing: Option<Ticket>,
    submissions: Submissions,
    rounds: Rounds,
    zones: Zones,
    next_heartbeat: Instant,
    /// Whether a vote may have to move. It spares most passes the search for a step.
    review_seats: bool,
    handover: Option<Handover>,
}

#[derive(Debug)]
struct Handover {
    successor: Option<MyId>,
    since: Instant,
}

impl From<CounterEnded> for Cause {
    fn from(CounterEnded: CounterEnded) -> Self {
        Self::default()
    }
}

impl Leading {
    pub fn new(cx: &mut Context, epoch: Epoch) -> Self {
        cx.notices.clear();
        cx.save_epochs(Epochs { accepted: epoch, current: epoch });
        Self {
            epoch,
            learners: Learners::new(cx),
            since: cx.now,
            inherited: cx.log.last(),
            establishing: Some(cx.disk.ticket()),
            submissions: Submissions::default(),
            rounds: Rounds::default(),
            zones: Zones::default(),
            next_heartbeat: cx.now,
            review_seats: true,
            handover: None,
        }
    }

    pub fn is_established(&self) -> bool {
        self.establishing.is_none()
    }

    pub fn on_signal(&mut self, cx: &mut Context, from: Identity, signal: &Signal) -> Result<(), Cause> {
        match signal {
            Signal::HeartbeatAck { epoch, round } if *epoch == self.epoch => {
                self.rounds.on_ack(cx, from, *round)
            }
            Signal::Report(report) if report.epoch == self.epoch => {
                self.zones.on_report(cx, from, report.clone())
            }
            // It promised a later epoch to a candidate that failed, and can follow only after an election.
            Signal::Notice(notice) if notice.accepted > self.epoch && self.wants(cx, from) => {
                return Err(Cause::default());
            }
            Signal::Notice(_) | Signal::Blank { .. } => cx.signal(from.id, self.heartbeat(cx)),
            _ => {}
        }
        Ok(())
    }

    pub fn on_message(&mut self, cx: &mut Context, link: LinkId, message: ToLeader) {
        let synced = self.learners.synced_count();
        match self.learners.on_message(cx, link, message) {
            Some(ToLeader::Forward(entries)) => {
                if !self.submissions.push(entries, cx.settings.limits.queue) {
                    self.learners.close(cx, link);
                }
            }
            Some(ToLeader::Confirm(note)) => self.confirm(cx, Some(link), note),
            _ => self.review_seats |= self.learners.synced_count() > synced,
        }
    }

    pub fn on_link_closed(&mut self, link: LinkId) {
        if let Some(member) = self.learners.forget(link) {
            self.zones.on_unlinked(member);
        }
    }

    pub fn submit(&mut self, entries: Bytes) {
        self.submissions.push_own(entries);
    }

    pub fn confirm(&mut self, cx: &mut Context, asker: Asker, note: Bytes) {
        cx.emit(Output::Note(note));
        self.rounds.ask(asker);
    }

    pub fn review_seats(&mut self) {
        self.review_seats = true;
    }

    /// Stops proposing until a follower has the whole log, then steps down in its favour. Returns
    /// false if no such follower is in sight.
    pub fn hand_over(&mut self, cx: &Context, successor: Option<MyId>) -> bool {
        let is_possible = self.is_established() && self.successor(cx, successor).is_some();
        if is_possible && self.handover.is_none() {
            self.handover = Some(Handover { successor, since: cx.now });
        }
        is_possible
    }

    pub fn is_handing_over(&self) -> bool {
        self.handover.is_some()
    }

    pub fn advance(&mut self, cx: &mut Context, time: WallTime) -> Result<(), Cause> {
        self.check_health(cx)?;
        self.review_seats |= cx.now >= self.next_heartbeat;
        self.commit(cx);

        if self.is_established() && self.handover.is_none() {
            self.move_seats(cx, time)?;
            if cx.log.backlog() < cx.settings.limits.backlog {
                for run in self.submissions.release(cx, cx.log.committed() < cx.log.last()) {
                    propose(cx, self.epoch, time, BatchKind::Entries, run.entries, run.count)?;
                }
            }
        }
        self.learners.advance(cx, self.is_established());
        if self.handover.as_ref().is_some_and(|handover| self.is_hopeless(cx, handover)) {
            // What it held back goes on at once.
            self.handover = None;
            return self.advance(cx, time);
        }
        self.run_rounds(cx);
        self.finish_handover(cx)
    }

    pub fn deadline(&self, cx: &Context) -> Instant {
        self.submissions.deadline(cx).into_iter().fold(self.next_heartbeat, Instant::min)
    }

    /// Whether votes could not move until this zxid was applied.
    pub fn has_awaited(&self, applied: Zxid) -> bool {
        applied == self.inherited
    }

    pub fn listed(&self, cx: &Context) -> Option<Roster> {
        let of_learners = cx.log.membership().voters().filter_map(|voter| self.learners.synced(voter));
        let lists: Vec<_> = of_learners.filter_map(|feed| feed.listed.as_ref()).collect();
        let own_votes = cx.log.membership().seats(cx.me);
        let own = cx.settings.listed.as_ref().filter(|_| own_votes);
        listed::agreed(own, &lists, cx.log.membership().0.len(), cx.roster.0.is_empty())
    }

    pub fn status(&self, cx: &Context) -> LeaderStatus {
        let (caught_up, committed) = (self.caught_up(cx), cx.log.committed());
        let lag = |acked: Zxid| match acked.max(Zxid::new(committed.epoch(), 0)) {
            from if from < committed => u64::from(committed.counter() - from.counter()),
            _ => 0,
        };
        let status = |member, acked, relay| LearnerStatus {
            member,
            caught_up: caught_up.contains(&member),
            acked,
            relay,
            lag: lag(acked),
        };
        let mut learners: BTreeMap<_, _> = (self.zones.relayed(cx.me.id))
            .map(|(member, report)| (member.id, status(member, report.acked, report.fed_by)))
            .collect();
        learners
            .extend(self.learners.acked().map(|(member, acked)| (member.id, status(member, acked, None))));
        let seated = cx.log.membership().voters().map(|voter| voter.id);
        let settled = !self.is_reseating(cx) && seated.eq(cx.roster.voters());
        LeaderStatus { settled, learners: learners.into_values().collect() }
    }

    pub fn caught_up(&self, cx: &Context) -> BTreeSet<Identity> {
        let relayed =
            self.zones.relayed(cx.me.id).filter(|(_, report)| self.learners.keeps_pace(report.acked));
        relayed.map(|(member, _)| member).chain(self.able_to_vote(cx)).collect()
    }

    /// The members that keep up on a link to this leader, and the leader itself.
    fn able_to_vote(&self, cx: &Context) -> BTreeSet<Identity> {
        self.learners.keeping_up().filter(|&member| self.rounds.hears(cx, member)).chain([cx.me]).collect()
    }

    fn is_reseating(&self, cx: &Context) -> bool {
        cx.log.is_changing_membership() || self.next_step(cx).is_some()
    }

    fn wants(&self, cx: &Context, member: Identity) -> bool {
        cx.log.membership().seats(member) || cx.roster.0.contains_key(&member.id)
    }

    fn check_health(&self, cx: &Context) -> Result<(), Cause> {
        let limit = cx.timing().stall_limit(self.is_established());
        let never_established = !self.is_established()
            && cx.has_passed(self.learners.last_sync_progress().max(self.since), limit);
        if never_established || cx.disk.is_stuck(limit, cx.now) || !self.rounds.has_quorum(cx, self.since) {
            return Err(Cause::default());
        }
        Ok(())
    }

    fn commit(&mut self, cx: &mut Context) {
        let own = self.establishing.is_none_or(|ticket| cx.disk.has_done(ticket)).then(|| cx.log.durable());
        let held =
            |voter| if voter == cx.me { own } else { self.learners.synced(voter).map(|feed| feed.acked) };
        // A synced member has the whole inherited history, so the first mark commits all of that.
        if let Some(mark) = cx.log.membership().quorum_mark(held).filter(|_| own.is_some()) {
            self.review_seats |= cx.log.is_changing_membership();
            self.establishing = None;
            cx.log.commit(mark);
        }
    }

    fn next_step(&self, cx: &Context) -> Option<Step> {
        reseat::next_step(cx.log.membership(), &cx.roster, cx.me, &self.able_to_vote(cx))
    }

    fn move_seats(&mut self, cx: &mut Context, time: WallTime) -> Result<(), CounterEnded> {
        // The roster is current only once the inherited history is applied.
        if !self.review_seats || cx.log.is_changing_membership() || cx.log.delivered() < self.inherited {
            return Ok(());
        }
        self.review_seats = false;
        match self.next_step(cx) {
            Some(Step::Change(next)) => {
                propose(cx, self.epoch, time, BatchKind::Membership, next.encode(), 1)?;
                // The new voters may be a quorum for more than the old ones.
                self.commit(cx);
            }
            Some(Step::HandOver) => drop(self.hand_over(cx, None)),
            None => {}
        }
        Ok(())
    }

    fn heartbeat(&self, cx: &Context) -> Signal {
        Signal::Heartbeat(Heartbeat {
            epoch: self.epoch,
            round: self.rounds.current(),
            witnessed: cx.witnessed.clone(),
            caught_up: self.caught_up(cx).iter().map(|member| member.id).collect(),
            relays: self.zones.relays.clone(),
        })
    }

    fn run_rounds(&mut self, cx: &mut Context) {
        // Those who arrived during a round get theirs as soon as it ends.
        self.answer_confirmed(cx);
        // A confirmation covers all that was submitted before it, so that must have its zxids.
        let proposed = (self.is_established() && self.submissions.is_empty()).then(|| cx.log.last());
        let is_due = cx.now >= self.next_heartbeat;
        if is_due || (self.rounds.is_wanted() && proposed.is_some()) {
            self.rounds.begin(proposed);
            let mut recipients: BTreeSet<_> = cx.log.membership().voters().map(|voter| voter.id).collect();
            if is_due {
                self.next_heartbeat = cx.now + cx.timing().heartbeat();
                self.learners.take_stock(cx);
                self.zones.review(cx);
                recipients.extend(self.zones.members());
                recipients.extend(cx.roster.0.keys().copied().chain(self.learners.ids()));
            }
            recipients.remove(&cx.me.id);
            cx.signal_all(recipients, &self.heartbeat(cx));
        }
        // A lone voter's round ends as it begins.
        self.answer_confirmed(cx);
    }

    fn answer_confirmed(&mut self, cx: &mut Context) {
        for (asker, zxid) in self.rounds.take_confirmed(cx) {
            cx.emit(answer(asker, zxid));
        }
    }

    /// The follower to hand over to, with what it has acknowledged.
    fn successor(&self, cx: &Context, named: Option<MyId>) -> Option<(MyId, Zxid)> {
        let followers = cx.log.membership().voters().filter(|&voter| self.rounds.hears(cx, voter));
        followers
            .filter(|voter| named.is_none_or(|id| id == voter.id))
            .filter_map(|voter| Some((voter.id, self.learners.synced(voter)?.acked)))
            .max_by_key(|&(id, acked)| (cx.roster.is_voter(id), acked, id))
    }

    fn is_hopeless(&self, cx: &Context, handover: &Handover) -> bool {
        cx.has_passed(handover.since, cx.timing().election_timeout)
            || self.successor(cx, handover.successor).is_none()
    }

    fn finish_handover(&mut self, cx: &mut Context) -> Result<(), Cause> {
        let Some(handover) = &self.handover else { return Ok(()) };
        match self.successor(cx, handover.successor) {
            Some((successor, acked)) if acked == cx.log.last() && cx.log.committed() == acked => {
                self.learners.send_all(cx, &ToLearner::Abdicate { successor });
                Err(Cause { lost_leader: None, heir: Some(successor) })
            }
            _ => Ok(()),
        }
    }
}
