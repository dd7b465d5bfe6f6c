//! Pools of Observers in a remote zone.

use std::time::Instant;

use futures::{FutureExt, StreamExt, future::join_all, stream};
use serde_json::{Value, json};
use zabra_e2e::{Ensemble, Writer, ask, check, eventually, example, measured, session};
use zabra_operator::crd::Status;
use zookeeper_client::{Acls, Client, CreateMode, StateWatcher};

/// The example, with the patient elections of the other tests.
async fn multi_zone(name: &str) -> Ensemble {
    let zk = Ensemble::prepare(name).await;
    zk.apply(&format!("{}  config: {{electionTimeout: '5000'}}\n", example("multi-zone"))).await.unwrap();
    zk.ready().await;
    zk
}

async fn has_observers(zk: &Ensemble, count: usize) {
    let all = format!("{count}/{count}");
    zk.until(&format!("{all} Observers"), |status| status.ready_observers.as_ref() == Some(&all)).await;
    zk.ready().await;
}

#[tokio::test]
async fn pools_come_and_go_without_disturbing_the_voters() {
    let zk = multi_zone("pools").await;
    let voters = async || Vec::from_iter(zk.lives().await.into_iter().take(3));
    let lives = voters().await;
    let mut writer = Writer::start(&zk, "zk").await;
    let epoch = writer.goes_on().await.epoch;
    let east = |replicas: Option<usize>| json!({"name": "east", "zone": "zone-c", "replicas": replicas});

    for count in [0, 6] {
        zk.patch(json!({"observers": [east(Some(count))]})).await;
        has_observers(&zk, count).await;
    }
    let relayed = |status: &Status| status.members.iter().filter(|member| member.relay.is_some()).count();
    zk.until("one Observer to feed the other five", |status| relayed(status) == 5).await;
    let remote_writer = Writer::start(&zk, "zk-east").await;
    zk.patch(json!({"observers": [east(Some(2))]})).await;
    has_observers(&zk, 2).await;

    zk.patch(
        json!({"observers": [{"name": "west", "zone": "zone-b", "replicas": 1, "storage": {}}, east(None)]}),
    )
    .await;
    has_observers(&zk, 3).await;
    zk.kubectl("scale statefulset/zk-east --replicas=3").await;
    has_observers(&zk, 4).await;
    let status = zk.ready().await;
    assert_eq!(
        Vec::from_iter(status.members.iter().map(|member| member.myid)),
        [1, 2, 3, 101, 102, 103, 201]
    );
    assert!(status.members[3..].iter().all(|member| member.role == "Observer"));
    assert_eq!(
        zk.get("configmap/zk", r".data.connectString\.west").await,
        format!("zk-west.{}.svc:2181", zk.namespace)
    );
    remote_writer.finish(&zk).await;

    zk.patch(json!({"observers": [east(None)]})).await;
    has_observers(&zk, 3).await;
    eventually("the pool to be gone", async || {
        check(zk.kubectl("get all,pvc,pdb,configmaps --output=name").await, |names| !names.contains("west"))
    })
    .await;
    assert_eq!(writer.finish(&zk).await.epoch, epoch);
    assert_eq!(voters().await, lives);
}

async fn set_in_pool(zk: &Ensemble, path: &str, value: Value) {
    let patch = json!([{"op": "add", "path": format!("/spec/observers/0/{path}"), "value": value}]);
    zk.kubectl(&format!("patch zke/zk --type=json --patch={patch}")).await;
}

/// A session that owns an ephemeral.
struct Owner {
    client: Client,
    states: StateWatcher,
}

impl Owner {
    async fn new(address: &str) -> Self {
        let client = session(address).await;
        client
            .create("/owner-", b"", &CreateMode::EphemeralSequential.with_acls(Acls::anyone_all()))
            .await
            .unwrap();
        Self { states: client.state_watcher(), client }
    }

    fn was_disconnected(&mut self) -> bool {
        self.states.changed().now_or_never().is_some()
    }
}

/// From the Observers themselves, since the status shows figures only now and then.
async fn connections(zk: &Ensemble) -> Vec<u64> {
    let mut counts = Vec::new();
    for (_, address) in zk.pod_addresses().await.iter().filter(|(name, _)| name.starts_with("zk-east")) {
        let answer = ask(address, 2181, "srvr").await;
        counts.push(
            answer.lines().find_map(|line| line.strip_prefix("Connections: ")?.parse::<u64>().ok()).unwrap(),
        );
    }
    counts
}

#[tokio::test]
async fn a_pool_grows_with_its_connections_evens_them_out_and_shrinks() {
    let zk = multi_zone("autoscale").await;
    set_in_pool(&zk, "autoscaling/scaleDownDelaySeconds", json!(10)).await;
    let address = zk.address("zk-east").await;
    let mut owners = join_all((0..30).map(|_| Owner::new(&address))).await;
    let mut clients: Vec<_> =
        stream::iter(30..600).map(|_| session(&address)).buffer_unordered(50).collect().await;

    let start = Instant::now();
    has_observers(&zk, 3).await;
    measured("600 connections, until three Observers serve", start.elapsed());
    let start = Instant::now();
    let even = |counts: &Vec<u64>| counts.len() == 3 && counts.iter().all(|count| count.abs_diff(200) <= 50);
    eventually("an even pool", async || check(connections(&zk).await, even)).await;
    measured("from there, until they are even within 25%", start.elapsed());

    let all_alive = async |clients: &[Client]| {
        for client in clients {
            eventually("a session to answer", async || {
                assert!(!client.state().is_terminated(), "a session has expired");
                client.check_stat("/").await
            })
            .await;
        }
    };
    all_alive(&clients).await;
    assert!(!owners.iter_mut().any(Owner::was_disconnected));
    clients.truncate(60);
    has_observers(&zk, 1).await;
    all_alive(&clients).await;
    let decisions = zk.events("Autoscaled").await;
    assert!(
        decisions[0].contains("from 1 to") && decisions.last().unwrap().contains("to 1 "),
        "{decisions:?}"
    );
}

#[tokio::test]
async fn reads_grow_a_pool_too_and_owners_of_ephemerals_move_if_allowed() {
    let zk = multi_zone("reads").await;
    set_in_pool(&zk, "autoscaling", json!({"maxReplicas": 2, "readsPerSecondPerObserver": 5})).await;
    set_in_pool(&zk, "rebalance", json!("AllSessions")).await;
    let address = zk.address("zk-east").await;
    let mut owners = join_all((0..30).map(|_| Owner::new(&address))).await;
    eventually("a second Observer with its share", async || {
        for owner in &owners {
            // Those that are being moved fail.
            let _ = owner.client.check_stat("/").await;
        }
        check(connections(&zk).await, |counts| counts.len() == 2 && counts[1] >= 8)
    })
    .await;
    assert!(owners.iter_mut().any(Owner::was_disconnected));
    assert!(!owners.iter().any(|owner| owner.client.state().is_terminated()));
}
