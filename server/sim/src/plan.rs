//! What a seed decides before the run begins. Most settings are tiny, so that rare paths are common.

use std::{net::Ipv4Addr, time::Duration};

use fastrand::Rng;
use zabra_base::{MyId, Role, Roster, Server};
use zabra_config::{Config, Managed, Timing, Topology};
use zabra_replica::Settings;
use zabra_zab::Limits;

pub const ELECTION_TIMEOUT: Duration = Duration::from_secs(1);
pub const LOG_DIR: &str = "/log";
pub const DATA_DIR: &str = "/data";

const TIMING: Timing = Timing {
    tick: Duration::from_secs(1),
    init_limit: Duration::from_secs(3),
    sync_limit: Duration::from_secs(2),
    election_timeout: ELECTION_TIMEOUT,
    min_session_timeout: Duration::from_secs(2),
    max_session_timeout: Duration::from_secs(20),
    drain_time: Duration::from_millis(200),
};

#[derive(Debug)]
pub struct Plan {
    /// Machines 1 to this exist.
    pub machines: u64,
    pub founders: u64,
    /// Members have no server list, as under the operator.
    pub is_managed: bool,
    /// Observers that share a zone take the log from one of them.
    zones: u64,
    pub clients: usize,
    /// The longest pause of a busy client.
    pub think_time: Duration,
    /// The longest usual delay of a message, and of a disk operation.
    pub latency: Duration,
    pub disk_latency: Duration,
    pub signal_loss: f32,
    /// The longest time between two faults.
    pub fault_interval: Duration,
    /// The longest time for which a fault lasts.
    pub fault_duration: Duration,
    /// The chance of a fault right after a delicate step.
    pub ambush_chance: f32,
    pub limits: Limits,
    pub segment_size: u64,
    snapshot_after_entries: u64,
    retained_snapshots: usize,
}

pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

impl Plan {
    pub fn new(rng: &mut Rng) -> Self {
        let millis = |rng: &mut Rng, choices| Duration::from_millis(pick(rng, choices));
        let founders = pick(rng, &[1, 2, 3, 3, 3, 3, 3, 3, 4, 5, 5]);
        let limits = Limits {
            batch: pick(rng, &[1, 300, 1000]),
            window: pick(rng, &[600, 4000, 1 << 20]),
            backlog: pick(rng, &[1000, 1000, 1 << 20]),
            queue: pick(rng, &[3000, 1 << 20, 1 << 20]),
            cache: pick(rng, &[0, 2000, 1 << 20]),
            last_counter: pick(rng, &[60, u32::MAX, u32::MAX, u32::MAX]),
        };
        Self {
            machines: (founders + pick(rng, &[0, 0, 1, 2, 3])).clamp(2, 6),
            founders,
            is_managed: rng.bool(),
            zones: pick(rng, &[0, 1, 1, 2]),
            clients: rng.usize(2..=4),
            think_time: millis(rng, &[300, 600, 1200]),
            latency: millis(rng, &[1, 10, 40]),
            disk_latency: millis(rng, &[1, 10, 60]),
            signal_loss: pick(rng, &[0.0, 0.02, 0.2]),
            fault_interval: millis(rng, &[500, 1200, 3000]),
            fault_duration: millis(rng, &[300, 2000, 5000]),
            ambush_chance: pick(rng, &[0.0, 0.03, 0.1, 0.25]),
            limits,
            segment_size: pick(rng, &[600, 3000]),
            snapshot_after_entries: pick(rng, &[8, 30, 1000]),
            retained_snapshots: rng.usize(1..=3),
        }
    }

    /// About as long as a write takes.
    pub fn write_time(&self) -> Duration {
        self.latency * 2 + self.disk_latency
    }

    pub fn ids(&self) -> impl Iterator<Item = MyId> + use<> {
        (1..=self.machines).map(MyId)
    }

    /// Every machine, as an Observer unless it is to vote.
    pub fn roster(&self, votes: impl Fn(MyId) -> bool) -> Roster {
        Roster(self.ids().map(|id| (id, server(id, votes(id)))).collect())
    }

    pub fn settings(&self, myid: MyId, listed: &Roster, rng: &mut Rng) -> Settings {
        let mut config = Config::member(DATA_DIR, myid, listed.clone());
        if self.is_managed {
            let pod_ip = Ipv4Addr::LOCALHOST.into();
            config.topology = Topology::Managed(Managed { myid, server: server(myid, true), pod_ip });
        }
        config.zone = myid.0.checked_rem(self.zones).map(|zone| format!("zone-{zone}"));
        config.timing = TIMING;
        config.storage.log_dir = LOG_DIR.into();
        config.storage.snapshot_after_entries = Some(self.snapshot_after_entries);
        config.storage.retained_snapshots = self.retained_snapshots;
        Settings { zab_limits: self.limits, ..Settings::new(config, std::array::from_fn(|_| rng.u8(..))) }
    }
}

pub fn server(id: MyId, votes: bool) -> Server {
    let role = if votes { Role::Voter } else { Role::Observer };
    Server { host: format!("m{id}"), quorum_port: 2888, election_port: 3888, role, client: None }
}
