//! Sizes a pool: up at once, down only after a lull.

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use crate::{
    crd::{Autoscaling, Lull, ObserverPool, Record},
    names::MYIDS_PER_GROUP,
    world::Group,
};

/// A pool grows only when it is this many percent over its target, so a load at the boundary cannot make it flap.
const TOLERANCE: u64 = 10;

/// The size, and why the autoscaler changes it.
pub fn size(
    now: Timestamp,
    group: &Group,
    pool: &ObserverPool,
    record: &mut Record,
) -> (u32, Option<String>) {
    let running = || group.replicas_covering(|member| member.live_pod().is_some()).max(1);
    let current = group.set.as_ref().map_or_else(running, |set| set.replicas);
    let entry = record.pools.get_mut(&group.name);
    let mut lull = entry.as_ref().and_then(|entry| entry.lull.clone()).filter(|_| pool.autoscaling.is_some());
    let (size, why) = match &pool.autoscaling {
        None => (pool.replicas.unwrap_or(current).min(MYIDS_PER_GROUP), None),
        Some(limits) => {
            let load = Load::of(group);
            let size = decide(now, limits, current, &load, &mut lull);
            let Load { connections, reads_per_second, .. } = load;
            let why = format!(
                "resizing {} from {current} to {size} for {connections} connections and {reads_per_second} reads/s",
                group.name
            );
            (size, (size != current).then_some(why))
        }
    };
    if let Some(entry) = entry {
        entry.lull = lull;
    }
    (size, why)
}

struct Load {
    connections: u64,
    reads_per_second: u64,
    /// No Observer that may carry clients was silent.
    complete: bool,
}

impl Load {
    fn of(group: &Group) -> Self {
        let reports = || group.members.iter().filter_map(|member| member.report.as_ref());
        Self {
            connections: reports().map(|report| report.connections).sum(),
            reads_per_second: reports().map(|report| report.reads_per_second).sum(),
            complete: group.members.iter().all(|member| member.report.is_some() || !member.is_ready()),
        }
    }

    /// The Observers that it takes if each may be at `percent` of its target.
    fn needs(&self, limits: &Autoscaling, percent: u64) -> u32 {
        let share =
            |load: u64, target: u32| load.saturating_mul(100).div_ceil(u64::from(target.max(1)) * percent);
        let needed = share(self.connections, limits.connections_per_observer)
            .max(share(self.reads_per_second, limits.reads_per_second_per_observer));
        needed.min(limits.max_replicas.into()).max(limits.min_replicas.into()) as u32
    }
}

fn decide(now: Timestamp, limits: &Autoscaling, current: u32, load: &Load, lull: &mut Option<Lull>) -> u32 {
    let earlier = lull.take();
    let current = current.min(limits.max_replicas);
    let needed = load.needs(limits, 100);
    if needed >= current || !load.complete {
        return current.max(load.needs(limits, 100 + TOLERANCE));
    }
    let (since, peak) = earlier.map_or((now, needed), |lull| (lull.since, lull.peak.max(needed)));
    if now.duration_since(since) >= SignedDuration::from_secs(limits.scale_down_delay_seconds.into()) {
        return peak.min(current);
    }
    *lull = Some(Lull { since, peak });
    current
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The sizes that follow from one load each minute.
    fn sizes(mut current: u32, loads: &[(u64, u64)], complete: bool) -> Vec<u32> {
        let limits = Autoscaling {
            connections_per_observer: 200,
            scale_down_delay_seconds: 120,
            ..Default::default()
        };
        let mut lull = None;
        let steps = (0..).zip(loads).map(|(minute, &(connections, reads_per_second))| {
            let now = Timestamp::UNIX_EPOCH + SignedDuration::from_mins(minute);
            current =
                decide(now, &limits, current, &Load { connections, reads_per_second, complete }, &mut lull);
            current
        });
        steps.collect()
    }

    #[test]
    fn either_load_grows_the_pool_at_once_within_its_bounds() {
        assert_eq!(sizes(1, &[(600, 0), (600, 200_000), (u64::MAX, 0)], true), [3, 4, 10]);
    }

    #[test]
    fn a_load_at_the_boundary_does_not_flap() {
        assert_eq!(sizes(2, &[(410, 0), (390, 0), (410, 0), (390, 0), (410, 0)], true), [2; 5]);
        assert_eq!(sizes(3, &[(390, 0), (410, 0), (390, 0), (410, 0), (390, 0)], true), [3; 5]);
    }

    #[test]
    fn the_pool_shrinks_to_the_peak_of_a_whole_lull() {
        assert_eq!(sizes(5, &[(0, 0), (500, 0), (0, 0), (0, 0), (0, 0), (0, 0)], true), [5, 5, 3, 3, 3, 1]);
    }

    #[test]
    fn silence_is_not_taken_for_idleness() {
        assert_eq!(sizes(5, &[(0, 0); 4], false), [5; 4]);
    }
}
