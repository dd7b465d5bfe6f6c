//! The leader's timers for sessions. Only the entry that they lead to ends a session.

use std::{
    cmp::Reverse,
    collections::BinaryHeap,
    time::{Duration, Instant},
};

use foldhash::HashMap;
use zabra_wire::SessionId;

use crate::connection::renewal_interval;

#[derive(Default)]
pub struct Expiry {
    timers: HashMap<SessionId, Timer>,
    /// When to look at each session next. A renewal leaves this alone, which keeps it cheap.
    checks: BinaryHeap<Reverse<(Instant, SessionId)>>,
}

struct Timer {
    allowance: Duration,
    deadline: Instant,
    check: Instant,
}

impl Expiry {
    pub fn start(&mut self, session: SessionId, timeout_ms: u32, now: Instant) {
        let timeout = Duration::from_millis(timeout_ms.into());
        let allowance = timeout + renewal_interval(timeout);
        // An earlier connection may still speak under a longer timeout, until it learns of this one.
        let earlier = self.timers.get(&session).map_or(now, |timer| timer.deadline);
        let deadline = earlier.max(now + allowance);
        self.timers.insert(session, Timer { allowance, deadline, check: deadline });
        self.checks.push(Reverse((deadline, session)));
        if self.checks.len() > 2 * self.timers.len() + 1024 {
            self.checks = self.timers.iter().map(|(&id, timer)| Reverse((timer.check, id))).collect();
        }
    }

    pub fn renew(&mut self, session: SessionId, now: Instant) {
        if let Some(timer) = self.timers.get_mut(&session) {
            timer.deadline = timer.deadline.max(now + timer.allowance);
        }
    }

    pub fn stop(&mut self, session: SessionId) {
        self.timers.remove(&session);
    }

    pub fn deadline(&self, session: SessionId) -> Option<Instant> {
        self.timers.get(&session).map(|timer| timer.deadline)
    }

    pub fn pop_expired(&mut self, now: Instant) -> Option<SessionId> {
        while self.checks.peek().is_some_and(|Reverse((check, _))| *check <= now) {
            let Reverse((check, session)) = self.checks.pop()?;
            let Some(timer) = self.timers.get_mut(&session).filter(|timer| timer.check == check) else {
                continue;
            };
            if timer.deadline <= now {
                self.stop(session);
                return Some(session);
            }
            timer.check = timer.deadline;
            self.checks.push(Reverse((timer.check, session)));
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_session_expires_once_and_only_a_full_timeout_after_its_last_renewal() {
        let (start, session) = (Instant::now(), SessionId(7));
        let at = |millis| start + Duration::from_millis(millis);
        let mut expiry = Expiry::default();
        expiry.start(session, 4000, at(0));
        expiry.renew(session, at(3000));
        assert_eq!(expiry.pop_expired(at(7499)), None);
        assert_eq!(expiry.pop_expired(at(7500)), Some(session));
        assert_eq!(expiry.pop_expired(at(60_000)), None);
    }
}
