//! Reads, which any number of threads can answer at once.

use zabra_wire::{
    ErrorCode, List, MultiHeader, Perms, Read, ReadOp, Record, Reply, SessionId, WatchKind, Xid,
};

use crate::{Caller, Tree, collections::Slot};

/// A small multiRead can ask for a large znode many times. Past this it fails as a whole.
pub const MAX_MULTI_READ_REPLY: usize = 64 << 20;

/// The watch that a read has earned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NewWatch<'a> {
    pub kind: WatchKind,
    pub path: &'a [u8],
}

impl Tree {
    /// Appends the whole reply frame. The watch must be set before the tree changes again.
    #[inline]
    pub fn read<'a>(
        &self,
        xid: Xid,
        read: Read<'a>,
        session: SessionId,
        caller: Caller<'_>,
        out: &mut Vec<u8>,
    ) -> Option<NewWatch<'a>> {
        let result =
            Reply { xid, zxid: self.zxid }.with(out, |body| self.put_body(read, session, caller, body));
        let (kind, path) = match (read, result) {
            (Read::Exists { path, watch: true }, Ok(()) | Err(ErrorCode::NoNode))
            | (Read::GetData { path, watch: true }, Ok(())) => (WatchKind::Data, path),
            (Read::GetChildren { path, watch: true, .. }, Ok(())) => (WatchKind::Children, path),
            _ => return None,
        };
        Some(NewWatch { kind, path })
    }

    #[inline]
    pub(crate) fn find_allowed(
        &self,
        path: &[u8],
        caller: Caller<'_>,
        perms: Perms,
    ) -> Result<Slot, ErrorCode> {
        let slot = self.store.find(path)?;
        self.store.acl(slot).check(caller, perms).map(|()| slot)
    }

    fn put_body(
        &self,
        read: Read<'_>,
        session: SessionId,
        caller: Caller<'_>,
        out: &mut Vec<u8>,
    ) -> Result<(), ErrorCode> {
        let store = &self.store;
        let readable = |path| self.find_allowed(path, caller, Perms::READ);
        match read {
            Read::Exists { path, .. } if path.contains(&0) => return Err(ErrorCode::BadArguments),
            Read::Exists { path, .. } => store.stat(readable(path)?).put(out),
            Read::GetData { path, .. } => {
                let slot = readable(path)?;
                (store.get(slot).data(), store.stat(slot)).put(out);
            }
            Read::GetChildren { path, with_stat, .. } => {
                let slot = readable(path)?;
                store.put_children(slot, out);
                if with_stat {
                    store.stat(slot).put(out);
                }
            }
            Read::GetAcl { path } => {
                let slot = self.find_allowed(path, caller, Perms::READ | Perms::ADMIN)?;
                match store.acl(slot) {
                    acl if acl.allows(caller, Perms::ADMIN) => out.extend_from_slice(acl.encoded()),
                    acl => acl.put_masked(out),
                }
                store.stat(slot).put(out);
            }
            Read::GetAllChildrenNumber { path } => {
                ((store.totals(readable(path)?).count - 1) as u32).put(out)
            }
            Read::GetEphemerals { prefix } => {
                let is_blank = prefix.iter().all(|byte| *byte <= b' ');
                let paths: Vec<_> =
                    self.ephemerals(session).filter(|path| is_blank || path.starts_with(prefix)).collect();
                (paths.len() as u32).put(out);
                paths.iter().for_each(|path| path.as_slice().put(out));
            }
            Read::Multi(ops) => self.put_multi(ops, session, caller, out)?,
            Read::WhoAmI => {
                (caller.identities().count() as u32).put(out);
                caller.identities().for_each(|id| (id.scheme().as_bytes(), id.user().as_slice()).put(out));
            }
        }
        Ok(())
    }

    fn put_multi(
        &self,
        ops: List<'_, ReadOp<'_>>,
        session: SessionId,
        caller: Caller<'_>,
        out: &mut Vec<u8>,
    ) -> Result<(), ErrorCode> {
        let start = out.len();
        for read in ops.iter().map(Read::from) {
            let item = out.len();
            MultiHeader::success(read.opcode()).put(out);
            if let Err(error) = self.put_body(read, session, caller, out) {
                out.truncate(item);
                MultiHeader::failure(Some(error)).put(out);
            }
            if out.len() - start > MAX_MULTI_READ_REPLY {
                return Err(ErrorCode::MarshallingError);
            }
        }
        MultiHeader::END.put(out);
        Ok(())
    }
}
