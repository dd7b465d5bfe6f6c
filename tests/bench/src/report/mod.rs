//! The results.

mod chart;
mod markdown;

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Context, Result};
use thousands::Separable;

use crate::{
    rows::{Description, Row, Target, Unit},
    servers::Contender,
};

#[derive(Default)]
pub struct Report {
    pub znodes: usize,
    figures: BTreeMap<Row, BTreeMap<Contender, Figure>>,
}

#[derive(Clone, Copy)]
pub struct Figure {
    /// In the unit of its row.
    pub value: f64,
    pub details: Option<Details>,
    pub disconnected: bool,
}

#[derive(Clone, Copy)]
pub struct Details {
    pub p50: Duration,
    pub p99: Duration,
    /// Of all members, for each operation.
    pub cpu: Option<Duration>,
    /// Of the largest member, in MiB.
    pub memory: Option<f64>,
}

impl From<f64> for Figure {
    fn from(value: f64) -> Self {
        Self { value, details: None, disconnected: false }
    }
}

impl From<Duration> for Figure {
    fn from(time: Duration) -> Self {
        millis(time).into()
    }
}

impl Figure {
    /// The round with the middle value. A lost connection in any round is kept.
    pub fn median(mut rounds: Vec<Self>) -> Result<Self> {
        rounds.sort_by(|a, b| a.value.total_cmp(&b.value));
        let middle = *rounds.get(rounds.len() / 2).context("no round was run")?;
        Ok(Self { disconnected: rounds.iter().any(|round| round.disconnected), ..middle })
    }
}

/// One row with its figures.
struct Line<'a> {
    description: Description,
    figures: &'a BTreeMap<Contender, Figure>,
}

impl Report {
    /// Also shows the figure as progress.
    pub fn add(&mut self, row: Row, contender: Contender, figure: Figure) {
        let Description { title, unit, .. } = row.describe(self.znodes);
        eprintln!("{title:48}{:16}{:>14}", contender.name(), quantity(figure.value, unit));
        self.figures.entry(row).or_default().insert(contender, figure);
    }

    pub fn is_empty(&self) -> bool {
        self.figures.is_empty()
    }

    fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        self.figures.iter().map(|(row, figures)| Line { description: row.describe(self.znodes), figures })
    }
}

impl Line<'_> {
    fn zabra(&self) -> Option<f64> {
        Some(self.figures.get(&Contender::Zabra)?.value)
    }

    /// How many times better than Apache's better setting `value` is.
    fn ratio_of(&self, value: f64) -> Option<f64> {
        let apaches =
            self.figures.iter().filter(|(contender, _)| contender.is_apache()).map(|(_, it)| it.value);
        let more_is_better = self.description.unit == Unit::PerSecond;
        apaches.map(|apache| if more_is_better { value / apache } else { apache / value }).reduce(f64::min)
    }

    fn ratio(&self) -> Option<f64> {
        self.ratio_of(self.zabra()?)
    }

    fn target_ratio(&self) -> Option<f64> {
        match self.description.target {
            Target::Times(ratio) => Some(ratio),
            Target::AtMost(value) => self.ratio_of(value),
        }
    }

    fn meets_target(&self) -> Option<bool> {
        Some(match self.description.target {
            Target::Times(ratio) => self.ratio()? >= ratio,
            Target::AtMost(value) => self.zabra()? <= value,
        })
    }
}

fn millis(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

/// At least three digits, with commas between thousands.
pub fn number(value: f64) -> String {
    match value {
        ..1.0 => format!("{value:.3}"),
        ..10.0 => format!("{value:.2}"),
        ..100.0 => format!("{value:.1}"),
        _ => (value.round() as u64).separate_with_commas(),
    }
}

fn quantity(value: f64, unit: Unit) -> String {
    let unit = match unit {
        Unit::PerSecond => "/s",
        Unit::Mebibytes => " MiB",
        Unit::Milliseconds => " ms",
    };
    number(value) + unit
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ratio_is_to_apaches_better_setting_whichever_way_is_better() {
        let mut report = Report::default();
        for (row, values) in [(Row::Set, [1000.0, 2000.0, 12_000.0]), (Row::Start, [900.0, 1200.0, 100.0])] {
            let contenders = [Contender::ApacheDefault, Contender::ApacheTuned, Contender::Zabra];
            contenders.into_iter().zip(values).for_each(|(it, value)| report.add(row, it, value.into()));
        }
        let markdown = report.markdown();
        assert!(markdown.contains("| 1,000/s | 2,000/s | 12,000/s | **6.00x** | 5x |"), "{markdown}");
        assert!(markdown.contains("| 900 ms | 1,200 ms | 100 ms | **9.00x** | 10x, missed |"), "{markdown}");
    }
}
