//! One client connection: bytes in, bytes out.
//!
//! Replies leave in the order of their requests. A read is answered at once if nothing is before it,
//! and otherwise by the replica, right after the write that it follows. Later writes do not wait for it.

mod intake;
mod lease;
mod outbox;
mod pending;
mod reads;
mod replies;

use std::{
    net::SocketAddr,
    sync::{Arc, atomic::Ordering::Relaxed},
    task::Waker,
    time::Instant,
};

use parking_lot::Mutex;
use zabra_base::Zxid;
use zabra_tree::{Caller, Credentials, Identity, Sequence};
use zabra_wire::{ErrorCode, SessionId};

use crate::Shared;
use intake::Intake;
use lease::Wants;
pub(crate) use lease::{Lease, renewal_interval};
use outbox::Outbox;
use pending::Pending;
pub(crate) use replies::Locked;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ConnectionId(u64);

/// Checks a client's proofs of identity, and adds what they prove to its credentials.
pub trait Authenticate {
    fn auth(&mut self, scheme: &[u8], proof: &[u8], credentials: &mut Credentials) -> Result<(), ErrorCode>;
    /// Returns the token for the client.
    fn sasl(&mut self, token: &[u8], credentials: &mut Credentials) -> Result<Option<Vec<u8>>, ErrorCode>;
    /// Whether the client has one of the identities that the member demands, if it demands any.
    fn admits(&self, caller: Caller<'_>) -> bool;
}

pub struct Connection {
    id: ConnectionId,
    inner: Mutex<Inner>,
}

struct Inner {
    phase: Phase,
    credentials: Credentials,
    pending: Pending,
    outbox: Outbox,
    /// How many of the client's bytes have been consumed.
    position: u64,
    waker: Option<Waker>,
    /// The replica has something for the driver, and will wake it.
    is_touched: bool,
}

enum Phase {
    AwaitingHandshake,
    Attaching {
        since: Instant,
    },
    Attached(Session),
    /// What is in the outbox is still sent.
    Closed,
}

pub(crate) struct Session {
    pub id: SessionId,
    /// Absent in read-only mode, where nothing reaches the log.
    pub attachment: Option<Zxid>,
    pub next_sequence: Sequence,
    pub lease: Lease,
    /// It takes no more requests, and closes when those that it has are answered.
    pub is_leaving: bool,
    /// The reply to a `reconfig` waits for the votes to move.
    pub is_muted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Turn {
    /// The driver drops this many bytes of its input.
    pub consumed: usize,
    pub next: Next,
}

/// What the driver does beside sending. A wake-up or the end of a send always calls for another turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    Receive,
    /// Let the other connections have their turns, then take another.
    Yield,
    /// More input would only pile up.
    Wait,
    /// The connection is closing, and has more to send after what the driver holds.
    Flush,
    /// After what it holds is sent.
    Close,
}

impl Connection {
    /// `identities` are those that TLS has proved.
    pub fn open(
        shared: &Shared,
        peer: SocketAddr,
        is_secure: bool,
        identities: &[Identity<'_>],
    ) -> Arc<Self> {
        let mut credentials = Credentials::new(shared.settings.policy(), peer.ip());
        let fits = identities.iter().all(|&identity| credentials.add(identity).is_ok());
        let inner = Inner {
            phase: if fits { Phase::AwaitingHandshake } else { Phase::Closed },
            credentials,
            pending: Pending::default(),
            outbox: Outbox::new(shared.metrics.connect(peer, is_secure)),
            position: 0,
            waker: None,
            is_touched: false,
        };
        Arc::new(Self {
            id: ConnectionId(shared.connection_ids.fetch_add(1, Relaxed)),
            inner: Mutex::new(inner),
        })
    }

    pub fn id(&self) -> ConnectionId {
        self.id
    }

    /// Takes the requests in `input` that there is room for. If `sending` is empty, it is filled with
    /// what there is to send; the driver empties it once all of that is sent.
    pub fn turn(
        self: &Arc<Self>,
        shared: &Shared,
        auth: &mut dyn Authenticate,
        input: &[u8],
        sending: &mut Vec<u8>,
        waker: &Waker,
        now: Instant,
    ) -> Turn {
        let state = shared.state.read();
        let mut inner = self.inner.lock();
        inner.outbox.note_sending(sending);
        let progress = Intake::new(self, &mut inner, shared, &state, now).run(input, auth);
        drop(state);

        let Inner { phase, pending, outbox, position, .. } = &mut *inner;
        let mut may_speak = true;
        if let Phase::Attached(session) = phase {
            if session.attachment.is_some() {
                let wants = Wants { to_speak: !outbox.bytes.is_empty(), to_sync: progress.waits_for_sync };
                if session.lease.ask(now, wants, *position + (input.len() - progress.consumed) as u64) {
                    shared.inbox.lock().post(|mail| mail.renewals.push((self.clone(), session.id)));
                }
                may_speak = session.lease.allows_speaking(now) && !session.is_muted;
            }
            if session.is_leaving && pending.is_empty() && (may_speak || outbox.bytes.is_empty()) {
                *phase = Phase::Closed;
            }
        }
        if may_speak && sending.is_empty() && !outbox.bytes.is_empty() {
            outbox.hand_over(sending, now);
        }
        outbox.can_grow(&shared.excess_unsent_bytes);
        let next = match phase {
            Phase::Closed if outbox.bytes.is_empty() => Next::Close,
            Phase::Closed => Next::Flush,
            _ if progress.wants_another_turn => Next::Yield,
            _ if progress.needs_input => Next::Receive,
            _ => Next::Wait,
        };
        if inner.waker.as_ref().is_none_or(|known| !known.will_wake(waker)) {
            inner.waker = Some(waker.clone());
        }
        Turn { consumed: progress.consumed, next }
    }

    /// The socket is gone. The session lives on until it expires or moves.
    pub fn disconnect(&self, shared: &Shared) {
        let mut inner = self.inner.lock();
        if matches!(inner.phase, Phase::Attached(_)) {
            shared.metrics.connections_dropped.increment();
        }
        inner.abort(shared);
        inner.waker = None;
        shared.inbox.lock().post(|mail| mail.disconnected.push(self.id));
    }
}

impl Inner {
    /// Closes after the replies so far.
    fn close(&mut self, shared: &Shared) {
        self.phase = Phase::Closed;
        self.pending.abandon(&shared.pending_bytes);
    }

    fn abort(&mut self, shared: &Shared) {
        self.close(shared);
        self.outbox.abandon(&shared.excess_unsent_bytes);
    }
}
