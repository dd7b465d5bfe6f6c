//! Takes the planner's step, and does its chores.

use k8s_openapi::api::core::v1::Pod;
use kube::{
    Api,
    api::{DeleteParams, EvictParams, Patch, PatchParams, PostParams, Preconditions},
};
use serde_json::json;
use zabra_base::MyId;

use super::{Actor, Error};
use crate::{
    admin::Admin,
    names::annotation,
    objects::Kind,
    observe::Admins,
    plan::{Chore, Step},
    world::ObjectId,
};

impl Actor {
    pub async fn take(&mut self, step: &Step, admins: &Admins) -> Result<(), Error> {
        match step {
            Step::Found { via, roster, seats } => admin(admins, via)?.found(roster, seats).await?,
            Step::SetRoster { via, ensemble, expected_version, roster } => {
                admin(admins, via)?.set_roster(*ensemble, *expected_version, roster).await?
            }
            Step::HandOver { leader, ensemble, epoch, successor } => {
                admin(admins, leader)?.hand_over(*ensemble, *epoch, *successor).await?
            }
            Step::Recover { survivor, ensemble, disk } => {
                admin(admins, survivor)?.recover(*ensemble, *disk).await?
            }
            Step::Evict { pod, claims } => {
                // Deleting a claim cannot be undone, so the budget is asked first.
                if !claims.is_empty() {
                    self.evict(pod, true).await?;
                    self.delete_claims(claims).await?;
                }
                self.evict(pod, false).await?;
            }
            Step::Delete { pod, claims } => {
                // Claims first, or the next pod would mount them. They last until this one is gone.
                self.delete_claims(claims).await?;
                if let Some(pod) = pod {
                    self.delete(Kind::Pod, pod, DeleteParams::default()).await?;
                }
            }
            Step::DeleteSet { set, keep_pods } => {
                let params = if *keep_pods { DeleteParams::orphan() } else { DeleteParams::background() };
                self.delete(Kind::StatefulSet, set, params).await?;
            }
            Step::WithdrawRecoverFrom => {
                let patch = Patch::Merge(json!({"metadata": {
                    "resourceVersion": self.ensemble.metadata.resource_version,
                    "annotations": {annotation::RECOVER_FROM: null},
                }}));
                self.ensemble =
                    self.ensembles().patch(&self.names.ensemble, &PatchParams::default(), &patch).await?;
            }
        }
        Ok(())
    }

    /// A chore that fails is simply planned again.
    pub async fn do_chore(&self, chore: &Chore, admins: &Admins) {
        let done = async {
            match chore {
                Chore::Hint { to, addresses } => admin(admins, to)?.hint(addresses).await?,
                Chore::Shed { member, connections, include_ephemeral_owners } => {
                    admin(admins, member)?.shed(*connections, *include_ephemeral_owners).await?
                }
            }
            Ok::<_, Error>(())
        };
        if let Err(error) = done.await {
            tracing::debug!(?chore, "failed: {error}");
        }
    }

    async fn evict(&self, pod: &ObjectId, dry_run: bool) -> Result<(), Error> {
        let preconditions = Preconditions { uid: Some(pod.uid.clone()), resource_version: None };
        let params = EvictParams {
            delete_options: Some(DeleteParams::default().preconditions(preconditions)),
            post_options: PostParams { dry_run, field_manager: None },
        };
        Api::<Pod>::namespaced(self.client.clone(), &self.names.namespace).evict(&pod.name, &params).await?;
        Ok(())
    }

    async fn delete_claims(&self, claims: &[ObjectId]) -> Result<(), Error> {
        for claim in claims {
            self.delete(Kind::PersistentVolumeClaim, claim, DeleteParams::default()).await?;
        }
        Ok(())
    }

    async fn delete(&self, kind: Kind, id: &ObjectId, params: DeleteParams) -> Result<(), Error> {
        let preconditions =
            Preconditions { uid: Some(id.uid.clone()), resource_version: Some(id.version.clone()) };
        self.api(kind).delete(&id.name, &params.preconditions(preconditions)).await?;
        Ok(())
    }
}

fn admin(admins: &Admins, member: &MyId) -> Result<Admin, Error> {
    admins.get(member).cloned().ok_or(Error::Outdated)
}
