//! Carries out a plan in the model, one write at a time and with the preconditions of the real ones.

use zabra_base::{MyId, Roster};

use super::cluster::Cluster;
use crate::{
    plan::{self, Plan, Shape, Step},
    world::{ObjectId, Set, World},
};

/// A plan, and the view that it was made from.
pub struct Pass {
    pub plan: Plan,
    world: World,
    stored_version: u64,
    changes_record: bool,
    /// The operator dies after this many writes.
    pub writes_left: usize,
}

impl Pass {
    pub fn begin(cluster: &Cluster) -> Self {
        let world = cluster.observe();
        let plan = plan::plan(&world);
        Self {
            changes_record: plan.record != cluster.record,
            plan,
            world,
            stored_version: cluster.version,
            writes_left: usize::MAX,
        }
    }

    /// Returns nothing if it was cut short.
    pub fn finish(mut self, cluster: &mut Cluster) -> Option<()> {
        if self.changes_record {
            self.write(cluster.version == self.stored_version)?;
            cluster.record = self.plan.record.clone();
            cluster.version += 1;
        }
        let mut unchanged = true;
        for shape in self.plan.shapes.clone() {
            unchanged &= self.apply(cluster, shape)?;
        }
        let step = self.plan.verdict.step.clone().filter(|_| unchanged)?;
        self.take(cluster, step)
    }

    fn write(&mut self, precondition: bool) -> Option<()> {
        self.writes_left = self.writes_left.checked_sub(1)?;
        precondition.then_some(())
    }

    /// Returns whether there was nothing to change.
    fn apply(&mut self, cluster: &mut Cluster, shape: Shape) -> Option<bool> {
        let group = self.world.groups().find(|group| group.name == shape.group).unwrap().clone();
        let template = shape.fallback.unwrap_or(group.wanted.unwrap().template);
        if group
            .set
            .as_ref()
            .is_some_and(|seen| (seen.replicas, &seen.template) == (shape.replicas, &template))
        {
            return Some(true);
        }
        self.write(
            cluster.sets.get(&shape.group).map(|set| &set.id) == group.set.as_ref().map(|set| &set.id),
        )?;
        let mut id = group.set.map_or_else(|| cluster.new_id(&shape.group), |set| set.id);
        id.version.push('+');
        let set = Set {
            id,
            deleting: false,
            replicas: shape.replicas,
            template,
            revision: None,
            volumes: shape.volumes,
        };
        cluster.sets.insert(shape.group, set);
        Some(false)
    }

    fn take(&mut self, cluster: &mut Cluster, step: Step) -> Option<()> {
        match step {
            Step::Found { via, roster, seats } => {
                let blank = |myid: &MyId| cluster.slots[myid].running && cluster.slots[myid].data.is_none();
                self.write(
                    blank(&via)
                        && seats.iter().all(|(myid, disk)| blank(myid) && cluster.slots[myid].disk == *disk),
                )?;
                let has_served = cluster.ensemble.as_ref().is_some_and(|it| it.committed.epoch.0 > 0);
                assert!(!has_served, "a second ensemble was founded");
                cluster.found(roster, seats);
            }
            Step::SetRoster { via, ensemble, expected_version, roster } => {
                let serves = cluster.serves(via);
                let committed = &mut cluster.ensemble.as_mut()?.committed;
                self.write(
                    serves && (committed.id, committed.roster_version) == (ensemble, expected_version),
                )?;
                (committed.roster, committed.roster_version) = (roster, expected_version + 1);
                cluster.replicate();
            }
            Step::HandOver { leader, epoch, successor, .. } => {
                self.write(cluster.leader() == Some(leader) && cluster.report(leader).epoch == epoch)?;
                cluster.elect(successor);
            }
            Step::Recover { survivor, ensemble, disk } => {
                let report = cluster.report(survivor);
                let runs = cluster.slots[&survivor].running;
                self.write(
                    runs && !report.role.serves() && (report.ensemble, report.disk) == (Some(ensemble), disk),
                )?;
                assert!(!cluster.is_majority(|_| true), "recovered although a majority of disks is there");
                let server = self.world.member(survivor).unwrap();
                let roster: Roster = plan::membership::roster([server], []);
                cluster.found(roster, [(survivor, disk)].into());
            }
            Step::Evict { pod, claims } => {
                let myid =
                    find_pod(cluster, |id| id.uid == pod.uid).filter(|myid| cluster.may_evict(*myid))?;
                self.delete_claims(cluster, &claims)?;
                self.write(true)?;
                cluster.terminate(myid);
            }
            Step::Delete { pod, claims } => {
                self.delete_claims(cluster, &claims)?;
                let myid = find_pod(cluster, |id| Some(id) == pod.as_ref())?;
                self.write(true)?;
                cluster.terminate(myid);
            }
            Step::DeleteSet { set, keep_pods } => {
                self.write(cluster.sets.get(&set.name).is_some_and(|live| live.id == set))?;
                cluster.sets.remove(&set.name);
                let dependents =
                    cluster.slots.iter().filter(|(_, slot)| slot.group == set.name && !keep_pods);
                Vec::from_iter(dependents.map(|(myid, _)| *myid))
                    .into_iter()
                    .for_each(|myid| cluster.terminate(myid));
            }
            Step::WithdrawRecoverFrom => {
                self.write(true)?;
                cluster.spec.recover_from = None;
            }
        }
        Some(())
    }

    fn delete_claims(&mut self, cluster: &mut Cluster, ids: &[ObjectId]) -> Option<()> {
        for id in ids {
            let mut claims = cluster.slots.values_mut().flat_map(|slot| slot.member.claims.values_mut());
            let claim = claims.find(|claim| claim.id == *id)?;
            self.write(true)?;
            claim.deleting = true;
        }
        Some(())
    }
}

fn find_pod(cluster: &Cluster, test: impl Fn(&ObjectId) -> bool) -> Option<MyId> {
    let found =
        cluster.slots.iter().find(|(_, slot)| slot.member.pod.as_ref().is_some_and(|pod| test(&pod.id)));
    found.map(|(myid, _)| *myid)
}
