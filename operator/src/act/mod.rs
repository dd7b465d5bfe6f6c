//! Carries out a plan.

mod apply;
mod secret;
mod step;

use k8s_openapi::{api::core::v1::ObjectReference, apimachinery::pkg::apis::meta::v1::OwnerReference};
use kube::{
    Api, Client, Resource, ResourceExt,
    api::{DynamicObject, PostParams},
    runtime::events::{Event, EventType, Recorder},
};

pub use self::{apply::Applied, secret::StoredCertificates};
use crate::{
    crd::{Status, ZookeeperEnsemble},
    names::{Names, OPERATOR},
    objects::Kind,
};

/// The API server takes no longer note.
const MAX_NOTE_BYTES: usize = 1024;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Something changed since it was observed. The next pass will see it.
    #[error("the cluster changed meanwhile")]
    Outdated,
    #[error("{0}")]
    Refused(String),
}

impl From<kube::Error> for Error {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) if status.is_conflict() || status.is_not_found() => Self::Outdated,
            kube::Error::Api(status) => Self::Refused(status.message),
            other => Self::Refused(other.to_string()),
        }
    }
}

impl From<tonic::Status> for Error {
    fn from(status: tonic::Status) -> Self {
        Self::Refused(status.message().to_owned())
    }
}

/// Writes on behalf of one ensemble.
pub struct Actor {
    pub client: Client,
    pub names: Names,
    /// As last read or written.
    pub ensemble: ZookeeperEnsemble,
}

impl Actor {
    /// Fails if anyone changed the ensemble since it was read, be it the user or another operator.
    pub async fn write_status(&mut self, status: Status) -> Result<(), Error> {
        let ensemble = ZookeeperEnsemble { status: Some(status), ..self.ensemble.clone() };
        self.ensemble =
            self.ensembles().replace_status(&self.names.ensemble, &PostParams::default(), &ensemble).await?;
        Ok(())
    }

    pub async fn announce(&self, type_: EventType, reason: &str, note: &str) {
        tracing::info!(reason, "{note}");
        let note = note[..note.floor_char_boundary(MAX_NOTE_BYTES)].to_owned();
        let event = Event {
            type_,
            reason: reason.into(),
            note: Some(note),
            action: "Reconcile".into(),
            secondary: None,
        };
        let regarding = ObjectReference { resource_version: None, ..self.ensemble.object_ref(&()) };
        // A new recorder each time: one that lasts would merge events that differ only in their note.
        if let Err(error) =
            Recorder::new(self.client.clone(), OPERATOR.into()).publish(&event, &regarding).await
        {
            tracing::warn!("cannot record an event: {error}");
        }
    }

    fn ensembles(&self) -> Api<ZookeeperEnsemble> {
        Api::namespaced(self.client.clone(), &self.names.namespace)
    }

    fn api(&self, kind: Kind) -> Api<DynamicObject> {
        Api::namespaced_with(self.client.clone(), &self.names.namespace, &kind.resource())
    }

    fn owner(&self, controller: bool) -> OwnerReference {
        OwnerReference {
            api_version: ZookeeperEnsemble::api_version(&()).into(),
            kind: ZookeeperEnsemble::kind(&()).into(),
            name: self.names.ensemble.clone(),
            uid: self.ensemble.uid().unwrap_or_default(),
            controller: controller.then_some(true),
            block_owner_deletion: None,
        }
    }

    /// Refuses an object of a name that the ensemble needs, unless it is or was this ensemble's.
    fn check_ours(&self, kind: &str, object: &impl ResourceExt) -> Result<(), Error> {
        let labelled = self.names.labels().iter().all(|(key, value)| object.labels().get(key) == Some(value));
        let owned = object
            .owner_references()
            .iter()
            .any(|owner| Some(&owner.uid) == self.ensemble.meta().uid.as_ref());
        if labelled || owned {
            return Ok(());
        }
        Err(Error::Refused(format!(
            "{kind} {} exists and does not belong to this ensemble",
            object.name_any()
        )))
    }
}
