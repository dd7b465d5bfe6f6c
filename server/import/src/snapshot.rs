//! Reads a snapshot.

use std::{collections::HashMap, path::Path};

use zabra_base::{WallTime, Zxid};
use zabra_tree::Meta;
use zabra_wire::{Acl, Record, SessionId, path::ROOT};

use crate::{
    Error, Fault, Progress,
    input::Input,
    state::{DIGEST_VERSION, Digest, EncodedAcl, State, Znode, encode_acl},
};

const OPEN_ACL_KEY: u64 = u64::MAX;
/// What ends the znodes, and each checksum.
const MARK: &[u8] = b"/";
/// The sizes of the two optional parts that end a snapshot.
const DIGEST_PART: usize = 33;
const ZXID_PART: usize = 21;
const MAX_TAIL: usize = 256;

pub struct Snapshot {
    pub state: State,
    /// Of the tree as it was when the snapshot had been written.
    pub digest: Option<Digest>,
}

pub fn read(path: &Path, progress: &dyn Progress) -> Result<Snapshot, Error> {
    let mut reader = Reader { input: Input::open(path, progress)?, record_start: 0 };
    reader.snapshot().map_err(|fault| reader.input.damage(reader.record_start, fault).into())
}

struct Reader<'a> {
    input: Input<'a>,
    record_start: u64,
}

impl<'a> Reader<'a> {
    fn snapshot(&mut self) -> Result<Snapshot, Fault> {
        self.input.header(b"ZKSN")?;
        let mut state = State::default();
        for _ in 0..self.record().int()? {
            let (session, timeout_ms) = (self.record().long()?, self.input.int()?);
            state.sessions.insert(SessionId(session), timeout_ms);
        }
        let mut acls = HashMap::from([(OPEN_ACL_KEY, encode_acl(Acl::OPEN))]);
        for _ in 0..self.record().int()? {
            acls.insert(self.record().long()?, self.acl()?);
        }
        loop {
            match self.record().buffer()?.unwrap_or_default() {
                path if path == MARK => break,
                path if path.is_empty() => state.insert(ROOT, self.znode(&acls)?),
                path => state.insert(&path, self.znode(&acls)?),
            }
        }
        let expected = self.record().checksum.checksum();
        if self.input.long()? != expected.into() || self.input.buffer()?.as_deref() != Some(MARK) {
            return Err(Fault::Checksum);
        }
        Ok(Snapshot { state, digest: self.tail()? })
    }

    /// Notes that a record begins here, for the report of any damage.
    fn record(&mut self) -> &mut Input<'a> {
        self.record_start = self.input.offset;
        &mut self.input
    }

    fn acl(&mut self) -> Result<EncodedAcl, Fault> {
        let (entries, mut encoded) = (self.input.int()?, Vec::new());
        entries.put(&mut encoded);
        for _ in 0..entries {
            let (perms, scheme, id) = (self.input.int()?, self.input.buffer()?, self.input.buffer()?);
            (perms, scheme.as_deref(), id.as_deref()).put(&mut encoded);
        }
        Ok(encoded.into())
    }

    fn znode(&mut self, acls: &HashMap<u64, EncodedAcl>) -> Result<Znode, Fault> {
        let data = self.input.buffer()?.map(Vec::into_boxed_slice);
        let fields: [u8; 68] = self.input.array()?;
        let mut fields = zabra_wire::Reader::new(&fields);
        let acl = acls.get(&fields.read()?).cloned();
        let (czxid, mzxid, ctime, mtime) = fields.read()?;
        let (version, counter, aversion) = fields.read()?;
        let (owner, pzxid) = fields.read()?;
        let (ctime, mtime) = (WallTime(ctime), WallTime(mtime));
        let meta = Meta { czxid, mzxid, pzxid, ctime, mtime, version, aversion, counter, ..Meta::default() };
        Ok(Znode { data, acl, meta, owner })
    }

    /// The parts that later releases add. Only their sizes tell them apart.
    fn tail(&mut self) -> Result<Option<Digest>, Fault> {
        let mut checksum = self.record().checksum;
        let tail = self.input.up_to(MAX_TAIL)?;
        let (digest_part, zxid_part) = match tail.len() {
            0 | ZXID_PART => tail.split_at(0),
            length if length == DIGEST_PART || length == DIGEST_PART + ZXID_PART => {
                tail.split_at(DIGEST_PART)
            }
            _ => return Err(Fault::Truncated),
        };
        for part in [digest_part, zxid_part].into_iter().filter(|part| !part.is_empty()) {
            let (body, seal) = part.split_at(part.len() - (ZXID_PART - size_of::<Zxid>()));
            checksum.write_slice(body);
            if zabra_wire::Reader::new(seal).read() != Ok((u64::from(checksum.checksum()), MARK)) {
                return Err(Fault::Checksum);
            }
            checksum.write_slice(seal);
        }
        Ok(match zabra_wire::Reader::new(digest_part).read() {
            Ok((zxid, DIGEST_VERSION, value)) if zxid != Zxid::ZERO => Some(Digest { zxid, value }),
            _ => None,
        })
    }
}
