//! The entries of Apache's log. They hold results, not requests.

use zabra_base::{WallTime, Zxid};
use zabra_wire::{Acl, List, Reader, SessionId};

use crate::{Fault, state::DIGEST_VERSION};

const DIGEST_BYTES: usize = 12;

pub struct Txn<'a> {
    pub session: SessionId,
    pub zxid: Zxid,
    pub time: WallTime,
    /// Several for a multi. If one has failed, none takes effect.
    pub changes: Vec<Change<'a>>,
    /// Of the tree after this entry.
    pub digest: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Persistent,
    Ephemeral,
    Container,
    Ttl { millis: u64 },
}

#[derive(Clone, Copy)]
pub enum Change<'a> {
    OpenSession {
        timeout_ms: i32,
    },
    /// Releases before 3.6 list no ephemerals.
    CloseSession {
        ephemerals: List<'a, &'a [u8]>,
    },
    /// `parent_counter` is how many children the parent has now had.
    Create {
        path: &'a [u8],
        data: Option<&'a [u8]>,
        acl: List<'a, Acl<'a>>,
        kind: Kind,
        parent_counter: Option<i32>,
    },
    Delete {
        path: &'a [u8],
    },
    SetData {
        path: &'a [u8],
        data: Option<&'a [u8]>,
        version: i32,
    },
    SetAcl {
        path: &'a [u8],
        acl: List<'a, Acl<'a>>,
        version: i32,
    },
    Check {
        path: &'a [u8],
        version: i32,
    },
    Failed {
        code: i32,
    },
}

mod code {
    pub const CLOSE_SESSION: i32 = -11;
    pub const OPEN_SESSION: i32 = -10;
    pub const ERROR: i32 = -1;
    pub const CREATE: i32 = 1;
    pub const DELETE: i32 = 2;
    pub const SET_DATA: i32 = 5;
    pub const SET_ACL: i32 = 7;
    pub const CHECK: i32 = 13;
    pub const MULTI: i32 = 14;
    pub const CREATE2: i32 = 15;
    pub const RECONFIG: i32 = 16;
    pub const CREATE_CONTAINER: i32 = 19;
    pub const DELETE_CONTAINER: i32 = 20;
    pub const CREATE_TTL: i32 = 21;
}

impl<'a> Txn<'a> {
    pub(crate) fn decode(payload: &'a [u8]) -> Result<Self, Fault> {
        let mut reader = Reader::new(payload);
        let (session, _xid, zxid, time): (_, i32, _, _) = reader.read()?;
        let changes = match reader.read()? {
            code::MULTI => {
                let items: List<'_, (i32, &[u8])> = reader.read()?;
                items
                    .iter()
                    .map(|(kind, body)| Change::read(kind, &mut Reader::new(body)))
                    .collect::<Result<_, _>>()?
            }
            kind => vec![Change::read(kind, &mut reader)?],
        };
        Ok(Self { session, zxid, time: WallTime(time), changes, digest: digest(reader) })
    }

    pub fn has_failed(&self) -> bool {
        self.changes.iter().any(|change| matches!(change, Change::Failed { .. }))
    }
}

/// The digest, if that is all that is left.
fn digest(mut reader: Reader<'_>) -> Option<u64> {
    match (reader.rest().len(), reader.read()) {
        (DIGEST_BYTES, Ok((DIGEST_VERSION, value))) => Some(value),
        _ => None,
    }
}

impl<'a> Change<'a> {
    fn read(kind: i32, reader: &mut Reader<'a>) -> Result<Self, Fault> {
        Ok(match kind {
            code::OPEN_SESSION => Self::OpenSession { timeout_ms: reader.read()? },
            code::CLOSE_SESSION if reader.rest().is_empty() || digest(*reader).is_some() => {
                Self::CloseSession { ephemerals: List::default() }
            }
            code::CLOSE_SESSION => Self::CloseSession { ephemerals: reader.read()? },
            code::CREATE | code::CREATE2 | code::CREATE_CONTAINER | code::CREATE_TTL => {
                Self::read_create(kind, reader)?
            }
            code::DELETE | code::DELETE_CONTAINER => Self::Delete { path: reader.read()? },
            code::SET_DATA | code::RECONFIG => {
                Self::SetData { path: reader.read()?, data: reader.read()?, version: reader.read()? }
            }
            code::SET_ACL => {
                Self::SetAcl { path: reader.read()?, acl: reader.read()?, version: reader.read()? }
            }
            code::CHECK => Self::Check { path: reader.read()?, version: reader.read()? },
            code::ERROR => Self::Failed { code: reader.read()? },
            unknown => return Err(Fault::UnknownType(unknown)),
        })
    }

    fn read_create(code: i32, reader: &mut Reader<'a>) -> Result<Self, Fault> {
        let (path, data, acl) = reader.read()?;
        let is_ephemeral = matches!(code, code::CREATE | code::CREATE2) && reader.read()?;
        let parent_counter = reader.read().ok().filter(|&counter| counter != -1);
        let kind = match code {
            code::CREATE_CONTAINER => Kind::Container,
            code::CREATE_TTL => Kind::Ttl { millis: reader.read()? },
            _ if is_ephemeral => Kind::Ephemeral,
            _ => Kind::Persistent,
        };
        Ok(Self::Create { path, data, acl, kind, parent_counter })
    }
}
