//! Heartbeat rounds, by which a leader learns that it still leads.
//!
//! A member acknowledges a round only while it follows this leader. So when a quorum has, no later
//! leader had been elected by the time that round began.

use std::{collections::BTreeMap, time::Instant};

use zabra_base::{MyId, Zxid};

use crate::{
    Identity,
    context::{Context, Heard},
    learners::Asker,
};

#[derive(Debug, Default)]
pub struct Rounds {
    current: u64,
    /// The latest round that each member has acknowledged.
    acks: BTreeMap<MyId, Heard<u64>>,
    /// Those who wait for the next round. Each asks once at a time, which bounds both lists.
    arrived: Vec<Asker>,
    started: Vec<(Asker, u64, Zxid)>,
}

impl Rounds {
    pub fn current(&self) -> u64 {
        self.current
    }

    pub fn on_ack(&mut self, cx: &Context, from: Identity, round: u64) {
        let earlier =
            self.acks.get(&from.id).filter(|heard| heard.from == from).map_or(0, |heard| heard.said);
        self.acks.insert(from.id, Heard { from, at: cx.now, said: round.max(earlier) });
    }

    /// Whether the member has answered within the election timeout.
    pub fn hears(&self, cx: &Context, member: Identity) -> bool {
        let is_recent = |heard: &Heard<_>| !cx.has_passed(heard.at, cx.timing().election_timeout);
        member == cx.me || self.ack(member).is_some_and(is_recent)
    }

    pub fn has_quorum(&self, cx: &Context, since: Instant) -> bool {
        !cx.has_passed(since, cx.timing().election_timeout)
            || cx.log.membership().is_quorum(|voter| self.hears(cx, voter))
    }

    pub fn ask(&mut self, asker: Asker) {
        if !self.arrived.contains(&asker) {
            self.arrived.push(asker);
        }
    }

    /// Whether someone waits for a round, and none is under way for others.
    pub fn is_wanted(&self) -> bool {
        !self.arrived.is_empty() && self.started.is_empty()
    }

    /// Begins a round. With `proposed`, the end of the log, it also serves those who have asked.
    pub fn begin(&mut self, proposed: Option<Zxid>) {
        self.current += 1;
        if let Some(zxid) = proposed {
            self.started.extend(self.arrived.drain(..).map(|asker| (asker, self.current, zxid)));
        }
    }

    pub fn take_confirmed(&mut self, cx: &Context) -> Vec<(Asker, Zxid)> {
        if self.started.is_empty() {
            return Vec::new();
        }
        let acked =
            |voter| if voter == cx.me { Some(self.current) } else { self.ack(voter).map(|ack| ack.said) };
        let confirmed = cx.log.membership().quorum_mark(acked);
        let done = self.started.extract_if(.., |(_, round, _)| Some(*round) <= confirmed);
        done.map(|(asker, _, zxid)| (asker, zxid)).collect()
    }

    fn ack(&self, member: Identity) -> Option<&Heard<u64>> {
        self.acks.get(&member.id).filter(|heard| heard.from == member)
    }
}
