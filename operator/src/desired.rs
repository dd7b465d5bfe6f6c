//! The spec, checked and completed. Making it is the only step that a malformed ensemble can fail.

use std::collections::BTreeMap;

use k8s_openapi::api::{
    core::v1::{PodTemplateSpec, ResourceRequirements},
    networking::v1::NetworkPolicyPeer,
};
use kube::ResourceExt;
use zabra_base::MyId;

use crate::{
    crd::{Embedded, ObserverPool, PoolRecord, Record, Spec, Storage, Volumes, ZookeeperEnsemble},
    names::{FIRST_VOTER, MYIDS_PER_GROUP, Names, annotation},
    objects::{self, Template},
};

/// What the operator was told when it was installed.
#[derive(Clone, Debug, Default)]
pub struct Installation {
    pub namespace: String,
    pub image: String,
    pub image_pull_secrets: Vec<String>,
    /// The platform gives pods their user and group, as OpenShift does, and refuses any other.
    pub platform_assigns_ids: bool,
}

pub struct Desired {
    pub common: Common,
    /// By StatefulSet.
    pub groups: BTreeMap<String, (GroupSpec, Template)>,
    pub ingress: Option<Ingress>,
}

/// What all groups share.
pub struct Common {
    pub names: Names,
    pub spec: Spec,
    pub image: String,
    pub image_pull_secrets: Vec<String>,
    pub platform_assigns_ids: bool,
    pub restarted_at: Option<String>,
}

/// The voters, or one pool.
pub struct GroupSpec {
    pub name: String,
    pub pool: Option<ObserverPool>,
    pub first_myid: MyId,
    pub zones: Vec<String>,
    pub resources: Option<ResourceRequirements>,
    pub pod_template: PodTemplateSpec,
    pub volumes: Volumes,
}

pub struct Ingress {
    pub clients: Vec<NetworkPolicyPeer>,
    pub metrics: Vec<NetworkPolicyPeer>,
    pub operator_namespace: String,
}

impl Desired {
    /// Gives new pools their myids in `record`.
    pub fn new(
        ensemble: &ZookeeperEnsemble,
        names: &Names,
        record: &mut Record,
        installation: &Installation,
    ) -> Result<Self, String> {
        let spec = &ensemble.spec;
        let (image, image_pull_secrets) = match &record.image {
            Some(image) => (image, &record.image_pull_secrets),
            None => (&installation.image, &installation.image_pull_secrets),
        };
        let common = Common {
            names: names.clone(),
            spec: spec.clone(),
            image: spec.image.as_ref().unwrap_or(image).clone(),
            image_pull_secrets: image_pull_secrets.clone(),
            platform_assigns_ids: installation.platform_assigns_ids,
            restarted_at: ensemble.annotations().get(annotation::RESTARTED_AT).cloned(),
        };

        let (resources, pod_template) =
            overrides("spec.voters", &spec.voters.resources, &spec.voters.pod_template)?;
        let mut groups = vec![GroupSpec {
            name: names.ensemble.clone(),
            pool: None,
            first_myid: FIRST_VOTER,
            zones: spec.voters.zones.clone(),
            resources,
            pod_template,
            volumes: spec.voters.storage.volumes(),
        }];
        for (index, pool) in spec.observers.iter().enumerate() {
            let name = names.pool(&pool.name);
            let (resources, pod_template) =
                overrides(&format!("spec.observers[{index}]"), &pool.resources, &pool.pod_template)?;
            groups.push(GroupSpec {
                first_myid: block_of(&name, record),
                name,
                pool: Some(pool.clone()),
                zones: pool.zone.iter().cloned().collect(),
                resources,
                pod_template,
                volumes: pool.storage.as_ref().map(Storage::volumes).unwrap_or_default(),
            });
        }

        let groups = groups.into_iter().map(|group| {
            let template = objects::template(&common, &group)?;
            Ok((group.name.clone(), (group, template)))
        });
        let groups = groups.collect::<Result<_, String>>()?;
        Ok(Self { common, groups, ingress: ingress(spec, installation)? })
    }

