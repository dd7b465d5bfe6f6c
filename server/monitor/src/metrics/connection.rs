//! The traffic of one client connection.

use std::{
    net::SocketAddr,
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use parking_lot::Mutex;
use zabra_base::Zxid;
use zabra_wire::{OpCode, SessionId, Xid};

use super::{Metrics, Totals, timer::micros};

/// Records one connection's traffic, for itself and for its member. It is listed until it is dropped.
pub struct Connection {
    metrics: Arc<Metrics>,
    key: u64,
    state: Arc<Mutex<ConnectionState>>,
}

#[derive(Clone, Copy)]
pub struct ConnectionState {
    pub remote: SocketAddr,
    pub secure: bool,
    pub established: SystemTime,
    pub session: Option<(SessionId, Duration)>,
    pub outstanding: u64,
    pub heard: Instant,
    pub traffic: Traffic,
}

/// What `crst` resets.
#[derive(Clone, Copy, Default)]
pub struct Traffic {
    pub received: u64,
    pub sent: u64,
    /// In microseconds, as is `last_latency`.
    pub latency: Totals,
    pub last_latency: u64,
    pub last_response: Option<SystemTime>,
    pub last_operation: Option<OpCode>,
    pub last_xid: Option<Xid>,
    pub last_zxid: Option<Zxid>,
}

/// Some replies that go out together, summed up without touching shared memory.
#[derive(Clone, Copy, Default)]
pub struct Replies {
    sizes: Totals,
    writes: u64,
    last: Option<(OpCode, Zxid, u64)>,
    last_xid: Option<Xid>,
}

impl Replies {
    #[inline]
    pub fn add(&mut self, operation: OpCode, xid: Xid, zxid: Zxid, size: usize) {
        use OpCode::*;
        self.sizes.add(Totals::of(size as u64, 1));
        self.writes += u64::from(matches!(
            operation,
            Create
                | Create2
                | CreateContainer
                | CreateTtl
                | Delete
                | SetData
                | SetAcl
                | Multi
                | Reconfig
                | CloseSession
        ));
        self.last = Some((operation, zxid, size as u64));
        // Pings and the like have fixed, negative xids.
        if xid.0 >= 0 {
            self.last_xid = Some(xid);
        }
    }
}

impl Metrics {
    pub fn connect(self: &Arc<Self>, remote: SocketAddr, secure: bool) -> Connection {
        let state = Arc::new(Mutex::new(ConnectionState {
            remote: SocketAddr::new(remote.ip().to_canonical(), remote.port()),
            secure,
            established: SystemTime::now(),
            session: None,
            outstanding: 0,
            heard: Instant::now(),
            traffic: Traffic::default(),
        }));
        let mut connections = self.connections.lock();
        let key = connections.last_key_value().map_or(0, |(last, _)| last + 1);
        connections.insert(key, state.clone());
        Connection { metrics: self.clone(), key, state }
    }

    pub fn connection_count(&self) -> usize {
        self.connections.lock().len()
    }

    /// Oldest first.
    pub fn connections(&self) -> Vec<ConnectionState> {
        self.connections.lock().values().map(|state| *state.lock()).collect()
    }

    pub fn outstanding_requests(&self) -> u64 {
        self.connections.lock().values().map(|state| state.lock().outstanding).sum()
    }

    pub(crate) fn reset_connections(&self) {
        self.connections.lock().values().for_each(|state| state.lock().traffic = Traffic::default());
    }
}

impl Connection {
    /// The handshake has succeeded. This counts its two packets.
    pub fn attached(&self, session: SessionId, timeout: Duration) {
        self.metrics.packets_received.increment();
        self.metrics.packets_sent.increment();
        let mut state = self.state.lock();
        state.session = Some((session, timeout));
        state.traffic.received += 1;
        state.traffic.sent += 1;
    }

    /// Requests have arrived. They are outstanding until they are [answered](Self::answered).
    pub fn received(&self, requests: u64, bytes: usize, now: Instant) {
        self.metrics.packets_received.add(requests);
        self.metrics.bytes_received.add(bytes as u64);
        let mut state = self.state.lock();
        state.heard = now;
        state.outstanding += requests;
        state.traffic.received += requests;
    }

    /// `latency` is how long the requests took, from their arrival.
    pub fn answered(&self, replies: &Replies, latency: Duration) {
        let Some((operation, zxid, last_size)) = replies.last else { return };
        let (metrics, count) = (&self.metrics, replies.sizes.count);
        metrics.packets_sent.add(count);
        metrics.response_bytes.add(replies.sizes.sum);
        metrics.response_size.add(replies.sizes, last_size);
        metrics.latency.observe(micros(latency), count);
        metrics.read_latency.observe(latency, count - replies.writes);
        metrics.update_latency.observe(latency, replies.writes);

        let mut state = self.state.lock();
        state.outstanding = state.outstanding.saturating_sub(count);
        let traffic = &mut state.traffic;
        traffic.sent += count;
        traffic.latency.add(Totals::of(micros(latency), count));
        traffic.last_latency = micros(latency);
        traffic.last_response = Some(SystemTime::now());
        traffic.last_operation = Some(operation);
        traffic.last_xid = replies.last_xid.or(traffic.last_xid);
        traffic.last_zxid = Some(zxid);
    }

    /// Watch events have been sent.
    pub fn notified(&self, events: u64, bytes: usize) {
        self.metrics.packets_sent.add(events);
        self.metrics.watch_bytes.add(bytes as u64);
        self.state.lock().traffic.sent += events;
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.metrics.connections.lock().remove(&self.key);
    }
}

impl Traffic {
    /// Apache's abbreviation of the last operation.
    pub fn last_operation_name(&self) -> &'static str {
        use OpCode::*;
        match self.last_operation {
            Some(Create | Create2 | CreateContainer | CreateTtl) => "CREA",
            Some(Delete) => "DELE",
            Some(Exists) => "EXIS",
            Some(GetData) => "GETD",
            Some(SetData) => "SETD",
            Some(GetAcl) => "GETA",
            Some(SetAcl) => "SETA",
            Some(GetChildren | GetChildren2) => "GETC",
            Some(GetAllChildrenNumber) => "GETACN",
            Some(GetEphemerals) => "GETE",
            Some(Sync) => "SYNC",
            Some(Ping) => "PING",
            Some(Multi) => "MULT",
            Some(MultiRead) => "MLTR",
            Some(Reconfig) => "RECO",
            Some(SetWatches) => "SETW",
            Some(SetWatches2) => "STW2",
            Some(AddWatch) => "ADDW",
            Some(CheckWatches) => "CHKW",
            Some(RemoveWatches) => "REMW",
            Some(WhoAmI) => "HOMI",
            Some(CloseSession) => "CLOS",
            None if self.sent > 0 => "SESS",
            Some(Check | Auth | Sasl) | None => "NA",
        }
    }
}
