use std::collections::BTreeMap;

use k8s_openapi::api::{
    core::v1::{PodTemplateSpec, ResourceRequirements},
    networking::v1::NetworkPolicyPeer,
};
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Embedded, Retention, Status, Storage};
use crate::names::MYIDS_PER_GROUP;

const DNS_LABEL: &str = "^[a-z]([-a-z0-9]*[a-z0-9])?$";

/// What the ensemble is meant to be. An empty spec gives three voters.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "zabra.dev",
    version = "v1",
    kind = "ZookeeperEnsemble",
    doc = "An ensemble of Zabra servers, which ZooKeeper clients use as they use Apache ZooKeeper.",
    shortname = "zke",
    namespaced,
    status = "Status",
    scale(spec_replicas_path = ".spec.voters.replicas", status_replicas_path = ".status.voters"),
    printcolumn(name = "Voters", type_ = "string", json_path = ".status.readyVoters"),
    printcolumn(name = "Observers", type_ = "string", json_path = ".status.readyObservers"),
    printcolumn(name = "Leader", type_ = "string", json_path = ".status.leader"),
    printcolumn(name = "Status", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].reason"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Detail", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].message"),
    validation = kube::core::Rule::new(
        "size(self.metadata.name) <= 52 && self.metadata.name.matches('^[a-z]([-a-z0-9]*[a-z0-9])?$')"
    ).message("the name also names Services and a StatefulSet, so it starts with a letter, has no dot, and has at most 52 characters"),
    validation = kube::core::Rule::new(
        "!has(self.spec.observers) || self.spec.observers.all(pool, size(self.metadata.name) + size(pool.name) < 52)"
    ).message("ENSEMBLE-POOL names a StatefulSet, so it has at most 52 characters")
)]
#[serde(rename_all = "camelCase")]
pub struct Spec {
    /// The members' image. Without it the ensemble keeps the image that it runs, at first the operator's.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1))]
    pub image: Option<String>,
    /// The members that elect the leader and commit writes.
    #[serde(default)]
    pub voters: Voters,
    /// Pools of members that serve clients without a vote.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub observers: Vec<ObserverPool>,
    /// Keys of zoo.cfg, except those that the operator sets and those that hold a secret.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("maxProperties" = 100, "x-kubernetes-validations" = [
        {
            "rule": "self.all(key, key.matches('^[A-Za-z0-9._-]+$'))",
            "message": "a key has only letters, digits, dots, dashes and underscores",
        },
        {
            "rule": "self.all(key, !key.matches('^(zookeeper[.])?(data(Log)?Dir|(c|secureC)lientPort(Address)?|dynamicConfigFile|peerType|reconfigEnabled|sslQuorum|server[.].*|ssl[.](clientAuth|(quorum|keyStore|trustStore)[.].*)|metricsProvider[.].*|zabra[.](managed|peerDomain|firstMyid|zone|usersDir|superUserDir))$'))",
            "message": "the operator sets directories, ports, membership, TLS stores and metrics; they cannot be set here",
        },
        {
            "rule": "self.all(key, !key.matches('(?i)(password|superDigest)$'))",
            "message": "these keys go into a ConfigMap; give credentials through spec.security",
        },
    ]))]
    pub config: BTreeMap<String, String>,
    /// How clients are admitted. Traffic between members always uses mutual TLS.
    #[serde(default)]
    pub security: Security,
    /// What becomes of the voters' claims when the ensemble is deleted: Retain or Delete.
    #[serde(default)]
    pub claims_when_deleted: Retention,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Voters {
    /// 1, 3, 5 or 7. This is what `kubectl scale` sets.
    #[schemars(extend("x-kubernetes-validations" = [{
        "rule": "self in [1, 3, 5, 7]",
        "message": "must be 1, 3, 5 or 7: an even count survives no more failures than the odd count below it, and more voters only slow writes",
    }]))]
    pub replicas: u32,
    /// Voters run only in these zones (topology.kubernetes.io/zone). They spread over zones and nodes where they can.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16), extend("x-kubernetes-list-type" = "set"))]
    pub zones: Vec<String>,
    /// Requests and limits of the server's container. By default it requests 100m of CPU and 128Mi of memory.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resources: Option<Embedded<ResourceRequirements>>,
    /// A pod template that is merged over the operator's. The server's container is named `zabra`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod_template: Option<Embedded<PodTemplateSpec>>,
    /// Each voter's two claims.
    pub storage: Storage,
}

