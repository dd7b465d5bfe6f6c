//! The operator itself is stopped, killed and upgraded.

use std::time::Instant;

use serde_json::json;
use zabra_e2e::{Ensemble, Writer, check, eventually, lease_holder, measured, run, setting};

const CHART: &str = "charts/zabra-operator";

async fn helm_upgrade(chart: &str, values: &str) {
    run(format!("helm upgrade --wait --reset-values zabra {chart} {values}").trim()).await;
    // Helm does not wait for the former pods to go.
    eventually("only the new operators", async || {
        let deleted = "kubectl get pods --selector=app.kubernetes.io/name=zabra-operator --output=jsonpath={..deletionTimestamp}";
        check(run(deleted).await, String::is_empty)
    })
    .await;
}

#[tokio::test]
async fn an_ensemble_needs_no_operator_and_a_roll_outlives_one() {
    let zk = Ensemble::create("no-operator", json!({})).await;
    let mut writer = Writer::start(&zk, "zk").await;
    let before = writer.goes_on().await;
    let kill_mid_roll = async {
        zk.annotate("restarted-at=1").await;
        zk.says("Restarting", "waiting for").await;
        run(&format!("kubectl delete pod {} --grace-period=0 --force", lease_holder().await)).await;
    };
    zk.rolling(kill_mid_roll).await;
    assert_eq!(writer.goes_on().await.epoch, before.epoch + 1);

    helm_upgrade(CHART, "--set=replicas=0").await;
    let written = writer.stop();
    zk.kubectl("delete pod zk-0 zk-1 zk-2").await;
    let start = Instant::now();
    eventually("all three to serve", async || check(zk.pod_addresses().await, |ready| ready.len() == 3))
        .await;
    measured("all pods deleted with no operator, until all serve", start.elapsed());
    written.assert_kept(&zk).await;
    helm_upgrade(CHART, "").await;
}

#[tokio::test]
async fn an_upgrade_restarts_nothing_and_the_new_image_can_be_rolled_to_and_back() {
    let earlier = format!("{}/{CHART}", setting("E2E_EARLIER"));
    helm_upgrade(&earlier, "--set=image.tag=earlier,imagePullSecrets[0].name=registry").await;
    let zk = Ensemble::create("upgrade", json!({})).await;
    assert_eq!(zk.get("pod/zk-0", ".spec.imagePullSecrets[*].name").await, "registry");
    let lives = zk.lives().await;
    let writer = Writer::start(&zk, "zk").await;

    // From here on the operator has rights in this namespace only.
    helm_upgrade(CHART, &format!("--set=watchNamespaces={{{}}}", zk.namespace)).await;
    zk.patch(json!({"claimsWhenDeleted": "Delete"})).await;
    zk.ready().await;
    assert_eq!(zk.lives().await, lives);
    let elsewhere =
        "auth can-i get secrets --namespace=default --as=system:serviceaccount:default:zabra-operator";
    assert!(zk.try_kubectl(elsewhere).await.is_err());

    for image in [concat!("zabra:", env!("CARGO_PKG_VERSION")), "zabra:earlier"] {
        let start = Instant::now();
        zk.rolling(zk.patch(json!({"image": image}))).await;
        measured("a roll of three voters", start.elapsed());
        assert_eq!(zk.get("pods", ".items[*].spec.containers[0].image").await, [image; 3].join(" "));
    }
    measured("longest wait for a write during two rolls", writer.finish(&zk).await.longest_wait);
    helm_upgrade(CHART, "").await;
}
