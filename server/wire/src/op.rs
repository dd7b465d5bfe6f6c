//! The operations that can be part of a multi.

use crate::{
    Acl, ErrorCode, List, Malformed, OpCode, Reader, Record,
    codec::{NULL, coded_enum},
    record,
};

/// The expected version that matches every version.
pub const ANY_VERSION: i32 = -1;

coded_enum! {
    pub enum CreateMode {
        Persistent = 0,
        Ephemeral = 1,
        PersistentSequential = 2,
        EphemeralSequential = 3,
        Container = 4,
        Ttl = 5,
        TtlSequential = 6,
    }
}

impl CreateMode {
    pub fn is_ephemeral(self) -> bool {
        matches!(self, Self::Ephemeral | Self::EphemeralSequential)
    }

    pub fn is_sequential(self) -> bool {
        matches!(self, Self::PersistentSequential | Self::EphemeralSequential | Self::TtlSequential)
    }

    pub fn has_ttl(self) -> bool {
        matches!(self, Self::Ttl | Self::TtlSequential)
    }
}

/// Which of the four opcodes asks for the create. All but the first are answered with a Stat.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CreateForm {
    Plain,
    WithStat,
    Container,
    Ttl { millis: i64 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Create<'a> {
    pub path: &'a [u8],
    pub data: Option<&'a [u8]>,
    pub acl: List<'a, Acl<'a>>,
    /// The code of a [`CreateMode`], if the request is valid.
    pub flags: i32,
    pub form: CreateForm,
}

impl<'a> Create<'a> {
    /// A create with the open ACL, answered with the path alone unless it makes a container.
    pub fn new(path: &'a [u8], data: &'a [u8], mode: CreateMode) -> Self {
        let form = if mode == CreateMode::Container { CreateForm::Container } else { CreateForm::Plain };
        Self { path, data: Some(data), acl: Acl::OPEN, flags: mode.code(), form }
    }

    pub fn mode(&self) -> Option<CreateMode> {
        CreateMode::from_code(self.flags)
    }

    /// Inside a multi, Apache lets the flags outrank the opcode.
    fn in_multi(self) -> Result<Self, Malformed> {
        let form = match (self.form, self.mode()) {
            (_, Some(CreateMode::Container)) => CreateForm::Container,
            (CreateForm::Ttl { .. }, Some(mode)) if mode.has_ttl() => self.form,
            (CreateForm::Ttl { .. }, _) => CreateForm::Plain,
            (form, Some(mode)) if !mode.has_ttl() => form,
            _ => return Err(Malformed),
        };
        Ok(Self { form, ..self })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op<'a> {
    Create(Create<'a>),
    Delete { path: &'a [u8], version: i32 },
    SetData { path: &'a [u8], data: Option<&'a [u8]>, version: i32 },
    Check { path: &'a [u8], version: i32 },
}

impl<'a> Op<'a> {
    pub fn opcode(&self) -> OpCode {
        match self {
            Self::Create(create) => match create.form {
                CreateForm::Plain => OpCode::Create,
                CreateForm::WithStat => OpCode::Create2,
                CreateForm::Container => OpCode::CreateContainer,
                CreateForm::Ttl { .. } => OpCode::CreateTtl,
            },
            Self::Delete { .. } => OpCode::Delete,
            Self::SetData { .. } => OpCode::SetData,
            Self::Check { .. } => OpCode::Check,
        }
    }

    pub fn path(&self) -> &'a [u8] {
        match *self {
            Self::Create(Create { path, .. })
            | Self::Delete { path, .. }
            | Self::SetData { path, .. }
            | Self::Check { path, .. } => path,
        }
    }

    #[inline]
    pub(crate) fn read_body(opcode: OpCode, reader: &mut Reader<'a>) -> Result<Self, Malformed> {
        let path = reader.read::<Option<_>>()?;
        if opcode == OpCode::SetData {
            // Apache takes a null path here for an invalid one, not for a malformed request.
            return Ok(Self::SetData {
                path: path.unwrap_or_default(),
                data: reader.read()?,
                version: reader.read()?,
            });
        }
        let path = path.ok_or(Malformed)?;
        match opcode {
            OpCode::Delete => return Ok(Self::Delete { path, version: reader.read()? }),
            OpCode::Check => return Ok(Self::Check { path, version: reader.read()? }),
            _ => {}
        }
        let (data, acl, flags) = reader.read()?;
        let form = match opcode {
            OpCode::Create => CreateForm::Plain,
            OpCode::Create2 => CreateForm::WithStat,
            OpCode::CreateContainer => CreateForm::Container,
            OpCode::CreateTtl => CreateForm::Ttl { millis: reader.read()? },
            _ => return Err(Malformed),
        };
        Ok(Self::Create(Create { path, data, acl, flags, form }))
    }

    pub(crate) fn put_body(&self, out: &mut Vec<u8>) {
        match *self {
            Self::Create(Create { path, data, acl, flags, form }) => {
                (path, data, acl, flags).put(out);
                if let CreateForm::Ttl { millis } = form {
                    millis.put(out);
                }
            }
            Self::Delete { path, version } | Self::Check { path, version } => (path, version).put(out),
            Self::SetData { path, data, version } => (path, data, version).put(out),
        }
    }
}

/// An operation as an item of a multi.
impl<'a> Record<'a> for Op<'a> {
    fn read(reader: &mut Reader<'a>) -> Result<Self, Malformed> {
        let opcode = reader.read::<MultiHeader>()?.opcode()?;
        // Here, unlike elsewhere, a null path or ACL makes the whole request malformed.
        let mut ahead = *reader;
        ahead.read::<&[u8]>()?;
        match Self::read_body(opcode, reader)? {
            Self::Create(_) if matches!(ahead.read::<(Option<&[u8]>, i32)>()?, (_, NULL)) => Err(Malformed),
            Self::Create(create) => create.in_multi().map(Self::Create),
            op => Ok(op),
        }
    }

    fn put(&self, out: &mut Vec<u8>) {
        MultiHeader::request(self.opcode()).put(out);
        self.put_body(out);
    }
}

/// Stands before each item of a multi and of its reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MultiHeader {
    pub(crate) kind: i32,
    pub(crate) done: bool,
    error: i32,
}

record!(MultiHeader { kind, done, error });

impl MultiHeader {
    pub(crate) const FAILURE: i32 = -1;
    pub const END: Self = Self { kind: -1, done: true, error: -1 };

    pub(crate) fn request(opcode: OpCode) -> Self {
        Self { kind: opcode.code(), done: false, error: -1 }
    }

    /// The result's body follows.
    pub fn success(opcode: OpCode) -> Self {
        Self { kind: opcode.code(), done: false, error: 0 }
    }

    /// A whole failed item. It has no error if it was undone because a later one failed.
    pub fn failure(error: Option<ErrorCode>) -> (Self, i32) {
        let error = error.map_or(0, ErrorCode::code);
        (Self { kind: Self::FAILURE, done: false, error }, error)
    }

    pub(crate) fn opcode(self) -> Result<OpCode, Malformed> {
        OpCode::from_code(self.kind).ok_or(Malformed)
    }
}
