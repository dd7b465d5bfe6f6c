//! Whom to take the leader's history from.

use std::time::Instant;

use zabra_base::MyId;

use crate::context::Context;

/// A relay that cannot be used is passed over for this many election timeouts.
const DETOUR: u32 = 30;

#[derive(Debug, Default)]
pub struct Upstream {
    /// The relay that the leader has named for this member's zone.
    relay: Option<MyId>,
    /// The first and the latest failure to link to it.
    failures: Option<(Instant, Instant)>,
}

impl Upstream {
    pub fn name(&mut self, relay: Option<MyId>) {
        if self.relay != relay {
            *self = Self { relay, failures: None };
        }
    }

    /// Nobody, in the pause between two tries at a relay, which may just be catching up.
    pub fn choose(&mut self, cx: &Context, leader: MyId) -> Option<MyId> {
        let Some(relay) = self.relay.filter(|&relay| relay != cx.me.id && cx.zone().is_some()) else {
            return Some(leader);
        };
        let timing = cx.timing();
        self.failures.take_if(|(first, _)| cx.has_passed(*first, timing.election_timeout * DETOUR));
        match self.failures {
            Some((first, latest)) if latest >= first + timing.patience() => Some(leader),
            Some((_, latest)) if !cx.has_passed(latest, timing.heartbeat() / 2) => None,
            _ => Some(relay),
        }
    }

    pub fn note_failure(&mut self, cx: &Context) {
        self.failures = Some((self.failures.map_or(cx.now, |(first, _)| first), cx.now));
    }

    pub fn note_success(&mut self, peer: Option<MyId>) {
        if peer == self.relay {
            self.failures = None;
        }
    }
}
