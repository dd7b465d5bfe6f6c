//! Claims that grow, change class, get lost or are left behind.

use serde_json::json;
use zabra_e2e::{Ensemble, Writer, check, eventually};

const LOGS: &str = "pvc log-zk-0 log-zk-1 log-zk-2";

#[tokio::test]
async fn claims_grow_in_place_and_are_replaced_when_lost_or_of_another_class() {
    let zk = Ensemble::create("volumes", json!({})).await;
    let writer = Writer::start(&zk, "zk").await;
    let log = |volume| json!({"voters": {"storage": {"log": volume}}});

    let lives = zk.lives().await;
    zk.patch(log(json!({"size": "20480Mi"}))).await;
    zk.ready().await;
    assert_eq!(zk.get(LOGS, ".items[*].spec.resources.requests.storage").await, "20Gi 20Gi 20Gi");
    assert_eq!(
        zk.get("statefulset/zk", ".spec.volumeClaimTemplates[*].spec.resources.requests.storage").await,
        "20Gi 10Gi"
    );
    assert_eq!(zk.lives().await, lives);
    assert!(zk.try_patch(log(json!({"size": "19Gi"}))).await.unwrap_err().contains("cannot shrink"));

    let leader = zk.ready().await.leader.unwrap();
    zk.replacing(&[&leader], zk.kubectl(&format!("delete pvc snapshots-{leader} --wait=false"))).await;

    zk.rolling(zk.patch(log(json!({"storageClassName": "fast"})))).await;
    assert_eq!(zk.get(LOGS, ".items[*].spec.storageClassName").await, "fast fast fast");
    writer.finish(&zk).await;
}

#[tokio::test]
async fn data_outlives_its_ensemble_and_a_majority_of_its_disks() {
    let zk = Ensemble::create("survivor", json!({})).await;
    let founded = zk.ready().await.record.ensemble_id;
    let mut writer = Writer::start(&zk, "zk").await;
    writer.goes_on().await;
    let written = writer.stop();

    zk.kubectl("delete zke/zk").await;
    eventually("the pods to go", async || check(zk.lives().await, |pods| pods.is_empty())).await;
    zk.apply(&Ensemble::manifest("zk", json!({}))).await.unwrap();
    assert_eq!(zk.ready().await.record.ensemble_id, founded);
    written.assert_kept(&zk).await;

    zk.annotate("paused=true").await;
    zk.says("Paused", "").await;
    zk.kubectl("delete pvc log-zk-0 snapshots-zk-0 log-zk-2 snapshots-zk-2 --wait=false").await;
    zk.kubectl("delete pod zk-0 zk-2").await;
    zk.annotate("paused-").await;
    let status = zk.says("DisksLost", "best first: zk-1").await;
    assert_eq!(status.record.ensemble_id, founded);

    zk.annotate("recover-from=zk-1").await;
    assert_ne!(zk.ready().await.record.ensemble_id, founded);
    written.assert_kept(&zk).await;
    assert!(!zk.get("zke/zk", ".metadata.annotations").await.contains("recover-from"));
    Writer::start(&zk, "zk").await.finish(&zk).await;
}
