//! The primitive types of jute, ZooKeeper's encoding: big-endian, without tags or padding.

use bytes::BufMut;
use zabra_base::Zxid;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the bytes do not form the expected record")]
pub struct Malformed;

/// A value with a jute encoding. It may borrow from the bytes that it was read from.
pub trait Record<'a>: Sized {
    fn read(reader: &mut Reader<'a>) -> Result<Self, Malformed>;
    fn put(&self, out: &mut Vec<u8>);
}

/// The unread part of a record.
#[derive(Clone, Copy, Debug)]
pub struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    #[inline]
    pub fn read<T: Record<'a>>(&mut self) -> Result<T, Malformed> {
        T::read(self)
    }

    /// A buffer or string in which null means the same as empty.
    #[inline]
    pub(crate) fn bytes_or_empty(&mut self) -> Result<&'a [u8], Malformed> {
        Ok(self.read::<Option<_>>()?.unwrap_or_default())
    }

    #[inline]
    pub fn take(&mut self, len: usize) -> Result<&'a [u8], Malformed> {
        self.0.split_off(..len).ok_or(Malformed)
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.0
    }
}

impl<const N: usize> Record<'_> for [u8; N] {
    #[inline]
    fn read(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        reader.take(N)?.try_into().map_err(|_| Malformed)
    }

    #[inline]
    fn put(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(self);
    }
}

macro_rules! integer_records {
    ($($integer:ty),*) => {$(
        impl Record<'_> for $integer {
            #[inline]
            fn read(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
                reader.read().map(Self::from_be_bytes)
            }

            #[inline]
            fn put(&self, out: &mut Vec<u8>) {
                self.to_be_bytes().put(out);
            }
        }
    )*};
}

integer_records!(u8, u16, i32, u32, i64, u64);

impl Record<'_> for bool {
    #[inline]
    fn read(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        Ok(reader.read::<u8>()? != 0)
    }

    #[inline]
    fn put(&self, out: &mut Vec<u8>) {
        out.put_u8(u8::from(*self));
    }
}

impl Record<'_> for Zxid {
    #[inline]
    fn read(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        reader.read().map(Self::from_bits)
    }

    #[inline]
    fn put(&self, out: &mut Vec<u8>) {
        self.to_bits().put(out);
    }
}

/// The length of a null buffer, string or list.
pub(crate) const NULL: i32 = -1;

/// A buffer or string that may be null.
impl<'a> Record<'a> for Option<&'a [u8]> {
    #[inline]
    fn read(reader: &mut Reader<'a>) -> Result<Self, Malformed> {
        match reader.read()? {
            NULL => Ok(None),
            len => reader.take(usize::try_from(len).map_err(|_| Malformed)?).map(Some),
        }
    }

    #[inline]
    fn put(&self, out: &mut Vec<u8>) {
        match self {
            Some(bytes) => bytes.put(out),
            None => NULL.put(out),
        }
    }
}

/// A buffer or string that must not be null.
impl<'a> Record<'a> for &'a [u8] {
    #[inline]
    fn read(reader: &mut Reader<'a>) -> Result<Self, Malformed> {
        reader.read::<Option<_>>()?.ok_or(Malformed)
    }

    #[inline]
    fn put(&self, out: &mut Vec<u8>) {
        (self.len() as u32).put(out);
        out.extend_from_slice(self);
    }
}

impl Record<'_> for () {
    #[inline]
    fn read(_: &mut Reader<'_>) -> Result<Self, Malformed> {
        Ok(())
    }

    #[inline]
    fn put(&self, _: &mut Vec<u8>) {}
}

macro_rules! tuple_record {
    ($($field:ident $index:tt),*) => {
        impl<'a, $($field: Record<'a>),*> Record<'a> for ($($field,)*) {
            #[inline]
            fn read(reader: &mut Reader<'a>) -> Result<Self, Malformed> {
                Ok(($(reader.read::<$field>()?,)*))
            }

            #[inline]
            fn put(&self, out: &mut Vec<u8>) {
                $(self.$index.put(out);)*
            }
        }
    };
}

tuple_record!(A 0, B 1);
tuple_record!(A 0, B 1, C 2);
tuple_record!(A 0, B 1, C 2, D 3);

/// Implements [`Record`] for a struct that is encoded as the listed fields, in that order.
#[macro_export]
macro_rules! record {
    ($name:ident $(<$life:lifetime>)? { $($field:tt),* $(,)? }) => {
        impl<'a> $crate::Record<'a> for $name $(<$life>)? {
            #[inline]
            fn read(reader: &mut $crate::Reader<'a>) -> Result<Self, $crate::Malformed> {
                Ok(Self { $($field: reader.read()?),* })
            }

            #[inline]
            fn put(&self, out: &mut Vec<u8>) {
                $($crate::Record::put(&self.$field, out);)*
            }
        }
    };
}

/// Declares an enum that is encoded as an `int`.
macro_rules! coded_enum {
    ($(#[$meta:meta])* pub enum $name:ident { $($(#[$doc:meta])* $variant:ident = $code:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name {
            $($(#[$doc])* $variant = $code,)*
        }

        impl $name {
            #[inline]
            pub const fn from_code(code: i32) -> Option<Self> {
                match code {
                    $($code => Some(Self::$variant),)*
                    _ => None,
                }
            }

            #[inline]
            pub const fn code(self) -> i32 {
                self as i32
            }
        }

        impl $crate::Record<'_> for $name {
            #[inline]
            fn read(reader: &mut $crate::Reader<'_>) -> Result<Self, $crate::Malformed> {
                Self::from_code(reader.read()?).ok_or($crate::Malformed)
            }

            #[inline]
            fn put(&self, out: &mut Vec<u8>) {
                $crate::Record::put(&self.code(), out);
            }
        }
    };
}

pub(crate) use coded_enum;
