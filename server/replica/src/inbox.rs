//! What connections leave for the replica. Each connection's own limits bound its share.

use std::{sync::Arc, task::Waker};

use bytes::Bytes;
use zabra_wire::{ConnectRequest, SessionId};

use crate::{Connection, ConnectionId};

#[derive(Default)]
pub struct Inbox {
    mail: Mail,
    waker: Option<Waker>,
}

#[derive(Default)]
pub struct Mail {
    /// Runs of entries.
    pub writes: Vec<Bytes>,
    pub handshakes: Vec<(Arc<Connection>, ConnectRequest)>,
    pub renewals: Vec<(Arc<Connection>, SessionId)>,
    pub disconnected: Vec<ConnectionId>,
}

impl Inbox {
    pub fn post(&mut self, add: impl FnOnce(&mut Mail)) {
        add(&mut self.mail);
        if let Some(waker) = self.waker.take() {
            waker.wake();
        }
    }

    pub fn take(&mut self) -> Mail {
        std::mem::take(&mut self.mail)
    }

    /// Says whether there is mail. If not, `waker` is woken when there is.
    pub fn poll(&mut self, waker: &Waker) -> bool {
        let Mail { writes, handshakes, renewals, disconnected } = &self.mail;
        let is_empty =
            writes.is_empty() && handshakes.is_empty() && renewals.is_empty() && disconnected.is_empty();
        if is_empty {
            self.waker = Some(waker.clone());
        }
        !is_empty
    }
}
