use k8s_openapi::{DeepMerge, api::core::v1::PodTemplateSpec};
use serde_json::{Value, json};

use super::{
    Object, client_ports,
    zoo_cfg::{self, ZooCfg, mount_path, volume},
};
use crate::{
    certificates,
    crd::VolumeKind,
    desired::{Common, GroupSpec},
    names::{CONTAINER, Port, annotation, fingerprint, label},
};

/// The time that every node gets to take a terminating pod out of its Services.
const LEAVE_SERVICE_SECONDS: u64 = 1;
const STOP_SECONDS: u64 = 30;
/// The image's user.
const NON_ROOT: u32 = 65532;

/// A group's pod template. It says nothing of membership, so that scaling restarts nobody.
pub struct Template {
    pub hash: String,
    pub pod: Value,
    /// The ConfigMap that it mounts.
    pub config: Object,
}

pub fn template(common: &Common, group: &GroupSpec) -> Result<Template, String> {
    let cfg = ZooCfg::new(common, group);
    let config = cfg.config_map(common, group)?;
    let labels = common.names.group_labels(&group.name);
    let (volumes, mounts) = volumes(common, group, &config.name);
    let pull_secrets = common.image_pull_secrets.iter().map(|name| json!({"name": name}));
    let base = json!({
        "metadata": {
            "annotations": common.restarted_at.as_ref().map(|at| json!({annotation::RESTARTED_AT: at})),
        },
        "spec": {
            "containers": [container(common, group, mounts)],
            "volumes": volumes,
            "imagePullSecrets": (pull_secrets.len() > 0).then(|| Value::from_iter(pull_secrets)),
            "affinity": affinity(group, &json!({"matchLabels": labels})),
            "topologySpreadConstraints": [{
                "topologyKey": label::ZONE,
                "maxSkew": 1,
                "whenUnsatisfiable": "ScheduleAnyway",
                "labelSelector": {"matchLabels": labels},
            }],
            "securityContext": {
                "runAsNonRoot": true,
                "fsGroup": (!common.platform_assigns_ids).then_some(NON_ROOT),
                "fsGroupChangePolicy": "OnRootMismatch",
                "seccompProfile": {"type": "RuntimeDefault"},
            },
            "automountServiceAccountToken": false,
            "enableServiceLinks": false,
            "terminationGracePeriodSeconds": LEAVE_SERVICE_SECONDS + cfg.drain_time()?.as_secs() + STOP_SECONDS,
        },
    });

    let mut pod: PodTemplateSpec = serde_json::from_value(base).map_err(|error| error.to_string())?;
    pod.merge_from(group.pod_template.clone());
    // Last, because the selectors depend on them.
    pod.metadata.get_or_insert_default().labels.get_or_insert_default().extend(labels);
    let mut pod = json!(pod);
    pod.sort_all_objects();
    let hash = fingerprint(&pod.to_string());
    pod["metadata"]["annotations"][annotation::TEMPLATE] = json!(hash);
    Ok(Template { hash, pod, config })
}

fn container(common: &Common, group: &GroupSpec, mounts: Vec<Value>) -> Value {
    let ports =
        [client_ports(&common.spec.security), &[Port::QUORUM, Port::ELECTION, Port::METRICS]].concat();
    let ports = ports.iter().map(|port| json!({"name": port.name, "containerPort": port.number}));
    let field = |name, path| json!({"name": name, "valueFrom": {"fieldRef": {"fieldPath": path}}});
    let default_resources = json!({"requests": {"cpu": "100m", "memory": "128Mi"}});
    let config = format!("{}/{}", mount_path(volume::CONFIG), zoo_cfg::FILE);
    json!({
        "name": CONTAINER,
        "image": common.image,
        "command": ["zabra", "serve", config],
        "env": [
            field("ZABRA_POD_NAME", "metadata.name"),
            field("ZABRA_POD_IP", "status.podIP"),
            // So that `kubectl exec POD -- zabra status` needs no flags.
            {"name": "ZABRA_CONFIG", "value": config},
        ],
        "ports": Value::from_iter(ports),
        "resources": group.resources.as_ref().map_or(default_resources, |resources| json!(resources)),
        "volumeMounts": mounts,
        // Loading a large snapshot may take long.
        "startupProbe": probe("/livez", 1, 1800),
        "livenessProbe": probe("/livez", 10, 6),
        "readinessProbe": probe("/readyz", 1, 3),
        "lifecycle": {"preStop": {"sleep": {"seconds": LEAVE_SERVICE_SECONDS}}},
        // So that the status can say why the server exits.
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "securityContext": {
            "allowPrivilegeEscalation": false,
            "readOnlyRootFilesystem": true,
            "capabilities": {"drop": ["ALL"]},
        },
    })
}

