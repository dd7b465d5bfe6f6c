use std::{collections::BTreeMap, time::Duration};

use java_properties::{PropertiesError, PropertiesWriter};
use serde_json::json;

use super::{Kind, Object, client_ports};
use crate::{
    crd::VolumeKind,
    desired::{Common, GroupSpec},
    names::{Port, fingerprint},
};

pub const FILE: &str = "zoo.cfg";
const DRAIN_TIME: &str = "zabra.drainTime";

/// What `spec.config` may override.
const DEFAULTS: [(&str, &str); 9] = [
    ("tickTime", "2000"),
    ("initLimit", "10"),
    ("syncLimit", "5"),
    // Behind a Service or a mesh, many clients share an address.
    ("maxClientCnxns", "0"),
    ("maxCnxns", "20000"),
    ("4lw.commands.whitelist", "ruok,srvr,stat,mntr,cons,wchs,conf"),
    // It shows paths without authentication.
    ("admin.enableServer", "false"),
    ("autopurge.snapRetainCount", "3"),
    (DRAIN_TIME, "3000"),
];

/// The names of the pod's read-only volumes.
pub mod volume {
    pub const CONFIG: &str = "config";
    pub const PEER_TLS: &str = "peer-tls";
    pub const CLIENT_TLS: &str = "client-tls";
    pub const USERS: &str = "users";
    pub const SUPER_USER: &str = "super-user";
}

pub fn mount_path(volume: &str) -> String {
    format!("/zabra/{volume}")
}

pub struct ZooCfg(BTreeMap<String, String>);

impl ZooCfg {
    pub fn new(common: &Common, group: &GroupSpec) -> Self {
        let mut cfg = Self(DEFAULTS.map(|(key, value)| (key.to_owned(), value.to_owned())).into());
        cfg.0.extend(common.spec.config.clone());

        cfg.set("zabra.managed", true);
        cfg.set("zabra.peerDomain", common.names.peer_domain());
        cfg.set("zabra.firstMyid", group.first_myid);
        if let Some(pool) = &group.pool {
            cfg.set("peerType", "observer");
            // Observers that name the same zone share one stream from the leader.
            pool.zone.iter().for_each(|zone| cfg.set("zabra.zone", zone));
        }
        cfg.set("dataDir", mount_path(VolumeKind::Snapshots.name()));
        cfg.set("dataLogDir", mount_path(VolumeKind::Log.name()));
        cfg.set("metricsProvider.httpPort", Port::METRICS.number);
        cfg.set("sslQuorum", true);
        cfg.set_stores("ssl.quorum", volume::PEER_TLS, true);

        let security = &common.spec.security;
        for port in client_ports(security) {
            cfg.set(if *port == Port::CLIENT { "clientPort" } else { "secureClientPort" }, port.number);
        }
        if let Some(tls) = &security.client_tls {
            cfg.set_stores("ssl", volume::CLIENT_TLS, tls.require_client_certificate);
            cfg.set("ssl.clientAuth", if tls.require_client_certificate { "need" } else { "none" });
        }
        if security.users_secret_name.is_some() {
            cfg.set("zabra.usersDir", mount_path(volume::USERS));
        }
        if security.super_user_secret_name.is_some() {
            cfg.set("zabra.superUserDir", mount_path(volume::SUPER_USER));
        }
        cfg
    }

    pub fn drain_time(&self) -> Result<Duration, String> {
        let text = &self.0[DRAIN_TIME];
        let millis: u32 =
            text.parse().map_err(|_| format!("spec.config: {DRAIN_TIME} is {text:?}, not milliseconds"))?;
        Ok(Duration::from_millis(millis.into()))
    }

    /// Named after its content, so that a pod of an older revision restarts with the settings that it had.
    pub fn config_map(&self, common: &Common, group: &GroupSpec) -> Result<Object, String> {
        let text = self.text().map_err(|error| format!("spec.config: {error}"))?;
        // No ensemble's name has a dot, so this cannot collide with one.
        let name = format!("{}.{}", group.name, fingerprint(&text));
        Ok(Object::new(
            Kind::ConfigMap,
            &common.names,
            &name,
            json!({"immutable": true, "data": {FILE: text}}),
        ))
    }

    fn text(&self) -> Result<String, PropertiesError> {
        let mut bytes = Vec::new();
        let mut writer = PropertiesWriter::new_with_encoding(&mut bytes, encoding_rs::UTF_8);
        self.0.iter().try_for_each(|(key, value)| writer.write(key, value))?;
        writer.finish()?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn set(&mut self, key: &str, value: impl ToString) {
        self.0.insert(key.to_owned(), value.to_string());
    }

    fn set_stores(&mut self, prefix: &str, volume: &str, with_trust: bool) {
        let dir = mount_path(volume);
        self.set(&format!("{prefix}.keyStore.location"), format!("{dir}/tls.crt"));
        self.set(&format!("{prefix}.keyStore.keyLocation"), format!("{dir}/tls.key"));
        if with_trust {
            self.set(&format!("{prefix}.trustStore.location"), format!("{dir}/ca.crt"));
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::desired::tests::desire;

    fn settings(spec: &str) -> std::collections::HashMap<String, String> {
        let desired = desire(spec).unwrap();
        let text = desired.groups["zk"].1.config.body["data"][super::FILE].as_str().unwrap();
        java_properties::read(text.as_bytes()).unwrap()
    }

    #[test]
    fn a_value_cannot_smuggle_in_another_key() {
        let settings = settings(r#"config: {tickTime: "1\nserver.9=a:1:2\\"}"#);
        assert_eq!(settings["tickTime"], "1\nserver.9=a:1:2\\");
        assert!(!settings.contains_key("server.9"));
    }

    #[test]
    fn required_tls_closes_the_plain_port() {
        let ports = |spec| ["clientPort", "secureClientPort"].map(|key| settings(spec).contains_key(key));
        assert_eq!(ports("{}"), [true, false]);
        assert_eq!(ports("security: {clientTls: {secretName: s, mode: Optional}}"), [true, true]);
        assert_eq!(ports("security: {clientTls: {secretName: s}}"), [false, true]);
    }
}
