//! The entries that a leader makes of its own accord.

use std::time::{Duration, Instant};

use zabra_base::{Entries, WallTime};
use zabra_config::Containers;
use zabra_tree::{Entry, RosterBasis, Token, Tree};
use zabra_zab::Zab;

use super::expiry::Expiry;
use crate::Settings;

/// A mass expiry is spread out, so that other clients' writes get between.
const EXPIRIES_AT_ONCE: usize = 500;

pub struct Duties {
    pub expiry: Expiry,
    next_reap: Instant,
    /// A roster that this leader proposed may still be on its way until then.
    next_listing: Instant,
}

impl Duties {
    /// A new leader cannot know when a session was last heard, so it grants each a full timeout.
    pub fn new(tree: &Tree, settings: &Settings, now: Instant) -> Self {
        let mut expiry = Expiry::default();
        tree.sessions().for_each(|session| expiry.start(session.id, session.timeout_ms, now));
        Self { expiry, next_reap: now + settings.config.tree.containers.check_interval, next_listing: now }
    }

    pub fn due(
        &mut self,
        tree: &Tree,
        zab: &Zab,
        settings: &Settings,
        now: Instant,
        time: WallTime,
    ) -> Entries {
        let mut entries = Entries::default();
        let mut push = |entry: Entry<'_>| entries.push_with(|out| entry.encode(out));
        if now >= self.next_listing && !settings.is_standalone() {
            // Under the operator nothing is listed, and the founders are the first roster.
            let founders = || tree.roster().0.is_empty().then(|| zab.log().membership().roster());
            if let Some(roster) =
                zab.listed().or_else(founders).filter(|listed| listed != tree.listed_roster())
            {
                self.next_listing = now + settings.config.timing.election_timeout;
                push(Entry::SetRoster { roster, basis: RosterBasis::Listed, token: Token::default() });
            }
        }
        for session in std::iter::from_fn(|| self.expiry.pop_expired(now)).take(EXPIRIES_AT_ONCE) {
            push(Entry::Expire { session });
        }
        if now >= self.next_reap {
            let Containers { check_interval, max_per_minute, max_never_used } =
                settings.config.tree.containers;
            self.next_reap = now + check_interval;
            let share = f64::from(max_per_minute) * check_interval.div_duration_f64(Duration::from_secs(60));
            let never_used_ms = max_never_used.map(|age| age.as_millis() as u64);
            for path in tree.reap_candidates(time, never_used_ms).take(share.ceil() as usize) {
                push(Entry::Reap { path: &path, never_used_ms });
            }
        }
        entries
    }
}
