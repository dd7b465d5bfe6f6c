use std::{
    cell::{Cell, RefCell},
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use hdrhistogram::Histogram;

use crate::{
    report::{Details, Figure},
    servers::Usage,
};

/// Counts the operations of all connections, round by round.
pub struct Meter {
    round: RefCell<Round>,
    /// How many more operations may begin.
    allowance: Cell<usize>,
}

struct Round {
    began: Instant,
    usage: Option<Usage>,
    latencies: Histogram<u64>,
    /// Set by a load whose preparations do not count.
    busy: Option<Duration>,
}

impl Round {
    fn begin(usage: Option<Usage>) -> Result<Self> {
        Ok(Self { began: Instant::now(), usage, latencies: Histogram::new(2)?, busy: None })
    }
}

impl Meter {
    pub fn new(allowance: usize, usage: Option<Usage>) -> Result<Self> {
        Ok(Self { round: Round::begin(usage)?.into(), allowance: allowance.into() })
    }

    /// How many of `wanted` operations may begin.
    pub fn allow(&self, wanted: usize) -> usize {
        let allowed = wanted.min(self.allowance.get());
        self.allowance.update(|left| left - allowed);
        allowed
    }

    pub fn stop(&self) {
        self.allowance.set(0);
    }

    pub fn record(&self, latency: Duration, count: usize) -> Result<()> {
        Ok(self.round.borrow_mut().latencies.record_n(latency.as_nanos() as u64, count as u64)?)
    }

    pub fn record_busy(&self, time: Duration) {
        *self.round.borrow_mut().busy.get_or_insert_default() += time;
    }

    pub fn has_operations(&self) -> bool {
        !self.round.borrow().latencies.is_empty()
    }

    /// Ends a round and begins the next.
    pub fn lap(&self, usage: Option<Usage>) -> Result<Figure> {
        let round = self.round.replace(Round::begin(usage)?);
        let operations = round.latencies.len() as f64;
        ensure!(operations > 0.0, "no operation was completed");
        let quantile = |quantile| Duration::from_nanos(round.latencies.value_at_quantile(quantile));
        let details = Details {
            p50: quantile(0.5),
            p99: quantile(0.99),
            cpu: usage.zip(round.usage).map(|(now, before)| (now.cpu - before.cpu).div_f64(operations)),
            memory: usage.map(|usage| usage.mebibytes),
        };
        let time = round.busy.unwrap_or_else(|| round.began.elapsed());
        Ok(Figure { details: Some(details), ..Figure::from(operations / time.as_secs_f64()) })
    }
}
