use k8s_openapi::api::networking::v1::NetworkPolicyPeer;
use serde_json::{Value, json};

use super::{Kind, Object};
use crate::{
    desired::{Common, Ingress},
    names::{OPERATOR, Port, label},
};

pub fn policy(common: &Common, ingress: &Ingress) -> Object {
    let members = json!({"matchLabels": common.names.labels()});
    let operator = json!({
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": ingress.operator_namespace}},
        "podSelector": {"matchLabels": {label::NAME: OPERATOR}},
    });
    let spec = json!({
        "podSelector": members,
        "policyTypes": ["Ingress"],
        "ingress": [
            rule(&[Port::QUORUM, Port::ELECTION], json!([{"podSelector": members}])),
            rule(&[Port::QUORUM], json!([operator])),
            rule(&[Port::CLIENT, Port::SECURE_CLIENT], or_this_namespace(&ingress.clients)),
            rule(&[Port::METRICS], or_this_namespace(&ingress.metrics)),
        ],
    });
    Object::new(Kind::NetworkPolicy, &common.names, &common.names.ensemble, json!({"spec": spec}))
}

fn rule(ports: &[Port], from: Value) -> Value {
    let ports = ports.iter().map(|port| json!({"protocol": "TCP", "port": port.number}));
    json!({"ports": Value::from_iter(ports), "from": from})
}

/// An empty `from` would admit everyone.
fn or_this_namespace(peers: &[NetworkPolicyPeer]) -> Value {
    if peers.is_empty() { json!([{"podSelector": {}}]) } else { json!(peers) }
}
