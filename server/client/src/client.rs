//! A session, and the task that carries its requests and replies.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use bytes::{Buf, Bytes, BytesMut};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    sync::{mpsc, oneshot},
    time::{Instant, sleep_until},
};
use zabra_base::Endpoint;
use zabra_wire::{
    ConnectRequest, ConnectResponse, ErrorCode, EventType, LENGTH_PREFIX, Notification, Record, ReplyHeader,
    Request, Response, SessionId, Write, Xid, split_frame,
};

use crate::{Answer, Dialler, Error, Result, Stream, digest_md5};

const SESSION_TIMEOUT_MS: i32 = 30_000;
const MAX_HANDSHAKE_BYTES: usize = 64;
/// Far above `jute.maxbuffer`, so that a huge list of children can still be looked at.
const MAX_REPLY_BYTES: usize = 1 << 30;
const MAX_IN_FLIGHT: usize = 1024;
const READ_BYTES: usize = 64 << 10;

/// It has no `Debug`, because it holds passwords.
#[derive(Clone, Default)]
pub struct Credentials {
    /// A scheme with its proof, such as `digest` with `user:password`.
    pub auth: Vec<(String, String)>,
    /// A user and a password for DIGEST-MD5.
    pub sasl: Option<(String, String)>,
}

/// A watch has fired.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    pub kind: EventType,
    pub path: String,
}

struct Call {
    /// With xid 0, or one of those that have a fixed meaning.
    frame: Vec<u8>,
    answer: oneshot::Sender<Result<Bytes, ErrorCode>>,
}

/// Clones share the session. Requests take effect in the order in which they are first polled.
#[derive(Clone)]
pub struct Client {
    pub session: SessionId,
    pub server: Endpoint,
    dialler: Dialler,
    calls: mpsc::Sender<Call>,
    events: Arc<tokio::sync::Mutex<mpsc::Receiver<Event>>>,
}

impl Client {
    pub async fn connect(dialler: &Dialler, server: &Endpoint, credentials: &Credentials) -> Result<Self> {
        let mut link = Link::new(dialler.dial(server).await?);
        let granted = dialler.in_time(link.handshake()).await?;
        let ((calls, queue), (fired, events)) = (mpsc::channel(MAX_IN_FLIGHT), mpsc::channel(MAX_IN_FLIGHT));
        tokio::spawn(link.run(queue, fired, Duration::from_millis(granted.timeout_ms.unsigned_abs().into())));
        let (server, dialler) = (server.clone(), dialler.clone());
        let client =
            Self { session: granted.session, server, dialler, calls, events: Arc::new(events.into()) };
        if let Some((user, password)) = &credentials.sasl {
            client.log_in(user, password).await?;
        }
        for (scheme, proof) in &credentials.auth {
            client.add_auth(scheme, proof).await?;
        }
        Ok(client)
    }

    pub async fn call(&self, request: Request<'_>) -> Result<Answer> {
        let (mut frame, (answer, answered)) = (Vec::new(), oneshot::channel());
        request.encode(if matches!(request, Request::Auth { .. }) { Xid::AUTH } else { Xid(0) }, &mut frame);
        self.calls.send(Call { frame, answer }).await.map_err(|_| Error::Lost)?;
        let body = self.dialler.in_time(async { answered.await.map_err(|_| Error::Lost) }).await??;
        Ok(Answer { opcode: request.opcode(), body })
    }

    /// Absent once the connection has ended. Events are dropped while a thousand wait unread.
    pub async fn next_event(&self) -> Option<Event> {
        self.events.lock().await.recv().await
    }

    pub fn is_connected(&self) -> bool {
        !self.calls.is_closed()
    }

    /// Ends the session. If that fails, it expires later.
    pub async fn close(&self) {
        let _ = self.call(Request::Write(Write::CloseSession)).await;
    }

    pub async fn add_auth(&self, scheme: &str, proof: &str) -> Result<()> {
        self.call(Request::Auth { scheme: scheme.as_bytes(), credential: proof.as_bytes() }).await.map(drop)
    }

    async fn log_in(&self, user: &str, password: &str) -> Result<()> {
        let step = async |token: &[u8]| match self.call(Request::Sasl { token }).await?.response()? {
            Response::SaslToken(token) => Ok(token.unwrap_or_default().to_vec()),
            _ => Err(Error::Protocol),
        };
        let exchange = digest_md5::respond(&step(b"").await?, user, password).ok_or(ErrorCode::AuthFailed)?;
        let is_proven = step(exchange.response.as_bytes()).await? == exchange.expected.as_bytes();
        is_proven.then_some(()).ok_or(ErrorCode::AuthFailed.into())
    }
}

struct Link {
    stream: Box<dyn Stream>,
    input: BytesMut,
}

impl Link {
    fn new(stream: Box<dyn Stream>) -> Self {
        Self { stream, input: BytesMut::new() }
    }

