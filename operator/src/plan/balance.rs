//! Sessions stay where they connected, so a new Observer gets load only when others shed some.

use super::Chore;
use crate::{crd::Rebalance, world::Group};

/// What one Observer closes at most in one round.
const MAX_PER_ROUND: u64 = 100;
/// A difference of so few connections is not worth a disconnect.
const SLACK: u64 = 5;

pub fn shed(pool: &Group) -> Vec<Chore> {
    let include_ephemeral_owners = match pool.pool().map(|pool| pool.rebalance) {
        None | Some(Rebalance::Never) => return Vec::new(),
        Some(rebalance) => rebalance == Rebalance::AllSessions,
    };
    let serving = pool.current().iter().filter(|member| member.is_ready() && member.role().serves());
    let (myids, loads): (Vec<_>, Vec<_>) =
        serving.filter_map(|member| Some((member.myid, member.report.as_ref()?.connections))).unzip();
    let excess = myids.into_iter().zip(excess(&loads)).filter(|(_, connections)| *connections > 0);
    excess
        .map(|(member, connections)| Chore::Shed { member, connections, include_ephemeral_owners })
        .collect()
}

/// What each should close. Nothing, while all are within 15% of the mean.
fn excess(loads: &[u64]) -> Vec<u32> {
    let mean = loads.iter().sum::<u64>().div_ceil(loads.len().max(1) as u64);
    let uneven = loads.iter().any(|load| load.abs_diff(mean) > SLACK.max(mean * 15 / 100));
    loads
        .iter()
        .map(|load| if uneven { load.saturating_sub(mean).min(MAX_PER_ROUND) as u32 } else { 0 })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::excess;

    #[test]
    fn only_crowded_observers_shed_and_at_a_bounded_rate() {
        assert_eq!(excess(&[600, 0, 0]), [100, 0, 0]);
        assert_eq!(excess(&[220, 220, 160]), [20, 20, 0]);
    }

    #[test]
    fn a_pool_that_is_even_enough_is_left_alone() {
        assert_eq!(excess(&[225, 200, 175]), [0; 3]);
        assert_eq!(excess(&[6, 0]), [0; 2]);
        assert_eq!(excess(&[]), [0; 0]);
    }
}
