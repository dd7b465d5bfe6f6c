//! Simulated time, and what is to happen in it.

use std::{
    cmp::Reverse,
    collections::BinaryHeap,
    time::{Duration, Instant},
};

use zabra_base::MyId;
use zabra_zab::Input;

use crate::network::{Packet, ProcessId, SocketId};

pub enum Event {
    Process(ProcessId, Stimulus),
    ClientTimer(usize),
    ToClient(SocketId, Packet),
    Start(MyId),
    /// Clients send requests, for a fault to catch in flight.
    Prelude,
    /// A fault at a random moment.
    Fault,
    /// A fault for a member that has just taken a delicate step.
    Ambush(MyId),
}

pub enum Stimulus {
    Timer,
    Peer(MyId, Input),
    Socket(SocketId, Packet),
    DiskWork,
    DiskNews,
    DiskChore,
}

/// Events of one instant keep the order in which they were added.
pub struct Agenda {
    pub now: Instant,
    start: Instant,
    added: u64,
    due: BinaryHeap<Reverse<(Instant, u64, usize)>>,
    events: Vec<Option<Event>>,
    free_slots: Vec<usize>,
}

impl Agenda {
    pub fn new() -> Self {
        // Only differences from this instant are ever used.
        let start = Instant::now();
        let (added, due, events, free_slots) = Default::default();
        Self { now: start, start, added, due, events, free_slots }
    }

    pub fn elapsed(&self) -> Duration {
        self.now - self.start
    }

    pub fn add(&mut self, at: Instant, event: Event) {
        let slot = self.free_slots.pop().unwrap_or_else(|| {
            self.events.push(None);
            self.events.len() - 1
        });
        self.events[slot] = Some(event);
        self.added += 1;
        self.due.push(Reverse((at.max(self.now), self.added, slot)));
    }

    /// Moves on to the next event, or to `limit` if that comes first.
    pub fn next_before(&mut self, limit: Instant) -> Option<Event> {
        if self.due.peek().is_none_or(|Reverse((at, ..))| *at > limit) {
            self.now = limit;
            return None;
        }
        let Reverse((at, _, slot)) = self.due.pop()?;
        self.now = at;
        self.free_slots.push(slot);
        self.events[slot].take()
    }
}

/// Keeps one timer event ahead of a deadline that moves. Waking early does no harm.
#[derive(Default)]
pub struct Alarm(Option<Instant>);

impl Alarm {
    pub fn set(&mut self, agenda: &mut Agenda, at: Instant, event: Event) {
        if self.0.is_none_or(|set| at < set) {
            self.0 = Some(at);
            agenda.add(at, event);
        }
    }

    /// Returns false for an event that an earlier one has replaced.
    pub fn rings(&mut self, now: Instant) -> bool {
        self.0.take_if(|set| *set <= now).is_some()
    }
}
