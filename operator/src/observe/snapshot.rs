//! An ensemble's objects as the API server has them.

use std::collections::BTreeMap;

use futures::future::try_join_all;
use k8s_openapi::{
    api::{
        apps::v1::StatefulSet,
        core::v1::{PersistentVolumeClaim, Pod},
    },
    jiff::Timestamp,
};
use kube::{
    Api, Client, ResourceExt,
    api::{DynamicObject, ListParams, ObjectMeta},
};
use zabra_base::MyId;

use super::pod;
use crate::{
    crd::{PoolRecord, Record, Volume, VolumeKind, ZookeeperEnsemble},
    desired::Desired,
    names::{FIRST_VOTER, MAX_VOTERS, MYIDS_PER_GROUP, Names, annotation, label},
    objects::Kind,
    world::{Claim, Group, Member, ObjectId, Set, Wanted, World},
};

/// The objects that carry the ensemble's label.
pub type Existing = BTreeMap<(Kind, String), ObjectMeta>;

pub struct Snapshot {
    pub existing: Existing,
    sets: BTreeMap<String, StatefulSet>,
    pods: BTreeMap<String, Pod>,
    claims: BTreeMap<String, PersistentVolumeClaim>,
}

impl Snapshot {
    pub async fn read(client: &Client, names: &Names) -> kube::Result<Self> {
        let namespace = &names.namespace;
        let ours = &ListParams::default().labels(&names.selector());
        let supporting = Kind::SUPPORTING.map(|kind| async move {
            let api = Api::<DynamicObject>::namespaced_with(client.clone(), namespace, &kind.resource());
            let list = api.list_metadata(ours).await?;
            Ok(Vec::from_iter(list.into_iter().map(|object| ((kind, object.name_any()), object.metadata))))
        });
        let sets = Api::<StatefulSet>::namespaced(client.clone(), namespace);
        let pods = Api::<Pod>::namespaced(client.clone(), namespace);
        let claims_api = Api::<PersistentVolumeClaim>::namespaced(client.clone(), namespace);
        let (supporting, sets, pods, claims) = futures::try_join!(
            try_join_all(supporting),
            sets.list(ours),
            pods.list(ours),
            claims_api.list(ours)
        )?;
        let (sets, pods, mut claims) = (by_name(sets), by_name(pods), by_name(claims));

        // A claim that the user made in advance, as from a volume snapshot, has no label yet.
        let mounted = pods
            .values()
            .flat_map(|pod| VolumeKind::ALL.map(|kind| (pod, claim_name(kind, &pod.name_any()))));
        let unlabelled = mounted.filter(|(pod, claim)| !claims.contains_key(claim) && mounts(pod, claim));
        for name in Vec::from_iter(unlabelled.map(|(_, claim)| claim)) {
            claims.extend(by_name(claims_api.get_opt(&name).await?));
        }

        let mut existing: Existing = supporting.into_iter().flatten().collect();
        existing
            .extend(sets.iter().map(|(name, it)| ((Kind::StatefulSet, name.clone()), it.metadata.clone())));
        existing.extend(
            claims
                .iter()
                .map(|(name, it)| ((Kind::PersistentVolumeClaim, name.clone()), it.metadata.clone())),
        );
        Ok(Self { existing, sets, pods, claims })
    }

    /// Takes back the pools' myids if the status was lost, as in a restore from a backup.
    pub fn recall_pools(&self, names: &Names, record: &mut Record) {
        for (name, set) in self.sets.iter().filter(|(name, _)| **name != names.ensemble) {
            if let Some(first_myid) =
                set.annotations().get(annotation::FIRST_MYID).and_then(|it| it.parse().ok())
            {
                record.pools.entry(name.clone()).or_insert(PoolRecord { first_myid, lull: None });
            }
        }
    }

    /// All but what the members say, and their zones.
    pub fn world(
        &self,
        ensemble: &ZookeeperEnsemble,
        names: &Names,
        record: Record,
        desired: Option<&Desired>,
    ) -> World {
        let group = |name: &str, first_myid| self.group(names, name, first_myid, desired);
        World {
            now: Timestamp::now(),
            voter_count: ensemble.spec.voters.replicas,
            recover_from: ensemble.annotations().get(annotation::RECOVER_FROM).cloned(),
            may_shed: false,
            voters: group(&names.ensemble, FIRST_VOTER),
            pools: record.pools.iter().map(|(name, pool)| group(name, MyId(pool.first_myid))).collect(),
            record,
        }
    }

