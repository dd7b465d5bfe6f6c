//! What the README promises, with Apache's own client.

use std::time::Instant;

use zabra_e2e::{Ensemble, eventually, measured, try_run};

/// Runs the commands in one zkCli session.
async fn zk_cli(zk: &Ensemble, commands: &str) -> Result<String, String> {
    let server = format!("{}:2181", zk.address("zk").await);
    try_run(
        "tests/tools/apache-zookeeper",
        &["cli", "-server", &server, "-waitforconnection"],
        &format!("{commands}\nquit\n"),
    )
    .await
}

async fn assert_kept(zk: &Ensemble) {
    let output = eventually("zkCli", async || zk_cli(zk, "sync /app\nget /app\nls /app").await).await;
    let lines = Vec::from_iter(output.lines());
    assert!(lines.contains(&"third") && lines.contains(&"[job-0000000001]"), "{output}");
}

#[tokio::test]
async fn the_example_serves_zkcli_and_outlives_its_pods() {
    let zk = Ensemble::prepare("quick-start").await;
    let start = Instant::now();
    zk.kubectl("apply -f deploy/examples/ensemble.yaml").await;
    zk.kubectl("wait --for=condition=Ready zke/zk --timeout=200s").await;
    measured("apply to Ready", start.elapsed());

    let leader = zk.ready().await.leader.unwrap();
    let table = zk.kubectl("get zke").await;
    let cells = Vec::from_iter(table.lines().map(|line| Vec::from_iter(line.split_whitespace().take(6))));
    assert_eq!(cells[0], ["NAME", "VOTERS", "OBSERVERS", "LEADER", "STATUS", "AGE"]);
    assert_eq!(cells[1][..5], ["zk", "3/3", "0/0", &leader, "Ready"]);
    assert_eq!(zk.get("configmap/zk", ".data.connectString").await, format!("zk.{}.svc:2181", zk.namespace));

    let session = "create /app first\ncreate -e /app/lock\ncreate -s /app/job-\nstat /app/lock\n\
                   get -w /app\nset /app second\nset /app third\nget -s /app";
    let output = zk_cli(&zk, session).await.unwrap();
    assert_eq!(output.matches("type:NodeDataChanged path:/app").count(), 1, "{output}");
    let stat = |field: &str| {
        Vec::from_iter(output.lines().filter_map(|line| line.strip_prefix(field)?.strip_prefix(" = ")))
    };
    assert_eq!([stat("dataVersion"), stat("numChildren")], [["0", "2"]; 2], "{output}");
    assert!(matches!(stat("ephemeralOwner")[..], [lock, "0x0"] if lock != "0x0"), "{output}");

    zk.replacing(&[&leader], zk.kubectl(&format!("delete pod {leader}"))).await;
    assert_kept(&zk).await;
    zk.rolling(zk.kubectl("delete pod zk-0 zk-1 zk-2")).await;
    assert_kept(&zk).await;
}