    async fn handshake(&mut self) -> Result<ConnectResponse> {
        let mut frame = Vec::new();
        ConnectRequest { timeout_ms: SESSION_TIMEOUT_MS, read_only: Some(true), ..Default::default() }
            .encode(&mut frame);
        self.stream.write_all(&frame).await?;
        self.stream.flush().await?;
        loop {
            if let Some(frame) = take_frame(&mut self.input, MAX_HANDSHAKE_BYTES)? {
                let granted = ConnectResponse::decode(&frame)?;
                return if granted.is_expired() { Err(Error::NoSession) } else { Ok(granted) };
            }
            match self.stream.read_buf(&mut self.input).await {
                Err(error) if error.kind() == std::io::ErrorKind::InvalidData => return Err(error.into()),
                Ok(0) | Err(_) => return Err(Error::NoSession),
                Ok(_) => {}
            }
        }
    }

    /// When it returns, every call that still waits learns that the connection is lost.
    async fn run(
        self,
        mut calls: mpsc::Receiver<Call>,
        events: mpsc::Sender<Event>,
        timeout: Duration,
    ) -> Result<()> {
        let Self { stream, mut input } = self;
        let (mut reader, mut writer) = tokio::io::split(stream);
        let (mut output, mut is_flushed) = (BytesMut::new(), true);
        let (mut waiting, mut last_xid) = (VecDeque::new(), 0);
        let (mut next_ping, mut heard) = (Instant::now() + timeout / 3, Instant::now());
        loop {
            input.reserve(READ_BYTES);
            let has_room = waiting.len() < MAX_IN_FLIGHT;
            let send = async {
                if output.is_empty() { writer.flush().await.map(|()| 0) } else { writer.write(&output).await }
            };
            let must_send = !output.is_empty() || !is_flushed;
            tokio::select! {
                biased;
                call = calls.recv(), if has_room => {
                    let Some(Call { mut frame, answer }) = call else { return Ok(()) };
                    let xid = number(&mut frame, &mut last_xid)?;
                    output.extend_from_slice(&frame);
                    waiting.push_back((xid, answer));
                }
                sent = send, if must_send => {
                    is_flushed = output.is_empty();
                    output.advance(sent?);
                }
                received = reader.read_buf(&mut input) => {
                    if received? == 0 {
                        return Err(Error::Lost);
                    }
                    heard = Instant::now();
                    while let Some(frame) = take_frame(&mut input, MAX_REPLY_BYTES)? {
                        deliver(&frame, &mut waiting, &events)?;
                    }
                }
                () = sleep_until(next_ping) => {
                    let mut ping = Vec::new();
                    Request::Ping.encode(Xid::PING, &mut ping);
                    output.extend_from_slice(&ping);
                    next_ping = Instant::now() + timeout / 3;
                }
                () = sleep_until(heard + timeout) => return Err(Error::Lost),
            }
        }
    }
}

type Waiting = VecDeque<(Xid, oneshot::Sender<Result<Bytes, ErrorCode>>)>;

/// Gives the frame the next xid, unless it has a fixed one.
fn number(frame: &mut [u8], last_xid: &mut i32) -> Result<Xid> {
    let field = &mut frame[LENGTH_PREFIX..][..size_of::<Xid>()];
    match Xid::read(&mut zabra_wire::Reader::new(field))? {
        Xid(0) => {
            *last_xid = *last_xid % i32::MAX + 1;
            field.copy_from_slice(&last_xid.to_be_bytes());
            Ok(Xid(*last_xid))
        }
        fixed => Ok(fixed),
    }
}

fn take_frame(input: &mut BytesMut, limit: usize) -> Result<Option<Bytes>> {
    let length = split_frame(&mut &input[..], limit).map_err(|_| Error::Protocol)?.map(<[u8]>::len);
    Ok(length.map(|length| input.split_to(LENGTH_PREFIX + length).freeze().slice(LENGTH_PREFIX..)))
}

fn deliver(frame: &Bytes, waiting: &mut Waiting, events: &mpsc::Sender<Event>) -> Result<()> {
    let (header, body) = ReplyHeader::decode(frame)?;
    match header.xid {
        Xid::PING => {}
        Xid::NOTIFICATION => {
            // Apache has kinds of events that only its own client makes use of.
            if let Ok(Notification { event, path, .. }) = Notification::decode(header.zxid, body) {
                let _ = events.try_send(Event { kind: event, path: String::from_utf8_lossy(path).into() });
            }
        }
        // The reply to an auth may overtake others.
        xid => {
            let index = waiting.iter().position(|(sent, _)| *sent == xid);
            let (_, answer) = index.and_then(|index| waiting.remove(index)).ok_or(Error::Protocol)?;
            let _ = answer.send(header.error.map_or_else(|| Ok(frame.slice_ref(body)), Err));
        }
    }
    Ok(())
}
