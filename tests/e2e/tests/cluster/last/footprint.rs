//! What the operator costs.

use std::time::Duration;

use kube::{Api, api::ListParams};
use serde_json::{Value, json};
use zabra_e2e::{Ensemble, ask, check, eventually, lease_holder, measured, run};
use zabra_operator::crd::ZookeeperEnsemble;

/// The API server's count of the kinds of writes that only the operator makes.
async fn operator_writes() -> u64 {
    let metrics = run("kubectl get --raw /metrics").await;
    let counts = metrics.lines().filter(|line| {
        let has = |label| line.contains(label);
        line.starts_with("apiserver_request_total{")
            && (has(r#"verb="APPLY""#) || has(r#"resource="zookeeperensembles""#) && has(r#"verb="PUT""#))
    });
    counts.map(|line| line.rsplit_once(' ').unwrap().1.parse::<u64>().unwrap()).sum()
}

#[tokio::test]
async fn a_hundred_ensembles_take_little_memory_and_no_writes_at_rest() {
    let zk = Ensemble::create("hundred", json!({})).await;
    let unschedulable = json!({"voters": {"zones": ["nowhere"]}});
    let others = (1..100).map(|number| Ensemble::manifest(&format!("zk{number}"), unschedulable.clone()));
    zk.apply(&Vec::from_iter(others).join("\n")).await.unwrap();
    let api = Api::<ZookeeperEnsemble>::namespaced(zk.client.clone(), &zk.namespace);
    eventually("all to report their pods", async || {
        let all = api.list(&ListParams::default()).await.unwrap();
        let reported = all.iter().filter(|it| it.status.as_ref().is_some_and(|it| it.members.len() == 3));
        check(reported.count(), |count| *count == 100)
    })
    .await;

    // Longer than the operator's period at rest, so that every ensemble has had a pass.
    eventually("a time without writes", async || {
        let before = operator_writes().await;
        assert!(before > 0);
        tokio::time::sleep(Duration::from_secs(16)).await;
        check(operator_writes().await - before, |writes| *writes == 0)
    })
    .await;

    let holder = lease_holder().await;
    let field =
        async |path: &str| run(&format!("kubectl get pod {holder} --output=jsonpath={{{path}}}")).await;
    let metrics = ask(&field(".status.podIP").await, 8080, "GET /metrics HTTP/1.0\r\n\r\n").await;
    assert!(metrics.contains("zabra_operator_leading 1"), "{metrics}");
    assert_eq!(metrics.matches(r#"ensemble_namespace="e2e-hundred"}"#).count(), 100, "{metrics}");

    let summary = run(&format!(
        "kubectl get --raw /api/v1/nodes/{}/proxy/stats/summary",
        field(".spec.nodeName").await
    ))
    .await;
    let summary: Value = serde_json::from_str(&summary).unwrap();
    let pod =
        summary["pods"].as_array().unwrap().iter().find(|pod| pod["podRef"]["name"] == *holder).unwrap();
    let mebibytes = pod["memory"]["workingSetBytes"].as_f64().unwrap() / f64::from(1 << 20);
    measured("the operator's working set with 100 ensembles, in MiB", mebibytes);
    assert!(mebibytes < 100.0);
}
