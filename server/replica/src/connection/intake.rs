//! Takes a connection's requests, as far as there is room for them.

use std::{mem, sync::Arc, time::Instant};

use zabra_base::Entries;
use zabra_tree::{Entry, ReconfigFacts, WriteEntry};
use zabra_wire::{
    ConnectRequest, ErrorCode, LENGTH_PREFIX, OpCode, Read, Reply, Request, RequestError, RequestHeader,
    Write, split_frame,
};

use super::{Authenticate, Connection, Inner, Phase, outbox::Label, reads::Reader};
use crate::{Shared, State};

/// Writes are posted in runs of about this size, so that none makes a batch much larger.
const RUN_BYTES: usize = 128 << 10;

/// A turn ends after requests of about this many bytes, however little they produce.
const TURN_BYTES: usize = 32 << 10;

/// One turn's work. It holds the tree's read lock, so it must be brief.
pub struct Intake<'a> {
    connection: &'a Arc<Connection>,
    inner: &'a mut Inner,
    shared: &'a Shared,
    reader: Reader<'a>,
    now: Instant,
    run: Entries,
    writes_in_run: usize,
    /// What is left of [`TURN_BYTES`].
    allowance: usize,
}

#[derive(Default)]
pub struct Progress {
    pub consumed: usize,
    pub needs_input: bool,
    pub waits_for_sync: bool,
    pub wants_another_turn: bool,
}

/// Why a request stays in the input for now.
enum Stall {
    NoRoom,
    UnconfirmedSync,
    TurnIsOver,
}

impl<'a> Intake<'a> {
    pub fn new(
        connection: &'a Arc<Connection>,
        inner: &'a mut Inner,
        shared: &'a Shared,
        state: &'a State,
        now: Instant,
    ) -> Self {
        let reader = Reader::new(connection.id, shared, state);
        Self {
            connection,
            inner,
            shared,
            reader,
            now,
            run: Entries::default(),
            writes_in_run: 0,
            allowance: TURN_BYTES,
        }
    }

    pub fn run(mut self, input: &[u8], auth: &mut dyn Authenticate) -> Progress {
        self.reader.answer_pending(self.inner);
        let limit = self.shared.settings.config.clients.max_request_bytes;
        let (mut progress, mut rest, mut requests) = (Progress::default(), input, 0);
        let was_attached = matches!(self.inner.phase, Phase::Attached(_));
        loop {
            let frame = match split_frame(&mut rest, limit) {
                Ok(Some(frame)) => frame,
                Ok(None) => {
                    progress.needs_input = true;
                    break;
                }
                Err(error) => {
                    tracing::warn!(%error, "closing a client's connection");
                    self.leave();
                    break;
                }
            };
            if let Err(stall) = self.take(frame, rest.len(), auth) {
                progress.waits_for_sync = matches!(stall, Stall::UnconfirmedSync);
                progress.wants_another_turn = matches!(stall, Stall::TurnIsOver);
                break;
            }
            let length = input.len() - rest.len() - progress.consumed;
            self.inner.position += length as u64;
            progress.consumed += length;
            requests += 1;
        }
        self.post_run();
        if was_attached && requests > 0 {
            self.inner.outbox.metrics.received(requests, progress.consumed, self.now);
            if let Phase::Attached(session) = &mut self.inner.phase {
                session.lease.hear(self.now);
            }
        }
        progress
    }

    #[inline]
    fn take(&mut self, frame: &[u8], bytes_after: usize, auth: &mut dyn Authenticate) -> Result<(), Stall> {
        let Inner { phase, pending, outbox, credentials, position, .. } = &mut *self.inner;
        let session = match phase {
            Phase::Attached(session) if !session.is_leaving => session,
            Phase::AwaitingHandshake => {
                self.handshake(frame);
                return Ok(());
            }
            _ => return Err(Stall::NoRoom),
        };
        if outbox.is_full() || pending.is_full(self.run.byte_len(), &self.shared.pending_bytes) {
            return Err(Stall::NoRoom);
        }
        if self.allowance == 0 {
            return Err(Stall::TurnIsOver);
        }
        self.allowance = self.allowance.saturating_sub(LENGTH_PREFIX + frame.len());
        let (xid, request) = match Request::decode(frame) {
            Ok(decoded) => decoded,
            Err(error) => return self.refuse(frame, error),
        };
        let label = Label { opcode: request.opcode(), xid, arrived: self.now };
        let is_replicated = session.attachment.is_some();
        match request {
            Request::Auth { .. } | Request::Sasl { .. } => self.authenticate(label, request, auth)?,
            _ if !auth.admits(credentials.caller()) => {
                let reply = Reply { xid, zxid: Default::default() };
                self.say_last(label, |out| reply.error(ErrorCode::SessionClosedRequireAuth, out))?;
            }
            Request::Write(write) if is_replicated => self.forward(label, write, frame, bytes_after),
            Request::Write(Write::CloseSession) => {
                let reply = Reply { xid, zxid: self.reader.state.tree.zxid() };
                self.say_last(label, |out| reply.ok((), out))?;
            }
            Request::Sync { .. } if is_replicated && !session.lease.covers_sync_at(*position) => {
                return Err(Stall::UnconfirmedSync);
            }
            // These may cost far more than their size or their reply's shows.
            Request::Read(Read::GetEphemerals { .. } | Read::Multi(_)) => {
                self.await_earlier()?;
                self.allowance = 0;
                self.read(label, Some(request), frame);
            }
            _ => self.read(label, Some(request), frame),
        }
        Ok(())
    }

