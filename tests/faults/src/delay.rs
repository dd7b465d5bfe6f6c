//! A TCP proxy that holds all bytes back, in each direction. Not every kernel has netem.

use std::{
    io::{self, Read, Write},
    net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream},
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

const CHUNK: usize = 16 << 10;
const CHUNKS_IN_FLIGHT: usize = 1024;

/// Returns the proxy's address. It runs until the process ends.
pub fn proxy(on: Ipv4Addr, target: SocketAddr, delay: Duration) -> io::Result<SocketAddr> {
    let listener = TcpListener::bind((on, 0))?;
    let address = listener.local_addr()?;
    thread::spawn(move || {
        for near in listener.incoming().flatten() {
            // If the target is down, the caller sees its connection close.
            TcpStream::connect(target)
                .and_then(|far| carry(&near, &far, delay).and(carry(&far, &near, delay)))
                .ok();
        }
    });
    Ok(address)
}

fn carry(from: &TcpStream, to: &TcpStream, delay: Duration) -> io::Result<()> {
    let (mut from, mut to) = (from.try_clone()?, to.try_clone()?);
    to.set_nodelay(true)?;
    let (sender, in_flight) = mpsc::sync_channel(CHUNKS_IN_FLIGHT);
    thread::spawn(move || {
        let mut buffer = [0; CHUNK];
        while let Ok(length @ 1..) = from.read(&mut buffer)
            && sender.send((Instant::now() + delay, buffer[..length].to_vec())).is_ok()
        {}
    });
    thread::spawn(move || {
        let carried = in_flight.iter().try_for_each(|(due, bytes): (Instant, Vec<u8>)| {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            to.write_all(&bytes)
        });
        to.shutdown(Shutdown::Both).and(carried)
    });
    Ok(())
}
