//! The operator itself is stopped, killed, upgraded and loaded.

use std::time::{Duration, Instant};

use kube::{Api, api::ListParams};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};
use zabra_e2e::{Ensemble, Writer, check, eventually, measured, run};
use zabra_operator::crd::ZookeeperEnsemble;

async fn lease_holder() -> String {
    run("kubectl get lease zabra-operator --output=jsonpath={.spec.holderIdentity}").await
}

async fn helm_upgrade(values: &str) {
    run(format!("helm upgrade --wait --reset-values zabra charts/zabra-operator {values}").trim()).await;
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

    helm_upgrade("--set=replicas=0").await;
    let written = writer.stop();
    zk.kubectl("delete pod zk-0 zk-1 zk-2").await;
    let start = Instant::now();
    eventually("all three to serve", async || check(zk.pod_addresses().await, |ready| ready.len() == 3))
        .await;
    measured("all pods deleted with no operator, until all serve", start.elapsed());
    written.assert_kept(&zk).await;
    helm_upgrade("").await;
}

#[tokio::test]
async fn an_upgrade_restarts_nothing_and_the_new_image_can_be_rolled_to_and_back() {
    let zk = Ensemble::create("upgrade", json!({})).await;
    let (lives, old_image) = (zk.lives().await, zk.get("pod/zk-0", ".spec.containers[0].image").await);
    let writer = Writer::start(&zk, "zk").await;

    // From here on the operator has rights in this namespace only.
    helm_upgrade(&format!("--set=image.tag=next,watchNamespaces={{{}}}", zk.namespace)).await;
    zk.patch(json!({"claimsWhenDeleted": "Delete"})).await;
    zk.ready().await;
    assert_eq!(zk.lives().await, lives);
    let elsewhere =
        "auth can-i get secrets --namespace=default --as=system:serviceaccount:default:zabra-operator";
    assert!(zk.try_kubectl(elsewhere).await.is_err());

    for image in ["zabra:next", &old_image] {
        let start = Instant::now();
        zk.rolling(zk.patch(json!({"image": image}))).await;
        measured("a roll of three voters", start.elapsed());
        assert_eq!(zk.get("pods", ".items[*].spec.containers[0].image").await, [image; 3].join(" "));
    }
    measured("longest wait for a write during two rolls", writer.finish(&zk).await.longest_wait);
    helm_upgrade("").await;
}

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

async fn http_get(address: &str, path: &str) -> String {
    let mut stream = TcpStream::connect(address).await.unwrap();
    stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes()).await.unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).await.unwrap();
    response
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
    let metrics = http_get(&format!("{}:8080", field(".status.podIP").await), "/metrics").await;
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
