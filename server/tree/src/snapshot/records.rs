use zabra_base::{WallTime, Zxid};
use zabra_wire::{Acl, List, Malformed, Reader, Record, record};

use crate::{
    Lifetime, Meta,
    membership::Membership,
    store::{Interned, Znode},
};

#[derive(Clone)]
pub(super) struct Header {
    pub zxid: Zxid,
    pub digest: u64,
    pub membership: Membership,
}

record!(Header { zxid, digest, membership });

/// getACL sends these bytes as they are, so they must be one whole list.
pub(super) fn read_acl(mut reader: Reader<'_>) -> Result<Interned, Malformed> {
    let encoded = reader.rest();
    reader.read::<List<Acl>>()?;
    reader.rest().is_empty().then(|| Interned::unused(encoded)).ok_or(Malformed)
}

pub(super) fn put_znode(znode: &Znode, out: &mut Vec<u8>) {
    let meta = znode.meta();
    (znode.parent, znode.acl, znode.name_len() as u16, znode.data().is_some()).put(out);
    (meta.czxid, meta.mzxid, meta.pzxid).put(out);
    (meta.ctime.0, meta.mtime.0).put(out);
    (meta.version, meta.aversion, meta.counter, meta.lifetime.to_parts()).put(out);
    out.extend_from_slice(znode.name());
    out.extend_from_slice(znode.data().unwrap_or_default());
}

pub(super) fn read_znode(mut reader: Reader<'_>) -> Result<Znode, Malformed> {
    let (parent, acl, name_len, has_data): (_, _, u16, bool) = reader.read()?;
    let (czxid, mzxid, pzxid) = reader.read()?;
    let (ctime, mtime) = (WallTime(reader.read()?), WallTime(reader.read()?));
    let (version, aversion, counter, lifetime) = reader.read()?;
    let lifetime = Lifetime::from_parts(lifetime).ok_or(Malformed)?;
    let meta = Meta { czxid, mzxid, pzxid, ctime, mtime, version, aversion, counter, lifetime };

    let contents = reader.rest();
    reader.take(name_len.into())?;
    if !has_data && !reader.rest().is_empty() {
        return Err(Malformed);
    }
    Ok(Znode::new(parent, acl, meta, contents, name_len, has_data))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_acl_must_be_one_whole_list() {
        let whole = crate::acl::encode(Acl::OPEN);
        let is_read = |bytes| read_acl(Reader::new(bytes)).is_ok();
        assert!(is_read(&whole));
        assert!(!is_read(&whole[..whole.len() - 1]));
        let longer = [&whole[..], &[0]].concat();
        assert!(!is_read(&longer));
    }
}
