use std::collections::BTreeSet;

use super::{Details, Line, Report, millis, number, quantity};
use crate::{rows::Target, servers::Contender};

const ABSENT: &str = "-";

type Column = (&'static str, fn(Details) -> Option<f64>);

const DETAILS: [Column; 4] = [
    ("p50, ms", |details| Some(millis(details.p50))),
    ("p99, ms", |details| Some(millis(details.p99))),
    ("CPU per operation, µs", |details| Some(millis(details.cpu?) * 1e3)),
    ("Memory, MiB", |details| details.memory),
];

impl Report {
    pub fn markdown(&self) -> String {
        let contenders: BTreeSet<_> = self.lines().flat_map(|line| line.figures.keys().copied()).collect();
        let names: Vec<_> = contenders.iter().map(|contender| contender.name()).collect();
        let results = self.lines().map(|line| line.results(&contenders));
        let mut text = table(&[&names[..], &["Ratio", "Target"]].concat(), results);
        let details: Vec<_> = self.lines().filter_map(|line| line.details()).collect();
        if !details.is_empty() {
            text += &format!("\nEach cell is {}.\n\n", names.join(" / "));
            text += &table(&DETAILS.map(|(heading, _)| heading), details);
        }
        text
    }
}

impl Line<'_> {
    fn results(&self, contenders: &BTreeSet<Contender>) -> Vec<String> {
        let unit = self.description.unit;
        let mut cells = vec![self.description.title.clone()];
        cells.extend(contenders.iter().map(|contender| match self.figures.get(contender) {
            Some(figure) => {
                quantity(figure.value, unit) + if figure.disconnected { ", disconnected" } else { "" }
            }
            None => ABSENT.into(),
        }));
        cells.push(self.ratio().map_or(ABSENT.into(), |ratio| format!("**{}x**", number(ratio))));
        let target = match self.description.target {
            Target::Times(ratio) => format!("{ratio}x"),
            Target::AtMost(value) => quantity(value, unit),
        };
        cells.push(target + if self.meets_target() == Some(false) { ", missed" } else { "" });
        cells
    }

    fn details(&self) -> Option<Vec<String>> {
        let all: Vec<_> = self.figures.values().map(|figure| figure.details).collect::<Option<_>>()?;
        let cells = DETAILS.map(|(_, value)| {
            all.iter()
                .map(|details| value(*details).map_or(ABSENT.into(), number))
                .collect::<Vec<_>>()
                .join(" / ")
        });
        Some([self.description.title.clone()].into_iter().chain(cells).collect())
    }
}

fn table(headings: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let head = format!("| Workload | {} |\n|---|{}\n", headings.join(" | "), "--:|".repeat(headings.len()));
    rows.into_iter().fold(head, |table, cells| table + "| " + &cells.join(" | ") + " |\n")
}