fn probe(path: &str, period_seconds: u32, failures: u32) -> Value {
    json!({
        "httpGet": {"path": path, "port": Port::METRICS.name},
        "periodSeconds": period_seconds,
        "failureThreshold": failures,
        "timeoutSeconds": 5,
    })
}

/// Spreading is a preference, so that an ensemble also runs on a cluster of one node.
fn affinity(group: &GroupSpec, fellows: &Value) -> Value {
    let in_zones = json!({"key": label::ZONE, "operator": "In", "values": group.zones});
    json!({
        "podAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [{
            "weight": 100,
            "podAffinityTerm": {"topologyKey": label::NODE, "labelSelector": fellows},
        }]},
        "nodeAffinity": (!group.zones.is_empty()).then(|| json!({
            "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [{"matchExpressions": [in_zones]}]},
        })),
    })
}

/// The pod's volumes and the container's mounts.
fn volumes(common: &Common, group: &GroupSpec, config_map: &str) -> (Vec<Value>, Vec<Value>) {
    let security = &common.spec.security;
    let items = certificates::MOUNTED_KEYS.map(|key| json!({"key": key, "path": key}));
    let mut sources = vec![
        (volume::CONFIG, json!({"configMap": {"name": config_map}})),
        (volume::PEER_TLS, json!({"secret": {"secretName": common.names.certificates(), "items": items}})),
    ];
    for (name, secret) in [
        (volume::CLIENT_TLS, security.client_tls.as_ref().map(|tls| &tls.secret_name)),
        (volume::USERS, security.users_secret_name.as_ref()),
        (volume::SUPER_USER, security.super_user_secret_name.as_ref()),
    ] {
        sources.extend(secret.map(|secret| (name, json!({"secret": {"secretName": secret}}))));
    }
    if group.volumes.is_empty() {
        sources.extend(VolumeKind::ALL.map(|kind| (kind.name(), json!({"emptyDir": {}}))));
    }

    let names = sources.iter().map(|(name, _)| *name).chain(group.volumes.keys().map(|kind| kind.name()));
    let mounts = names.map(|name| json!({"name": name, "mountPath": mount_path(name)})).collect();
    let volumes = sources.into_iter().map(|(name, mut source)| {
        source["name"] = json!(name);
        source
    });
    (volumes.collect(), mounts)
}

#[cfg(test)]
mod tests {
    use crate::desired::tests::desire;

    fn hash(spec: &str) -> String {
        desire(spec).unwrap().groups["zk"].1.hash.clone()
    }

    #[test]
    fn scaling_and_storage_leave_the_template_alone() {
        for spec in [
            "voters: {replicas: 5}",
            "observers: [{name: east, replicas: 2}]",
            "voters: {storage: {log: {size: 20Gi, storageClassName: fast}}}",
            "security: {networkPolicy: {}}",
        ] {
            assert_eq!(hash(spec), hash("{}"), "{spec}");
        }
    }

    #[test]
    fn image_config_and_resources_change_the_template() {
        for spec in ["image: other", "config: {tickTime: '500'}", "voters: {resources: {limits: {cpu: 1}}}"] {
            assert_ne!(hash(spec), hash("{}"), "{spec}");
        }
    }

    #[test]
    fn a_pod_template_merges_by_name_and_cannot_change_the_selected_labels() {
        let spec = "voters: {podTemplate: {
            metadata: {labels: {team: a, zabra.dev/group: other}},
            spec: {containers: [{name: zabra, env: [{name: A, value: b}]}, {name: sidecar, image: s}]}}}";
        let pod = &desire(spec).unwrap().groups["zk"].1.pod;
        assert_eq!(pod["metadata"]["labels"]["team"], "a");
        assert_eq!(pod["metadata"]["labels"]["zabra.dev/group"], "zk");
        let containers = &pod["spec"]["containers"];
        assert_eq!([&containers[0]["image"], &containers[1]["image"]], ["zabra:1", "s"]);
        assert_eq!(containers[0]["env"].as_array().unwrap().len(), 4);
    }
}
