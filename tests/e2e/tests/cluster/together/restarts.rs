//! Rolling restarts, good and bad.

use std::collections::BTreeSet;

use serde_json::json;
use zabra_e2e::{Ensemble, Writer};

#[tokio::test]
async fn a_roll_changes_the_leader_once_whichever_ordinal_leads() {
    let zk = Ensemble::create("roll", json!({})).await;
    let mut writer = Writer::start(&zk, "zk").await;
    let mut leaders = BTreeSet::new();
    for change in [
        json!({"metadata": {"annotations": {"zabra.dev/restarted-at": "now"}}}),
        json!({"spec": {"config": {"maxCnxns": "5000"}}}),
        json!({"spec": {"voters": {"resources": {"requests": {"cpu": "50m"}}}}}),
    ] {
        let leader = zk.ready().await.leader.unwrap();
        let before = writer.goes_on().await;
        zk.rolling(zk.kubectl(&format!("patch zke/zk --type=merge --patch={change}"))).await;
        assert_eq!(writer.goes_on().await.epoch, before.epoch + 1);
        assert_eq!(zk.events("Restarting").await.pop().unwrap(), format!("restarting {leader}"));
        leaders.insert(leader);
    }
    assert_eq!(leaders.len(), 3);
    writer.finish(&zk).await;
}

#[tokio::test]
async fn a_bad_image_or_config_stops_at_one_pod_and_is_taken_back() {
    let zk = Ensemble::prepare("bad-roll").await;
    zk.apply(&Ensemble::manifest("zk", json!({"config": {"tickTime": "never"}}))).await.unwrap();
    zk.says("Founding", "tickTime").await;
    zk.patch(json!({"config": {"tickTime": null}})).await;
    zk.ready().await;

    let writer = Writer::start(&zk, "zk").await;
    // The policy keeps the nodes from asking any registry.
    let never_pull = json!({"spec": {"containers": [{"name": "zabra", "imagePullPolicy": "Never"}]}});
    for (bad, why, revert) in [
        (
            json!({"image": "zabra:missing", "voters": {"podTemplate": never_pull}}),
            "cannot pull the image zabra:missing",
            json!({"image": null, "voters": {"podTemplate": null}}),
        ),
        (json!({"config": {"tickTime": "never"}}), "tickTime", json!({"config": {"tickTime": null}})),
    ] {
        let before = zk.lives().await;
        zk.patch(bad).await;
        zk.says("RollStalled", why).await;
        let status = zk.until("full strength", |status| status.ready_voters.as_deref() == Some("3/3")).await;
        assert!(status.condition("Degraded").unwrap().holds());
        zk.patch(revert).await;
        zk.ready().await;
        let after = zk.lives().await;
        assert_eq!(before.iter().filter(|(name, life)| after[*name] != **life).count(), 1);
    }
    writer.finish(&zk).await;
}