    /// Remembers the image that the ensemble was founded with or has since reached, so that neither
    /// a new operator nor dropping `spec.image` restarts it.
    pub fn pin_image(&self, record: &mut Record, reached: bool) {
        if reached || record.image.is_none() && record.ensemble_id.is_some() {
            record.image = Some(self.common.image.clone());
            record.image_pull_secrets = self.common.image_pull_secrets.clone();
        }
    }
}

/// A pool keeps its block for life. A new pool takes the lowest that is free.
fn block_of(pool: &str, record: &mut Record) -> MyId {
    let mut first_myid = FIRST_VOTER.0 + u64::from(MYIDS_PER_GROUP);
    while record.pools.values().any(|pool| pool.first_myid == first_myid) {
        first_myid += u64::from(MYIDS_PER_GROUP);
    }
    MyId(record.pools.entry(pool.to_owned()).or_insert(PoolRecord { first_myid, lull: None }).first_myid)
}

fn overrides(
    path: &str,
    resources: &Option<Embedded<ResourceRequirements>>,
    pod: &Option<Embedded<PodTemplateSpec>>,
) -> Result<(Option<ResourceRequirements>, PodTemplateSpec), String> {
    let resources = resources.as_ref().map(|it| it.parse(&format!("{path}.resources"))).transpose()?;
    let pod = pod.as_ref().map(|it| it.parse(&format!("{path}.podTemplate"))).transpose()?;
    Ok((resources, pod.unwrap_or_default()))
}

fn ingress(spec: &Spec, installation: &Installation) -> Result<Option<Ingress>, String> {
    let Some(policy) = &spec.security.network_policy else { return Ok(None) };
    let parse = |field: &str, peers: &[Embedded<NetworkPolicyPeer>]| -> Result<Vec<_>, String> {
        let path = |index| format!("spec.security.networkPolicy.{field}[{index}]");
        peers.iter().enumerate().map(|(index, peer)| peer.parse(&path(index))).collect()
    };
    Ok(Some(Ingress {
        clients: parse("clients", &policy.clients)?,
        metrics: parse("metrics", &policy.metrics)?,
        operator_namespace: installation.namespace.clone(),
    }))
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    fn installation(image: &str) -> Installation {
        Installation { namespace: "system".into(), image: image.into(), ..Installation::default() }
    }

    fn desire_with(spec: &str, record: &mut Record, installation: &Installation) -> Result<Desired, String> {
        let ensemble = ZookeeperEnsemble::new("zk", serde_yaml::from_str(spec).unwrap());
        Desired::new(
            &ensemble,
            &Names { ensemble: "zk".into(), namespace: "ns".into() },
            record,
            installation,
        )
    }

    pub fn desire(spec: &str) -> Result<Desired, String> {
        desire_with(spec, &mut Record::default(), &installation("zabra:1"))
    }

    #[test]
    fn blocks_of_myids_stay_when_pools_are_added_reordered_and_removed() {
        let mut record = Record::default();
        let mut blocks = |spec| {
            let desired = desire_with(spec, &mut record, &installation("zabra:1")).unwrap();
            Vec::from_iter(desired.groups.values().map(|(group, _)| group.first_myid.0))
        };
        assert_eq!(blocks("observers: [{name: b}, {name: c}]"), [1, 101, 201]);
        assert_eq!(blocks("observers: [{name: c}, {name: a}, {name: b}]"), [1, 301, 101, 201]);
        assert_eq!(blocks("observers: [{name: d}, {name: c}]"), [1, 201, 401]);
    }

    #[test]
    fn a_recorded_image_outlasts_the_operators_and_yields_to_the_spec() {
        let mut record = Record { image: Some("zabra:1".into()), ..Record::default() };
        let mut image = |spec| desire_with(spec, &mut record, &installation("zabra:2")).unwrap().common.image;
        assert_eq!(image("{}"), "zabra:1");
        assert_eq!(image("image: zabra:3"), "zabra:3");
    }

    #[test]
    fn mistakes_in_embedded_types_are_named() {
        let error = |spec| desire(spec).err().unwrap();
        assert_eq!(
            error("voters: {podTemplate: {spec: {toleration: []}}}"),
            "spec.voters.podTemplate.spec.toleration is not a known field"
        );
        assert!(
            error("observers: [{name: a, resources: {limits: 3}}]")
                .starts_with("spec.observers[0].resources: ")
        );
    }
}
