//! Applies committed batches, and tells this member's clients what became of them.

use std::time::{Duration, Instant};

use zabra_base::{Batch, WallTime, Zxid};
use zabra_monitor::Tally;
use zabra_tree::{Entry, Ignored, Outcome, WriteEntry};
use zabra_wire::ErrorCode;

use super::{Replica, audit};
use crate::State;

impl Replica {
    /// Says whether there was anything to apply.
    pub(super) fn apply_committed(&mut self, now: Instant, time: WallTime) -> bool {
        let shared = self.shared.clone();
        let mut any = false;
        while let Some(batch) = self.zab.next_committed() {
            let mut state = shared.state.write();
            let roster_version = state.tree.roster_version();
            let entries = self.apply_batch(&mut state, &batch, &mut shared.metrics.writes.tally(), now);
            if state.tree.roster_version() != roster_version {
                self.zab.set_roster(state.tree.roster().clone());
            }
            let age = Duration::from_millis(time.0.saturating_sub(batch.time.0).try_into().unwrap_or(0));
            self.meter.applied(&shared.metrics, batch.last, entries, age, now);
            self.snapshots.note(entries, batch.weight() as u64);
            if let Some(checkpoint) = self.digests.note(&batch, || state.tree.digest()) {
                self.zab.announce(checkpoint);
            }
            any = true;
        }
        any
    }

    fn apply_batch(&mut self, state: &mut State, batch: &Batch, tally: &mut Tally<'_>, now: Instant) -> u64 {
        let mut count = 0;
        for (zxid, bytes) in batch.entries() {
            // Skipping an entry of a later release would leave this tree different from the others.
            let entry =
                Entry::decode(bytes).unwrap_or_else(|_| panic!("cannot read the committed entry {zxid}"));
            self.apply_entry(state, zxid, batch.time, &entry, now);
            self.changes.iter().for_each(|change| tally.add(change.path, bytes.len()));
            count += 1;
        }
        state.tree.advance(batch.last);
        count
    }

    #[inline]
    fn apply_entry(
        &mut self,
        state: &mut State,
        zxid: Zxid,
        time: WallTime,
        entry: &Entry<'_>,
        now: Instant,
    ) {
        let is_ours =
            matches!(entry, Entry::Write(write) if self.clients.holds(write.session, write.attachment));
        self.reply.clear();
        let outcome =
            state.tree.apply(zxid, time, entry, &mut self.changes, is_ours.then_some(&mut self.reply));
        if let (Entry::Expire { session }, Outcome::SessionClosed) = (entry, outcome) {
            tracing::debug!(%session, "a session has expired");
            self.shared.metrics.sessions_expired.increment();
            self.clients.release(state, *session, |connection| connection.abort());
        }
        self.fire_watches(state);
        match entry {
            Entry::Write(write) => {
                if is_ours && !matches!(outcome, Outcome::Ignored(_)) {
                    self.answer(state, write, outcome, now);
                }
                if outcome == Outcome::SessionClosed {
                    self.clients.release(state, write.session, |connection| connection.close());
                    self.duties.iter_mut().for_each(|duties| duties.expiry.stop(write.session));
                }
            }
            Entry::OpenSession(claim) | Entry::Attach(claim) => {
                if let (Some(duties), Outcome::Attached) = (&mut self.duties, outcome) {
                    duties.expiry.start(claim.session, claim.timeout_ms, now);
                }
                self.clients.on_attachment(state, claim, outcome);
            }
            Entry::Expire { session } => {
                self.duties.iter_mut().for_each(|duties| duties.expiry.stop(*session))
            }
            Entry::SetRoster { token, .. } => {
                let is_stale = outcome == Outcome::Ignored(Ignored::RosterVersion);
                self.on_roster_entry(*token, (!is_stale).then_some(state.tree.roster_version()));
            }
            Entry::Reap { .. } => {}
        }
    }

    /// Runs before the write's own reply, so that no reply shows a change ahead of its event.
    #[inline]
    fn fire_watches(&mut self, state: &mut State) {
        let (connections, mut fired) = (&state.connections, [0; 4]);
        state.watches.get_mut().trigger(&self.changes, |watcher, notice| {
            if let Some((_, connection)) = connections.get(&watcher) {
                self.clients.touch(connection).notify(notice);
                fired[notice.notification.event.code() as usize - 1] += 1;
            }
        });
        if fired != [0; 4] {
            super::meter::watches_fired(&self.shared.metrics, fired);
        }
    }

    #[inline]
    fn answer(&mut self, state: &State, write: &WriteEntry<'_>, outcome: Outcome, now: Instant) {
        let Some(mut connection) = self.clients.touch_session(write.session) else { return };
        if outcome == Outcome::RosterChanged {
            connection.set_muted(true);
            self.reconfigs.push((write.session, now + self.shared.settings.config.timing.election_timeout));
        }
        connection.answer_write(&self.reply, state);
        drop(connection);
        if outcome == Outcome::Written(Err(ErrorCode::QuotaExceeded)) {
            audit::paths_of(write).for_each(|path| self.shared.metrics.quota_errors.tally().add(path, 1));
        }
        if self.changes.over_soft_quota() && self.meter.may_warn(now) {
            let paths: Vec<_> = audit::paths_of(write).take(10).map(String::from_utf8_lossy).collect();
            tracing::warn!(?paths, "a write to one of these has left its subtree above a soft quota");
        }
        if self.shared.settings.config.tree.audit {
            audit::record(write, outcome, &self.changes);
        }
    }
}
