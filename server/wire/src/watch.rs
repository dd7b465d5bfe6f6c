use zabra_base::Zxid;

use crate::{List, Malformed, OpCode, Reader, Record, Reply, Xid, codec::coded_enum};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum WatchKind {
    /// Fires once, when the znode is created, changed or deleted.
    Data,
    /// Fires once, when the znode's children change or it is deleted.
    Children,
    /// Fires on everything that the two above fire on, and stays.
    Persistent,
    /// Fires when a znode of the subtree is created, changed or deleted, and stays.
    Recursive,
}

coded_enum! {
    /// The watches on a path that checkWatches or removeWatches means.
    pub enum WatchSelector {
        Children = 1,
        Data = 2,
        Any = 3,
        Persistent = 4,
        Recursive = 5,
    }
}

coded_enum! {
    pub enum EventType {
        Created = 1,
        Deleted = 2,
        DataChanged = 3,
        ChildrenChanged = 4,
    }
}

/// The watches that a client had on its last connection.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SetWatches<'a> {
    /// The last zxid that the client saw.
    pub relative_zxid: i64,
    pub data: List<'a, &'a [u8]>,
    /// Data watches on znodes that did not exist.
    pub exist: List<'a, &'a [u8]>,
    pub children: List<'a, &'a [u8]>,
    pub persistent: List<'a, &'a [u8]>,
    pub recursive: List<'a, &'a [u8]>,
}

/// A request about the connection's watches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WatchRequest<'a> {
    Add { path: &'a [u8], recursive: bool },
    Check { path: &'a [u8], selector: WatchSelector },
    Remove { path: &'a [u8], selector: WatchSelector },
    Set(SetWatches<'a>),
}

impl<'a> WatchRequest<'a> {
    pub fn opcode(&self) -> OpCode {
        match self {
            Self::Add { .. } => OpCode::AddWatch,
            Self::Check { .. } => OpCode::CheckWatches,
            Self::Remove { .. } => OpCode::RemoveWatches,
            Self::Set(set) if set.persistent.is_empty() && set.recursive.is_empty() => OpCode::SetWatches,
            Self::Set(_) => OpCode::SetWatches2,
        }
    }

    pub(crate) fn read_body(opcode: OpCode, reader: &mut Reader<'a>) -> Result<Self, Malformed> {
        Ok(match opcode {
            OpCode::AddWatch => match (reader.bytes_or_empty()?, reader.read()?) {
                (path, mode @ (0_i32 | 1)) => Self::Add { path, recursive: mode == 1 },
                _ => return Err(Malformed),
            },
            OpCode::CheckWatches => Self::Check { path: reader.bytes_or_empty()?, selector: reader.read()? },
            OpCode::RemoveWatches => {
                Self::Remove { path: reader.bytes_or_empty()?, selector: reader.read()? }
            }
            _ => {
                let (relative_zxid, data, exist, children) = reader.read()?;
                let (persistent, recursive) =
                    if opcode == OpCode::SetWatches2 { reader.read()? } else { Default::default() };
                Self::Set(SetWatches { relative_zxid, data, exist, children, persistent, recursive })
            }
        })
    }

    pub(crate) fn put_body(&self, out: &mut Vec<u8>) {
        match *self {
            Self::Add { path, recursive } => (path, i32::from(recursive)).put(out),
            Self::Check { path, selector } | Self::Remove { path, selector } => (path, selector).put(out),
            Self::Set(set) => {
                (set.relative_zxid, set.data, set.exist, set.children).put(out);
                if self.opcode() == OpCode::SetWatches2 {
                    (set.persistent, set.recursive).put(out);
                }
            }
        }
    }
}

/// Tells a client that a watch has fired.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Notification<'a> {
    /// The write that fired the watch. Unknown for a change that a client missed while it was away.
    pub zxid: Option<Zxid>,
    pub event: EventType,
    pub path: &'a [u8],
}

impl<'a> Notification<'a> {
    const STATE_CONNECTED: i32 = 3;

    pub fn encode(&self, out: &mut Vec<u8>) {
        let reply = Reply { xid: Xid::NOTIFICATION, zxid: self.zxid.unwrap_or(Reply::NO_ZXID) };
        reply.ok((self.event, Self::STATE_CONNECTED, self.path), out);
    }

    /// Reads what follows a header with [`Xid::NOTIFICATION`].
    pub fn decode(zxid: Zxid, body: &'a [u8]) -> Result<Self, Malformed> {
        let (event, _state, path): (_, i32, _) = Reader::new(body).read()?;
        Ok(Self { zxid: (zxid != Reply::NO_ZXID).then_some(zxid), event, path })
    }
}
