use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    /// The identity of the ensemble's data. Once it is set, no ensemble is founded here again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ensemble_id: Option<String>,
    /// The disks, by pod, that may found the ensemble. Withdrawn once it has a leader.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub permit: BTreeMap<String, String>,
    /// The size of the voters' StatefulSet, in case that has to be made again while there is no leader to ask.
    #[serde(default)]
    pub voter_pods: u32,
    /// The image that is used while the spec names none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image: Option<String>,
    /// The operator's pull secrets at the time of founding.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub image_pull_secrets: Vec<String>,
    /// By StatefulSet, the last revision that all its serving pods ran.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub good_revisions: BTreeMap<String, String>,
    /// The member that a rolling restart is waiting for, or that stopped it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trial: Option<Trial>,
    /// A recovery from one survivor that is under way.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recovery: Option<Recovery>,
    /// The pools, by StatefulSet.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub pools: BTreeMap<String, PoolRecord>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Trial {
    /// A hash of the pod templates on trial.
    pub templates: String,
    /// The pod that has yet to serve with them.
    pub member: String,
    /// When the wait began.
    #[schemars(with = "String")]
    pub since: Timestamp,
    /// Why it failed. The good revisions stay in force until the templates change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Recovery {
    /// The pod whose data is kept.
    pub survivor: String,
    /// The ensemble that lost its majority.
    pub former_ensemble_id: String,
    /// The UIDs of the claims that hold other copies of its data, which are deleted once the survivor leads.
    pub discard: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PoolRecord {
    /// The start of the pool's block of myids.
    pub first_myid: u64,
    /// Present while an autoscaled pool is larger than its load needs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lull: Option<Lull>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Lull {
    /// When it began.
    #[schemars(with = "String")]
    pub since: Timestamp,
    /// The most Observers that were needed since.
    pub peak: u32,
}
