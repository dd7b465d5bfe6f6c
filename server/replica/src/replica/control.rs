//! What an administrator can ask of a replica.

use std::time::{Duration, Instant};

use rand::Rng;
use zabra_base::{EnsembleId, Entries, MyId, Roster, WallTime, Zxid};
use zabra_tree::{Entry, RosterBasis, Token};
use zabra_wire::SessionId;
use zabra_zab::{Declined, Membership, Status};

use super::{Action, Replica, admission::Service};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RosterOutcome {
    /// With its new version.
    Set(Zxid),
    /// The roster did not have the expected version.
    Stale,
    /// The leader changed meanwhile.
    Unknown,
}

impl Replica {
    pub fn status(&self) -> Status {
        self.zab.status()
    }

    /// Why the member takes no part, if there is a known reason.
    pub fn problem(&self) -> Option<String> {
        let damage = self.damage.as_ref().map(|damage| {
            format!("its data is damaged ({damage}); it does not vote until a leader has refilled it")
        });
        self.zab.status().problem.map(|problem| problem.to_string()).or(damage)
    }

    /// Whether clients should come here. It outlasts an election.
    pub fn is_ready(&self) -> bool {
        let keeps_clients = matches!(self.service, Service::Serving | Service::Holding { .. });
        keeps_clients && self.has_served && self.drain.is_none()
    }

    pub fn is_damaged(&self) -> bool {
        self.damage.is_some()
    }

    pub fn is_read_only(&self) -> bool {
        self.service == Service::ReadOnly
    }

    pub fn session_count(&self) -> usize {
        self.clients.len()
    }

    pub fn pending_renewals(&self) -> usize {
        self.renewals.len()
    }

    pub fn time_in_phase(&self, now: Instant) -> Duration {
        now.saturating_duration_since(self.meter.phase().1)
    }

    pub fn recent_digests(&self) -> Vec<(Zxid, u64)> {
        self.digests.recent()
    }

    /// Known to the leader alone.
    pub fn session_deadline(&self, session: SessionId) -> Option<Instant> {
        self.duties.as_ref()?.expiry.deadline(session)
    }

    pub fn found(&mut self, founders: &Membership) -> Result<EnsembleId, Declined> {
        self.zab.found(founders)
    }

    pub fn hand_over(&mut self, successor: Option<MyId>) -> Result<(), Declined> {
        self.zab.hand_over(successor)
    }

    pub fn is_handing_over(&self) -> bool {
        self.zab.is_handing_over()
    }

    pub fn force_recovery(&mut self, time: WallTime) -> Result<EnsembleId, Declined> {
        self.zab.force_recovery(self.shared.settings.own_server(), time)
    }

    /// [`Action::Roster`] gives the outcome, under the token that this returns.
    pub fn set_roster(&mut self, roster: Roster, expected_version: Zxid) -> Result<Token, Declined> {
        if self.route.is_none() || self.route != self.zab.route() {
            return Err(Declined("this member has no leader"));
        }
        let token = Token(self.rng.random());
        let mut entries = Entries::default();
        let entry = Entry::SetRoster { roster, basis: RosterBasis::Version(expected_version), token };
        entries.push_with(|out| entry.encode(out));
        self.zab.submit(entries.into_bytes());
        self.roster_requests.insert(token);
        Ok(token)
    }

    pub(super) fn on_roster_entry(&mut self, token: Token, version: Option<Zxid>) {
        if self.roster_requests.remove(&token) {
            self.actions
                .push_back(Action::Roster(token, version.map_or(RosterOutcome::Stale, RosterOutcome::Set)));
        }
    }

    /// A client may stop the members that it removed as soon as `reconfig` returns, so that waits for
    /// the votes to have moved. It does not wait long for a new voter that is not running.
    pub(super) fn answer_reconfigs(&mut self, now: Instant) {
        if self.reconfigs.is_empty() {
            return;
        }
        let seated = self.zab.log().delivered_membership().voters().map(|voter| voter.id);
        let is_reached = seated.eq(self.shared.state.read().tree.roster().voters());
        for (session, _) in self.reconfigs.extract_if(.., |(_, deadline)| is_reached || now >= *deadline) {
            if let Some(mut connection) = self.clients.touch_session(session) {
                connection.set_muted(false);
            }
        }
    }
}
