//! Makes the objects match the plan, by server-side apply.

use std::collections::BTreeMap;

use k8s_openapi::api::apps::v1::ControllerRevision;
use kube::{
    Api, ResourceExt,
    api::{DeleteParams, Patch, PatchParams},
};
use serde_json::{Value, json};

use super::{Actor, Error};
use crate::{
    desired::Desired,
    names::{OPERATOR, fingerprint},
    objects::{self, Kind, Object},
    observe::Existing,
    plan::{Plan, Reason, Shape},
    world::World,
};

/// For each object, a fingerprint of what was last applied and the version that this gave. While both
/// stay, applying again would change nothing. Forgetting them costs only those idle writes.
#[derive(Clone, Default)]
pub struct Applied(BTreeMap<(Kind, String), (String, Option<String>)>);

#[derive(Default)]
pub struct Outcome {
    pub applied: Applied,
    /// A StatefulSet is no longer as the planner saw it, so its step must wait for another look.
    pub outdated: bool,
    pub refusals: Vec<String>,
    /// The StatefulSets that have the planned shape.
    pub shaped: Vec<String>,
}

impl Actor {
    /// One object that is refused does not keep the others from being applied.
    pub async fn apply(
        &self,
        desired: &Desired,
        world: &World,
        plan: &Plan,
        existing: &Existing,
        before: &Applied,
    ) -> Outcome {
        let mut outcome = Outcome::default();
        let mut objects = objects::supporting(desired, &plan.shapes);
        for shape in &plan.shapes {
            match self.stateful_set(desired, shape).await {
                Ok(set) => objects.push(set),
                Err(error) => outcome.note(error),
            }
        }
        objects.extend(objects::claims(&desired.common, world));

        for object in &objects {
            if let Err(error) = self.apply_one(object, existing, before, &mut outcome).await {
                outcome.note(error);
            } else if object.kind == Kind::StatefulSet {
                outcome.shaped.push(object.name.clone());
            }
        }

        // Until all pods are up to date, an old one may restart and need its old settings.
        let is_spare = |kind| {
            Kind::SUPPORTING.contains(&kind)
                && (kind != Kind::ConfigMap || plan.verdict.reason == Reason::Ready)
        };
        for ((kind, name), metadata) in existing.iter().filter(|((kind, _), _)| is_spare(*kind)) {
            let owned = metadata.owner_references.iter().flatten().any(|owner| *owner == self.owner(true));
            if owned
                && !objects.iter().any(|object| object.kind == *kind && object.name == *name)
                && let Err(error) = self.api(*kind).delete(name, &DeleteParams::default()).await
            {
                outcome.note(error.into());
            }
        }
        outcome
    }

    async fn apply_one(
        &self,
        object: &Object,
        existing: &Existing,
        before: &Applied,
        outcome: &mut Outcome,
    ) -> Result<(), Error> {
        let key = (object.kind, object.name.clone());
        let live = existing.get(&key);
        let mut body = object.body.clone();
        if object.owned {
            body["metadata"]["ownerReferences"] =
                json!([self.owner(object.kind != Kind::PersistentVolumeClaim)]);
        }
        let content = fingerprint(&body.to_string());
        let mut version = live.and_then(|live| live.resource_version.clone());
        if before.0.get(&key) != Some(&(content.clone(), version.clone())) {
            let api = self.api(object.kind);
            if let Some(live) = live {
                // The plan was made for this version. A claim that has gone must not be created anew, either.
                body["metadata"]["uid"] = json!(live.uid);
                body["metadata"]["resourceVersion"] = json!(version);
            } else if let Some(other) = api.get_metadata_opt(&object.name).await? {
                self.check_ours(&object.kind.resource().kind, &other)?;
            }
            let applied = api
                .patch_metadata(&object.name, &PatchParams::apply(OPERATOR).force(), &Patch::Apply(body))
                .await?;
            outcome.outdated |= object.kind == Kind::StatefulSet && applied.resource_version() != version;
            version = applied.resource_version();
        }
        outcome.applied.0.insert(key, (content, version));
        Ok(())
    }

    async fn stateful_set(&self, desired: &Desired, shape: &Shape) -> Result<Object, Error> {
        let (group, template) = &desired.groups[&shape.group];
        let earlier = match &shape.fallback {
            Some(revision) => self.template_of(revision).await?,
            None => None,
        };
        Ok(objects::stateful_set(&self.names, group, shape, earlier.unwrap_or_else(|| template.pod.clone())))
    }

    /// Kubernetes keeps a StatefulSet's earlier templates, each as a patch that would restore it.
    async fn template_of(&self, revision: &str) -> Result<Option<Value>, Error> {
        let api = Api::<ControllerRevision>::namespaced(self.client.clone(), &self.names.namespace);
        let patch = api.get_opt(revision).await?.and_then(|revision| revision.data);
        let mut template = patch.and_then(|patch| patch.0.pointer("/spec/template")?.as_object().cloned());
        template.iter_mut().for_each(|template| drop(template.remove("$patch")));
        Ok(template.map(Value::Object))
    }
}

impl Outcome {
    pub fn note(&mut self, error: Error) {
        match error {
            Error::Outdated => self.outdated = true,
            Error::Refused(why) => self.refusals.push(why),
        }
    }
}
