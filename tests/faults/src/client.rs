//! A blocking client that stays with one member and never retries, so that its history hides nothing.

use std::{
    io::{self, Read, Write},
    net::{SocketAddr, TcpStream},
    time::Duration,
};

use anyhow::{Result, bail, ensure};
use zabra_wire::{
    ConnectRequest, ConnectResponse, DEFAULT_FRAME_LIMIT, LENGTH_PREFIX, Reader, ReplyHeader, Request, Stat,
    Xid, frame_len,
};

/// Outlasts an election and a pause, so that most requests that meet one get an answer.
const TIMEOUT: Duration = Duration::from_secs(6);

/// Its errors are an `io::Error` if the outcome is unknown, and an `ErrorCode` if the member refuses.
pub struct Client {
    stream: TcpStream,
    xid: Xid,
}

impl Client {
    pub fn connect(address: SocketAddr) -> Result<Self> {
        let mut client = Self { stream: dial(address)?, xid: Xid(0) };
        let mut request = Vec::new();
        ConnectRequest { timeout_ms: 30_000, ..ConnectRequest::default() }.encode(&mut request);
        ensure!(
            !ConnectResponse::decode(&client.exchange(&request)?)?.is_expired(),
            "a new session is refused"
        );
        Ok(client)
    }

    /// The body of the reply.
    pub fn call(&mut self, request: Request) -> Result<Vec<u8>> {
        self.xid.0 += 1;
        let mut frame = Vec::new();
        request.encode(self.xid, &mut frame);
        let reply = self.exchange(&frame)?;
        let (header, body) = ReplyHeader::decode(&reply)?;
        ensure!(header.xid == self.xid, "{:?} was answered with {:?}", self.xid, header.xid);
        match header.error {
            Some(error) => bail!(error),
            None => Ok(body.into()),
        }
    }

    pub fn set(&mut self, path: &str, data: &[u8], version: i32) -> Result<Stat> {
        Ok(Reader::new(&self.call(Request::set_data(path.as_bytes(), data, version))?).read()?)
    }

    pub fn sync_and_get(&mut self, path: &str) -> Result<(Vec<u8>, Stat)> {
        self.call(Request::Sync { path: path.as_bytes() })?;
        let reply = self.call(Request::get_data(path.as_bytes(), false))?;
        let (data, stat): (&[u8], _) = Reader::new(&reply).read()?;
        Ok((data.into(), stat))
    }

    fn exchange(&mut self, frame: &[u8]) -> Result<Vec<u8>> {
        self.stream.write_all(frame)?;
        let mut prefix = [0; LENGTH_PREFIX];
        self.stream.read_exact(&mut prefix)?;
        let mut reply = vec![0; frame_len(prefix, DEFAULT_FRAME_LIMIT)?];
        self.stream.read_exact(&mut reply)?;
        Ok(reply)
    }
}

pub fn four_letter_word(address: SocketAddr, word: &str) -> io::Result<String> {
    let mut stream = dial(address)?;
    stream.write_all(word.as_bytes())?;
    io::read_to_string(stream)
}

fn dial(address: SocketAddr) -> io::Result<TcpStream> {
    let stream = TcpStream::connect_timeout(&address, TIMEOUT)?;
    stream.set_nodelay(true)?;
    stream.set_read_timeout(Some(TIMEOUT))?;
    Ok(stream)
}
