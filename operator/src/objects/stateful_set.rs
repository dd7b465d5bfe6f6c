use serde_json::{Value, json};

use super::{Kind, Object};
use crate::{
    desired::GroupSpec,
    names::{Names, annotation},
    plan::Shape,
};

pub fn stateful_set(names: &Names, group: &GroupSpec, shape: &Shape, template: Value) -> Object {
    let claims = shape.volumes.iter().map(|(kind, volume)| {
        json!({
            "metadata": {"name": kind.name()},
            "spec": {
                "accessModes": ["ReadWriteOnce"],
                "storageClassName": volume.storage_class_name,
                "resources": {"requests": {"storage": volume.size}},
            },
        })
    });
    // An Observer's claims hold only a copy.
    let retention = if group.pool.is_some() { "Delete" } else { "Retain" };
    let mut body = json!({
        "metadata": {"annotations": {annotation::FIRST_MYID: group.first_myid.to_string()}},
        "spec": {
            "replicas": shape.replicas,
            "serviceName": names.peers(),
            "selector": {"matchLabels": names.group_labels(&group.name)},
            // No pod is ready before a quorum runs.
            "podManagementPolicy": "Parallel",
            // The operator chooses who restarts, and when.
            "updateStrategy": {"type": "OnDelete"},
            "persistentVolumeClaimRetentionPolicy": {"whenDeleted": retention, "whenScaled": retention},
            "template": template,
        },
    });
    if !shape.volumes.is_empty() {
        body["spec"]["volumeClaimTemplates"] = claims.collect();
    }
    Object::new(Kind::StatefulSet, names, &group.name, body)
}
