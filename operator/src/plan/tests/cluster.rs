//! A model of Kubernetes, in which every controller acts in its own time.

use std::collections::BTreeMap;

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use zabra_base::{DiskId, MyId};

use super::servers::{Data, Ensemble};
use crate::{
    crd::{ObserverPool, Record, Volume, VolumeKind, Volumes},
    names::MAX_VOTERS,
    world::{Claim, Group, Member, ObjectId, Pod, Set, Trouble, Wanted, World},
};

pub const VOTERS: &str = "zk";
pub const POOL: &str = "zk-east";
const POOL_SLOTS: u32 = 3;
const FIRST_OBSERVER: MyId = MyId(101);

#[derive(Clone, Debug)]
pub struct Spec {
    pub voters: u32,
    pub observers: Option<u32>,
    /// Pods crash if it begins with "bad".
    pub template: String,
    pub class: String,
    pub recover_from: Option<String>,
}

/// One ordinal of one StatefulSet.
pub struct Slot {
    pub group: &'static str,
    pub ordinal: u32,
    /// As the API server has them. The kubelet brings the pod's status up to date only now and then.
    pub member: Member,
    pub running: bool,
    pub disk: DiskId,
    pub data: Option<Data>,
}

pub struct Cluster {
    pub now: Timestamp,
    pub spec: Spec,
    pub record: Record,
    /// The resource's version.
    pub version: u64,
    pub sets: BTreeMap<String, Set>,
    pub slots: BTreeMap<MyId, Slot>,
    pub ensemble: Option<Ensemble>,
    /// The member that the operator cannot reach.
    pub silent: Option<MyId>,
    serial: u64,
}

impl Cluster {
    pub fn new(voters: u32) -> Self {
        let groups = [(VOTERS, MyId(1), MAX_VOTERS), (POOL, FIRST_OBSERVER, POOL_SLOTS)];
        let slots = groups.into_iter().flat_map(|(group, first, count)| {
            (0..count).map(move |ordinal| {
                let (name, myid) = (format!("{group}-{ordinal}"), MyId(first.0 + u64::from(ordinal)));
                let member = Member {
                    host: name.clone(),
                    name,
                    myid,
                    pod: None,
                    claims: BTreeMap::new(),
                    report: None,
                };
                (myid, Slot { group, ordinal, member, running: false, disk: DiskId(myid.0), data: None })
            })
        });
        Self {
            now: Timestamp::UNIX_EPOCH,
            spec: Spec {
                voters,
                observers: None,
                template: "good".into(),
                class: "a".into(),
                recover_from: None,
            },
            record: Record::default(),
            version: 0,
            sets: BTreeMap::new(),
            slots: slots.collect(),
            ensemble: None,
            silent: None,
            serial: 1000,
        }
    }

    pub fn serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    pub fn new_id(&mut self, name: &str) -> ObjectId {
        ObjectId { name: name.into(), uid: self.serial().to_string(), version: String::new() }
    }

    pub fn slot(&mut self, myid: MyId) -> &mut Slot {
        self.slots.get_mut(&myid).unwrap()
    }

    pub fn pass_time(&mut self, seconds: i64) {
        self.now += SignedDuration::from_secs(seconds);
    }

    pub fn observe(&self) -> World {
        let mut record = self.record.clone();
        if self.spec.observers.is_some() || self.sets.contains_key(POOL) {
            let entry = crate::crd::PoolRecord { first_myid: FIRST_OBSERVER.0, lull: None };
            record.pools.entry(POOL.into()).or_insert(entry);
        }
        let wanted = |volumes, pool| Wanted { template: self.spec.template.clone(), volumes, pool };
        let volume = Volume { storage_class_name: Some(self.spec.class.clone()), ..Volume::default() };
        let pool = self
            .spec
            .observers
            .map(|replicas| ObserverPool { replicas: Some(replicas), ..Default::default() });
        let pool = self.group(POOL, FIRST_OBSERVER, pool.map(|pool| wanted(Volumes::new(), Some(pool))));
        World {
            now: self.now,
            voter_count: self.spec.voters,
            recover_from: self.spec.recover_from.clone(),
            may_shed: true,
            voters: self.group(
                VOTERS,
                MyId(1),
                Some(wanted(VolumeKind::ALL.map(|kind| (kind, volume.clone())).into(), None)),
            ),
            pools: Vec::from_iter(record.pools.contains_key(POOL).then_some(pool)),
            record,
        }
    }

