//! What a session asks for, and the checks on what it is told.

use std::{collections::VecDeque, time::Instant};

use zabra_base::Zxid;
use zabra_wire::{
    ANY_VERSION, ConnectRequest, ConnectResponse, CreateMode, LENGTH_PREFIX, Notification, OpCode, Password,
    Read, ReplyHeader, Request, Response, SessionId, Write, Xid,
};

use super::watches::{ROOT, Watches};
use crate::{
    Count,
    env::{Env, trace},
    plan::pick,
    violation::{Checked, ensure, fail},
};

/// Few, so that clients get in each other's way.
const PATHS: &[&[u8]] = &[b"/a", b"/b", b"/c"];
const MAX_OUTSTANDING: usize = 24;

pub struct Session {
    pub id: SessionId,
    /// It has sent a `closeSession`.
    pub is_closing: bool,
    /// It sends no writes in the storm, so a leader that is cut off can still answer it.
    is_reader: bool,
    password: Password,
    last_seen: Zxid,
    last_xid: Xid,
    watches: Watches,
    /// Of this connection.
    outstanding: VecDeque<Sent>,
    last_write: Option<Xid>,
}

struct Sent {
    xid: Xid,
    kind: Kind,
    at: Instant,
    /// The last zxid that any member had applied by then.
    committed: Zxid,
}

#[derive(Clone, Copy, Debug)]
enum Kind {
    Write,
    Read { opcode: OpCode, path: &'static [u8], watch: bool },
    Sync,
    Ping,
    SetWatches,
}

impl Session {
    pub fn new(ConnectResponse { session: id, password, .. }: ConnectResponse, is_reader: bool) -> Self {
        let (is_closing, last_seen, last_xid, watches, outstanding, last_write) = Default::default();
        Self { id, is_closing, is_reader, password, last_seen, last_xid, watches, outstanding, last_write }
    }

    pub fn claim(&self) -> ConnectRequest {
        let (session, password, last_zxid_seen) = (self.id, self.password, self.last_seen);
        ConnectRequest { session, password, last_zxid_seen, ..ConnectRequest::default() }
    }

    /// Returns the first bytes for a new connection. What the last one left unanswered stays unknown.
    pub fn attach(&mut self, env: &Env) -> Vec<u8> {
        (self.outstanding, self.last_write, self.is_closing) = Default::default();
        let mut out = Vec::new();
        if self.watches.restore(&env.oracle, self.last_seen, &mut out) {
            self.expect(env, Xid::SET_WATCHES, Kind::SetWatches);
        }
        out
    }

    pub fn ping(&mut self, env: &Env) -> Vec<u8> {
        let mut out = Vec::new();
        Request::Ping.encode(Xid::PING, &mut out);
        self.expect(env, Xid::PING, Kind::Ping);
        out
    }

    /// Some random requests, sent without waiting for each other.
    pub fn requests(&mut self, env: &mut Env) -> Vec<u8> {
        let mut out = Vec::new();
        for _ in 0..pick(&mut env.rng, &[1, 1, 2, 4, 12]) {
            if self.outstanding.len() < MAX_OUTSTANDING && !self.is_closing {
                self.request(env, &mut out);
            }
        }
        out
    }

    fn request(&mut self, env: &mut Env, out: &mut Vec<u8>) {
        self.last_xid.0 += 1;
        let (xid, path, watch) = (self.last_xid, pick(&mut env.rng, PATHS), env.rng.bool());
        let data = &[b'x'; 200][..pick(&mut env.rng, &[0, 8, 8, 200])];
        let read = |read: Read<'static>, path, watch| {
            (Request::Read(read), Kind::Read { opcode: read.opcode(), path, watch })
        };
        let (request, kind) =
            match env.rng.u32(if self.is_reader && env.is_stormy { 53..140 } else { 0..100 }) {
                0..10 => (Request::create(path, data, CreateMode::Persistent), Kind::Write),
                10..22 => (Request::create(path, data, CreateMode::Ephemeral), Kind::Write),
                22..32 => (Request::delete(path, ANY_VERSION), Kind::Write),
                32..52 => (Request::set_data(path, data, ANY_VERSION), Kind::Write),
                52 if env.is_stormy => (Request::Write(Write::CloseSession), Kind::Write),
                52..70 => read(Read::Exists { path, watch }, path, watch),
                70..80 => read(Read::GetData { path, watch: false }, path, false),
                80..88 => read(Read::GetChildren { path: ROOT, watch, with_stat: true }, ROOT, watch),
                _ => (Request::Sync { path }, Kind::Sync),
            };
        if let Request::Write(write) = request {
            self.is_closing = write == Write::CloseSession;
            env.oracle.expect_write(self.id, xid, self.last_write.replace(xid));
        }
        trace!(env, "{} sends {xid:?} {:?} {}", self.id, request.opcode(), path.escape_ascii());
        request.encode(xid, out);
        self.expect(env, xid, kind);
    }

