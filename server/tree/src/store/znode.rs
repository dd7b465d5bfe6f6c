//! One znode, packed so that a typical leaf takes 72 bytes and one allocation.

use triomphe::Arc;
use zabra_base::{WallTime, Zxid};
use zabra_wire::{SessionId, Stat};

use crate::{
    collections::Slot,
    digest::{hash_bytes, hash_words},
};

/// What ends a znode, apart from a delete.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Lifetime {
    #[default]
    Persistent,
    Ephemeral(SessionId),
    /// It goes once it has had children and has none.
    Container,
    /// It goes once it has no children and has not been changed for this long.
    Ttl {
        millis: u64,
    },
}

impl Lifetime {
    pub(crate) fn to_parts(self) -> (u8, u64) {
        match self {
            Self::Persistent => (0, 0),
            Self::Ephemeral(session) => (1, session.0),
            Self::Container => (2, 0),
            Self::Ttl { millis } => (3, millis),
        }
    }

    pub(crate) fn from_parts(parts: (u8, u64)) -> Option<Self> {
        match parts {
            (0, _) => Some(Self::Persistent),
            (1, session) => Some(Self::Ephemeral(SessionId(session))),
            (2, _) => Some(Self::Container),
            (3, millis) => Some(Self::Ttl { millis }),
            _ => None,
        }
    }
}

/// A znode's stored metadata, from which its [`Stat`] is worked out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Meta {
    pub czxid: Zxid,
    pub mzxid: Zxid,
    pub pzxid: Zxid,
    pub ctime: WallTime,
    pub mtime: WallTime,
    pub version: i32,
    pub aversion: i32,
    /// How many children were ever created, wrapping. It is the next sequential suffix.
    pub counter: i32,
    pub lifetime: Lifetime,
}

impl Meta {
    pub(crate) fn created(zxid: Zxid, time: WallTime, lifetime: Lifetime) -> Self {
        Self { czxid: zxid, mzxid: zxid, pzxid: zxid, ctime: time, mtime: time, lifetime, ..Self::default() }
    }

    fn hash(&self) -> u64 {
        let pair = |high: i32, low: i32| u64::from(high as u32) << 32 | u64::from(low as u32);
        let (kind, detail) = self.lifetime.to_parts();
        hash_words([
            self.czxid.to_bits(),
            self.mzxid.to_bits(),
            self.pzxid.to_bits(),
            self.ctime.0 as u64,
            self.mtime.0 as u64,
            pair(self.version, self.aversion),
            pair(self.counter, kind.into()),
            detail,
        ])
    }
}

#[derive(Clone)]
pub(crate) struct Znode {
    czxid: Zxid,
    mzxid: Zxid,
    ctime: WallTime,
    mtime: WallTime,
    version: i32,
    /// The root is its own parent.
    pub parent: Slot,
    pub acl: Slot,
    name_len: u16,
    has_data: bool,
    /// The name and then the data. A frozen image shares them. This `Arc` has no weak count.
    contents: Arc<[u8]>,
    rare: Option<Box<Rare>>,
}

const _: () = assert!(size_of::<Option<Znode>>() <= 72);

/// What a persistent znode that never had children does without.
#[derive(Clone, Copy, PartialEq)]
struct Rare {
    pzxid: Zxid,
    aversion: i32,
    counter: i32,
    lifetime: Lifetime,
    branch: Option<Slot>,
}

impl Rare {
    fn unused(czxid: Zxid) -> Self {
        Self { pzxid: czxid, aversion: 0, counter: 0, lifetime: Lifetime::Persistent, branch: None }
    }
}

impl Znode {
    /// `contents` is a name of `name_len` bytes and then the data, of which null data has none.
    pub fn new(parent: Slot, acl: Slot, meta: Meta, contents: &[u8], name_len: u16, has_data: bool) -> Self {
        let Meta { czxid, mzxid, ctime, mtime, version, .. } = meta;
        let contents = contents.into();
        let mut znode = Self {
            czxid,
            mzxid,
            ctime,
            mtime,
            version,
            parent,
            acl,
            name_len,
            has_data,
            contents,
            rare: None,
        };
        znode.set_meta(meta);
        znode
    }

