//! Figures that any thread can record without a lock.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[derive(Debug, Default)]
pub struct Counter(AtomicU64);

impl Counter {
    pub fn increment(&self) {
        self.add(1);
    }

    pub fn add(&self, amount: u64) {
        self.0.fetch_add(amount, Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    pub(crate) fn reset(&self) {
        self.0.store(0, Relaxed);
    }
}

/// What some values add up to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    pub count: u64,
    pub sum: u64,
    pub min: u64,
    pub max: u64,
}

impl Totals {
    pub fn of(value: u64, count: u64) -> Self {
        Self { count, sum: value.wrapping_mul(count), min: value, max: value }
    }

    pub fn add(&mut self, other: Self) {
        if other.count > 0 {
            self.min = if self.count == 0 { other.min } else { self.min.min(other.min) };
            self.max = self.max.max(other.max);
            self.count += other.count;
            self.sum = self.sum.wrapping_add(other.sum);
        }
    }

    pub fn mean(self) -> f64 {
        self.sum as f64 / self.count.max(1) as f64
    }
}

/// The count, sum and range of some values.
#[derive(Debug, Default)]
pub struct Summary {
    count: Counter,
    sum: Counter,
    /// Inverted, so that zero means that there is none, as it does for the maximum.
    inverted_min: AtomicU64,
    max: AtomicU64,
}

impl Summary {
    /// Records `value`, `count` times over.
    pub fn observe(&self, value: u64, count: u64) {
        self.add(Totals::of(value, count));
    }

    pub(crate) fn add(&self, totals: Totals) {
        if totals.count == 0 {
            return;
        }
        for (record, value) in [(&self.inverted_min, !totals.min), (&self.max, totals.max)] {
            // Records are seldom broken, and a load leaves the cache line shared.
            if value > record.load(Relaxed) {
                record.fetch_max(value, Relaxed);
            }
        }
        self.sum.add(totals.sum);
        self.count.add(totals.count);
    }

    pub(crate) fn totals(&self) -> Totals {
        let max = self.max.load(Relaxed);
        Totals {
            count: self.count.get(),
            sum: self.sum.get(),
            min: max.min(!self.inverted_min.load(Relaxed)),
            max,
        }
    }

    pub(crate) fn reset(&self) {
        [&self.count.0, &self.sum.0, &self.inverted_min, &self.max]
            .iter()
            .for_each(|it| it.store(0, Relaxed));
    }
}

/// The last, least and greatest of some sizes in bytes.
#[derive(Debug, Default)]
pub struct Sizes {
    all: Summary,
    last: AtomicU64,
}

impl Sizes {
    pub fn observe(&self, size: usize) {
        self.add(Totals::of(size as u64, 1), size as u64);
    }

    pub(crate) fn add(&self, sizes: Totals, last: u64) {
        self.all.add(sizes);
        self.last.store(last, Relaxed);
    }

    /// Each is -1 until there is a size.
    pub(crate) fn last_min_max(&self) -> [i64; 3] {
        let Totals { count, min, max, .. } = self.all.totals();
        if count == 0 { [-1; 3] } else { [self.last.load(Relaxed), min, max].map(|size| size as i64) }
    }

    pub(crate) fn reset(&self) {
        self.all.reset();
    }
}
