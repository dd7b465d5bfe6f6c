//! Names one Observer in each zone to feed the others there.

use std::collections::BTreeMap;

use zabra_base::MyId;

use crate::{
    Identity, Report,
    context::{Context, Heard},
};

#[derive(Debug, Default)]
pub struct Zones {
    pub relays: BTreeMap<String, MyId>,
    reports: BTreeMap<MyId, Heard<Report>>,
}

impl Zones {
    pub fn on_report(&mut self, cx: &Context, from: Identity, report: Report) {
        self.reports.insert(from.id, Heard { from, at: cx.now, said: report });
    }

    pub fn members(&self) -> impl Iterator<Item = MyId> + '_ {
        self.reports.keys().copied()
    }

    /// A relay whose link has closed is replaced without waiting for its silence.
    pub fn on_unlinked(&mut self, member: MyId) {
        if self.relays.values().any(|&relay| relay == member) {
            self.reports.remove(&member);
        }
    }

    /// A relay stays for as long as it reports, since each change interrupts its whole zone.
    pub fn review(&mut self, cx: &Context) {
        self.reports.retain(|_, heard| !cx.has_passed(heard.at, cx.timing().election_timeout));
        let reports = &self.reports;
        self.relays.retain(|zone, relay| reports.get(relay).is_some_and(|heard| heard.said.zone == *zone));
        // Those that serve come first. The lowest myid is the last that a shrinking pool loses.
        let mut candidates: Vec<_> = reports.values().collect();
        candidates.sort_by_key(|heard| heard.said.fed_by.is_none());
        for Heard { from, said, .. } in candidates {
            self.relays.entry(said.zone.clone()).or_insert(from.id);
        }
    }

    /// The Observers that serve from a relay.
    pub fn relayed(&self, leader: MyId) -> impl Iterator<Item = (Identity, &Report)> {
        let is_relayed =
            move |heard: &&Heard<Report>| heard.said.fed_by.is_some_and(|feeder| feeder != leader);
        self.reports.values().filter(is_relayed).map(|heard| (heard.from, &heard.said))
    }
}
