//! A member that belongs to no ensemble.
//!
//! Each founder first stores the identity of its disks. The one with the lowest myid then writes a
//! charter that names them all, and the others copy it. It does so only when every listed voter is
//! blank, so it cannot start a second ensemble while a voter of the first has its data. A crash at
//! any point is harmless: the charter is either on some disk and spreads, or nowhere.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Instant,
};

use zabra_base::{Charter, EnsembleId, MyId, Roster};

use crate::{
    Identity, Membership, Problem, Seat, Signal,
    context::{Context, Heard, founders},
};

#[derive(Debug)]
pub struct Blank {
    /// The listed voters that say they are blank, with the voters that each of them lists.
    others: BTreeMap<MyId, Heard<BTreeSet<MyId>>>,
    next_signal: Instant,
}

impl Blank {
    pub fn new(cx: &Context) -> Self {
        Self { others: BTreeMap::new(), next_signal: cx.now }
    }

    pub fn on_signal(&mut self, cx: &mut Context, from: Identity, signal: Signal) {
        let known = self.others.remove(&from.id).is_some();
        match signal {
            Signal::Blank { voters } if listed_voters(cx).contains(&from.id) => {
                if voters != listed_voters(cx) {
                    cx.problem = Some(Problem::ListsDiffer { peer: from.id });
                }
                self.others.insert(from.id, Heard { from, at: cx.now, said: voters });
                if !known {
                    self.next_signal = cx.now;
                }
            }
            Signal::Charter(charter) if founders(&charter).seats(cx.me) => cx.save_charter(charter),
            Signal::Notice(_) => cx.signal(from.id, Signal::Blank { voters: listed_voters(cx) }),
            _ => {}
        }
    }

    pub fn advance(&mut self, cx: &mut Context) {
        if let Some(membership) = self.complete_founders(cx) {
            found(cx, &membership);
        } else if cx.now >= self.next_signal {
            self.next_signal = cx.now + cx.timing().heartbeat();
            cx.signal_all(cx.possible_voters(), &Signal::Blank { voters: listed_voters(cx) });
        }
    }

    pub fn deadline(&self) -> Instant {
        self.next_signal
    }

    fn complete_founders(&self, cx: &Context) -> Option<Membership> {
        let listed = cx.settings.listed.as_ref()?;
        let voters = listed_voters(cx);
        if voters.first() != Some(&cx.me.id) {
            return None;
        }
        let disk = |id| {
            if id == cx.me.id {
                return Some(cx.me.disk);
            }
            let heard = self.others.get(&id)?;
            let agrees = heard.said == voters && !cx.has_passed(heard.at, cx.timing().patience());
            agrees.then_some(heard.from.disk)
        };
        let seat = |&id| Some((id, Seat { disk: disk(id)?, server: listed.0[&id].clone() }));
        voters.iter().map(seat).collect::<Option<_>>().map(Membership)
    }
}

/// Writes the charter of a new ensemble.
pub fn found(cx: &mut Context, membership: &Membership) -> EnsembleId {
    let ensemble = EnsembleId(cx.rng.u64(..));
    cx.save_charter(Charter { ensemble, membership: membership.encode() });
    ensemble
}

fn listed_voters(cx: &Context) -> BTreeSet<MyId> {
    cx.settings.listed.iter().flat_map(Roster::voters).collect()
}
