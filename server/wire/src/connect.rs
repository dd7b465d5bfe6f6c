//! The first frame in each direction.

use std::fmt;

use zabra_base::Zxid;

use crate::{Malformed, Reader, Record, put_frame, record};

const PROTOCOL_VERSION: i32 = 0;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SessionId(pub u64);

record!(SessionId { 0 });

impl SessionId {
    /// Asks for a new session, and owns the znodes that are not ephemeral.
    pub const NONE: Self = Self(0);
}

impl fmt::Display for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}

impl fmt::Debug for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// What proves that a client owns a session.
#[derive(Clone, Copy, Default, Eq)]
pub struct Password(pub [u8; 16]);

record!(Password { 0 });

/// One comparison of whole words, so that its duration says nothing about a matching prefix.
impl PartialEq for Password {
    fn eq(&self, other: &Self) -> bool {
        std::hint::black_box(u128::from_ne_bytes(self.0) ^ u128::from_ne_bytes(other.0)) == 0
    }
}

impl fmt::Debug for Password {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Password(..)")
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ConnectRequest {
    pub last_zxid_seen: Zxid,
    pub timeout_ms: i32,
    pub session: SessionId,
    /// All zeros if the client sent anything but 16 bytes.
    pub password: Password,
    /// Whether the client accepts a read-only server. Old clients do not say.
    pub read_only: Option<bool>,
}

impl ConnectRequest {
    pub fn decode(frame: &[u8]) -> Result<Self, Malformed> {
        let mut reader = Reader::new(frame);
        let (_version, last_zxid_seen, timeout_ms, session): (i32, i64, _, _) = reader.read()?;
        let last_zxid_seen = Zxid::from_bits(last_zxid_seen.try_into().unwrap_or(0));
        let (password, read_only) = read_tail(reader)?;
        Ok(Self { last_zxid_seen, timeout_ms, session, password, read_only })
    }

    pub fn encode(&self, out: &mut Vec<u8>) {
        put_frame(out, |out| {
            (PROTOCOL_VERSION, self.last_zxid_seen, self.timeout_ms, self.session).put(out);
            put_tail(self.password, self.read_only, out);
        });
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ConnectResponse {
    pub timeout_ms: i32,
    pub session: SessionId,
    pub password: Password,
    /// Whether the server is read-only. Must be present exactly when the request's flag was.
    pub read_only: Option<bool>,
}

impl ConnectResponse {
    /// Tells a client that its session is gone for good.
    pub fn expired(request: &ConnectRequest) -> Self {
        Self { read_only: request.read_only.map(|_| false), ..Self::default() }
    }

    pub fn is_expired(&self) -> bool {
        self.timeout_ms <= 0
    }

    pub fn decode(frame: &[u8]) -> Result<Self, Malformed> {
        let mut reader = Reader::new(frame);
        let (_version, timeout_ms, session): (i32, _, _) = reader.read()?;
        let (password, read_only) = read_tail(reader)?;
        Ok(Self { timeout_ms, session, password, read_only })
    }

    pub fn encode(&self, out: &mut Vec<u8>) {
        put_frame(out, |out| {
            (PROTOCOL_VERSION, self.timeout_ms, self.session).put(out);
            put_tail(self.password, self.read_only, out);
        });
    }
}

fn read_tail(mut reader: Reader<'_>) -> Result<(Password, Option<bool>), Malformed> {
    let password = reader.read::<Option<&[u8]>>()?.and_then(|bytes| bytes.try_into().ok());
    Ok((Password(password.unwrap_or_default()), reader.read().ok()))
}

fn put_tail(password: Password, read_only: Option<bool>, out: &mut Vec<u8>) {
    password.0.as_slice().put(out);
    out.extend(read_only.map(u8::from));
}
