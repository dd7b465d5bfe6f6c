use k8s_openapi::jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Record;

/// What the operator last saw.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    /// When this was written. While only the members' figures change, that is every 30 seconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub observed_at: Option<Timestamp>,
    /// The pod that leads.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub leader: Option<String>,
    /// The members that hold a vote.
    #[serde(default)]
    pub voters: u32,
    /// Caught-up voters out of those wanted, such as 2/3.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ready_voters: Option<String>,
    /// Serving Observers out of those wanted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ready_observers: Option<String>,
    /// Each member that has a pod.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub members: Vec<MemberStatus>,
    /// Ready, Available, Progressing, Degraded and Spread.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
    /// What the operator has decided and must remember. It is written before the operator acts on it.
    #[serde(default)]
    pub record: Record,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MemberStatus {
    /// The pod.
    pub name: String,
    /// Its number in the ensemble.
    pub myid: u64,
    /// Leader, Follower, Observer, Syncing, Looking, Blank, or Unknown if it does not answer.
    pub role: String,
    /// The node that it runs on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<String>,
    /// That node's zone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub zone: Option<String>,
    /// The server's version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// Why it cannot take part.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    /// The last write that it applied.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub zxid: Option<String>,
    /// A checksum of its data, equal on all members at equal zxid.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    /// Committed writes that it has not acknowledged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lag: Option<u64>,
    /// The Observer that passes the writes on to it, if it does not get them from the leader.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub relay: Option<String>,
    /// Its client connections.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub connections: Option<u64>,
    /// The reads that it has answered since it started.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reads: Option<u64>,
    /// Its recent rate of reads.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reads_per_second: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    /// What the condition is about.
    pub r#type: String,
    /// True or False.
    pub status: String,
    /// Why, in one word.
    pub reason: String,
    /// Why, in a sentence.
    pub message: String,
    /// The generation of the spec that this refers to.
    pub observed_generation: i64,
    /// When the status last changed.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub last_transition_time: Timestamp,
}

impl Status {
    pub fn condition(&self, name: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.r#type == name)
    }

    pub fn member(&self, name: &str) -> Option<&MemberStatus> {
        self.members.iter().find(|member| member.name == name)
    }
}

impl Condition {
    pub fn holds(&self) -> bool {
        self.status == "True"
    }
}
