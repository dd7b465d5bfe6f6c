//! The names, labels and ports that users and members rely on.

use std::collections::BTreeMap;

use zabra_base::MyId;

pub const OPERATOR: &str = "zabra-operator";
pub const CONTAINER: &str = "zabra";

/// Each StatefulSet numbers its members within a block of this size. The voters have the first.
pub const MYIDS_PER_GROUP: u32 = 100;
pub const FIRST_VOTER: MyId = MyId(1);
pub const MAX_VOTERS: u32 = 7;

pub mod label {
    pub const NAME: &str = "app.kubernetes.io/name";
    pub const MANAGED_BY: &str = "app.kubernetes.io/managed-by";
    pub const ENSEMBLE: &str = "zabra.dev/ensemble";
    /// The StatefulSet that a pod or claim belongs to.
    pub const GROUP: &str = "zabra.dev/group";
    pub const REVISION: &str = "controller-revision-hash";
    pub const ZONE: &str = "topology.kubernetes.io/zone";
    pub const NODE: &str = "kubernetes.io/hostname";
}

pub mod annotation {
    pub const PAUSED: &str = "zabra.dev/paused";
    pub const RESTARTED_AT: &str = "zabra.dev/restarted-at";
    pub const RECOVER_FROM: &str = "zabra.dev/recover-from";
    pub const ROTATED_AT: &str = "zabra.dev/certificates-rotated-at";
    /// On a pod template: a hash of everything that the operator put in it.
    pub const TEMPLATE: &str = "zabra.dev/template";
    pub const FIRST_MYID: &str = "zabra.dev/first-myid";
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Port {
    pub name: &'static str,
    pub number: u16,
}

impl Port {
    pub const CLIENT: Self = Self { name: "client", number: 2181 };
    pub const SECURE_CLIENT: Self = Self { name: "secure-client", number: 2281 };
    pub const QUORUM: Self = Self { name: "quorum", number: 2888 };
    pub const ELECTION: Self = Self { name: "election", number: 3888 };
    pub const METRICS: Self = Self { name: "metrics", number: 7000 };
}

pub type Labels = BTreeMap<String, String>;

/// The names that follow from an ensemble's own.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Names {
    pub ensemble: String,
    pub namespace: String,
}

impl Names {
    pub fn pool(&self, pool: &str) -> String {
        format!("{}-{pool}", self.ensemble)
    }

    pub fn peers(&self) -> String {
        self.pool("peers")
    }

    /// Without the cluster's domain, which differs between clusters and is in every pod's search path.
    pub fn service_host(&self, service: &str) -> String {
        format!("{service}.{}.svc", self.namespace)
    }

    pub fn peer_domain(&self) -> String {
        self.service_host(&self.peers())
    }

    pub fn certificates(&self) -> String {
        format!("{}-peer-tls", self.ensemble)
    }

    pub fn selector(&self) -> String {
        format!("{}={}", label::ENSEMBLE, self.ensemble)
    }

    /// On everything that belongs to the ensemble.
    pub fn labels(&self) -> Labels {
        [(label::NAME, "zabra"), (label::MANAGED_BY, OPERATOR), (label::ENSEMBLE, &self.ensemble)]
            .map(|(key, value)| (key.to_owned(), value.to_owned()))
            .into()
    }

    /// On the pods and claims of one StatefulSet.
    pub fn group_labels(&self, group: &str) -> Labels {
        let mut labels = self.labels();
        labels.insert(label::GROUP.into(), group.into());
        labels
    }
}

/// A short name for some content, stable across releases.
pub fn fingerprint(content: &str) -> String {
    let digest = ring::digest::digest(&ring::digest::SHA256, content.as_bytes());
    digest.as_ref().iter().take(5).map(|byte| format!("{byte:02x}")).collect()
}