impl Default for Voters {
    fn default() -> Self {
        Self {
            replicas: 3,
            zones: Vec::new(),
            resources: None,
            pod_template: None,
            storage: Storage::default(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "!(has(self.replicas) && has(self.autoscaling))", "message": "give replicas or autoscaling, not both"},
    {"rule": "self.name != 'peers'", "message": "ENSEMBLE-peers is the name of the members' own Service"},
    {
        "rule": "has(self.storage) == has(oldSelf.storage)",
        "message": "a pool cannot switch between claims and ephemeral storage; add a pool of another name",
    },
]))]
pub struct ObserverPool {
    /// The pool's StatefulSet and Service are named ENSEMBLE-NAME.
    #[schemars(length(max = 50), regex(pattern = DNS_LABEL))]
    pub name: String,
    /// The pool runs only in this zone (topology.kubernetes.io/zone).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub zone: Option<String>,
    /// A fixed size. With neither this nor autoscaling, the pool starts at 1 and follows whoever scales its StatefulSet.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(max = MYIDS_PER_GROUP))]
    pub replicas: Option<u32>,
    /// Lets the operator size the pool from its load.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub autoscaling: Option<Autoscaling>,
    /// Whose connections a crowded Observer closes until the pool is even: SessionsWithoutEphemerals, AllSessions or Never.
    #[serde(default)]
    pub rebalance: Rebalance,
    /// Requests and limits of the server's container, as for voters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resources: Option<Embedded<ResourceRequirements>>,
    /// A pod template that is merged over the operator's, as for voters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod_template: Option<Embedded<PodTemplateSpec>>,
    /// Claims that last as long as their Observer is in the pool. Without them, a new pod copies the data from the ensemble.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub storage: Option<Storage>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "self.minReplicas <= self.maxReplicas", "message": "minReplicas is above maxReplicas"},
]))]
pub struct Autoscaling {
    /// The smallest size.
    #[schemars(range(min = 1, max = MYIDS_PER_GROUP))]
    pub min_replicas: u32,
    /// The largest size.
    #[schemars(range(min = 1, max = MYIDS_PER_GROUP))]
    pub max_replicas: u32,
    /// The client connections that one Observer should carry.
    #[schemars(range(min = 1, max = i32::MAX))]
    pub connections_per_observer: u32,
    /// The reads that one Observer should answer each second.
    #[schemars(range(min = 1, max = i32::MAX))]
    pub reads_per_second_per_observer: u32,
    /// The pool shrinks once fewer Observers would have been enough for this long.
    #[schemars(range(max = 86400))]
    pub scale_down_delay_seconds: u32,
}

impl Default for Autoscaling {
    fn default() -> Self {
        Self {
            min_replicas: 1,
            max_replicas: 10,
            connections_per_observer: 2000,
            reads_per_second_per_observer: 50_000,
            scale_down_delay_seconds: 300,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Rebalance {
    #[default]
    SessionsWithoutEphemerals,
    AllSessions,
    Never,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Security {
    /// Serves clients over TLS on port 2281.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_tls: Option<ClientTls>,
    /// A Secret with one key for each SASL user, whose value is the password.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub users_secret_name: Option<String>,
    /// A Secret with the keys `username` and `password`. That user passes every ACL.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub super_user_secret_name: Option<String>,
    /// Creates a NetworkPolicy that leaves the peer ports to the members and the operator.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub network_policy: Option<NetworkPolicy>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClientTls {
    /// A Secret with `tls.crt` and `tls.key`, as cert-manager writes it.
    pub secret_name: String,
    /// Required closes the plain port 2181; Optional keeps it open.
    #[serde(default)]
    pub mode: TlsMode,
    /// Admits to port 2281 only clients with a certificate from a CA in the Secret's `ca.crt`.
    #[serde(default)]
    pub require_client_certificate: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum TlsMode {
    #[default]
    Required,
    Optional,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NetworkPolicy {
    /// Who may reach the client ports, written as a NetworkPolicy's `from`. By default, the pods of this namespace.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub clients: Vec<Embedded<NetworkPolicyPeer>>,
    /// Who may reach the metrics port, in the same form and with the same default.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub metrics: Vec<Embedded<NetworkPolicyPeer>>,
}
