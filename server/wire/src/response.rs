//! The bodies of replies, as a client reads them.

use crate::{Acl, ErrorCode, Id, List, Malformed, MultiHeader, OpCode, Reader, Stat, reply::read_error};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Response<'a> {
    Empty,
    /// Of create and sync. Only a plain create and a sync lack the Stat.
    Path {
        path: &'a [u8],
        stat: Option<Stat>,
    },
    /// Of exists, setData and setACL.
    Stat(Stat),
    /// Of getData and reconfig.
    Data {
        data: Option<&'a [u8]>,
        stat: Stat,
    },
    /// Of getChildren and getEphemerals. Only getChildren2 has the Stat.
    Names {
        names: List<'a, &'a [u8]>,
        stat: Option<Stat>,
    },
    Acl {
        acl: List<'a, Acl<'a>>,
        stat: Stat,
    },
    /// Of getAllChildrenNumber; and of addWatch, where it is zero.
    Number(i32),
    Identities(List<'a, Id<'a>>),
    SaslToken(Option<&'a [u8]>),
    Multi(Vec<OpResult<'a>>),
}

/// What became of one item of a multi or multiRead.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum OpResult<'a> {
    Done(OpCode, Response<'a>),
    Failed(ErrorCode),
    /// It would have succeeded, but a later item failed.
    Undone,
}

impl<'a> Response<'a> {
    /// Reads the body of a successful reply to a request with this opcode. It must be all of `body`.
    pub fn decode(opcode: OpCode, body: &'a [u8]) -> Result<Self, Malformed> {
        let mut reader = Reader::new(body);
        let response = match opcode {
            OpCode::Multi | OpCode::MultiRead => Self::read_multi(&mut reader)?,
            _ => Self::read_single(opcode, &mut reader)?,
        };
        if reader.rest().is_empty() { Ok(response) } else { Err(Malformed) }
    }

    fn read_single(opcode: OpCode, reader: &mut Reader<'a>) -> Result<Self, Malformed> {
        use OpCode::*;
        Ok(match opcode {
            Create | Sync => Self::Path { path: reader.read()?, stat: None },
            Create2 | CreateContainer | CreateTtl => {
                Self::Path { path: reader.read()?, stat: Some(reader.read()?) }
            }
            Exists | SetData | SetAcl => Self::Stat(reader.read()?),
            GetData | Reconfig => Self::Data { data: reader.read()?, stat: reader.read()? },
            GetChildren | GetEphemerals => Self::Names { names: reader.read()?, stat: None },
            GetChildren2 => Self::Names { names: reader.read()?, stat: Some(reader.read()?) },
            GetAcl => Self::Acl { acl: reader.read()?, stat: reader.read()? },
            GetAllChildrenNumber | AddWatch => Self::Number(reader.read()?),
            WhoAmI => Self::Identities(reader.read()?),
            Sasl => Self::SaslToken(reader.read()?),
            Delete | Check | Ping | CheckWatches | RemoveWatches | Auth | SetWatches | SetWatches2
            | CloseSession => Self::Empty,
            Multi | MultiRead => return Err(Malformed),
        })
    }

    fn read_multi(reader: &mut Reader<'a>) -> Result<Self, Malformed> {
        let mut results = Vec::new();
        loop {
            let header: MultiHeader = reader.read()?;
            results.push(match header {
                MultiHeader { done: true, .. } => return Ok(Self::Multi(results)),
                MultiHeader { kind: MultiHeader::FAILURE, .. } => {
                    read_error(reader)?.map_or(OpResult::Undone, OpResult::Failed)
                }
                _ => OpResult::Done(header.opcode()?, Self::read_single(header.opcode()?, reader)?),
            });
        }
    }
}
