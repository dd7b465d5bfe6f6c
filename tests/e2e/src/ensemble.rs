use std::{collections::BTreeMap, process::Command};

use k8s_openapi::api::core::v1::Pod;
use kube::{Api, Client, ResourceExt, api::ListParams};
use serde_json::{Value, json};
use zabra_operator::crd::{Status, ZookeeperEnsemble};

use crate::{ROOT, check, eventually, run, try_run};

/// The ensemble `zk` in a namespace of its own, which is deleted with this.
pub struct Ensemble {
    pub namespace: String,
    pub client: Client,
}

pub fn example(name: &str) -> String {
    std::fs::read_to_string(format!("{ROOT}/deploy/examples/{name}.yaml")).unwrap()
}

impl Ensemble {
    /// Only the namespace, under the `restricted` Pod Security level.
    pub async fn prepare(name: &str) -> Self {
        let namespace = format!("e2e-{name}");
        run(&format!("kubectl create namespace {namespace}")).await;
        run(&format!("kubectl label namespace {namespace} pod-security.kubernetes.io/enforce=restricted"))
            .await;
        Self { namespace, client: Client::try_default().await.unwrap() }
    }

    pub async fn create(name: &str, spec: Value) -> Self {
        let ensemble = Self::prepare(name).await;
        ensemble.apply(&Self::manifest("zk", spec)).await.unwrap();
        ensemble.ready().await;
        ensemble
    }

    pub fn manifest(name: &str, mut spec: Value) -> String {
        // Tests count elections, and a busy machine must not cause any.
        spec["config"]["electionTimeout"] = json!("5000");
        json!({"apiVersion": "zabra.dev/v1", "kind": "ZookeeperEnsemble", "metadata": {"name": name}, "spec": spec})
            .to_string()
    }

    pub async fn apply(&self, manifest: &str) -> Result<String, String> {
        try_run("kubectl", &["--namespace", &self.namespace, "apply", "--filename=-"], manifest).await
    }

    pub async fn try_kubectl(&self, words: &str) -> Result<String, String> {
        let args = Vec::from_iter(["--namespace", &self.namespace].into_iter().chain(words.split(' ')));
        try_run("kubectl", &args, "").await
    }

    pub async fn kubectl(&self, words: &str) -> String {
        self.try_kubectl(words).await.unwrap_or_else(|error| panic!("kubectl {words}: {error}"))
    }

    pub async fn get(&self, object: &str, path: &str) -> String {
        self.kubectl(&format!("get {object} --output=jsonpath={{{path}}}")).await
    }

    pub async fn try_patch(&self, spec: Value) -> Result<String, String> {
        self.try_kubectl(&format!("patch zke/zk --type=merge --patch={}", json!({"spec": spec}))).await
    }

    pub async fn patch(&self, spec: Value) {
        self.try_patch(spec).await.unwrap();
    }

    /// Takes `NAME=VALUE` or `NAME-`, without the prefix `zabra.dev/`.
    pub async fn annotate(&self, annotation: &str) {
        self.kubectl(&format!("annotate --overwrite zke/zk zabra.dev/{annotation}")).await;
    }

    /// Waits for a status that refers to the current spec and passes `test`.
    pub async fn until(&self, what: &str, test: impl Fn(&Status) -> bool) -> Status {
        let api = Api::<ZookeeperEnsemble>::namespaced(self.client.clone(), &self.namespace);
        eventually(&format!("{what} in {}", self.namespace), async || {
            let ensemble = api.get("zk").await.unwrap();
            let generation = ensemble.metadata.generation;
            check(ensemble.status.unwrap_or_default(), |status| {
                status.condition("Ready").map(|ready| ready.observed_generation) == generation && test(status)
            })
        })
        .await
    }

    /// Waits until the Ready condition gives this reason and mentions `detail`.
    pub async fn says(&self, reason: &str, detail: &str) -> Status {
        let says = |status: &Status| {
            status.condition("Ready").is_some_and(|it| it.reason == reason && it.message.contains(detail))
        };
        self.until(&format!("{reason} ({detail})"), says).await
    }

    pub async fn ready(&self) -> Status {
        self.says("Ready", "").await
    }

    pub async fn pods(&self) -> BTreeMap<String, Pod> {
        let api = Api::<Pod>::namespaced(self.client.clone(), &self.namespace);
        api.list(&ListParams::default()).await.unwrap().into_iter().map(|pod| (pod.name_any(), pod)).collect()
    }

    /// By pod, what changes when it is replaced or its server restarts.
    pub async fn lives(&self) -> BTreeMap<String, (Option<String>, i32)> {
        let life = |pod: Pod| {
            let containers = pod.status.iter().flat_map(|status| status.container_statuses.iter().flatten());
            (pod.uid(), containers.map(|container| container.restart_count).sum())
        };
        self.pods().await.into_iter().map(|(name, pod)| (name, life(pod))).collect()
    }

    /// Runs `cause`, and waits until the pods named are new and serve, and the ensemble is ready.
    pub async fn replacing(&self, names: &[&str], cause: impl Future<Output = impl Sized>) -> Status {
        let before = self.pods().await;
        cause.await;
        eventually(&format!("new pods in {}", self.namespace), async || {
            let pods = self.pods().await;
            let is_new = |name: &str| {
                pods.get(name).is_some_and(|pod| pod.uid() != before[name].uid() && is_ready(pod))
            };
            check(Vec::from_iter(names.iter().filter(|name| !is_new(name))), Vec::is_empty)
        })
        .await;
        self.ready().await
    }

    pub async fn rolling(&self, cause: impl Future<Output = impl Sized>) -> Status {
        self.replacing(&["zk-0", "zk-1", "zk-2"], cause).await
    }

    pub async fn address(&self, service: &str) -> String {
        self.get(&format!("service/{service}"), ".spec.clusterIP").await
    }

    pub async fn pod_addresses(&self) -> BTreeMap<String, String> {
        let ready = self.pods().await.into_iter().filter(|(_, pod)| is_ready(pod));
        ready.filter_map(|(name, pod)| Some((name, pod.status?.pod_ip?))).collect()
    }

    /// The notes of the operator's events with this reason, oldest first.
    pub async fn events(&self, reason: &str) -> Vec<String> {
        let selector = format!("involvedObject.kind=ZookeeperEnsemble,reason={reason}");
        let list = self
            .kubectl(&format!("get events --field-selector={selector} --sort-by=.eventTime --output=json"))
            .await;
        let list: Value = serde_json::from_str(&list).unwrap();
        list["items"]
            .as_array()
            .unwrap()
            .iter()
            .map(|event| event["message"].as_str().unwrap().to_owned())
            .collect()
    }
}

fn is_ready(pod: &Pod) -> bool {
    let mut conditions = pod.status.iter().flat_map(|status| status.conditions.iter().flatten());
    pod.metadata.deletion_timestamp.is_none()
        && conditions.any(|it| it.type_ == "Ready" && it.status == "True")
}

impl Drop for Ensemble {
    fn drop(&mut self) {
        let kubectl = |words: &str| {
            let output = Command::new("kubectl")
                .args(["--namespace", &self.namespace])
                .args(words.split(' '))
                .output();
            output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default()
        };
        if std::thread::panicking() {
            let logs = "logs --selector=zabra.dev/ensemble=zk --prefix --tail=30 --ignore-errors";
            let evidence = ["get zke,pods,pvc --output=wide", "events --for=zke/zk", logs].map(kubectl);
            eprintln!("--- {} ---\n{}", self.namespace, evidence.concat());
        }
        kubectl(&format!("delete namespace {} --wait=false", self.namespace));
    }
}
