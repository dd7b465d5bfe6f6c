//! Mistakes are refused or reported, with their cause.

use serde_json::json;
use zabra_e2e::{Ensemble, try_run};

#[tokio::test]
async fn the_api_server_refuses_unsound_specs_and_says_why() {
    let zk = Ensemble::prepare("admission").await;
    let pool = |pool| json!({"observers": [pool]});
    for (name, spec, why) in [
        ("zk", json!({"voters": {"replicas": 4}}), "an even count survives no more failures"),
        ("zk", json!({"voters": {"storage": {"log": {"size": "big"}}}}), "should match"),
        ("zk", json!({"config": {"dataDir": "/tmp"}}), "the operator sets"),
        ("zk", json!({"config": {"zookeeper.server.1": "a:1:2"}}), "the operator sets"),
        (
            "zk",
            json!({"config": {"DigestAuthenticationProvider.superDigest": "a:b"}}),
            "through spec.security",
        ),
        ("zk", pool(json!({"name": "peers"})), "the members' own Service"),
        ("zk", pool(json!({"name": "a", "replicas": 1, "autoscaling": {}})), "not both"),
        ("zk", pool(json!({"name": "a", "autoscaling": {"minReplicas": 11}})), "above maxReplicas"),
        ("zk", pool(json!({"name": "a".repeat(50)})), "at most 52 characters"),
        ("z.k", json!({}), "has no dot"),
    ] {
        let refusal = zk.apply(&Ensemble::manifest(name, spec)).await.unwrap_err();
        assert!(refusal.contains(why), "{refusal}");
    }
    for example in ["ensemble", "multi-zone", "secure", "hpa"] {
        zk.kubectl(&format!("apply --dry-run=server -f deploy/examples/{example}.yaml")).await;
    }
    assert!(zk.kubectl("explain zke.spec.voters.replicas").await.contains("1, 3, 5 or 7"));
}

#[tokio::test]
async fn what_admission_cannot_see_is_reported_in_the_status() {
    let zk = Ensemble::prepare("mistakes").await;
    zk.kubectl("create service clusterip zk --tcp=80").await;
    let values = json!({"spec": {"voters": {"replicas": 1, "podTemplate": {"spec": {"toleration": []}}}}});
    let install = ["install", "zk", "charts/zabra-ensemble", "--namespace", &zk.namespace, "--values=-"];
    try_run("helm", &install, &values.to_string()).await.unwrap();
    zk.says("InvalidSpec", "spec.voters.podTemplate.spec.toleration is not a known field").await;
    assert!(zk.try_kubectl("scale zke/zk --replicas=2").await.unwrap_err().contains("an even count"));

    zk.patch(json!({"voters": {"podTemplate": null}})).await;
    zk.says("ApplyFailed", "Service zk exists and does not belong to this ensemble").await;
    assert_eq!(zk.get("service/zk", ".spec.ports[*].port").await, "80");
    zk.kubectl("delete service zk").await;
    zk.ready().await;
}
