use std::{collections::BTreeMap, mem};

use parking_lot::Mutex;

use super::Totals;

/// Clients choose the names, so both their number and their length are bounded.
const MAX_NAMES: usize = 1000;
const MAX_NAME_LENGTH: usize = 255;
/// Stands for the names beyond those bounds. No znode can have it.
const OTHERS: &[u8] = b"/other";

/// Values by namespace, which is the first name of a path.
#[derive(Default)]
pub struct Namespaces(Mutex<BTreeMap<Vec<u8>, Totals>>);

/// Collects a batch of values, and records them when the namespace changes or it is dropped.
pub struct Tally<'a> {
    namespaces: &'a Namespaces,
    name: Vec<u8>,
    totals: Totals,
}

pub fn namespace(path: &[u8]) -> &[u8] {
    path.split(|byte| *byte == b'/').nth(1).unwrap_or_default()
}

impl Namespaces {
    pub fn tally(&self) -> Tally<'_> {
        Tally { namespaces: self, name: Vec::new(), totals: Totals::default() }
    }

    pub(crate) fn totals(&self) -> Vec<(String, Totals)> {
        self.0
            .lock()
            .iter()
            .map(|(name, totals)| (String::from_utf8_lossy(name).into_owned(), *totals))
            .collect()
    }
}

impl Tally<'_> {
    pub fn add(&mut self, path: &[u8], value: usize) {
        let name = namespace(path);
        if name != self.name {
            self.record();
            name.clone_into(&mut self.name);
        }
        self.totals.add(Totals::of(value as u64, 1));
    }

    fn record(&mut self) {
        let totals = mem::take(&mut self.totals);
        if self.name.is_empty() {
            return;
        }
        let mut all = self.namespaces.0.lock();
        if let Some(known) = all.get_mut(&self.name) {
            return known.add(totals);
        }
        let fits =
            all.len() < MAX_NAMES && self.name.len() <= MAX_NAME_LENGTH && str::from_utf8(&self.name).is_ok();
        all.entry(if fits { self.name.clone() } else { OTHERS.into() }).or_default().add(totals);
    }
}

impl Drop for Tally<'_> {
    fn drop(&mut self) {
        self.record();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_beyond_the_bound_share_one_entry() {
        let namespaces = Namespaces::default();
        let mut tally = namespaces.tally();
        (0..MAX_NAMES + 5).for_each(|n| tally.add(format!("/{n}/child").as_bytes(), 2));
        tally.add(b"/", 9);
        tally.add(b"/0", 4);
        drop(tally);
        let totals = namespaces.totals();
        assert_eq!(totals.len(), MAX_NAMES + 1);
        assert_eq!(totals[0], ("/other".into(), Totals::of(2, 5)));
        assert_eq!(totals[1], ("0".into(), Totals { count: 2, sum: 6, min: 2, max: 4 }));
    }
}
