//! The requests whose replies have a body, with those bodies in owned form.

use bytes::Bytes;
use zabra_wire::{Acl, Id, OpCode, Perms, Read, Request, Response, Stat};

use crate::{Client, Error, Result};

/// The body of a successful reply. Each accessor fails unless the request has that kind of reply.
pub struct Answer {
    pub(crate) opcode: OpCode,
    pub(crate) body: Bytes,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AclEntry {
    pub scheme: String,
    pub id: String,
    pub perms: Perms,
}

pub struct Children {
    /// Sorted.
    pub names: Vec<String>,
    pub stat: Stat,
}

impl AclEntry {
    pub fn as_wire(&self) -> Acl<'_> {
        Acl { perms: self.perms, id: Id { scheme: self.scheme.as_bytes(), id: self.id.as_bytes() } }
    }
}

impl From<Acl<'_>> for AclEntry {
    fn from(Acl { perms, id }: Acl<'_>) -> Self {
        Self { scheme: text(id.scheme), id: text(id.id), perms }
    }
}

impl Answer {
    pub fn response(&self) -> Result<Response<'_>> {
        Ok(Response::decode(self.opcode, &self.body)?)
    }

    pub fn stat(&self) -> Result<Stat> {
        match self.response()? {
            Response::Stat(stat)
            | Response::Data { stat, .. }
            | Response::Acl { stat, .. }
            | Response::Names { stat: Some(stat), .. }
            | Response::Path { stat: Some(stat), .. } => Ok(stat),
            _ => Err(Error::Protocol),
        }
    }

    pub fn data(&self) -> Result<Option<&[u8]>> {
        let Response::Data { data, .. } = self.response()? else { return Err(Error::Protocol) };
        Ok(data)
    }

    pub fn path(&self) -> Result<String> {
        let Response::Path { path, .. } = self.response()? else { return Err(Error::Protocol) };
        Ok(text(path))
    }

    /// Sorted.
    pub fn names(&self) -> Result<Vec<String>> {
        let Response::Names { names, .. } = self.response()? else { return Err(Error::Protocol) };
        let mut names: Vec<_> = names.iter().map(text).collect();
        names.sort_unstable();
        Ok(names)
    }

    pub fn acl(&self) -> Result<Vec<AclEntry>> {
        let Response::Acl { acl, .. } = self.response()? else { return Err(Error::Protocol) };
        Ok(acl.iter().map(AclEntry::from).collect())
    }

    pub fn number(&self) -> Result<i32> {
        let Response::Number(number) = self.response()? else { return Err(Error::Protocol) };
        Ok(number)
    }

    /// Each scheme with its user.
    pub fn identities(&self) -> Result<Vec<(String, String)>> {
        let Response::Identities(ids) = self.response()? else { return Err(Error::Protocol) };
        Ok(ids.iter().map(|id| (text(id.scheme), text(id.id))).collect())
    }
}

impl Client {
    pub async fn get(&self, path: &str, watch: bool) -> Result<Answer> {
        self.call(Request::get_data(path.as_bytes(), watch)).await
    }

    pub async fn stat(&self, path: &str, watch: bool) -> Result<Stat> {
        self.call(Request::exists(path.as_bytes(), watch)).await?.stat()
    }

    pub async fn children(&self, path: &str, watch: bool) -> Result<Children> {
        let read = Read::GetChildren { path: path.as_bytes(), watch, with_stat: true };
        let answer = self.call(Request::Read(read)).await?;
        Ok(Children { names: answer.names()?, stat: answer.stat()? })
    }

    pub async fn acl(&self, path: &str) -> Result<Answer> {
        self.call(Request::Read(Read::GetAcl { path: path.as_bytes() })).await
    }
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