    fn group(&self, name: &str, first_myid: MyId, wanted: Option<Wanted>) -> Group {
        let members = self.slots.iter().filter(|(_, slot)| slot.group == name).map(|(myid, slot)| Member {
            report: (slot.running && self.silent != Some(*myid)).then(|| self.report(*myid)),
            ..slot.member.clone()
        });
        Group {
            name: name.into(),
            first_myid,
            wanted,
            set: self.sets.get(name).cloned(),
            members: members.collect(),
        }
    }

    pub fn run_set_controller(&mut self, myid: MyId) {
        let (group, ordinal) = (self.slots[&myid].group, self.slots[&myid].ordinal);
        let Some(set) = self.sets.get_mut(group) else { return };
        set.revision = Some(set.template.clone());
        let set = set.clone();
        if ordinal >= set.replicas {
            return self.terminate(myid);
        }
        let member = self.slots[&myid].member.clone();
        if member.has_lost_a_claim() {
            return;
        }
        for (kind, volume) in set.volumes.into_iter().filter(|(kind, _)| !member.claims.contains_key(kind)) {
            let claim =
                Claim { id: self.new_id(kind.name()), volume, bound: false, deleting: false, lost: false };
            self.slot(myid).member.claims.insert(kind, claim);
        }
        if member.pod.is_some() {
            return;
        }
        self.slot(myid).member.pod = Some(Pod {
            id: self.new_id(&member.name),
            revision: set.template,
            ip: None,
            node: None,
            zone: None,
            running: false,
            ready: false,
            since: self.now,
            deadline: None,
            trouble: None,
        });
    }

    pub fn terminate(&mut self, myid: MyId) {
        let deadline = self.now + SignedDuration::from_secs(30);
        if let Some(pod) = &mut self.slot(myid).member.pod {
            pod.deadline.get_or_insert(deadline);
        }
    }

    /// Starts or stops the process.
    pub fn run_kubelet(&mut self, myid: MyId) {
        let slot = self.slot(myid);
        let Some(pod) = &slot.member.pod else { return };
        if pod.deadline.is_some() {
            slot.member.pod = None;
            let ephemeral = slot.member.claims.is_empty();
            self.stop(myid);
            if ephemeral {
                self.erase(myid);
            }
        } else if slot.group == POOL
            || slot.member.claims.values().filter(|it| it.bound || !it.deleting).count() == 2
        {
            slot.running = !pod.revision.starts_with("bad");
            for claim in slot.member.claims.values_mut().filter(|claim| !claim.bound) {
                claim.bound = true;
                claim.id.version.push('+');
            }
        }
    }

    pub fn publish_status(&mut self, myid: MyId) {
        let (now, ready) = (self.now, self.serves(myid));
        let slot = self.slot(myid);
        let Some(pod) = &mut slot.member.pod else { return };
        if (pod.running, pod.ready) != (slot.running, ready) {
            pod.id.version.push('+');
            pod.since = if pod.ready == ready { pod.since } else { now };
            (pod.running, pod.ready) = (slot.running, ready);
        }
        pod.trouble =
            pod.revision.starts_with("bad").then(|| Trouble { text: "crashes".into(), lasting: true });
    }

    /// A deleted claim goes once no pod on a node uses it.
    pub fn collect_claims(&mut self, myid: MyId) {
        let member = &mut self.slot(myid).member;
        let in_use = member.pod.is_some() && member.claims.values().filter(|claim| claim.bound).count() == 2;
        if !in_use && member.has_lost_a_claim() {
            member.claims.retain(|_, claim| !claim.deleting);
            self.erase(myid);
        }
    }

    pub fn erase(&mut self, myid: MyId) {
        self.stop(myid);
        let disk = DiskId(self.serial());
        let slot = self.slot(myid);
        (slot.disk, slot.data) = (disk, None);
    }

    /// What the disruption budget says.
    pub fn may_evict(&self, myid: MyId) -> bool {
        let slot = &self.slots[&myid];
        let replicas = self.sets.get(slot.group).map_or(u32::MAX, |set| set.replicas);
        let healthy =
            self.slots.values().filter(|other| other.group == slot.group && other.member.is_ready());
        !slot.member.is_ready() || healthy.count() as u32 >= replicas
    }
}
