//! A ZooKeeper client that does no more than a benchmark needs.

use std::{io, net::SocketAddr};

use anyhow::{Context, Result, bail, ensure};
use bytes::{Buf, Bytes, BytesMut};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};
use zabra_base::Zxid;
use zabra_wire::{
    ANY_VERSION, ConnectRequest, ConnectResponse, DEFAULT_FRAME_LIMIT, Reader, ReplyHeader, Request, Stat,
    Write, Xid, split_frame,
};

/// Longer than any pause in a workload, so that no client needs to ping.
const SESSION_TIMEOUT_MS: i32 = 40_000;
const READ_SIZE: usize = 64 << 10;

pub struct Client {
    stream: TcpStream,
    input: BytesMut,
    output: Vec<u8>,
    session: ConnectResponse,
    sent: i32,
    answered: i32,
    last_zxid: Zxid,
}

impl Client {
    pub async fn connect(address: SocketAddr) -> Result<Self> {
        Self::connect_with_timeout(address, SESSION_TIMEOUT_MS).await
    }

    pub async fn connect_with_timeout(address: SocketAddr, timeout_ms: i32) -> Result<Self> {
        Self::attach(address, ConnectRequest { timeout_ms, ..ConnectRequest::default() }).await
    }

    /// Takes this client's session to a new connection.
    pub async fn reconnect(&self, address: SocketAddr) -> Result<Self> {
        let ConnectResponse { timeout_ms, session, password, read_only } = self.session;
        let request =
            ConnectRequest { last_zxid_seen: self.last_zxid, timeout_ms, session, password, read_only };
        Self::attach(address, request).await
    }

    async fn attach(address: SocketAddr, request: ConnectRequest) -> Result<Self> {
        let stream =
            TcpStream::connect(address).await.with_context(|| format!("cannot connect to {address}"))?;
        stream.set_nodelay(true)?;
        let (input, output, session) = Default::default();
        let mut client =
            Self { stream, input, output, session, sent: 0, answered: 0, last_zxid: request.last_zxid_seen };
        request.encode(&mut client.output);
        client.session = ConnectResponse::decode(&client.frame().await?)?;
        ensure!(!client.session.is_expired(), "the session has expired");
        Ok(client)
    }

    /// Queues a request. It is sent when the client next waits.
    pub fn send(&mut self, request: Request) {
        self.sent += 1;
        request.encode(Xid(self.sent), &mut self.output);
    }

    /// Waits for more input, and gives `check` the body of each reply in it. Returns how many there were.
    pub async fn replies(&mut self, mut check: impl FnMut(&[u8]) -> Result<()>) -> Result<usize> {
        self.exchange().await?;
        let (mut rest, before) = (&self.input[..], self.answered);
        while let Some(frame) = split_frame(&mut rest, DEFAULT_FRAME_LIMIT)? {
            self.answered += 1;
            check(success(frame, Xid(self.answered))?.1)?;
        }
        self.input.advance(self.input.len() - rest.len());
        Ok((self.answered - before) as usize)
    }

    /// The body of the next reply.
    pub async fn reply(&mut self) -> Result<Bytes> {
        let frame = self.frame().await?;
        self.answered += 1;
        let (zxid, body) = success(&frame, Xid(self.answered))?;
        self.last_zxid = self.last_zxid.max(zxid);
        Ok(frame.slice_ref(body))
    }

    /// The body of the next frame, which must be a watch event.
    pub async fn event(&mut self) -> Result<Bytes> {
        let frame = self.frame().await?;
        Ok(frame.slice_ref(success(&frame, Xid::NOTIFICATION)?.1))
    }

    pub async fn call(&mut self, request: Request<'_>) -> Result<Bytes> {
        self.send(request);
        self.reply().await
    }

    pub async fn call_all(&mut self, requests: impl IntoIterator<Item = Request<'_>>) -> Result<()> {
        requests.into_iter().for_each(|request| self.send(request));
        while self.answered < self.sent {
            self.reply().await?;
        }
        Ok(())
    }

    pub async fn set(&mut self, path: &[u8], value: &[u8]) -> Result<Stat> {
        Ok(Reader::new(&self.call(Request::set_data(path, value, ANY_VERSION)).await?).read()?)
    }

    pub async fn close(mut self) -> Result<()> {
        self.call(Request::Write(Write::CloseSession)).await.map(drop)
    }

    async fn frame(&mut self) -> Result<Bytes> {
        loop {
            let mut rest = &self.input[..];
            if let Some(frame) = split_frame(&mut rest, usize::MAX)? {
                let frame = Bytes::copy_from_slice(frame);
                self.input.advance(self.input.len() - rest.len());
                return Ok(frame);
            }
            self.exchange().await?;
        }
    }

    /// Sends the queued requests, and reads nothing.
    pub async fn flush(&mut self) -> Result<()> {
        self.stream.write_all(&self.output).await?;
        self.output.clear();
        Ok(())
    }

    async fn exchange(&mut self) -> Result<()> {
        self.flush().await?;
        self.input.reserve(READ_SIZE);
        if self.stream.read_buf(&mut self.input).await? == 0 {
            return Err(io::Error::from(io::ErrorKind::UnexpectedEof)).context("the server hung up");
        }
        Ok(())
    }
}

fn success(frame: &[u8], expected: Xid) -> Result<(Zxid, &[u8])> {
    let (header, body) = ReplyHeader::decode(frame)?;
    ensure!(header.xid == expected, "a reply to {:?} came in place of {expected:?}", header.xid);
    if let Some(error) = header.error {
        bail!(error);
    }
    Ok((header.zxid, body))
}

/// What `srvr` says that a member is.
pub async fn mode(address: SocketAddr) -> Result<String> {
    let (mut stream, mut answer) = (TcpStream::connect(address).await?, String::new());
    stream.write_all(b"srvr").await?;
    stream.read_to_string(&mut answer).await?;
    let mode = answer.lines().find_map(|line| line.strip_prefix("Mode: "));
    mode.map(String::from).with_context(|| format!("{address} does not serve"))
}
