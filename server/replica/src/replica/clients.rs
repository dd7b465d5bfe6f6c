//! Which connection has which session on this member.

use std::{collections::BTreeMap, mem, sync::Arc};

use bytes::Bytes;
use foldhash::HashMap;
use zabra_base::Zxid;
use zabra_tree::{Attachment, Outcome, Refusal, Token};
use zabra_wire::{ConnectRequest, ConnectResponse, SessionId};

use crate::{Connection, ConnectionId, Shared, State, connection::Locked};

pub type Handshake = (Arc<Connection>, ConnectRequest);

/// How many of a closed connection's watches are removed at a time, so that others do not wait long.
const WATCHES_PER_SWEEP: usize = 2048;

pub struct Clients {
    pub shared: Arc<Shared>,
    /// The handshakes that wait for a leader.
    pub waiting: Vec<Handshake>,
    /// Those whose entries are on their way through the log.
    attaching: BTreeMap<Token, Handshake>,
    sessions: HashMap<SessionId, Holder>,
    /// Closed connections that may still have watches.
    unswept: Vec<ConnectionId>,
    touched: Vec<Arc<Connection>>,
}

struct Holder {
    connection: Arc<Connection>,
    attachment: Option<Zxid>,
}

impl Clients {
    pub fn new(shared: Arc<Shared>) -> Self {
        let (waiting, attaching, sessions, unswept, touched) = Default::default();
        Self { shared, waiting, attaching, sessions, unswept, touched }
    }

    pub fn len(&self) -> usize {
        self.sessions.len()
    }

    /// Oldest first.
    pub fn all(&self) -> Vec<(SessionId, Arc<Connection>)> {
        let mut all: Vec<_> =
            self.sessions.iter().map(|(&id, holder)| (id, holder.connection.clone())).collect();
        all.sort_unstable_by_key(|(_, connection)| connection.id());
        all
    }

    pub fn touch<'a>(&'a mut self, connection: &'a Arc<Connection>) -> Locked<'a> {
        connection.touch(&self.shared, &mut self.touched)
    }

    #[inline]
    pub fn holds(&self, session: SessionId, attachment: Zxid) -> bool {
        self.sessions.get(&session).is_some_and(|holder| holder.attachment == Some(attachment))
    }

    #[inline]
    pub fn touch_session(&mut self, session: SessionId) -> Option<Locked<'_>> {
        Some(self.sessions.get(&session)?.connection.touch(&self.shared, &mut self.touched))
    }

    pub fn wake_touched(&mut self) {
        self.touched.drain(..).for_each(|connection| connection.wake());
    }

    pub fn expect(&mut self, token: Token, handshake: Handshake) {
        self.attaching.insert(token, handshake);
    }

    /// An OpenSession or Attach has been applied, whichever member it came from.
    pub fn on_attachment(&mut self, state: &mut State, claim: &Attachment, outcome: Outcome) {
        if outcome == Outcome::Attached {
            self.release(state, claim.session, |connection| connection.abort());
        }
        let Some((connection, request)) = self.attaching.remove(&claim.token) else { return };
        match outcome {
            Outcome::Attached => {
                let response = ConnectResponse {
                    timeout_ms: claim.timeout_ms.cast_signed(),
                    session: claim.session,
                    password: claim.password,
                    read_only: request.read_only.map(|_| false),
                };
                let is_new = request.session == SessionId::NONE;
                self.shared.metrics.sessions_resumed.add(u64::from(!is_new));
                self.attach(state, connection, response, Some(state.tree.zxid()), is_new);
            }
            Outcome::Refused(Refusal::Expired) => {
                self.touch(&connection).refuse(Some(ConnectResponse::expired(&request)))
            }
            _ => self.touch(&connection).refuse(None),
        }
    }

    pub fn attach(
        &mut self,
        state: &mut State,
        connection: Arc<Connection>,
        response: ConnectResponse,
        attachment: Option<Zxid>,
        is_new: bool,
    ) {
        if self.touch(&connection).attach(response, attachment, is_new) {
            state.connections.insert(connection.id(), (response.session, connection.clone()));
            self.sessions.insert(response.session, Holder { connection, attachment });
        }
    }

    /// Takes the session from its connection, if that is here, and lets `close` say how.
    pub fn release(&mut self, state: &mut State, session: SessionId, close: impl FnOnce(&mut Locked<'_>)) {
        if let Some(Holder { connection, .. }) = self.sessions.remove(&session) {
            close(&mut self.touch(&connection));
            state.connections.remove(&connection.id());
            self.unswept.push(connection.id());
        }
    }

    pub fn on_disconnected(&mut self, state: &mut State, connection: ConnectionId) {
        if let Some(session) = state.session_of(connection) {
            self.release(state, session, |_| {});
        }
    }

    pub fn close_all(&mut self, state: &mut State) {
        for (session, _) in self.all() {
            self.release(state, session, |connection| connection.abort());
        }
    }

    /// An attachment is never resent, since a late copy would fence the connection that it made.
    pub fn refuse_attaching(&mut self) {
        for (connection, _) in mem::take(&mut self.attaching).into_values() {
            self.touch(&connection).refuse(None);
        }
    }

    pub fn unanswered_writes(&self) -> Vec<Bytes> {
        self.all().iter().flat_map(|(_, connection)| connection.unanswered_writes()).collect()
    }

    pub fn has_unswept_watches(&self) -> bool {
        !self.unswept.is_empty()
    }

    pub fn sweep_watches(&mut self) {
        if self.has_unswept_watches() {
            let state = self.shared.state.read();
            let mut watches = state.watches.lock();
            let stop_at = watches.len().saturating_sub(WATCHES_PER_SWEEP);
            while self
                .unswept
                .pop_if(|id| watches.len() >= stop_at && !watches.remove_some(*id, WATCHES_PER_SWEEP))
                .is_some()
            {}
        }
    }
}
