use bytes::Bytes;
use zabra_base::MyId;
use zabra_zab::Phase;

use crate::cluster::{Cluster, roster};

/// Voters 1 to 3, and Observers 4 to 6 in one zone.
fn with_a_zone() -> Cluster {
    let mut cluster = Cluster::listing(&roster(&[1, 2, 3], &[4, 5, 6]));
    (4..=6).for_each(|id| cluster[id].settings.zone = Some("east".into()));
    cluster.start(&[1, 2, 3, 4, 5, 6]);
    cluster.run_for(1000);
    cluster
}

/// Each Observer that has caught up, with the member that feeds it.
fn feeders(cluster: &Cluster) -> Vec<(u64, u64)> {
    let learners = cluster.status(3).leading.unwrap().learners;
    let observers = learners.iter().filter(|learner| learner.member.id > MyId(3) && learner.caught_up);
    observers.map(|learner| (learner.member.id.0, learner.relay.map_or(3, |relay| relay.0))).collect()
}

#[test]
fn the_leader_feeds_one_observer_of_a_zone_and_that_one_carries_for_the_others() {
    let mut cluster = with_a_zone();
    assert_eq!(feeders(&cluster), [(4, 3), (5, 4), (6, 4)]);
    cluster.submit(6, "a");
    (4..=6).for_each(|id| cluster.zab(id).confirm(Bytes::new()));
    cluster.settle();
    assert!((4..=6).all(|id| cluster[id].applied == ["a"] && cluster[id].confirmed.len() == 1));
}

#[test]
fn a_crashed_relay_is_replaced_within_the_time_that_clients_are_held() {
    let mut cluster = with_a_zone();
    cluster.crash(&[4]);
    cluster.run_for(500);
    assert_eq!(feeders(&cluster), [(5, 3), (6, 5)]);
}

#[test]
fn a_silent_relay_is_replaced() {
    let mut cluster = with_a_zone();
    cluster.isolate(4);
    cluster.submit(3, "a");
    cluster.run_for(1500);
    assert_eq!(feeders(&cluster), [(5, 3), (6, 5)]);
    assert_eq!(cluster[6].applied, ["a"]);
}

#[test]
fn an_observer_that_cannot_reach_its_relay_uses_the_leader() {
    let mut cluster = with_a_zone();
    cluster.crash(&[6]);
    cluster.cut(6, 4);
    cluster.start(&[6]);
    cluster.run_for(1500);
    assert_eq!(feeders(&cluster), [(4, 3), (5, 4), (6, 3)]);
}

#[test]
fn a_promoted_observer_leaves_its_relay_before_it_votes() {
    let mut cluster = with_a_zone();
    (1..=6).for_each(|id| cluster.zab(id).set_roster(roster(&[1, 2, 3, 6], &[4, 5])));
    cluster.run_for(500);
    assert_eq!(cluster.status(6).phase, Phase::Following);
    assert_eq!(feeders(&cluster), [(4, 3), (5, 4), (6, 3)]);
}
