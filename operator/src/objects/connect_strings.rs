use std::collections::BTreeMap;

use serde_json::json;

use super::{Kind, Object, client_ports};
use crate::{desired::Desired, names::Port};

/// `connectString` leads to the voters and `connectString.POOL` to a pool; `secure...` likewise over TLS.
pub fn config_map(desired: &Desired) -> Object {
    let names = &desired.common.names;
    let mut data = BTreeMap::new();
    for port in client_ports(&desired.common.spec.security) {
        let key = if *port == Port::CLIENT { "connectString" } else { "secureConnectString" };
        for (group, _) in desired.groups.values() {
            let key = group.pool.as_ref().map_or(key.to_owned(), |pool| format!("{key}.{}", pool.name));
            data.insert(key, format!("{}:{}", names.service_host(&group.name), port.number));
        }
    }
    Object::new(Kind::ConfigMap, names, &names.ensemble, json!({"data": data}))
}
