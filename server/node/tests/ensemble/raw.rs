//! A client that does exactly what a test tells it to, and never reconnects.

use std::{
    io::{Read, Write},
    net::TcpStream,
};

use zabra_wire::{ConnectRequest, ConnectResponse, ReplyHeader, Request, Xid};

use crate::support::PATIENCE;

pub struct Raw {
    stream: TcpStream,
    last_xid: i32,
    pub session: ConnectResponse,
}

impl Raw {
    pub fn connect(address: &str) -> Self {
        let request = ConnectRequest { timeout_ms: 30_000, ..Default::default() };
        Self::handshake(address, request).expect("a session")
    }

    /// `None` if the server closes without a word.
    pub fn handshake(address: &str, request: ConnectRequest) -> Option<Self> {
        let stream = TcpStream::connect(address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let (mut raw, mut bytes) = (Self { stream, last_xid: 0, session: Default::default() }, Vec::new());
        request.encode(&mut bytes);
        raw.send_bytes(&bytes);
        raw.session = ConnectResponse::decode(&raw.frame()?).unwrap();
        Some(raw)
    }

    /// What resumes this session.
    pub fn resumption(&self) -> ConnectRequest {
        let ConnectResponse { timeout_ms, session, password, .. } = self.session;
        ConnectRequest { timeout_ms, session, password, ..Default::default() }
    }

    pub fn send(&mut self, requests: &[Request<'_>]) {
        let mut bytes = Vec::new();
        for request in requests {
            self.last_xid += 1;
            request.encode(Xid(self.last_xid), &mut bytes);
        }
        self.send_bytes(&bytes);
    }

    pub fn send_bytes(&mut self, bytes: &[u8]) {
        self.stream.write_all(bytes).unwrap();
    }

    /// `None` once the server has closed.
    pub fn receive(&mut self) -> Option<(ReplyHeader, Vec<u8>)> {
        let frame = self.frame()?;
        let (header, body) = ReplyHeader::decode(&frame).unwrap();
        Some((header, body.to_vec()))
    }

    pub fn call(&mut self, request: Request<'_>) -> (ReplyHeader, Vec<u8>) {
        self.send(&[request]);
        self.receive().expect("a reply")
    }

    fn frame(&mut self) -> Option<Vec<u8>> {
        let mut length = [0; 4];
        match self.stream.read_exact(&mut length) {
            Err(error) if error.kind() == std::io::ErrorKind::WouldBlock => {
                panic!("neither a reply nor a close")
            }
            outcome => outcome.ok()?,
        }
        let mut frame = vec![0; u32::from_be_bytes(length) as usize];
        self.stream.read_exact(&mut frame).ok().map(|()| frame)
    }
}

pub fn four_letter_word(address: &str, word: &str) -> String {
    let (mut stream, mut answer) = (TcpStream::connect(address).unwrap(), String::new());
    writeln!(stream, "{word}").unwrap();
    stream.read_to_string(&mut answer).unwrap();
    answer
}
