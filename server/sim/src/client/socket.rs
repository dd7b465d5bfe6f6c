//! The client's end of a socket.

use std::time::{Duration, Instant};

use crate::{
    agenda::{Event, Stimulus},
    env::Env,
    network::{Packet, ProcessId, SocketId},
};

pub struct Socket {
    pub id: SocketId,
    /// The handshake is done.
    pub is_attached: bool,
    /// Nothing more from the member arrives.
    pub is_deaf: bool,
    pub gives_up_at: Instant,
    pub process: ProcessId,
    timeout: Duration,
    spoke: Instant,
    last_arrival: Instant,
}

impl Socket {
    pub fn open(env: &mut Env, id: SocketId, process: ProcessId, timeout: Duration) -> Self {
        let now = env.now();
        let mut socket = Self {
            id,
            is_attached: false,
            is_deaf: false,
            gives_up_at: now + timeout / 2,
            process,
            timeout,
            spoke: now,
            last_arrival: now,
        };
        if env.mishap(0.05) {
            socket.stall(env.within(timeout));
        }
        socket.send(env, Packet::Open);
        socket
    }

    pub fn hear(&mut self, now: Instant) {
        self.gives_up_at = now + self.timeout * 2 / 3;
    }

    pub fn ping_at(&self) -> Option<Instant> {
        self.is_attached.then(|| self.spoke + self.timeout / 3)
    }

    /// What is sent from now on arrives late, perhaps after the session has moved.
    pub fn stall(&mut self, until: Instant) {
        self.last_arrival = self.last_arrival.max(until);
    }

    pub fn send_bytes(&mut self, env: &mut Env, mut bytes: Vec<u8>) {
        if bytes.is_empty() {
            return;
        }
        self.spoke = env.now();
        let rest = env.chance(0.2).then(|| bytes.split_off(env.rng.usize(..bytes.len())));
        [bytes].into_iter().chain(rest).for_each(|bytes| self.send(env, Packet::Bytes(bytes)));
    }

    pub fn close(mut self, env: &mut Env) {
        self.send(env, Packet::Closed);
    }

    fn send(&mut self, env: &mut Env, packet: Packet) {
        self.last_arrival = env.within(env.plan.latency).max(self.last_arrival);
        env.agenda.add(self.last_arrival, Event::Process(self.process, Stimulus::Socket(self.id, packet)));
    }
}
