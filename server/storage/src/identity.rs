//! Whose data a directory holds.

use bytes::{Buf, BufMut, Bytes, TryGetError};
use zabra_base::{Charter, DiskId, EnsembleId, MyId};

use crate::{Disk, Error, Result, dir::Dir, envelope::Envelope, name::Name};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    pub myid: MyId,
    pub disk: DiskId,
    /// Counts changes of the charter. The log directory takes each first, so a snapshot directory
    /// that is behind was interrupted, and one that is ahead shows that the log was rolled back.
    pub revision: u64,
    pub charter: Option<Charter>,
}

impl Identity {
    pub fn new(myid: MyId, disk: DiskId, charter: Option<Charter>) -> Self {
        Self { myid, disk, revision: 0, charter }
    }

    /// Reads the file `name`, and refuses it if it is another member's.
    pub fn load(dir: &Dir<impl Disk>, name: Name, myid: MyId) -> Result<Self> {
        let identity = Self::read(&dir.open(name)?, 0)?;
        if identity.myid != myid {
            return Err(Error::OtherMember { dir: dir.path().into(), found: identity.myid, expected: myid });
        }
        Ok(identity)
    }

    pub fn ensemble(&self) -> Option<EnsembleId> {
        self.charter.as_ref().map(|charter| charter.ensemble)
    }
}

impl Envelope for Identity {
    const MAGIC: &[u8; 8] = b"ZABRA-ID";

    fn put_body(&self, out: &mut Vec<u8>) {
        out.put_u64_le(self.myid.0);
        out.put_u64_le(self.disk.0);
        out.put_u64_le(self.revision);
        if let Some(charter) = &self.charter {
            out.put_u64_le(charter.ensemble.0);
            out.put_slice(&charter.membership);
        }
    }

    fn get_body(body: &mut Bytes) -> Result<Self, TryGetError> {
        Ok(Self {
            myid: MyId(body.try_get_u64_le()?),
            disk: DiskId(body.try_get_u64_le()?),
            revision: body.try_get_u64_le()?,
            charter: (body.try_get_u64_le().ok())
                .map(|ensemble| Charter { ensemble: EnsembleId(ensemble), membership: body.clone() }),
        })
    }
}
