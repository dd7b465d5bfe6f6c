//! The bytes on their way to one client.

use std::{
    mem,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    time::Instant,
};

use zabra_base::Zxid;
use zabra_monitor::Replies;
use zabra_wire::{Notification, OpCode, Xid};

use crate::limits;

/// A buffer that has grown larger is freed once it is sent.
const RETAINED_BYTES: usize = 2 * limits::UNSENT_BYTES;

pub struct Outbox {
    pub bytes: Vec<u8>,
    pub metrics: zabra_monitor::Connection,
    /// What the driver has taken and not yet sent.
    in_driver: usize,
    /// This connection's share of the member's excess.
    charged: usize,
    replies: Replies,
    /// When the oldest request among `replies` arrived.
    oldest: Option<Instant>,
    notifications: (u64, usize),
}

/// What a reply is recorded under.
#[derive(Clone, Copy, Debug)]
pub struct Label {
    pub opcode: OpCode,
    pub xid: Xid,
    pub arrived: Instant,
}

impl Outbox {
    pub fn new(metrics: zabra_monitor::Connection) -> Self {
        let (replies, notifications) = Default::default();
        Self { bytes: Vec::new(), metrics, in_driver: 0, charged: 0, replies, oldest: None, notifications }
    }

    pub fn is_full(&self) -> bool {
        self.unsent() >= limits::UNSENT_BYTES
    }

    /// Adds the reply that `write` appends.
    #[inline]
    pub fn reply<T>(&mut self, label: Label, zxid: Zxid, write: impl FnOnce(&mut Vec<u8>) -> T) -> T {
        let start = self.bytes.len();
        let result = write(&mut self.bytes);
        self.replies.add(label.opcode, label.xid, zxid, self.bytes.len() - start);
        self.oldest.get_or_insert(label.arrived);
        result
    }

    pub fn notify(&mut self, notification: Notification<'_>) {
        let start = self.bytes.len();
        notification.encode(&mut self.bytes);
        self.notifications = (self.notifications.0 + 1, self.notifications.1 + self.bytes.len() - start);
    }

    /// Charges the member for what has piled up here, and says whether it can bear more.
    pub fn can_grow(&mut self, member_excess: &AtomicUsize) -> bool {
        let excess = self.unsent().saturating_sub(limits::UNSENT_BYTES);
        if excess != self.charged {
            member_excess.fetch_add(excess.wrapping_sub(self.charged), Relaxed);
            self.charged = excess;
        }
        excess == 0
            || (excess < limits::UNSENT_BYTES_CEILING
                && member_excess.load(Relaxed) < limits::MEMBER_UNSENT_BYTES_CEILING)
    }

    pub fn abandon(&mut self, member_excess: &AtomicUsize) {
        self.bytes = Vec::new();
        member_excess.fetch_sub(mem::take(&mut self.charged), Relaxed);
    }

    pub fn note_sending(&mut self, sending: &[u8]) {
        self.in_driver = sending.len();
    }

    /// Exchanges what is here for the driver's emptied buffer.
    pub fn hand_over(&mut self, sending: &mut Vec<u8>, now: Instant) {
        if sending.capacity() > RETAINED_BYTES {
            *sending = Vec::new();
        }
        mem::swap(&mut self.bytes, sending);
        self.note_sending(sending);
        if let Some(oldest) = self.oldest.take() {
            self.metrics.answered(&mem::take(&mut self.replies), now.saturating_duration_since(oldest));
        }
        if let (count @ 1.., bytes) = mem::take(&mut self.notifications) {
            self.metrics.notified(count, bytes);
        }
    }

    fn unsent(&self) -> usize {
        self.bytes.len() + self.in_driver
    }
}
