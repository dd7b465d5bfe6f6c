use crate::{Acl, List, Malformed, Op, OpCode, Reader, Record, record};

/// A request that goes through the log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Write<'a> {
    Op(Op<'a>),
    Multi(List<'a, Op<'a>>),
    SetAcl { path: &'a [u8], acl: List<'a, Acl<'a>>, version: i32 },
    Reconfig(Reconfig<'a>),
    CloseSession,
}

/// A change of members. Each list is comma-separated text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reconfig<'a> {
    pub joining: Option<&'a [u8]>,
    pub leaving: Option<&'a [u8]>,
    /// Replaces the members, in which case the other lists are ignored.
    pub new_members: Option<&'a [u8]>,
    /// The version that the change is based on, or -1 for any.
    pub from_config: i64,
}

record!(Reconfig<'a> { joining, leaving, new_members, from_config });

impl<'a> Write<'a> {
    pub fn opcode(&self) -> OpCode {
        match self {
            Self::Op(op) => op.opcode(),
            Self::Multi(_) => OpCode::Multi,
            Self::SetAcl { .. } => OpCode::SetAcl,
            Self::Reconfig(_) => OpCode::Reconfig,
            Self::CloseSession => OpCode::CloseSession,
        }
    }

    #[inline]
    pub(crate) fn read_body(opcode: OpCode, reader: &mut Reader<'a>) -> Result<Self, Malformed> {
        Ok(match opcode {
            OpCode::Multi => Self::Multi(List::read_multi(reader)?),
            OpCode::SetAcl => {
                Self::SetAcl { path: reader.bytes_or_empty()?, acl: reader.read()?, version: reader.read()? }
            }
            OpCode::Reconfig => Self::Reconfig(reader.read()?),
            OpCode::CloseSession => Self::CloseSession,
            _ => Self::Op(Op::read_body(opcode, reader)?),
        })
    }

    pub(crate) fn put_body(&self, out: &mut Vec<u8>) {
        match *self {
            Self::Op(op) => op.put_body(out),
            Self::Multi(ops) => ops.put_multi(out),
            Self::SetAcl { path, acl, version } => (path, acl, version).put(out),
            Self::Reconfig(reconfig) => reconfig.put(out),
            Self::CloseSession => {}
        }
    }
}
