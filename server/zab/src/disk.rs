//! Which writes have reached the disk.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use zabra_base::Zxid;

/// Stands for all writes issued before it was taken.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket(u64);

#[derive(Debug)]
pub struct Disk {
    issued: u64,
    done: u64,
    /// For each append in flight, the zxid that it makes durable.
    appends: VecDeque<(Ticket, Zxid)>,
    last_progress: Instant,
}

impl Disk {
    pub fn new(now: Instant) -> Self {
        Self { issued: 0, done: 0, appends: VecDeque::new(), last_progress: now }
    }

    pub fn issue(&mut self, appended: Option<Zxid>, now: Instant) {
        if self.is_drained() {
            self.last_progress = now;
        }
        self.issued += 1;
        let ticket = self.ticket();
        self.appends.extend(appended.map(|zxid| (ticket, zxid)));
    }

    /// Returns the end of the log on disk, if these writes moved it.
    pub fn complete(&mut self, writes: u64, now: Instant) -> Option<Zxid> {
        self.done += writes;
        assert!(self.done <= self.issued, "the disk reported writes that were never issued");
        self.last_progress = now;
        let finished = self.appends.partition_point(|&(ticket, _)| self.has_done(ticket));
        self.appends.drain(..finished).next_back().map(|(_, zxid)| zxid)
    }

    pub fn ticket(&self) -> Ticket {
        Ticket(self.issued)
    }

    pub fn has_done(&self, ticket: Ticket) -> bool {
        ticket.0 <= self.done
    }

    pub fn is_drained(&self) -> bool {
        self.done == self.issued
    }

    pub fn is_stuck(&self, limit: Duration, now: Instant) -> bool {
        !self.is_drained() && now >= self.last_progress + limit
    }
}
