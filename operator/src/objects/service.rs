use serde_json::{Value, json};

use super::{Kind, Object, client_ports};
use crate::{
    desired::Common,
    names::{Names, Port},
};

/// Leads clients to the serving members of one group.
pub fn clients(common: &Common, group: &str) -> Object {
    let spec = json!({
        "selector": common.names.group_labels(group),
        "ports": ports(client_ports(&common.spec.security)),
    });
    Object::new(Kind::Service, &common.names, group, json!({"spec": spec}))
}

/// Gives every member its host name, which it needs before it can be ready.
pub fn peers(names: &Names) -> Object {
    let spec = json!({
        "clusterIP": "None",
        "publishNotReadyAddresses": true,
        "selector": names.labels(),
        "ports": ports(&[Port::QUORUM, Port::ELECTION, Port::METRICS]),
    });
    Object::new(Kind::Service, names, &names.peers(), json!({"spec": spec}))
}

/// Targets go by name, so that during a roll a port leads only to the pods that already have it.
fn ports(ports: &[Port]) -> Value {
    ports
        .iter()
        .map(|port| json!({"name": port.name, "port": port.number, "targetPort": port.name}))
        .collect()
}
