//! The `ZookeeperEnsemble` resource. Comments on its fields become the text of `kubectl explain`.

mod embedded;
mod record;
mod spec;
mod status;
mod storage;

pub use embedded::Embedded;
use kube::{CustomResourceExt, ResourceExt};
pub use record::{Lull, PoolRecord, Record, Recovery, Trial};
pub use spec::{
    Autoscaling, ClientTls, NetworkPolicy, ObserverPool, Rebalance, Security, Spec, TlsMode, Voters,
    ZookeeperEnsemble,
};
pub use status::{Condition, MemberStatus, Status};
pub use storage::{Retention, Storage, Volume, VolumeKind, Volumes};

/// The definition as it stands in `crds/` and in the chart.
pub fn manifest() -> anyhow::Result<String> {
    let mut crd = ZookeeperEnsemble::crd();
    // Removing the definition would remove every ensemble, so `helm uninstall` must leave it.
    crd.annotations_mut().insert("helm.sh/resource-policy".into(), "keep".into());
    let mut crd = serde_json::to_value(crd)?;
    crd.sort_all_objects();
    Ok(format!("# Written by `zabra-operator crd`. Do not edit.\n{}", serde_yaml::to_string(&crd)?))
}
