use std::fmt;

use crate::{Malformed, MultiHeader, Reader, Record, codec::NULL};

/// A sequence of records that costs no allocation: the sender's slice, or checked bytes of a frame.
///
/// A null list reads as an empty one.
#[derive(Clone, Copy)]
pub struct List<'a, T>(ListIter<'a, T>);

#[derive(Clone, Copy)]
enum Source<'a, T> {
    Slice(&'a [T]),
    Encoded { len: usize, reader: Reader<'a> },
}

#[derive(Clone, Copy)]
pub struct ListIter<'a, T>(Source<'a, T>);

impl<'a, T: Record<'a> + Copy> List<'a, T> {
    pub const fn new(items: &'a [T]) -> Self {
        Self(ListIter(Source::Slice(items)))
    }

    pub fn iter(&self) -> ListIter<'a, T> {
        self.0
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Reads the items of a multi, which have an end mark in place of a count.
    pub(crate) fn read_multi(reader: &mut Reader<'a>) -> Result<Self, Malformed> {
        let start = *reader;
        let mut len = 0;
        while !reader.clone().read::<MultiHeader>()?.done {
            reader.read::<T>()?;
            len += 1;
        }
        reader.read::<MultiHeader>()?;
        Ok(Self(ListIter(Source::Encoded { len, reader: start })))
    }

    pub(crate) fn put_multi(&self, out: &mut Vec<u8>) {
        self.iter().for_each(|item| item.put(out));
        MultiHeader::END.put(out);
    }
}

impl<'a, T: Record<'a> + Copy> Record<'a> for List<'a, T> {
    fn read(reader: &mut Reader<'a>) -> Result<Self, Malformed> {
        let len = match reader.read()? {
            NULL => 0,
            len => usize::try_from(len).map_err(|_| Malformed)?,
        };
        let start = *reader;
        for _ in 0..len {
            reader.read::<T>()?;
        }
        Ok(Self(ListIter(Source::Encoded { len, reader: start })))
    }

    fn put(&self, out: &mut Vec<u8>) {
        (self.len() as u32).put(out);
        self.iter().for_each(|item| item.put(out));
    }
}

impl<'a, T: Record<'a> + Copy> Iterator for ListIter<'a, T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        match &mut self.0 {
            Source::Slice(items) => items.split_off_first().copied(),
            Source::Encoded { len, reader } => {
                *len = len.checked_sub(1)?;
                reader.read().ok()
            }
        }
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let len = match self.0 {
            Source::Slice(items) => items.len(),
            Source::Encoded { len, .. } => len,
        };
        (len, Some(len))
    }
}

impl<'a, T: Record<'a> + Copy> ExactSizeIterator for ListIter<'a, T> {}

impl<'a, T: Record<'a> + Copy> IntoIterator for List<'a, T> {
    type Item = T;
    type IntoIter = ListIter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.0
    }
}

impl<'a, T: Record<'a> + Copy> Default for List<'a, T> {
    fn default() -> Self {
        Self::new(&[])
    }
}

impl<'a, T: Record<'a> + Copy + PartialEq> PartialEq for List<'a, T> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl<'a, T: Record<'a> + Copy + Eq> Eq for List<'a, T> {}

impl<'a, T: Record<'a> + Copy + fmt::Debug> fmt::Debug for List<'a, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}
