use std::collections::BTreeMap;

use bytesize::ByteSize;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Storage {
    /// Holds the transaction log. Every write waits for this volume.
    pub log: Volume,
    /// Holds the snapshots.
    pub snapshots: Volume,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Volume {
    /// Such as 512Mi or 10Gi. It can grow in place if the class allows that, and cannot shrink.
    #[schemars(length(max = 8), regex(pattern = "^[1-9][0-9]{0,5}[MGT]i?$"), extend("x-kubernetes-validations" = [{
        "rule": "!isQuantity(self) || quantity(self).compareTo(quantity(oldSelf)) >= 0",
        "message": "a volume cannot shrink",
    }]))]
    pub size: String,
    /// By default, the cluster's default class. Naming another replaces the members' claims, one member at a time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub storage_class_name: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Retention {
    #[default]
    Retain,
    Delete,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum VolumeKind {
    Log,
    Snapshots,
}

/// A member's claims. It has none if its storage is ephemeral.
pub type Volumes = BTreeMap<VolumeKind, Volume>;

impl VolumeKind {
    pub const ALL: [Self; 2] = [Self::Log, Self::Snapshots];

    pub fn name(self) -> &'static str {
        match self {
            Self::Log => "log",
            Self::Snapshots => "snapshots",
        }
    }
}

impl Storage {
    pub fn volumes(&self) -> Volumes {
        [(VolumeKind::Log, self.log.clone()), (VolumeKind::Snapshots, self.snapshots.clone())].into()
    }
}

impl Default for Volume {
    fn default() -> Self {
        Self { size: "10Gi".into(), storage_class_name: None }
    }
}

impl Volume {
    /// The API server rewrites sizes (1024Mi becomes 1Gi), so their texts cannot be compared.
    pub fn bytes(&self) -> Option<ByteSize> {
        self.size.parse().ok()
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.bytes() == other.bytes() && self.storage_class_name == other.storage_class_name
    }

    /// Whether `claim` is of the class that this asks for. Asking for none accepts any.
    pub fn accepts_class_of(&self, claim: &Self) -> bool {
        self.storage_class_name.is_none() || self.storage_class_name == claim.storage_class_name
    }
}
