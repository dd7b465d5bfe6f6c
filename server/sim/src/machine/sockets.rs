//! The member's end of its clients' sockets. As in the server, a connection gets a turn only when it
//! is woken or the input that it asked for arrives, so a lost wake-up stalls it.

use std::{
    collections::BTreeMap,
    net::{Ipv4Addr, SocketAddr},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    task::{Wake, Waker},
    time::Instant,
};

use zabra_replica::{Authenticate, Connection, Next, Shared};
use zabra_tree::{Caller, Credentials};
use zabra_wire::ErrorCode;

use crate::{
    agenda::Event,
    env::Env,
    network::{Packet, SocketId},
};

#[derive(Default)]
pub struct Sockets(BTreeMap<SocketId, Socket>);

struct Socket {
    id: SocketId,
    connection: Arc<Connection>,
    /// What has arrived, and the connection has not yet asked for.
    unread: Vec<u8>,
    has_ended: bool,
    input: Vec<u8>,
    next: Next,
    woken: Arc<Flag>,
    last_arrival: Instant,
}

#[derive(Default)]
struct Flag(AtomicBool);

impl Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Relaxed);
    }
}

impl Sockets {
    pub fn receive(&mut self, shared: &Shared, env: &mut Env, id: SocketId, packet: Packet) {
        match (packet, self.0.get_mut(&id)) {
            (Packet::Open, _) => drop(self.0.insert(id, Socket::open(shared, id, env.now()))),
            (Packet::Bytes(bytes), Some(socket)) => socket.unread.extend(bytes),
            (Packet::Closed, Some(socket)) => socket.has_ended = true,
            (_, None) => {}
        }
        self.serve_woken(shared, env);
    }

    pub fn serve_woken(&mut self, shared: &Shared, env: &mut Env) {
        self.0.retain(|_, socket| {
            let is_open = socket.pump(shared, env);
            if !is_open {
                socket.connection.disconnect(shared);
                socket.send(env, Packet::Closed);
            }
            is_open
        });
    }

    pub fn close_all(self, env: &mut Env) {
        self.0.into_values().for_each(|mut socket| socket.send(env, Packet::Closed));
    }
}

impl Socket {
    fn open(shared: &Shared, id: SocketId, now: Instant) -> Self {
        let connection = Connection::open(shared, SocketAddr::from((Ipv4Addr::LOCALHOST, 0)), false, &[]);
        let (unread, has_ended, input, woken) = Default::default();
        Self { id, connection, unread, has_ended, input, next: Next::Receive, woken, last_arrival: now }
    }

    /// Says whether the socket stays open.
    fn pump(&mut self, shared: &Shared, env: &mut Env) -> bool {
        let mut has_sent = false;
        loop {
            let receives = self.next == Next::Receive && !self.unread.is_empty();
            if receives {
                self.input.append(&mut self.unread);
            } else if !has_sent && self.next != Next::Yield && !self.woken.0.swap(false, Relaxed) {
                return self.next != Next::Close && !(self.next == Next::Receive && self.has_ended);
            }
            let (mut sending, waker) = (Vec::new(), Waker::from(self.woken.clone()));
            let turn =
                self.connection.turn(shared, &mut Anyone, &self.input, &mut sending, &waker, env.now());
            self.input.drain(..turn.consumed);
            (self.next, has_sent) = (turn.next, !sending.is_empty());
            if has_sent {
                self.send(env, Packet::Bytes(sending));
            }
        }
    }

    /// It never stalls: no lease can hold over a path that holds its words back.
    fn send(&mut self, env: &mut Env, packet: Packet) {
        self.last_arrival = env.within(env.plan.latency).max(self.last_arrival);
        env.agenda.add(self.last_arrival, Event::ToClient(self.id, packet));
    }
}

struct Anyone;

impl Authenticate for Anyone {
    fn auth(&mut self, _: &[u8], _: &[u8], _: &mut Credentials) -> Result<(), ErrorCode> {
        Err(ErrorCode::AuthFailed)
    }

    fn sasl(&mut self, _: &[u8], _: &mut Credentials) -> Result<Option<Vec<u8>>, ErrorCode> {
        Err(ErrorCode::AuthFailed)
    }

    fn admits(&self, _: Caller<'_>) -> bool {
        true
    }
}
