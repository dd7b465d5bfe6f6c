use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{SocketAddr, TcpStream},
    time::Duration,
};

use anyhow::Result;
use zabra_wire::{ConnectRequest, ConnectResponse, LENGTH_PREFIX, frame_len, put_frame};

const PATIENCE: Duration = Duration::from_secs(30);
const REPLY_LIMIT: usize = 1 << 24;

pub struct Connection(BufReader<TcpStream>);

impl Connection {
    pub fn open(address: SocketAddr, request: &ConnectRequest) -> Result<(Self, ConnectResponse)> {
        let stream = TcpStream::connect(address)?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        let mut frame = Vec::new();
        request.encode(&mut frame);
        (&stream).write_all(&frame)?;
        let mut connection = Self(BufReader::new(stream));
        let response = ConnectResponse::decode(&connection.receive()?)?;
        Ok((connection, response))
    }

    pub fn send(&mut self, requests: &[Vec<u8>]) -> Result<()> {
        let mut frames = Vec::new();
        requests.iter().for_each(|request| put_frame(&mut frames, |out| out.extend(request)));
        Ok(self.0.get_ref().write_all(&frames)?)
    }

    pub fn receive(&mut self) -> Result<Vec<u8>> {
        let mut prefix = [0; LENGTH_PREFIX];
        self.0.read_exact(&mut prefix)?;
        let mut frame = vec![0; frame_len(prefix, REPLY_LIMIT)?];
        self.0.read_exact(&mut frame)?;
        Ok(frame)
    }

    /// Whether the server closes the connection without sending more.
    pub fn closes(&mut self) -> bool {
        self.0
            .fill_buf()
            .map_or_else(|error| error.kind() == io::ErrorKind::ConnectionReset, <[u8]>::is_empty)
    }
}
