use std::ops::BitOr;

use crate::{List, Malformed, Reader, Record, record};

/// A set of permissions. Unknown bits are kept, and mean nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Perms(pub i32);

record!(Perms { 0 });

impl Perms {
    pub const READ: Self = Self(1);
    pub const WRITE: Self = Self(2);
    pub const CREATE: Self = Self(4);
    pub const DELETE: Self = Self(8);
    pub const ADMIN: Self = Self(16);
    pub const ALL: Self = Self(31);

    pub const fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl BitOr for Perms {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// An identity, or a pattern of identities. A null string reads as an empty one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id<'a> {
    pub scheme: &'a [u8],
    pub id: &'a [u8],
}

impl Id<'_> {
    pub const ANYONE: Id<'static> = Id { scheme: b"world", id: b"anyone" };
}

impl<'a> Record<'a> for Id<'a> {
    #[inline]
    fn read(reader: &mut Reader<'a>) -> Result<Self, Malformed> {
        Ok(Self { scheme: reader.bytes_or_empty()?, id: reader.bytes_or_empty()? })
    }

    #[inline]
    fn put(&self, out: &mut Vec<u8>) {
        (self.scheme, self.id).put(out);
    }
}

/// One entry of an access control list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Acl<'a> {
    pub perms: Perms,
    pub id: Id<'a>,
}

record!(Acl<'a> { perms, id });

impl<'a> Acl<'a> {
    /// Lets anyone do anything.
    pub const OPEN: List<'a, Acl<'a>> = List::new(&[Acl { perms: Perms::ALL, id: Id::ANYONE }]);
}