    fn expect(&mut self, env: &Env, xid: Xid, kind: Kind) {
        self.outstanding.push_back(Sent { xid, kind, at: env.now(), committed: env.oracle.head() });
    }

    /// If the frame acknowledges a write, returns when that was sent.
    pub fn on_frame(&mut self, env: &mut Env, frame: &[u8]) -> Checked<Option<Instant>> {
        let id = self.id;
        let Ok((header, body)) = ReplyHeader::decode(frame) else { fail!(SessionOrder, "a malformed reply") };
        let ReplyHeader { xid, zxid, .. } = header;
        trace!(env, "{id} <- {header:?}");
        if xid == Xid::NOTIFICATION {
            let Ok(event) = Notification::decode(zxid, body) else { fail!(Watches, "a malformed event") };
            env.tally.note(if event.zxid.is_some() { Count::WatchEvents } else { Count::MissedWatchEvents });
            return self.watches.on_event(&env.oracle, event).map(|()| None);
        }
        let Some(sent) = self.outstanding.pop_front().filter(|sent| sent.xid == xid) else {
            fail!(SessionOrder, "{id} was answered {xid:?} out of turn")
        };
        let last_seen = std::mem::replace(&mut self.last_seen, zxid);
        ensure!(zxid >= last_seen, SessionOrder, "{id} saw {zxid:?} after {last_seen:?}");
        ensure!(zxid <= env.oracle.head(), Linearizable, "{id} saw {zxid:?}, which is not committed");
        if let Kind::SetWatches = sent.kind {
            self.watches.on_restored(&env.oracle, zxid);
        }
        self.watches.check_none_is_late(&env.oracle, zxid)?;
        match sent.kind {
            Kind::Write => {
                let Some(reply) = env.oracle.reply_to(id, xid) else {
                    fail!(ExactlyOnce, "{xid:?} of {id} was acknowledged, and never took effect")
                };
                ensure!(reply[LENGTH_PREFIX..] == *frame, Linearizable, "{id} got a wrong reply to {xid:?}");
                ensure!(zxid > last_seen, SessionOrder, "an earlier read of {id} saw its write {xid:?}");
                ensure!(
                    zxid > sent.committed,
                    Linearizable,
                    "{xid:?} of {id} took effect before it was sent"
                );
                env.tally.note(Count::AcknowledgedWrites);
                return Ok(Some(sent.at));
            }
            Kind::Read { opcode, path, watch } => {
                let stat = match Response::decode(opcode, body) {
                    Ok(Response::Stat(stat) | Response::Data { stat, .. }) => Some(stat),
                    Ok(Response::Names { stat, .. }) => stat,
                    _ => None,
                };
                let expected = env.oracle.stat_at(path, zxid);
                ensure!(stat == expected, Linearizable, "{id} read {stat:?} at {zxid:?}, not {expected:?}");
                env.tally.note(Count::CheckedReads);
                if watch {
                    self.watches.add(path, zxid);
                }
            }
            Kind::Sync => {
                let committed = sent.committed;
                ensure!(zxid >= committed, Linearizable, "{id} synced to {zxid:?}, short of {committed:?}");
                env.tally.note(Count::Syncs);
            }
            Kind::Ping | Kind::SetWatches => {}
        }
        Ok(None)
    }
}
