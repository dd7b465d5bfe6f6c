//! A client that speaks the wire protocol, and keeps its session alive as Apache's does.

mod session;
mod socket;
mod watches;

use std::time::{Duration, Instant};

use zabra_base::MyId;
use zabra_wire::{ConnectRequest, ConnectResponse, SessionId, split_frame};

use crate::{
    Count,
    agenda::{Alarm, Event},
    env::{Env, trace},
    network::{Packet, SocketId},
    plan::pick,
    violation::{Checked, ensure, fail},
};
use session::Session;
use socket::Socket;

const RETRY_TIME: Duration = Duration::from_millis(300);

pub struct Client {
    index: usize,
    timeout: Duration,
    session: Option<Session>,
    socket: Option<Socket>,
    sockets_opened: u32,
    next_move: Instant,
    alarm: Alarm,
    /// When it sent the latest write that was acknowledged.
    pub last_served: Option<Instant>,
}

impl Client {
    pub fn new(index: usize, env: &mut Env) -> Self {
        let timeout = Duration::from_millis(pick(&mut env.rng, &[2000, 3000, 4000]));
        let (session, socket, sockets_opened, alarm, last_served) = Default::default();
        let next_move = env.within(RETRY_TIME);
        let mut client =
            Self { index, timeout, session, socket, sockets_opened, next_move, alarm, last_served };
        client.set_alarm(env);
        client
    }

    pub fn session(&self) -> Option<SessionId> {
        self.session.as_ref().map(|session| session.id)
    }

    /// The member that it is attached to, and by which socket.
    pub fn attachment(&self) -> Option<(MyId, SocketId)> {
        self.socket
            .as_ref()
            .filter(|socket| socket.is_attached)
            .map(|socket| (socket.process.member, socket.id))
    }

    pub fn hurry(&mut self, env: &mut Env) {
        if self.socket.is_some() && env.chance(0.7) {
            self.next_move = env.within(env.plan.latency);
            self.set_alarm(env);
        }
    }

    pub fn on_timer(&mut self, env: &mut Env) {
        let now = env.now();
        if !self.alarm.rings(now) {
            return;
        }
        if self.socket.as_ref().is_some_and(|socket| now >= socket.gives_up_at) {
            self.hang_up(env);
        }
        if now >= self.next_move {
            self.make_move(env);
        }
        if let (Some(socket), Some(session)) = (&mut self.socket, &mut self.session)
            && socket.ping_at().is_some_and(|at| now >= at)
        {
            let ping = session.ping(env);
            socket.send_bytes(env, ping);
        }
        self.set_alarm(env);
    }

    pub fn on_packet(&mut self, env: &mut Env, id: SocketId, packet: Packet) -> Checked {
        if self.socket.as_ref().is_none_or(|socket| socket.id != id || socket.is_deaf) {
            return Ok(());
        }
        match packet {
            Packet::Bytes(bytes) => {
                let mut rest = &bytes[..];
                while let Ok(Some(frame)) = split_frame(&mut rest, usize::MAX) {
                    self.on_frame(env, frame)?;
                }
            }
            Packet::Open | Packet::Closed => self.hang_up(env),
        }
        self.set_alarm(env);
        Ok(())
    }

    fn on_frame(&mut self, env: &mut Env, frame: &[u8]) -> Checked {
        let Some(socket) = &mut self.socket else { return Ok(()) };
        socket.hear(env.now());
        match &mut self.session {
            Some(session) if socket.is_attached => {
                self.last_served = self.last_served.max(session.on_frame(env, frame)?);
            }
            _ => self.on_handshake(env, frame)?,
        }
        if let (Some(socket), Some(session)) = (&self.socket, &self.session) {
            env.oracle.set_connected_until(session.id, Some(socket.gives_up_at));
        }
        Ok(())
    }

    fn on_handshake(&mut self, env: &mut Env, frame: &[u8]) -> Checked {
        let Ok(response) = ConnectResponse::decode(frame) else {
            fail!(SessionOrder, "a malformed handshake")
        };
        trace!(env, "c{} <- {response:?}", self.index);
        let id = self.session().unwrap_or(response.session);
        let is_alive = env.oracle.tree.session(id).is_some();
        // A close that it sent on its last connection may take effect at any time.
        let may_be_closed = self.session.as_ref().is_some_and(|session| session.is_closing);
        ensure!(is_alive != response.is_expired() || may_be_closed, Lease, "{id} got {response:?}");
        if response.is_expired() {
            self.abandon_session(env);
            return Ok(());
        }
        env.tally.add(Count::SessionMoves, self.session.is_some().into());
        let greeting =
            self.session.get_or_insert_with(|| Session::new(response, env.chance(0.3))).attach(env);
        if let Some(socket) = &mut self.socket {
            socket.is_attached = true;
            socket.send_bytes(env, greeting);
        }
        self.next_move = env.within(env.plan.latency);
        Ok(())
    }

    fn make_move(&mut self, env: &mut Env) {
        self.next_move = env.within(env.plan.think_time);
        let Some(socket) = &mut self.socket else { return self.connect(env) };
        let Some(session) = self.session.as_mut().filter(|_| socket.is_attached) else { return };
        match if env.is_stormy { env.rng.u32(..100) } else { u32::MAX } {
            0..3 => self.hang_up(env),
            3..5 => self.abandon_session(env),
            5..8 => socket.is_deaf = true,
            8..12 => socket.stall(env.within(self.timeout * 2)),
            12..16 => self.next_move = env.within(self.timeout * 2),
            _ if env.is_idle => {}
            _ => {
                let requests = session.requests(env);
                socket.send_bytes(env, requests);
            }
        }
    }

    fn connect(&mut self, env: &mut Env) {
        self.next_move = env.within(RETRY_TIME);
        let member = env.rng.choice(env.network.advertised.clone()).or_else(|| {
            let all: Vec<_> = env.plan.ids().collect();
            env.rng.choice(all)
        });
        let Some(&process) = member.and_then(|member| env.network.listening.get(&member)) else { return };
        trace!(env, "c{} connects to m{} for {:?}", self.index, process.member, self.session());
        self.sockets_opened += 1;
        let id = SocketId { client: self.index, serial: self.sockets_opened };
        let claim = self.session.as_ref().map(Session::claim).unwrap_or_default();
        let mut handshake = Vec::new();
        ConnectRequest { timeout_ms: self.timeout.as_millis() as i32, ..claim }.encode(&mut handshake);
        self.socket.insert(Socket::open(env, id, process, self.timeout)).send_bytes(env, handshake);
    }

    fn hang_up(&mut self, env: &mut Env) {
        trace!(env, "c{} is disconnected", self.index);
        if let Some(socket) = self.socket.take() {
            socket.close(env);
        }
        if let Some(session) = &self.session {
            env.oracle.set_connected_until(session.id, None);
        }
        // Staying away for long lets the session expire.
        let absence = if env.mishap(0.1) { self.timeout * 2 } else { RETRY_TIME };
        self.next_move = env.within(absence);
    }

    fn abandon_session(&mut self, env: &mut Env) {
        self.hang_up(env);
        self.session = None;
    }

    fn set_alarm(&mut self, env: &mut Env) {
        let timers = self.socket.iter().flat_map(|socket| [Some(socket.gives_up_at), socket.ping_at()]);
        let at = timers.flatten().fold(self.next_move, Instant::min);
        self.alarm.set(&mut env.agenda, at, Event::ClientTimer(self.index));
    }
}
