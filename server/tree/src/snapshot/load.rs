//! Reads a snapshot. It trusts none of the bytes, and allocates only for those that have arrived.

use std::io::{self, BufReader, Read};

use zabra_wire::{Malformed, Reader};

use super::{
    BUFFER, FORMAT, Header, SnapshotError,
    records::{read_acl, read_znode},
};
use crate::{Session, Tree, collections::Slab, sessions::Sessions, store::Store, tree::SystemZnodes};

impl Tree {
    /// Reads what [`Frozen::write_to`](super::Frozen::write_to) wrote, to the end of `source`.
    pub fn load(source: impl Read) -> Result<Self, SnapshotError> {
        let mut input = Input { source: BufReader::with_capacity(BUFFER, source), record: Vec::new() };
        match input.number()? {
            FORMAT => {}
            other => return Err(SnapshotError::Format(other)),
        }
        let Header { zxid, digest, membership } = input.record()?.read().map_err(malformed)?;
        let listed: Slab<Session> = input.section(|mut record| record.read())?;
        let acls = input.section(read_acl)?;
        let znodes = input.section(read_znode)?;
        if input.source.bytes().next().transpose()?.is_some() {
            return Err(SnapshotError::Damaged("there are bytes past its end"));
        }

        let mut sessions = Sessions::default();
        if !listed.iter().all(|(_, session)| sessions.insert(*session)) {
            return Err(SnapshotError::Damaged("a session's id is invalid or taken"));
        }
        let store = Store::rebuild(acls, znodes).map_err(SnapshotError::Damaged)?;
        if !store.mortals().owners().all(|owner| sessions.get(owner).is_some()) {
            return Err(SnapshotError::Damaged("an ephemeral znode's session is missing"));
        }
        let system = SystemZnodes::find(&store).ok_or(SnapshotError::Damaged("a system znode is missing"))?;
        let tree = Self::assemble(zxid, store, system, sessions, membership);
        let actual = tree.digest();
        if actual == digest { Ok(tree) } else { Err(SnapshotError::Digest { stated: digest, actual }) }
    }
}

fn malformed(_: Malformed) -> SnapshotError {
    SnapshotError::Damaged("a record is malformed")
}

struct Input<R> {
    source: BufReader<R>,
    record: Vec<u8>,
}

impl<R: Read> Input<R> {
    fn number(&mut self) -> io::Result<u32> {
        let mut bytes = [0; 4];
        self.source.read_exact(&mut bytes)?;
        Ok(u32::from_be_bytes(bytes))
    }

    fn record(&mut self) -> io::Result<Reader<'_>> {
        let len = self.number()? as usize;
        self.record.clear();
        while self.record.len() < len {
            let filled = self.record.len();
            self.record.resize(len.min(filled + BUFFER), 0);
            self.source.read_exact(&mut self.record[filled..])?;
        }
        Ok(Reader::new(&self.record))
    }

    fn section<T: Clone>(
        &mut self,
        read: impl Fn(Reader<'_>) -> Result<T, Malformed>,
    ) -> Result<Slab<T>, SnapshotError> {
        let mut slab = Slab::default();
        for _ in 0..self.number()? {
            let filled = Some(self.record()?).filter(|record| !record.rest().is_empty());
            slab.push(filled.map(&read).transpose().map_err(malformed)?);
        }
        Ok(slab)
    }
}
