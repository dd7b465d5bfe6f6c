//! What the replica does to a connection.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use parking_lot::MutexGuard;
use zabra_base::Zxid;
use zabra_tree::{Notice, Sequence};
use zabra_wire::ConnectResponse;

use super::{Connection, ConnectionId, Inner, Lease, Phase, Session, reads::Reader};
use crate::{Shared, State};

/// A connection in the replica's hands.
pub struct Locked<'a> {
    id: ConnectionId,
    inner: MutexGuard<'a, Inner>,
    shared: &'a Shared,
}

impl Connection {
    /// Locks the connection, and adds it to those that [`Self::wake`] must be called on. Waking them
    /// only after a whole batch lets each send its replies in one piece.
    pub(crate) fn touch<'a>(
        self: &'a Arc<Self>,
        shared: &'a Shared,
        touched: &mut Vec<Arc<Self>>,
    ) -> Locked<'a> {
        let mut inner = self.inner.lock();
        if !std::mem::replace(&mut inner.is_touched, true) {
            touched.push(self.clone());
        }
        Locked { id: self.id, inner, shared }
    }

    pub(crate) fn wake(&self) {
        let mut inner = self.inner.lock();
        inner.is_touched = false;
        if let Some(waker) = inner.waker.take() {
            drop(inner);
            waker.wake();
        }
    }

    pub(crate) fn unanswered_writes(&self) -> Vec<Bytes> {
        self.inner.lock().pending.runs().collect()
    }

    pub(crate) fn has_timed_out(&self, now: Instant) -> bool {
        matches!(&self.inner.lock().phase, Phase::Attached(session) if session.lease.has_timed_out(now))
    }

    pub(crate) fn is_attaching(&self) -> bool {
        matches!(self.inner.lock().phase, Phase::Attaching { .. })
    }

    pub(crate) fn is_staying(&self) -> bool {
        matches!(&self.inner.lock().phase, Phase::Attached(session) if !session.is_leaving)
    }
}

impl Locked<'_> {
    /// Returns false if the client has gone meanwhile.
    ///
    /// A new session's own entry is its first renewal. A resumed one must be renewed before it is
    /// answered, because its expiry may already be on its way through the log.
    pub fn attach(&mut self, response: ConnectResponse, attachment: Option<Zxid>, is_new: bool) -> bool {
        let Phase::Attaching { since } = self.inner.phase else { return false };
        let timeout = Duration::from_millis(response.timeout_ms.unsigned_abs().into());
        response.encode(&mut self.inner.outbox.bytes);
        self.inner.outbox.metrics.attached(response.session, timeout);
        self.inner.phase = Phase::Attached(Session {
            id: response.session,
            attachment,
            next_sequence: Sequence::FIRST,
            lease: Lease::new(timeout, since, is_new.then_some(since)),
            is_leaving: false,
            is_muted: false,
        });
        true
    }

    pub fn refuse(&mut self, response: Option<ConnectResponse>) {
        if let Some(response) = response {
            response.encode(&mut self.inner.outbox.bytes);
        }
        self.close();
    }

    /// Sends the reply to the oldest write, and those to the reads that follow it.
    #[inline]
    pub fn answer_write(&mut self, reply: &[u8], state: &State) {
        let inner = &mut *self.inner;
        let Some(label) = inner.pending.pop_write(&self.shared.pending_bytes) else { return };
        inner.outbox.reply(label, state.tree.zxid(), |out| out.extend_from_slice(reply));
        if inner.pending.starts_with_read() {
            Reader::new(self.id, self.shared, state).answer_pending(inner);
        }
    }

    pub fn notify(&mut self, notice: Notice<'_>) {
        let inner = &mut *self.inner;
        if !matches!(inner.phase, Phase::Attached(_)) || !notice.is_visible_to(inner.credentials.caller()) {
            return;
        }
        if inner.outbox.can_grow(&self.shared.excess_unsent_bytes) {
            inner.outbox.notify(notice.notification);
        } else {
            tracing::warn!("closed the connection of a client that does not read its watch events");
            inner.abort(self.shared);
        }
    }

    pub fn confirm_renewal(&mut self) {
        self.edit_session(|session| session.lease.confirm());
    }

    pub fn set_muted(&mut self, is_muted: bool) {
        self.edit_session(|session| session.is_muted = is_muted);
    }

    /// Closes once the requests so far are answered, so that none has an unknown outcome.
    pub fn leave(&mut self) {
        self.edit_session(|session| session.is_leaving = true);
    }

    pub fn close(&mut self) {
        self.inner.close(self.shared);
    }

    /// Closes without another word, which the lease might no longer allow.
    pub fn abort(&mut self) {
        self.inner.abort(self.shared);
    }

    fn edit_session(&mut self, edit: impl FnOnce(&mut Session)) {
        if let Phase::Attached(session) = &mut self.inner.phase {
            edit(session);
        }
    }
}
