//! What a member does with a signal.

use zabra_base::MyId;

use super::{State, Zab, is_for};
use crate::{
    Envelope, Heartbeat, Identity, Output, Problem, Signal, Witnessed,
    context::{Heard, founders},
    following::Following,
};

impl Zab {
    pub(super) fn on_signal(&mut self, envelope: Envelope, signal: Signal) {
        let (cx, from) = (&mut self.cx, envelope.from);
        if let (Some(ours), Some(theirs)) = (cx.ensemble(), envelope.ensemble)
            && ours != theirs
            && envelope.to == cx.me.id
        {
            cx.problem = Some(Problem::ForeignEnsemble { peer: from.id, theirs, ours });
        }
        if !is_for(cx, &envelope) || from.id == cx.me.id {
            return;
        }
        if let State::Void { discarding } = &mut self.state {
            if matches!(signal, Signal::Heartbeat(_)) && !std::mem::replace(discarding, true) {
                cx.emit(Output::Discard);
            }
            return;
        }
        if let Signal::Notice(crate::Notice { witnessed, .. })
        | Signal::Heartbeat(Heartbeat { witnessed, .. }) = &signal
            && !self.take_testimony(from.id, witnessed)
        {
            return;
        }
        self.note_signal(from, &signal);
        let cx = &mut self.cx;
        match (signal, &mut self.state) {
            (Signal::Heartbeat(heartbeat), _) => self.on_heartbeat(from.id, heartbeat),
            (Signal::Checkpoint(checkpoint), _) => cx.emit(Output::Checkpoint(from, checkpoint)),
            (signal, State::Blank(blank)) => blank.on_signal(cx, from, signal),
            (signal, State::Looking(looking)) => looking.on_signal(cx, from, &signal),
            (signal, State::Leading(leading)) => {
                if let Err(cause) = leading.on_signal(cx, from, &signal) {
                    self.look(cause);
                }
            }
            _ => {}
        }
    }

    /// What any member of an ensemble does with a signal, whatever its state.
    fn note_signal(&mut self, from: Identity, signal: &Signal) {
        let cx = &mut self.cx;
        match (signal, &cx.charter) {
            (Signal::Notice(notice), Some(_)) => {
                cx.notices.insert(from.id, Heard { from, at: cx.now, said: notice.clone() });
            }
            (Signal::Heartbeat(_) | Signal::HeartbeatAck { .. }, _) => drop(cx.notices.remove(&from.id)),
            (Signal::Blank { .. }, Some(charter))
                if founders(charter).seats(from) && cx.is_charter_durable() =>
            {
                cx.signal(from.id, Signal::Charter(charter.clone()));
                if let State::Looking(looking) = &mut self.state {
                    looking.repeat_notice();
                }
            }
            _ => {}
        }
    }

    /// Returns false if a peer saw this disk acknowledge more than it now holds.
    fn take_testimony(&mut self, witness: MyId, witnessed: &Witnessed) -> bool {
        match witnessed.get(&self.cx.me.disk) {
            Some(&acknowledged) if acknowledged > self.cx.log.last() => {
                self.distrust(Problem::RolledBack { witness, acknowledged });
                false
            }
            _ => {
                self.cx.witness(witnessed);
                true
            }
        }
    }

    fn on_heartbeat(&mut self, leader: MyId, heartbeat: Heartbeat) {
        let (cx, epoch) = (&mut self.cx, heartbeat.epoch);
        let is_shunned =
            self.shunned.is_some_and(|(id, of, until)| (id, of) == (leader, epoch) && cx.now < until);
        let is_news = match &self.state {
            State::Following(following) => epoch > following.epoch,
            State::Leading(leading) => epoch > leading.epoch,
            _ => epoch >= cx.epochs.accepted && !is_shunned,
        };
        if is_news {
            let following = Following::new(cx, leader, epoch);
            self.enter(State::Following(Box::new(following)));
        }
        if let State::Following(following) = &mut self.state
            && (following.leader, following.epoch) == (leader, epoch)
        {
            following.on_heartbeat(&mut self.cx, heartbeat);
        }
    }
}
