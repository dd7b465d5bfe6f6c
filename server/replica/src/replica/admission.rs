//! Which clients a member takes and keeps, with a leader and without.

use std::{mem, sync::Arc, time::Instant};

use rand::Rng;
use zabra_base::Entries;
use zabra_tree::{Attachment, Entry, Token};
use zabra_wire::{ConnectRequest, ConnectResponse, Password, SessionId};

use super::Replica;
use crate::Connection;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Service {
    Serving,
    /// There is no leader. Connections and their requests wait, since an election is usually quick.
    Holding {
        since: Instant,
    },
    /// Clients are better off elsewhere.
    Refusing,
    ReadOnly,
}

#[derive(Clone, Copy, Debug)]
pub struct Drain {
    pub since: Instant,
    pub connections: usize,
    pub dismissed: usize,
    /// It handed over, and stays to vote for its successor.
    pub awaits_successor: bool,
}

impl Replica {
    pub(super) fn set_service(&mut self, service: Service) {
        let before = mem::replace(&mut self.service, service);
        if before == Service::ReadOnly || matches!(service, Service::Refusing | Service::ReadOnly) {
            self.clients.close_all(&mut self.shared.state.write());
            self.renewals.clear();
        }
    }

    pub(super) fn review_service(&mut self, now: Instant) {
        let settings = &self.shared.settings;
        match self.service {
            Service::Holding { since } if now >= since + settings.leaderless_grace() => {
                // An empty or distrusted tree must not be shown to anyone.
                let has_data =
                    self.zab.log().delivered() > Default::default() && self.zab.status().problem.is_none();
                let reads_only = settings.config.clients.read_only_mode && has_data;
                self.set_service(if reads_only { Service::ReadOnly } else { Service::Refusing });
            }
            // No leader expires these.
            Service::ReadOnly => {
                for (_, connection) in self.clients.all().iter().filter(|(_, it)| it.has_timed_out(now)) {
                    self.clients.touch(connection).abort();
                }
            }
            _ => {}
        }
    }

    /// Returns the entries for the handshakes that can go on.
    pub(super) fn admit(&mut self) -> Entries {
        let mut entries = Entries::default();
        for (connection, request) in mem::take(&mut self.clients.waiting) {
            match self.service {
                _ if !connection.is_attaching() => {}
                _ if self.drain.is_some() => self.clients.touch(&connection).refuse(None),
                Service::Holding { .. } => self.clients.waiting.push((connection, request)),
                Service::Serving => {
                    let claim = self.claim(&request);
                    let is_new = request.session == SessionId::NONE;
                    let entry = if is_new { Entry::OpenSession(claim) } else { Entry::Attach(claim) };
                    entries.push_with(|out| entry.encode(out));
                    self.clients.expect(claim.token, (connection, request));
                }
                Service::ReadOnly if request.read_only == Some(true) => {
                    self.admit_reader(connection, &request)
                }
                Service::ReadOnly | Service::Refusing => self.clients.touch(&connection).refuse(None),
            }
        }
        entries
    }

    fn claim(&mut self, request: &ConnectRequest) -> Attachment {
        let settings = &self.shared.settings;
        let (session, password) = match request.session {
            // As in Apache's ids, the top byte shows where the session began.
            SessionId::NONE => {
                let id = settings.myid().0 << 56 | self.rng.random_range(1..1 << 56);
                (SessionId(id), Password(self.rng.random()))
            }
            session => (session, request.password),
        };
        let timeout_ms =
            settings.session_timeout(request.timeout_ms).as_millis().min(i32::MAX as u128) as u32;
        Attachment {
            session,
            password,
            timeout_ms,
            last_zxid_seen: request.last_zxid_seen,
            token: Token(self.rng.random()),
        }
    }

    /// The session exists on this connection alone. The client knows that it is cut off from the
    /// quorum, and learns whether its session has survived when it reaches one again.
    fn admit_reader(&mut self, connection: Arc<Connection>, request: &ConnectRequest) {
        let Attachment { session, password, timeout_ms, .. } = self.claim(request);
        let mut state = self.shared.state.write();
        let is_foreign = state.tree.session(session).is_some_and(|known| known.password != password);
        if is_foreign || request.last_zxid_seen > state.tree.zxid() {
            return self.clients.touch(&connection).refuse(None);
        }
        let response = ConnectResponse {
            timeout_ms: timeout_ms.cast_signed(),
            session,
            password,
            read_only: Some(true),
        };
        self.clients.release(&mut state, session, |connection| connection.abort());
        self.clients.attach(&mut state, connection, response, None, true);
    }

    /// Asks up to `count` clients to go, the newest first. Returns how many it asked.
    pub fn shed(&mut self, count: usize, with_ephemerals: bool) -> usize {
        let state = self.shared.state.read();
        let all = self.clients.all();
        let movable = all.iter().rev().filter(|(session, connection)| {
            connection.is_staying() && (with_ephemerals || !state.tree.owns_ephemerals(*session))
        });
        movable.take(count).map(|(_, connection)| self.clients.touch(connection).leave()).count()
    }

    /// Begins to stop: leadership goes to a follower, and clients are let go over the drain time.
    pub fn retire(&mut self, now: Instant) {
        self.zab.retire();
        let awaits_successor = self.zab.is_handing_over();
        self.drain.get_or_insert(Drain {
            since: now,
            connections: self.clients.len(),
            dismissed: 0,
            awaits_successor,
        });
    }

    pub fn is_stopping(&self) -> bool {
        self.drain.is_some()
    }

    pub fn has_retired(&self, now: Instant) -> bool {
        let Some(drain) = self.drain else { return false };
        let timing = self.shared.settings.config.timing;
        let is_succeeded = matches!(self.route, Some(zabra_zab::Route::Following { .. }));
        (self.clients.len() == 0 && (is_succeeded || !drain.awaits_successor))
            || now >= drain.since + timing.drain_time + timing.election_timeout
    }

    pub(super) fn continue_drain(&mut self, now: Instant) {
        let Some(mut drain) = self.drain else { return };
        let (elapsed, total) = (now - drain.since, self.shared.settings.config.timing.drain_time);
        let due = match elapsed < total {
            true => (drain.connections as f64 * elapsed.div_duration_f64(total)) as usize,
            false => usize::MAX,
        };
        drain.dismissed += self.shed(due.saturating_sub(drain.dismissed), true);
        self.drain = Some(drain);
    }
}
