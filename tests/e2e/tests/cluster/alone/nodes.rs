//! Nodes that are drained or cut off.

use std::panic::{AssertUnwindSafe, resume_unwind};

use futures::FutureExt;
use serde_json::json;
use zabra_e2e::{Ensemble, Writer, example, measured, run, setting, try_run};

#[tokio::test]
async fn every_node_can_be_drained_but_not_two_at_once() {
    let zk = Ensemble::create("drain", json!({})).await;
    let status = zk.ready().await;
    assert!(status.condition("Spread").unwrap().holds(), "{status:#?}");
    let writer = Writer::start(&zk, "zk").await;
    for (member, other) in status.members.iter().zip(status.members.iter().cycle().skip(1)) {
        let [node, other_node] = [member, other].map(|member| member.node.as_ref().unwrap());
        let drain = async {
            run(&format!("kubectl drain {node} --ignore-daemonsets --delete-emptydir-data")).await;
            let second = zk
                .try_kubectl(&format!(
                    "drain {other_node} --pod-selector=zabra.dev/group=zk --dry-run=server --timeout=1s"
                ))
                .await;
            run(&format!("kubectl uncordon {node}")).await;
            assert!(second.unwrap_err().contains("disruption budget"));
        };
        zk.replacing(&[&member.name], drain).await;
    }
    measured("longest wait for a write during three drains", writer.finish(&zk).await.longest_wait);
}

#[tokio::test]
async fn the_leaders_node_is_cut_off_and_healed() {
    let zk = Ensemble::prepare("cut-leader").await;
    zk.apply(&example("ensemble")).await.unwrap();
    let status = zk.ready().await;
    let leader = status.leader.as_ref().unwrap();
    let node = status.member(leader).unwrap().node.as_ref().unwrap();
    let lives = zk.lives().await;
    let mut writer = Writer::start(&zk, "zk").await;

    while_cut_off(node, async {
        writer.goes_on().await;
        let status =
            zk.until("another leader", |status| status.leader.as_ref().is_some_and(|it| it != leader)).await;
        assert!(status.condition("Degraded").unwrap().holds());
        writer.goes_on().await;
    })
    .await;
    zk.ready().await;
    writer.finish(&zk).await;
    assert_eq!(zk.lives().await, lives);
}

#[tokio::test]
async fn a_remote_zone_is_cut_off_and_healed() {
    let zk = Ensemble::prepare("cut-zone").await;
    zk.apply(&example("multi-zone")).await.unwrap();
    let status = zk.ready().await;
    let zones = Vec::from_iter(status.members.iter().map(|member| member.zone.as_deref().unwrap()));
    assert_eq!(zones, ["zone-a", "zone-a", "zone-a", "zone-c"]);
    let lives = zk.lives().await;
    let mut writer = Writer::start(&zk, "zk").await;

    while_cut_off(status.member("zk-east-0").unwrap().node.as_ref().unwrap(), async {
        let status = zk.says("WaitingForMember", "zk-east-0").await;
        assert!(status.condition("Available").unwrap().holds());
        writer.goes_on().await;
    })
    .await;
    zk.ready().await;
    measured(
        "longest wait for a write while the Observers' zone was cut off",
        writer.finish(&zk).await.longest_wait,
    );
    assert_eq!(zk.lives().await, lives);
}

/// Heals the node even if `test` fails, for the sake of the tests that follow.
async fn while_cut_off(node: &str, test: impl Future<Output = ()>) {
    let nodes = setting("E2E_NODES");
    try_run(&nodes, &["cut", node], "").await.unwrap();
    let result = AssertUnwindSafe(test).catch_unwind().await;
    try_run(&nodes, &["heal", node], "").await.unwrap();
    result.unwrap_or_else(|panic| resume_unwind(panic));
    run(&format!("kubectl wait --for=condition=Ready node/{node} --timeout=200s")).await;
}
