//! What machines and clients share.

use std::time::{Duration, Instant};

use fastrand::Rng;
use zabra_base::Roster;

use crate::{
    Tally,
    agenda::{Agenda, Event},
    network::Network,
    oracle::Oracle,
    plan::Plan,
};

pub struct Env {
    pub rng: Rng,
    pub plan: Plan,
    pub agenda: Agenda,
    pub network: Network,
    pub oracle: Oracle,
    pub tally: Tally,
    /// The server list that a starting member reads in its zoo.cfg, unless it is managed.
    pub listed: Roster,
    /// Faults are still being injected.
    pub is_stormy: bool,
    /// Clients only ping.
    pub is_idle: bool,
    pub is_tracing: bool,
}

macro_rules! trace {
    ($env:expr, $($line:tt)+) => {
        if $env.is_tracing {
            println!("{:9.4} {}", $env.agenda.elapsed().as_secs_f64(), format_args!($($line)+));
        }
    };
}

pub(crate) use trace;

impl Env {
    pub fn new(seed: u64, is_tracing: bool) -> Self {
        let mut rng = Rng::with_seed(seed);
        let plan = Plan::new(&mut rng);
        Self {
            listed: plan.roster(|id| id.0 <= plan.founders),
            oracle: Oracle::new(plan.limits.last_counter),
            rng,
            plan,
            agenda: Agenda::new(),
            network: Network::default(),
            tally: Tally::default(),
            is_stormy: true,
            is_idle: false,
            is_tracing,
        }
    }

    pub fn now(&self) -> Instant {
        self.agenda.now
    }

    pub fn chance(&mut self, probability: f32) -> bool {
        self.rng.f32() < probability
    }

    /// The chance of something that happens only while faults are being injected.
    pub fn mishap(&mut self, probability: f32) -> bool {
        self.is_stormy && self.chance(probability)
    }

    /// A moment within `limit` from now.
    pub fn within(&mut self, limit: Duration) -> Instant {
        self.now() + Duration::from_nanos(self.rng.u64(1..=limit.as_nanos() as u64))
    }

    pub fn schedule_within(&mut self, limit: Duration, event: Event) {
        let at = self.within(limit);
        self.agenda.add(at, event);
    }
}
