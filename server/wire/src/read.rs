use crate::{List, Malformed, MultiHeader, OpCode, Reader, Record};

/// A request that a member answers from its own tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Read<'a> {
    Exists { path: &'a [u8], watch: bool },
    GetData { path: &'a [u8], watch: bool },
    GetChildren { path: &'a [u8], watch: bool, with_stat: bool },
    GetAcl { path: &'a [u8] },
    GetAllChildrenNumber { path: &'a [u8] },
    GetEphemerals { prefix: &'a [u8] },
    Multi(List<'a, ReadOp<'a>>),
    WhoAmI,
}

impl<'a> Read<'a> {
    pub fn opcode(&self) -> OpCode {
        match self {
            Self::Exists { .. } => OpCode::Exists,
            Self::GetData { .. } => OpCode::GetData,
            Self::GetChildren { with_stat: false, .. } => OpCode::GetChildren,
            Self::GetChildren { with_stat: true, .. } => OpCode::GetChildren2,
            Self::GetAcl { .. } => OpCode::GetAcl,
            Self::GetAllChildrenNumber { .. } => OpCode::GetAllChildrenNumber,
            Self::GetEphemerals { .. } => OpCode::GetEphemerals,
            Self::Multi(_) => OpCode::MultiRead,
            Self::WhoAmI => OpCode::WhoAmI,
        }
    }

    #[inline]
    pub(crate) fn read_body(opcode: OpCode, reader: &mut Reader<'a>) -> Result<Self, Malformed> {
        Ok(match opcode {
            OpCode::Exists => Self::Exists { path: reader.read()?, watch: reader.read()? },
            OpCode::GetData => Self::GetData { path: reader.read()?, watch: reader.read()? },
            OpCode::GetChildren | OpCode::GetChildren2 => {
                let (path, watch) = reader.read()?;
                Self::GetChildren { path, watch, with_stat: opcode == OpCode::GetChildren2 }
            }
            OpCode::GetAcl => Self::GetAcl { path: reader.read()? },
            OpCode::GetAllChildrenNumber => Self::GetAllChildrenNumber { path: reader.read()? },
            OpCode::GetEphemerals => Self::GetEphemerals { prefix: reader.bytes_or_empty()? },
            OpCode::MultiRead => Self::Multi(List::read_multi(reader)?),
            OpCode::WhoAmI => Self::WhoAmI,
            _ => return Err(Malformed),
        })
    }

    pub(crate) fn put_body(&self, out: &mut Vec<u8>) {
        match *self {
            Self::Exists { path, watch }
            | Self::GetData { path, watch }
            | Self::GetChildren { path, watch, .. } => {
                (path, watch).put(out);
            }
            Self::GetAcl { path } | Self::GetAllChildrenNumber { path } => path.put(out),
            Self::GetEphemerals { prefix } => prefix.put(out),
            Self::Multi(ops) => ops.put_multi(out),
            Self::WhoAmI => {}
        }
    }
}

/// An item of a multiRead. It cannot set a watch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReadOp<'a> {
    GetData { path: &'a [u8] },
    GetChildren { path: &'a [u8] },
}

impl<'a> From<ReadOp<'a>> for Read<'a> {
    fn from(op: ReadOp<'a>) -> Self {
        match op {
            ReadOp::GetData { path } => Self::GetData { path, watch: false },
            ReadOp::GetChildren { path } => Self::GetChildren { path, watch: false, with_stat: false },
        }
    }
}

impl<'a> Record<'a> for ReadOp<'a> {
    fn read(reader: &mut Reader<'a>) -> Result<Self, Malformed> {
        let (header, path, _watch): (MultiHeader, _, bool) = reader.read()?;
        match header.opcode()? {
            OpCode::GetData => Ok(Self::GetData { path }),
            OpCode::GetChildren => Ok(Self::GetChildren { path }),
            _ => Err(Malformed),
        }
    }

    fn put(&self, out: &mut Vec<u8>) {
        let read = Read::from(*self);
        MultiHeader::request(read.opcode()).put(out);
        read.put_body(out);
    }
}
