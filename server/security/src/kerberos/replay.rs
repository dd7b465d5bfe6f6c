//! The authenticators that were seen, for as long as their time would pass.

use std::{
    collections::{BTreeSet, HashMap},
    time::SystemTime,
};

use sha2::{Digest, Sha256};

use super::{MAX_CLOCK_SKEW, names::Principal};
use crate::SaslError;

/// Counted for each principal, so that a busy one cannot crowd out the others.
const MAX_REMEMBERED: usize = 1 << 16;

#[derive(Default)]
pub(super) struct ReplayCache {
    seen: HashMap<Principal, BTreeSet<(SystemTime, [u8; 32])>>,
    swept: Option<SystemTime>,
}

impl ReplayCache {
    /// `sent` is the time in the authenticator, and within the clock skew of `now`.
    pub fn admit(
        &mut self,
        client: &Principal,
        sent: SystemTime,
        authenticator: &[u8],
        now: SystemTime,
    ) -> Result<(), SaslError> {
        self.sweep(now);
        let seen = self.seen.entry(client.clone()).or_default();
        let entry = (sent, Sha256::digest(authenticator).into());
        // A full set forgets its oldest entry, and so must refuse whatever is as old.
        if !seen.insert(entry) || (seen.len() > MAX_REMEMBERED && seen.pop_first() == Some(entry)) {
            return Err(SaslError::Replay);
        }
        Ok(())
    }

    fn sweep(&mut self, now: SystemTime) {
        if self.swept.is_some_and(|swept| now < swept + MAX_CLOCK_SKEW) {
            return;
        }
        self.swept = Some(now);
        self.seen.retain(|_, seen| {
            seen.retain(|(sent, _)| now <= *sent + MAX_CLOCK_SKEW);
            !seen.is_empty()
        });
    }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, UNIX_EPOCH};

    use super::*;

    fn at(seconds: u64) -> SystemTime {
        UNIX_EPOCH + Duration::from_secs(seconds)
    }

    fn user(name: &str) -> Principal {
        Principal::new(&[name.as_bytes()], b"HOME").unwrap()
    }

    #[test]
    fn an_authenticator_is_remembered_while_its_time_would_pass() {
        let mut cache = ReplayCache::default();
        assert_eq!(cache.admit(&user("ann"), at(300), b"early", at(0)), Ok(()));
        assert_eq!(cache.admit(&user("ann"), at(300), b"early", at(600)), Err(SaslError::Replay));
        assert_eq!(cache.admit(&user("bob"), at(900), b"later", at(900)), Ok(()));
        assert_eq!(cache.seen.len(), 1);
    }

    #[test]
    fn a_full_cache_still_refuses_what_it_forgot() {
        let mut cache = ReplayCache::default();
        assert_eq!(cache.admit(&user("ann"), at(1), b"first", at(1)), Ok(()));
        let others = (1..MAX_REMEMBERED as u64).map(|n| (at(2) + Duration::from_nanos(n), [0; 32]));
        cache.seen.get_mut(&user("ann")).unwrap().extend(others);

        assert_eq!(cache.admit(&user("ann"), at(3), b"one more", at(3)), Ok(()));
        assert_eq!(cache.admit(&user("ann"), at(1), b"first", at(3)), Err(SaslError::Replay));
        assert_eq!(cache.admit(&user("bob"), at(1), b"other", at(3)), Ok(()));
        assert_eq!(cache.seen[&user("ann")].len(), MAX_REMEMBERED);
    }
}