    fn group(&self, names: &Names, name: &str, first_myid: MyId, desired: Option<&Desired>) -> Group {
        let wanted = desired.and_then(|desired| desired.groups.get(name)).map(|(group, template)| Wanted {
            template: template.hash.clone(),
            volumes: group.volumes.clone(),
            pool: group.pool.clone(),
        });
        let members = (0..MYIDS_PER_GROUP).map(|ordinal| {
            let name = format!("{name}-{ordinal}");
            let claim_of = |kind| Some((kind, claim(self.claims.get(&claim_name(kind, &name))?)));
            Member {
                host: format!("{name}.{}", names.peer_domain()),
                myid: MyId(first_myid.0.saturating_add(ordinal.into())),
                pod: self.pods.get(&name).map(pod::read),
                claims: VolumeKind::ALL.into_iter().filter_map(claim_of).collect(),
                report: None,
                name,
            }
        });
        let set = self.sets.get(name).and_then(set);
        let mut group = Group { name: name.to_owned(), first_myid, wanted, set, members: members.collect() };
        let in_use = group.replicas_covering(|member| member.pod.is_some() || !member.claims.is_empty());
        let asked = group.pool().and_then(|pool| pool.replicas).unwrap_or(0).max(MAX_VOTERS);
        group.members.truncate(group.current().len().max(in_use.max(asked) as usize));
        group
    }
}

fn by_name<K: ResourceExt>(objects: impl IntoIterator<Item = K>) -> BTreeMap<String, K> {
    objects.into_iter().map(|object| (object.name_any(), object)).collect()
}

fn claim_name(kind: VolumeKind, pod: &str) -> String {
    format!("{}-{pod}", kind.name())
}

fn mounts(pod: &Pod, claim: &str) -> bool {
    let volumes = pod.spec.iter().flat_map(|spec| spec.volumes.iter().flatten());
    pod.labels().contains_key(label::GROUP)
        && volumes
            .filter_map(|volume| volume.persistent_volume_claim.as_ref())
            .any(|it| it.claim_name == claim)
}

pub(super) fn id(metadata: &ObjectMeta) -> ObjectId {
    let [name, uid, version] =
        [&metadata.name, &metadata.uid, &metadata.resource_version].map(|it| it.clone().unwrap_or_default());
    ObjectId { name, uid, version }
}

fn set(set: &StatefulSet) -> Option<Set> {
    let spec = set.spec.as_ref()?;
    let current = set.status.as_ref().filter(|status| status.observed_generation == set.metadata.generation);
    let annotations = spec.template.metadata.as_ref().and_then(|metadata| metadata.annotations.as_ref());
    let template_of = |kind: VolumeKind| {
        let mut templates = spec.volume_claim_templates.iter().flatten();
        Some((kind, volume(templates.find(|template| template.name_any() == kind.name())?)))
    };
    Some(Set {
        id: id(&set.metadata),
        deleting: set.metadata.deletion_timestamp.is_some(),
        replicas: spec.replicas.map_or(1, i32::unsigned_abs),
        template: annotations.and_then(|it| it.get(annotation::TEMPLATE)).cloned().unwrap_or_default(),
        revision: current.and_then(|status| status.update_revision.clone()),
        volumes: VolumeKind::ALL.into_iter().filter_map(template_of).collect(),
    })
}

fn claim(claim: &PersistentVolumeClaim) -> Claim {
    let phase = claim.status.as_ref().and_then(|status| status.phase.as_deref());
    Claim {
        id: id(&claim.metadata),
        volume: volume(claim),
        bound: matches!(phase, Some("Bound" | "Lost")),
        deleting: claim.metadata.deletion_timestamp.is_some(),
        lost: phase == Some("Lost"),
    }
}

fn volume(claim: &PersistentVolumeClaim) -> Volume {
    let spec = claim.spec.as_ref();
    let size = spec.and_then(|spec| spec.resources.as_ref()?.requests.as_ref()?.get("storage"));
    Volume {
        size: size.map(|size| size.0.clone()).unwrap_or_default(),
        storage_class_name: spec.and_then(|spec| spec.storage_class_name.clone()),
    }
}
