//! Wakes the reconciler when an ensemble or one of its objects changes.

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures::{StreamExt, future::join_all};
use kube::{
    Api, Client, Resource, ResourceExt,
    api::{ApiResource, DynamicObject},
    core::PartialObjectMeta,
    runtime::{
        Controller,
        controller::{self, Action},
        reflector::ObjectRef,
        watcher,
    },
};
use parking_lot::Mutex;

use crate::{
    Installation, act,
    crd::ZookeeperEnsemble,
    names::{Names, label},
    objects::Kind,
    reconcile::{Context, Memo, reconcile},
    telemetry::Metrics,
};

/// Only metadata is watched: it keeps the operator small, and no malformed object can break a watch.
type Watched = PartialObjectMeta<DynamicObject>;

const CONCURRENT_PASSES: u16 = 8;
/// Also bounds how old the view behind a step can be.
const PASS_TIMEOUT: Duration = Duration::from_secs(30);
const RETRY_OUTDATED: Duration = Duration::from_millis(100);
const RETRY_REFUSED: Duration = Duration::from_secs(5);

struct Shared {
    context: Context,
    memos: Mutex<HashMap<Names, Memo>>,
}

/// Reconciles the ensembles of the listed namespaces, or of all if none is listed. It never returns.
pub async fn run(client: Client, namespaces: &[String], installation: Installation, metrics: Metrics) {
    let shared =
        Arc::new(Shared { context: Context { client, installation, metrics }, memos: Mutex::default() });
    let scopes =
        if namespaces.is_empty() { vec![None] } else { namespaces.iter().map(|it| Some(&**it)).collect() };
    join_all(scopes.into_iter().map(|namespace| watch(namespace, &shared))).await;
}

async fn watch(namespace: Option<&str>, shared: &Arc<Shared>) {
    let api = |resource: &ApiResource| match namespace {
        Some(namespace) => {
            Api::<Watched>::namespaced_with(shared.context.client.clone(), namespace, resource)
        }
        None => Api::all_with(shared.context.client.clone(), resource),
    };
    let ensembles = ApiResource::erase::<ZookeeperEnsemble>(&());
    let mut controller = Controller::new_with(api(&ensembles), watcher::Config::default(), ensembles.clone())
        .with_config(controller::Config::default().concurrency(CONCURRENT_PASSES));
    for resource in Kind::SUPPORTING.into_iter().chain(Kind::WORKLOAD).map(Kind::resource) {
        let ensembles = ensembles.clone();
        let labelled = watcher::Config::default().labels(label::ENSEMBLE);
        controller = controller.watches_with(api(&resource), resource, labelled, move |object| {
            let ensemble = ObjectRef::new_with(object.labels().get(label::ENSEMBLE)?, ensembles.clone());
            Some(ensemble.within(object.meta().namespace.as_ref()?))
        });
    }
    let mut results = controller.run(pass, retry, shared.clone()).boxed();
    while let Some(result) = results.next().await {
        match result {
            Err(controller::Error::ObjectNotFound(gone)) => {
                shared.forget(&Names { ensemble: gone.name, namespace: gone.namespace.unwrap_or_default() })
            }
            Err(controller::Error::QueueError(error)) => tracing::warn!("a watch failed: {error}"),
            Ok(_) | Err(_) => {}
        }
    }
}

#[tracing::instrument(skip_all, fields(namespace = ensemble.namespace(), ensemble = ensemble.name_any()))]
async fn pass(ensemble: Arc<Watched>, shared: Arc<Shared>) -> Result<Action, act::Error> {
    let names = Names { ensemble: ensemble.name_any(), namespace: ensemble.namespace().unwrap_or_default() };
    let mut memo = shared.memos.lock().remove(&names).unwrap_or_default();
    let timer = shared.context.metrics.time_pass();
    let result =
        tokio::time::timeout(PASS_TIMEOUT, reconcile(&shared.context, names.clone(), &mut memo)).await;
    timer.observe_duration();
    shared.memos.lock().insert(names.clone(), memo);
    let again = result.map_err(|_| act::Error::Refused("the pass took too long".into()))??;
    if again.is_none() {
        shared.forget(&names);
    }
    Ok(again.map_or(Action::await_change(), Action::requeue))
}

fn retry(ensemble: Arc<Watched>, error: &act::Error, shared: Arc<Shared>) -> Action {
    if matches!(error, act::Error::Outdated) {
        return Action::requeue(RETRY_OUTDATED);
    }
    tracing::warn!(
        namespace = ensemble.namespace(),
        ensemble = ensemble.name_any(),
        "a pass failed: {error}"
    );
    shared.context.metrics.count_failure();
    Action::requeue(RETRY_REFUSED)
}

impl Shared {
    fn forget(&self, names: &Names) {
        self.memos.lock().remove(names);
        self.context.metrics.forget(names);
    }
}
