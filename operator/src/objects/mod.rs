//! The Kubernetes objects of an ensemble, built without I/O.

mod budget;
mod claim;
mod connect_strings;
mod network_policy;
mod pod;
mod service;
mod stateful_set;
mod zoo_cfg;

use k8s_openapi::api::{
    apps::v1::StatefulSet,
    core::v1::{ConfigMap, PersistentVolumeClaim, Pod, Service},
    networking::v1::NetworkPolicy,
    policy::v1::PodDisruptionBudget,
};
use kube::api::ApiResource;
use serde_json::{Value, json};

pub use self::{
    claim::claims,
    pod::{Template, template},
    stateful_set::stateful_set,
};
use crate::{
    crd::{Security, TlsMode},
    desired::Desired,
    names::{Names, Port},
    plan::Shape,
};

/// The kinds that the operator watches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Service,
    ConfigMap,
    PodDisruptionBudget,
    NetworkPolicy,
    StatefulSet,
    PersistentVolumeClaim,
    Pod,
}

impl Kind {
    /// Those that hold nothing of value, and go as soon as they are not wanted.
    pub const SUPPORTING: [Self; 4] =
        [Self::Service, Self::ConfigMap, Self::PodDisruptionBudget, Self::NetworkPolicy];
    pub const WORKLOAD: [Self; 3] = [Self::StatefulSet, Self::PersistentVolumeClaim, Self::Pod];

    pub fn resource(self) -> ApiResource {
        match self {
            Self::Service => ApiResource::erase::<Service>(&()),
            Self::ConfigMap => ApiResource::erase::<ConfigMap>(&()),
            Self::PodDisruptionBudget => ApiResource::erase::<PodDisruptionBudget>(&()),
            Self::NetworkPolicy => ApiResource::erase::<NetworkPolicy>(&()),
            Self::StatefulSet => ApiResource::erase::<StatefulSet>(&()),
            Self::PersistentVolumeClaim => ApiResource::erase::<PersistentVolumeClaim>(&()),
            Self::Pod => ApiResource::erase::<Pod>(&()),
        }
    }
}

/// The fields of an object that the operator owns, as server-side apply takes them.
#[derive(Clone, Debug)]
pub struct Object {
    pub kind: Kind,
    pub name: String,
    pub body: Value,
    /// Whether it is deleted with the ensemble.
    pub owned: bool,
}

impl Object {
    fn new(kind: Kind, names: &Names, name: &str, mut body: Value) -> Self {
        let resource = kind.resource();
        body["apiVersion"] = json!(resource.api_version);
        body["kind"] = json!(resource.kind);
        body["metadata"]["name"] = json!(name);
        body["metadata"]["labels"] = json!(names.labels());
        Self { kind, name: name.to_owned(), body, owned: true }
    }
}

/// Every wanted object of the [`Kind::SUPPORTING`] kinds.
pub fn supporting(desired: &Desired, shapes: &[Shape]) -> Vec<Object> {
    let common = &desired.common;
    let mut objects = vec![service::peers(&common.names), connect_strings::config_map(desired)];
    objects.extend(desired.ingress.iter().map(|ingress| network_policy::policy(common, ingress)));
    for (group, template) in desired.groups.values() {
        objects.push(service::clients(common, &group.name));
        objects.push(template.config.clone());
        let shape = shapes.iter().find(|shape| shape.group == group.name);
        // A budget for a lone voter would only block every drain.
        if group.pool.is_some() || shape.map_or(common.spec.voters.replicas, |shape| shape.replicas) > 1 {
            objects.push(budget::budget(&common.names, &group.name));
        }
    }
    objects
}

fn client_ports(security: &Security) -> &'static [Port] {
    match security.client_tls.as_ref().map(|tls| tls.mode) {
        None => &[Port::CLIENT],
        Some(TlsMode::Optional) => &[Port::CLIENT, Port::SECURE_CLIENT],
        Some(TlsMode::Required) => &[Port::SECURE_CLIENT],
    }
}
