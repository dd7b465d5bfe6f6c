//! Counts connections, in all and by address, against `maxCnxns` and `maxClientCnxns`.

use std::{
    collections::{HashMap, hash_map::Entry},
    net::IpAddr,
    num::NonZeroU32,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use zabra_config::Clients;

/// Applies when `maxCnxns` is not set.
const DEFAULT_TOTAL: u32 = 100_000;

const WARNING_INTERVAL: Duration = Duration::from_secs(10);

pub struct Census {
    max_total: u32,
    max_per_address: u32,
    counts: Mutex<Counts>,
}

#[derive(Default)]
struct Counts {
    total: u32,
    by_address: HashMap<IpAddr, u32>,
    warned: Option<Instant>,
}

/// Counts as one connection until it is dropped.
pub struct Pass(Arc<Census>, IpAddr);

impl Census {
    pub fn new(settings: &Clients) -> Arc<Self> {
        Arc::new(Self {
            max_total: settings.max_total.map_or(DEFAULT_TOTAL, NonZeroU32::get),
            max_per_address: settings.max_per_address.map_or(u32::MAX, NonZeroU32::get),
            counts: Mutex::default(),
        })
    }

    pub fn admit(self: &Arc<Self>, address: IpAddr) -> Option<Pass> {
        let mut counts = self.counts.lock();
        let (key, limit) = if counts.total >= self.max_total {
            ("maxCnxns", self.max_total)
        } else if counts.by_address.get(&address).is_some_and(|&count| count >= self.max_per_address) {
            ("maxClientCnxns", self.max_per_address)
        } else {
            counts.total += 1;
            *counts.by_address.entry(address).or_default() += 1;
            return Some(Pass(self.clone(), address));
        };
        if counts.warned.is_none_or(|at| at.elapsed() >= WARNING_INTERVAL) {
            counts.warned = Some(Instant::now());
            tracing::warn!(%address, "refusing connections: {key} is {limit}");
        }
        None
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        let mut counts = self.0.counts.lock();
        counts.total -= 1;
        if let Entry::Occupied(mut count) = counts.by_address.entry(self.1) {
            *count.get_mut() -= 1;
            if *count.get() == 0 {
                count.remove();
            }
        }
    }
}
