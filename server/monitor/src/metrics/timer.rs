use std::{
    array,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use super::{Counter, Summary, Totals};

/// Each doubling of the duration has 2^this buckets, so a quantile is at most an eighth too high.
const PRECISION: u32 = 3;
/// Enough for over an hour.
const BUCKETS: usize = 240;
const WINDOW: Duration = Duration::from_secs(60);

type Counts = [u64; BUCKETS];

/// Durations, kept in microseconds, with quantiles of the recent ones.
pub struct Timer {
    all: Summary,
    buckets: [Counter; BUCKETS],
    window: Mutex<Window>,
}

/// Quantiles leave out what was counted before `start`. Readers move the window, so that recording
/// needs neither a lock nor a clock.
struct Window {
    start: Counts,
    next_start: Counts,
    moved: Instant,
}

impl Default for Timer {
    fn default() -> Self {
        let window = Window { start: [0; BUCKETS], next_start: [0; BUCKETS], moved: Instant::now() };
        Self {
            all: Summary::default(),
            buckets: array::from_fn(|_| Counter::default()),
            window: window.into(),
        }
    }
}

impl Timer {
    /// Records that `count` things each took `duration`.
    pub fn observe(&self, duration: Duration, count: u64) {
        if count > 0 {
            let micros = micros(duration);
            self.all.observe(micros, count);
            self.buckets[bucket(micros)].add(count);
        }
    }

    pub fn totals(&self) -> Totals {
        self.all.totals()
    }

    pub(crate) fn count_from(&self, threshold: Duration) -> u64 {
        self.buckets[bucket(micros(threshold))..].iter().map(Counter::get).sum()
    }

    /// In microseconds, of the last one or two minutes if it is asked that often.
    pub(crate) fn quantile(&self, quantile: f64, now: Instant) -> Option<u64> {
        let mut window = self.window.lock();
        let counts: Counts = array::from_fn(|index| self.buckets[index].get());
        if now.duration_since(window.moved) >= WINDOW {
            *window = Window { start: window.next_start, next_start: counts, moved: now };
        }
        let recent = || counts.iter().zip(&window.start).map(|(count, earlier)| count - earlier);
        let rank = ((recent().sum::<u64>() as f64 * quantile).ceil() as u64).max(1);
        let mut seen = 0;
        let index = recent().position(|count| {
            seen += count;
            seen >= rank
        })?;
        Some((bucket_start(index + 1) - 1).min(self.totals().max))
    }
}

pub fn micros(duration: Duration) -> u64 {
    duration.as_micros().try_into().unwrap_or(u64::MAX)
}

fn bucket(micros: u64) -> usize {
    let shift = (micros | 1 << PRECISION).ilog2() - PRECISION;
    (((shift as usize) << PRECISION) + (micros >> shift) as usize).min(BUCKETS - 1)
}

fn bucket_start(index: usize) -> u64 {
    let shift = (index >> PRECISION).saturating_sub(1);
    ((index - (shift << PRECISION)) as u64) << shift
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buckets_leave_no_gap_and_are_narrow() {
        for index in 0..BUCKETS {
            let (first, last) = (bucket_start(index), bucket_start(index + 1) - 1);
            assert_eq!((bucket(first), bucket(last)), (index, index));
            assert!(last - first <= first / 8);
        }
        assert_eq!(bucket(u64::MAX), BUCKETS - 1);
    }

    #[test]
    fn quantiles_forget_old_durations() {
        let (timer, start) = (Timer::default(), Instant::now());
        timer.observe(Duration::from_micros(5), 90);
        timer.observe(Duration::from_secs(1), 10);
        assert_eq!([0.9, 0.91].map(|quantile| timer.quantile(quantile, start)), [Some(5), Some(1_000_000)]);
        assert_eq!(timer.quantile(1.0, start + WINDOW), Some(1_000_000));
        timer.observe(Duration::from_micros(7), 1);
        assert_eq!(timer.quantile(1.0, start + WINDOW * 2), Some(7));
        assert_eq!(timer.quantile(1.0, start + WINDOW * 3), None);
    }
}
