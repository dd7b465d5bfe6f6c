use crate::{
    Create, CreateMode, Malformed, Op, OpCode, Read, Reader, Record, WatchRequest, Write, put_frame, record,
};

/// The number that a client gives a request, and that its reply repeats.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Xid(pub i32);

record!(Xid { 0 });

impl Xid {
    pub const NOTIFICATION: Self = Self(-1);
    pub const PING: Self = Self(-2);
    pub const AUTH: Self = Self(-4);
    pub const SET_WATCHES: Self = Self(-8);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RequestHeader {
    pub xid: Xid,
    pub opcode: i32,
}

record!(RequestHeader { xid, opcode });

/// It has no `Debug`, because it may hold a password.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Request<'a> {
    Read(Read<'a>),
    Write(Write<'a>),
    Watch(WatchRequest<'a>),
    Sync { path: &'a [u8] },
    Ping,
    Auth { scheme: &'a [u8], credential: &'a [u8] },
    Sasl { token: &'a [u8] },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RequestError {
    /// The server closes the connection.
    #[error("the request is shorter than its header")]
    NoHeader,
    /// The server answers `Unimplemented` with [`Reply::NO_ZXID`](crate::Reply::NO_ZXID), and closes.
    #[error("the opcode {} is unknown", .0.opcode)]
    UnknownOpCode(RequestHeader),
    /// The server answers `MarshallingError`, and goes on.
    #[error("the body does not fit the opcode {}", .0.opcode)]
    Malformed(RequestHeader),
}

impl<'a> Request<'a> {
    /// Reads a frame, without its length prefix. Surplus bytes are ignored.
    #[inline]
    pub fn decode(frame: &'a [u8]) -> Result<(Xid, Self), RequestError> {
        let mut reader = Reader::new(frame);
        let header: RequestHeader = reader.read().map_err(|_| RequestError::NoHeader)?;
        let opcode = OpCode::from_code(header.opcode).filter(|opcode| *opcode != OpCode::Check);
        let opcode = opcode.ok_or(RequestError::UnknownOpCode(header))?;
        let request = Self::read_body(opcode, &mut reader).map_err(|_| RequestError::Malformed(header))?;
        Ok((header.xid, request))
    }

    #[inline]
    fn read_body(opcode: OpCode, reader: &mut Reader<'a>) -> Result<Self, Malformed> {
        use OpCode::*;
        Ok(match opcode {
            Exists | GetData | GetChildren | GetChildren2 | GetAcl | GetAllChildrenNumber | GetEphemerals
            | MultiRead | WhoAmI => Self::Read(Read::read_body(opcode, reader)?),
            Create | Create2 | CreateContainer | CreateTtl | Delete | SetData | SetAcl | Check | Multi
            | Reconfig | CloseSession => Self::Write(Write::read_body(opcode, reader)?),
            AddWatch | CheckWatches | RemoveWatches | SetWatches | SetWatches2 => {
                Self::Watch(WatchRequest::read_body(opcode, reader)?)
            }
            Sync => Self::Sync { path: reader.read()? },
            Ping => Self::Ping,
            Auth => {
                let _kind: i32 = reader.read()?;
                Self::Auth { scheme: reader.bytes_or_empty()?, credential: reader.bytes_or_empty()? }
            }
            Sasl => Self::Sasl { token: reader.bytes_or_empty()? },
        })
    }

    pub fn opcode(&self) -> OpCode {
        match self {
            Self::Read(read) => read.opcode(),
            Self::Write(write) => write.opcode(),
            Self::Watch(watch) => watch.opcode(),
            Self::Sync { .. } => OpCode::Sync,
            Self::Ping => OpCode::Ping,
            Self::Auth { .. } => OpCode::Auth,
            Self::Sasl { .. } => OpCode::Sasl,
        }
    }

    /// Appends a whole frame, with its length prefix.
    pub fn encode(&self, xid: Xid, out: &mut Vec<u8>) {
        put_frame(out, |out| self.encode_unframed(xid, out));
    }

    /// Appends what [`decode`](Self::decode) reads.
    pub fn encode_unframed(&self, xid: Xid, out: &mut Vec<u8>) {
        (xid, self.opcode()).put(out);
        match *self {
            Self::Read(read) => read.put_body(out),
            Self::Write(write) => write.put_body(out),
            Self::Watch(watch) => watch.put_body(out),
            Self::Sync { path } => path.put(out),
            Self::Ping => {}
            Self::Auth { scheme, credential } => (0_i32, scheme, credential).put(out),
            Self::Sasl { token } => token.put(out),
        }
    }

    /// A create with the open ACL.
    pub fn create(path: &'a [u8], data: &'a [u8], mode: CreateMode) -> Self {
        Self::Write(Write::Op(Op::Create(Create::new(path, data, mode))))
    }

    pub fn delete(path: &'a [u8], version: i32) -> Self {
        Self::Write(Write::Op(Op::Delete { path, version }))
    }

    pub fn set_data(path: &'a [u8], data: &'a [u8], version: i32) -> Self {
        Self::Write(Write::Op(Op::SetData { path, data: Some(data), version }))
    }

    pub fn get_data(path: &'a [u8], watch: bool) -> Self {
        Self::Read(Read::GetData { path, watch })
    }

    pub fn exists(path: &'a [u8], watch: bool) -> Self {
        Self::Read(Read::Exists { path, watch })
    }

    pub fn get_children(path: &'a [u8], watch: bool) -> Self {
        Self::Read(Read::GetChildren { path, watch, with_stat: false })
    }
}