    #[inline]
    pub fn name(&self) -> &[u8] {
        &self.contents[..self.name_len.into()]
    }

    #[inline]
    pub fn data(&self) -> Option<&[u8]> {
        self.has_data.then(|| &self.contents[self.name_len.into()..])
    }

    pub fn name_len(&self) -> usize {
        self.name_len.into()
    }

    pub fn data_len(&self) -> usize {
        self.contents.len() - self.name_len()
    }

    pub(super) fn set_data(&mut self, data: Option<&[u8]>) {
        self.has_data = data.is_some();
        let (data, name_len) = (data.unwrap_or_default(), self.name_len());
        match Arc::get_mut(&mut self.contents) {
            Some(contents) if contents.len() == name_len + data.len() => {
                contents[name_len..].copy_from_slice(data)
            }
            _ => self.contents = [self.name(), data].concat().into(),
        }
    }

    #[inline]
    fn rare(&self) -> Rare {
        self.rare.as_deref().copied().unwrap_or(Rare::unused(self.czxid))
    }

    fn set_rare(&mut self, rare: Rare) {
        match &mut self.rare {
            Some(stored) => **stored = rare,
            None => self.rare = (rare != Rare::unused(self.czxid)).then(|| Box::new(rare)),
        }
    }

    #[inline]
    pub fn meta(&self) -> Meta {
        let Self { czxid, mzxid, ctime, mtime, version, .. } = *self;
        let Rare { pzxid, aversion, counter, lifetime, .. } = self.rare();
        Meta { czxid, mzxid, pzxid, ctime, mtime, version, aversion, counter, lifetime }
    }

    pub(super) fn set_meta(&mut self, meta: Meta) {
        let Meta { czxid, mzxid, pzxid, ctime, mtime, version, aversion, counter, lifetime } = meta;
        (self.czxid, self.mzxid, self.ctime, self.mtime, self.version) =
            (czxid, mzxid, ctime, mtime, version);
        self.set_rare(Rare { pzxid, aversion, counter, lifetime, branch: self.branch() });
    }

    /// Where the store indexes the children, if there are any.
    #[inline]
    pub(super) fn branch(&self) -> Option<Slot> {
        self.rare.as_ref()?.branch
    }

    pub(super) fn set_branch(&mut self, branch: Option<Slot>) {
        self.set_rare(Rare { branch, ..self.rare() });
    }

    #[inline]
    pub(super) fn stat(&self, num_children: u32) -> Stat {
        let meta = self.meta();
        Stat {
            czxid: meta.czxid,
            mzxid: meta.mzxid,
            ctime: meta.ctime.0,
            mtime: meta.mtime.0,
            version: meta.version,
            // Creates plus deletes, where the deletes are the created children that are gone.
            cversion: meta.counter.wrapping_mul(2).wrapping_sub_unsigned(num_children),
            aversion: meta.aversion,
            ephemeral_owner: if let Lifetime::Ephemeral(owner) = meta.lifetime {
                owner
            } else {
                SessionId::NONE
            },
            data_length: self.data_len() as u32,
            num_children,
            pzxid: meta.pzxid,
        }
    }

    /// The name tells apart the znodes that one multi created.
    pub(super) fn meta_hash(&self) -> u64 {
        hash_bytes(self.name(), self.meta().hash())
    }

    pub(super) fn contents_hash(&self) -> u64 {
        let shape = u64::from(self.name_len) << 1 | u64::from(self.has_data);
        hash_bytes(&self.contents, self.czxid.to_bits() ^ shape.reverse_bits())
    }

    pub(super) fn acl_hash(&self, list_hash: u64) -> u64 {
        hash_bytes(self.name(), hash_words([self.czxid.to_bits(), list_hash]))
    }
}