    fn handshake(&mut self, frame: &[u8]) {
        self.shared.metrics.connection_requests.increment();
        let Ok(request) = ConnectRequest::decode(frame) else { return self.leave() };
        self.inner.phase = Phase::Attaching { since: self.now };
        self.shared.inbox.lock().post(|mail| mail.handshakes.push((self.connection.clone(), request)));
    }

    #[inline]
    fn read(&mut self, label: Label, request: Option<Request<'_>>, frame: &[u8]) {
        if self.inner.pending.is_empty() {
            self.reader.answer(self.inner, label, request);
        } else {
            self.inner.pending.push_read(label, frame);
        }
    }

    fn forward(&mut self, label: Label, write: Write<'_>, frame: &[u8], bytes_after: usize) {
        let Inner { phase: Phase::Attached(session), credentials, pending, .. } = &mut *self.inner else {
            return;
        };
        let Some(attachment) = session.attachment else { return };
        let entry = Entry::Write(WriteEntry {
            session: session.id,
            attachment,
            sequence: session.next_sequence,
            caller: credentials.caller(),
            reconfig: matches!(write, Write::Reconfig(_)).then(|| Box::new(reconfig_facts(self.shared))),
            request: frame,
        });
        if self.run.is_empty() {
            // Entries are a little larger than their requests.
            self.run.reserve(frame.len() + 64 + (bytes_after + bytes_after / 2).min(RUN_BYTES / 16));
        }
        self.run.push_with(|out| entry.encode(out));
        self.writes_in_run += 1;
        session.next_sequence = session.next_sequence.next();
        session.is_leaving = matches!(write, Write::CloseSession);
        pending.push_write(label);
        if self.run.byte_len() >= RUN_BYTES {
            self.post_run();
        }
    }

    fn post_run(&mut self) {
        if !self.run.is_empty() && matches!(self.inner.phase, Phase::Attached(_)) {
            let run = mem::take(&mut self.run).into_bytes();
            self.inner.pending.push_run(
                run.clone(),
                mem::take(&mut self.writes_in_run),
                &self.shared.pending_bytes,
            );
            self.shared.inbox.lock().post(|mail| mail.writes.push(run));
        }
    }

    /// Waits for earlier requests, since it changes who makes the later ones.
    fn authenticate(
        &mut self,
        label: Label,
        request: Request<'_>,
        auth: &mut dyn Authenticate,
    ) -> Result<(), Stall> {
        self.await_earlier()?;
        let Inner { credentials, outbox, .. } = &mut *self.inner;
        let reply = Reply { xid: label.xid, zxid: Default::default() };
        let outcome = outbox.reply(label, reply.zxid, |out| match request {
            Request::Sasl { token } => auth
                .sasl(token, credentials)
                .map(|token| reply.ok(token.as_deref(), out))
                .inspect_err(|&error| reply.sasl_error(error, out)),
            Request::Auth { scheme, credential } => {
                reply.with(out, |_| auth.auth(scheme, credential, credentials))
            }
            _ => Ok(()),
        });
        if outcome.is_err() {
            self.shared.metrics.auth_failures.increment();
            self.leave();
        }
        Ok(())
    }

    fn refuse(&mut self, frame: &[u8], error: RequestError) -> Result<(), Stall> {
        let arrived = self.now;
        let label = |RequestHeader { xid, opcode }| Label {
            opcode: OpCode::from_code(opcode).unwrap_or(OpCode::Check),
            xid,
            arrived,
        };
        match error {
            RequestError::NoHeader => self.leave(),
            RequestError::Malformed(header) => self.read(label(header), None, frame),
            RequestError::UnknownOpCode(header) => {
                let reply = Reply { xid: header.xid, zxid: Reply::NO_ZXID };
                self.say_last(label(header), |out| reply.error(ErrorCode::Unimplemented, out))?;
            }
        }
        Ok(())
    }

    fn say_last(&mut self, label: Label, write: impl FnOnce(&mut Vec<u8>)) -> Result<(), Stall> {
        self.await_earlier()?;
        self.inner.outbox.reply(label, self.reader.state.tree.zxid(), write);
        self.leave();
        Ok(())
    }

    fn await_earlier(&self) -> Result<(), Stall> {
        if self.inner.pending.is_empty() { Ok(()) } else { Err(Stall::NoRoom) }
    }

    fn leave(&mut self) {
        match &mut self.inner.phase {
            Phase::Attached(session) => session.is_leaving = true,
            phase => *phase = Phase::Closed,
        }
    }
}

fn reconfig_facts(shared: &Shared) -> ReconfigFacts {
    ReconfigFacts {
        enabled: shared.settings.config.tree.reconfig,
        standalone: shared.settings.is_standalone(),
        // A new roster may replace one that is not yet reached: the leader steps toward the latest.
        pending: false,
        min_voters: if shared.settings.config.tree.reconfig_to_one_voter { 1 } else { 2 },
        in_sync: shared.caught_up.lock().clone(),
    }
}
