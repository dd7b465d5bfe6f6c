//! When a member may speak to a session.
//!
//! A client that hears nothing for two thirds of its timeout knows that it is disconnected. So the
//! member speaks only within a third of the timeout after sending a renewal that a leader with a
//! quorum then confirmed. That leader, and any later one, waits a full timeout from a later moment.

use std::time::{Duration, Instant};

/// A busy session is renewed this often. The leader waits that much longer than the timeout, so that
/// a session outlives the client's last request by its full timeout.
pub fn renewal_interval(timeout: Duration) -> Duration {
    (timeout / 8).min(Duration::from_millis(500))
}

#[derive(Debug)]
pub struct Lease {
    timeout: Duration,
    /// When the last confirmed renewal was asked for.
    renewed: Option<Instant>,
    heard: Instant,
    asked: Option<Asked>,
    /// How many of the connection's bytes had arrived before a confirmed renewal was asked for.
    /// A `sync` among them needs no round of its own.
    synced_bytes: u64,
}

#[derive(Clone, Copy, Debug)]
struct Asked {
    at: Instant,
    arrived_bytes: u64,
}

impl Lease {
    pub fn new(timeout: Duration, heard: Instant, renewed: Option<Instant>) -> Self {
        Self { timeout, renewed, heard, asked: None, synced_bytes: 0 }
    }

    pub fn hear(&mut self, now: Instant) {
        self.heard = now;
    }

    pub fn has_timed_out(&self, now: Instant) -> bool {
        now >= self.heard + self.timeout
    }

    pub fn allows_speaking(&self, now: Instant) -> bool {
        // Half of the leader's extra wait covers an idle client's ping that comes a little late.
        self.renewed.is_some_and(|at| now < at + self.timeout / 3 + renewal_interval(self.timeout) / 2)
    }

    pub fn covers_sync_at(&self, position: u64) -> bool {
        position < self.synced_bytes
    }

    /// Says whether to ask for a renewal now, and if so notes that it is asked for.
    pub fn ask(&mut self, now: Instant, wants: Wants, arrived_bytes: u64) -> bool {
        let is_due = self.renewed.is_none_or(|at| self.heard >= at + renewal_interval(self.timeout));
        // Watch events must not keep alive the session of a client that has fallen silent.
        let may_be_listening = now < self.heard + self.timeout * 2 / 3;
        let needs_voice = wants.to_speak && !self.allows_speaking(now) && may_be_listening;
        let asks = self.asked.is_none() && (is_due || needs_voice || wants.to_sync);
        if asks {
            self.asked = Some(Asked { at: now, arrived_bytes });
        }
        asks
    }

    pub fn confirm(&mut self) {
        if let Some(Asked { at, arrived_bytes }) = self.asked.take() {
            (self.renewed, self.synced_bytes) = (Some(at), arrived_bytes);
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Wants {
    pub to_speak: bool,
    pub to_sync: bool,
}

#[cfg(test)]
mod tests {
    use super::*;

    const TIMEOUT: Duration = Duration::from_secs(12);
    const TO_SPEAK: Wants = Wants { to_speak: true, to_sync: false };

    #[test]
    fn a_lease_runs_from_when_it_was_asked_for_not_from_its_confirmation() {
        let start = Instant::now();
        let mut lease = Lease::new(TIMEOUT, start, None);
        assert!(lease.ask(start, Wants::default(), 0));
        assert!(!lease.allows_speaking(start));
        lease.confirm();
        assert!(lease.allows_speaking(start + Duration::from_millis(4200)));
        assert!(!lease.allows_speaking(start + Duration::from_millis(4250)));
    }

    #[test]
    fn events_stop_renewing_the_session_of_a_silent_client() {
        let start = Instant::now();
        let mut lease = Lease::new(TIMEOUT, start, Some(start));
        assert!(!lease.ask(start + Duration::from_secs(8), TO_SPEAK, 0));
        assert!(lease.ask(start + Duration::from_secs(7), TO_SPEAK, 0));
    }

    #[test]
    fn a_sync_is_covered_only_by_a_renewal_asked_for_after_it_arrived() {
        let start = Instant::now();
        let mut lease = Lease::new(TIMEOUT, start, None);
        assert!(lease.ask(start, Wants::default(), 100));
        lease.confirm();
        assert!(lease.covers_sync_at(99) && !lease.covers_sync_at(100));
    }
}
