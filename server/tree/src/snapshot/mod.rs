//! Exact images of a tree.
//!
//! A snapshot is a format version and then four sections: one header, the sessions, the ACLs and the
//! znodes. Each section is a count of records, and each record is a length and that many bytes. An
//! empty record is a vacant slot, so znodes can name their parents and ACLs by slot.

mod load;
mod records;

use std::io::{self, Write};

use records::Header;
use zabra_base::Zxid;
use zabra_wire::{Record, put_frame};

use crate::{
    Session, Tree,
    collections::Pages,
    store::{Interned, Znode},
};

const FORMAT: u32 = 1;
/// How much is gathered for each write or read.
const BUFFER: usize = 256 * 1024;

#[derive(Debug, thiserror::Error)]
pub enum SnapshotError {
    #[error("cannot read the snapshot: {0}")]
    Io(#[from] io::Error),
    #[error("the snapshot has format {0}, and this release reads format {FORMAT}")]
    Format(u32),
    #[error("the snapshot is damaged: {0}")]
    Damaged(&'static str),
    #[error("the snapshot is damaged: its digest is {actual:#x}, and its header says {stated:#x}")]
    Digest { stated: u64, actual: u64 },
}

/// A tree as it was at one zxid. It holds on to the memory of whatever has changed since.
#[derive(Clone)]
pub struct Frozen {
    header: Header,
    sessions: Pages<Session>,
    acls: Pages<Interned>,
    znodes: Pages<Znode>,
}

impl Tree {
    /// Takes one step for every 14,336 znodes.
    pub fn freeze(&self) -> Frozen {
        let (acls, znodes) = self.store.freeze();
        let header = Header { zxid: self.zxid, digest: self.digest(), membership: self.membership.clone() };
        Frozen { header, sessions: self.sessions.freeze(), acls, znodes }
    }
}

impl Frozen {
    pub fn zxid(&self) -> Zxid {
        self.header.zxid
    }

    pub fn digest(&self) -> u64 {
        self.header.digest
    }

    /// Writes in large pieces, and lets go of each part of the image once it is written.
    pub fn write_to(self, sink: impl Write) -> io::Result<()> {
        let mut writer = Writer { sink, buffer: Vec::new() };
        FORMAT.put(&mut writer.buffer);
        put_frame(&mut writer.buffer, |out| self.header.put(out));
        writer.section(self.sessions, Session::put)?;
        writer.section(self.acls, |acl, out| out.extend_from_slice(acl.list.encoded()))?;
        writer.section(self.znodes, records::put_znode)?;
        writer.drain()
    }
}

struct Writer<W> {
    sink: W,
    buffer: Vec<u8>,
}

impl<W: Write> Writer<W> {
    fn section<T>(&mut self, pages: Pages<T>, put: impl Fn(&T, &mut Vec<u8>)) -> io::Result<()> {
        pages.slot_count().put(&mut self.buffer);
        pages.try_drain(|value| {
            put_frame(&mut self.buffer, |out| value.map(|value| put(value, out)));
            if self.buffer.len() < BUFFER { Ok(()) } else { self.drain() }
        })
    }

    fn drain(&mut self) -> io::Result<()> {
        self.sink.write_all(&self.buffer)?;
        self.buffer.clear();
        Ok(())
    }
}
