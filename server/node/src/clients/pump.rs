//! Moves bytes between a socket and its connection.

use std::{
    future::poll_fn,
    io,
    pin::{Pin, pin},
    sync::Arc,
    task::{Context, Poll, ready},
    time::{Duration, Instant},
};

use bytes::{Buf, BytesMut};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    time::timeout,
};
use tokio_util::io::poll_read_buf;
use zabra_replica::{Connection, Next, Shared};

use super::{FAREWELL_TIMEOUT, Proofs};

/// Reads start small, so that idle sessions cost little, and grow while they fill the buffer.
const MIN_READ: usize = 1 << 10;
const MAX_READ: usize = 128 << 10;

/// A turn that has sent something is followed by another, but only so many times in a row.
const TURNS_AT_ONCE: usize = 3;

/// A failed login is answered this late, which slows down the guessing of passwords. It also lets
/// kazoo's `start` report the failure: one that comes before its caller wakes reads as a timeout.
const FAILED_LOGIN_DELAY: Duration = Duration::from_millis(250);

pub struct Pump<'a> {
    shared: &'a Shared,
    connection: &'a Arc<Connection>,
    auth: Proofs<'a>,
    next: Next,
    input: BytesMut,
    read_size: usize,
    sending: Vec<u8>,
    sent: usize,
}

impl<'a> Pump<'a> {
    /// `input` holds the first frame.
    pub fn new(
        shared: &'a Shared,
        connection: &'a Arc<Connection>,
        auth: Proofs<'a>,
        input: BytesMut,
    ) -> Self {
        Self {
            shared,
            connection,
            auth,
            next: Next::Wait,
            input,
            read_size: MIN_READ,
            sending: Vec::new(),
            sent: 0,
        }
    }

    /// Returns when the member has closed the connection and all is sent. A client's close is an error.
    pub async fn run(mut self, stream: &mut (impl AsyncRead + AsyncWrite + Unpin)) -> io::Result<()> {
        poll_fn(|cx| self.poll(cx, stream, |pump| matches!(pump.next, Next::Flush | Next::Close))).await?;
        if std::mem::take(&mut self.auth.owes_delay) {
            tokio::time::sleep(FAILED_LOGIN_DELAY).await;
        }
        let is_sent = |pump: &Self| pump.next == Next::Close && pump.sending.is_empty();
        timeout(FAREWELL_TIMEOUT, poll_fn(|cx| self.poll(cx, stream, is_sent))).await?
    }

    fn poll(
        &mut self,
        cx: &mut Context<'_>,
        stream: &mut (impl AsyncRead + AsyncWrite + Unpin),
        is_done: impl Fn(&Self) -> bool,
    ) -> Poll<io::Result<()>> {
        let _ = self.poll_receive(cx, stream)?;
        for _ in 0..TURNS_AT_ONCE {
            let turn = self.connection.turn(
                self.shared,
                &mut self.auth,
                &self.input,
                &mut self.sending,
                cx.waker(),
                Instant::now(),
            );
            self.input.advance(turn.consumed);
            self.next = turn.next;
            if self.auth.owes_delay {
                return Poll::Ready(Ok(()));
            }
            let has_sent = !self.sending.is_empty() && self.poll_send(cx, stream)?.is_ready();
            if is_done(self) {
                return Poll::Ready(Ok(()));
            }
            let is_unblocked = self.next == Next::Yield || (has_sent && self.next != Next::Receive);
            if is_unblocked || self.poll_receive(cx, stream)?.is_ready() {
                break;
            }
            if !has_sent {
                return Poll::Pending;
            }
        }
        // Unlike a plain wake-up, this lets the runtime look at the other sockets first.
        let _ = pin!(tokio::task::yield_now()).poll(cx);
        Poll::Pending
    }

    fn poll_receive(
        &mut self,
        cx: &mut Context<'_>,
        stream: &mut (impl AsyncRead + Unpin),
    ) -> Poll<io::Result<()>> {
        if self.next != Next::Receive {
            return Poll::Pending;
        }
        if self.input.is_empty() && self.input.try_reclaim(4 * MAX_READ) {
            self.input = BytesMut::new();
        }
        self.input.reserve(self.read_size);
        let read = ready!(poll_read_buf(Pin::new(stream), cx, &mut self.input))?;
        if read >= self.read_size {
            self.read_size = (self.read_size * 4).min(MAX_READ);
        }
        // The connection decides whether it wants more once it has seen this.
        self.next = Next::Wait;
        Poll::Ready(if read == 0 { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(()) })
    }

    fn poll_send(
        &mut self,
        cx: &mut Context<'_>,
        stream: &mut (impl AsyncWrite + Unpin),
    ) -> Poll<io::Result<()>> {
        while self.sent < self.sending.len() {
            match ready!(Pin::new(&mut *stream).poll_write(cx, &self.sending[self.sent..]))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                written => self.sent += written,
            }
        }
        ready!(Pin::new(stream).poll_flush(cx))?;
        self.sending.clear();
        self.sent = 0;
        Poll::Ready(Ok(()))
    }
}

impl Drop for Pump<'_> {
    fn drop(&mut self) {
        self.connection.disconnect(self.shared);
    }
}
