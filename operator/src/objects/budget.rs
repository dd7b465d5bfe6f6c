use serde_json::json;

use super::{Kind, Object};
use crate::names::Names;

pub fn budget(names: &Names, group: &str) -> Object {
    let spec = json!({
        "selector": {"matchLabels": names.group_labels(group)},
        "maxUnavailable": 1,
        // A pod that does not serve is no part of the quorum, and must not block a drain.
        "unhealthyPodEvictionPolicy": "AlwaysAllow",
    });
    Object::new(Kind::PodDisruptionBudget, names, group, json!({"spec": spec}))
}
