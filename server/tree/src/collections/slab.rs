//! Numbered slots whose contents can be frozen in an instant.
//!
//! Slots lie in small pages and pages in books, both shared until written. Freezing counts one more
//! owner of each book; the first write to a page afterwards copies that page alone.

use std::{array, ops};

use triomphe::Arc;
use zabra_wire::record;

/// A page of znodes then just fits in 4 KiB.
const PAGE_SLOTS: usize = 56;
const BOOK_PAGES: usize = 256;

type Page<T> = [Option<T>; PAGE_SLOTS];
type Book<T> = [Option<Arc<Page<T>>>; BOOK_PAGES];

/// A place in a [`Slab`]. Members number their slots differently, so no result may depend on one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Slot(u32);

record!(Slot { 0 });

impl Slot {
    pub const FIRST: Self = Self(0);
    pub const LAST: Self = Self(u32::MAX);

    pub fn number(self) -> usize {
        self.0 as usize
    }

    fn book_page_line(self) -> (usize, usize, usize) {
        let page = self.number() / PAGE_SLOTS;
        (page / BOOK_PAGES, page % BOOK_PAGES, self.number() % PAGE_SLOTS)
    }
}

#[derive(Clone)]
pub(crate) struct Pages<T> {
    books: Vec<Arc<Book<T>>>,
    slots: u32,
}

impl<T> Pages<T> {
    #[inline]
    pub fn get(&self, slot: Slot) -> Option<&T> {
        let (book, page, line) = slot.book_page_line();
        self.books.get(book)?[page].as_ref()?[line].as_ref()
    }

    /// How many slots there are, vacant ones included.
    pub fn slot_count(&self) -> u32 {
        self.slots
    }

    pub fn slots(&self) -> impl Iterator<Item = Slot> + use<T> {
        (0..self.slots).map(Slot)
    }

    /// Visits every slot in order, and lets go of each book as soon as it is read.
    pub fn try_drain<E>(self, mut visit: impl FnMut(Option<&T>) -> Result<(), E>) -> Result<(), E> {
        let mut left = self.slots as usize;
        for book in self.books {
            for line in book.iter().flatten().flat_map(|page| page.iter()).take(left) {
                visit(line.as_ref())?;
                left -= 1;
            }
        }
        Ok(())
    }
}

impl<T: Clone> Pages<T> {
    #[inline]
    fn line_mut(&mut self, slot: Slot) -> &mut Option<T> {
        let (book, page, line) = slot.book_page_line();
        let page = &mut Arc::make_mut(&mut self.books[book])[page];
        &mut Arc::make_mut(page.get_or_insert_with(vacant))[line]
    }

    fn push(&mut self, value: Option<T>) -> Slot {
        let slot = Slot(self.slots);
        self.slots = self.slots.checked_add(1).expect("memory runs out long before the slots do");
        if slot.book_page_line().0 == self.books.len() {
            self.books.push(vacant());
        }
        *self.line_mut(slot) = value;
        slot
    }
}

#[cold]
fn vacant<T, const N: usize>() -> Arc<[Option<T>; N]> {
    Arc::new(array::from_fn(|_| None))
}

#[derive(Clone)]
pub(crate) struct Slab<T> {
    pages: Pages<T>,
    vacant: Vec<Slot>,
}

impl<T> Default for Slab<T> {
    fn default() -> Self {
        Self { pages: Pages { books: Vec::new(), slots: 0 }, vacant: Vec::new() }
    }
}

impl<T: Clone> Slab<T> {
    /// Fills the slot that was vacated last, so undoing changes in reverse restores every slot.
    pub fn insert(&mut self, value: T) -> Slot {
        let Some(slot) = self.vacant.pop() else { return self.pages.push(Some(value)) };
        *self.pages.line_mut(slot) = Some(value);
        slot
    }

    /// Adds a slot at the end, to rebuild a slab from its frozen pages.
    pub fn push(&mut self, value: Option<T>) {
        let is_vacant = value.is_none();
        let slot = self.pages.push(value);
        self.vacant.extend(is_vacant.then_some(slot));
    }

    pub fn remove(&mut self, slot: Slot) -> T {
        self.vacant.push(slot);
        self.pages.line_mut(slot).take().expect("only filled slots are referred to")
    }

    pub fn len(&self) -> usize {
        self.pages.slots as usize - self.vacant.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = (Slot, &T)> {
        self.pages.slots().filter_map(|slot| Some((slot, self.pages.get(slot)?)))
    }

    /// A clone of these is a frozen image.
    pub fn pages(&self) -> &Pages<T> {
        &self.pages
    }
}

impl<T> ops::Index<Slot> for Slab<T> {
    type Output = T;

    #[inline]
    fn index(&self, slot: Slot) -> &T {
        self.pages.get(slot).expect("only filled slots are referred to")
    }
}

impl<T: Clone> ops::IndexMut<Slot> for Slab<T> {
    #[inline]
    fn index_mut(&mut self, slot: Slot) -> &mut T {
        self.pages.line_mut(slot).as_mut().expect("only filled slots are referred to")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frozen_image_misses_later_changes() {
        let count = PAGE_SLOTS * BOOK_PAGES + 3;
        let mut slab = Slab::default();
        let slots: Vec<_> = (0..count).map(|n| slab.insert(n)).collect();
        slab.remove(slots[1]);
        let frozen = slab.pages().clone();

        assert_eq!(slab.insert(7), slots[1]);
        slab[slots[count - 1]] = 0;
        slab.insert(8);

        let mut seen = Vec::new();
        let drained = frozen.try_drain(|value| {
            seen.push(value.copied());
            Ok::<_, ()>(())
        });
        assert_eq!(drained, Ok(()));
        assert!(seen.into_iter().eq((0..count).map(|n| (n != 1).then_some(n))));
    }
}
