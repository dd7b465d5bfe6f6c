//! What a pod's status means.

use k8s_openapi::api::core::v1::{self as core, ContainerStatus};
use kube::ResourceExt;

use super::snapshot::id;
use crate::{
    names::{CONTAINER, label},
    world::{Pod, Trouble},
};

const MAX_TROUBLE_CHARS: usize = 300;

pub fn read(pod: &core::Pod) -> Pod {
    let none = core::PodStatus::default();
    let status = pod.status.as_ref().unwrap_or(&none);
    let condition = |name: &str| status.conditions.iter().flatten().find(|condition| condition.type_ == name);
    let containers = || status.init_container_statuses.iter().chain(&status.container_statuses).flatten();
    let unscheduled = condition("PodScheduled").filter(|condition| condition.status == "False");
    let ready = condition("Ready");
    let since = ready.and_then(|ready| ready.last_transition_time.clone()).or(pod.creation_timestamp());
    Pod {
        id: id(&pod.metadata),
        revision: pod.labels().get(label::REVISION).cloned().unwrap_or_default(),
        ip: status.pod_ip.as_ref().and_then(|ip| ip.parse().ok()),
        node: pod.spec.as_ref().and_then(|spec| spec.node_name.clone()),
        zone: None,
        running: containers().any(|container| container.name == CONTAINER && is_running(container)),
        ready: ready.is_some_and(|ready| ready.status == "True"),
        since: since.map(|time| time.0).unwrap_or_default(),
        deadline: pod.metadata.deletion_timestamp.as_ref().map(|time| time.0),
        trouble: containers().find_map(failure).or_else(|| {
            let why = unscheduled?.message.as_deref()?;
            Some(Trouble { text: brief(&format!("no node for it: {why}")), lasting: false })
        }),
    }
}

fn is_running(container: &ContainerStatus) -> bool {
    container.state.as_ref().is_some_and(|state| state.running.is_some())
}

/// The text stays the same while the kubelet tries again, so that the ensemble's status does too.
fn failure(container: &ContainerStatus) -> Option<Trouble> {
    let state = container.state.as_ref().filter(|state| state.running.is_none())?;
    let last_exit =
        state.terminated.as_ref().or(container.last_state.as_ref().and_then(|it| it.terminated.as_ref()));
    let waiting = state.waiting.as_ref();
    let text = match (waiting.and_then(|waiting| waiting.reason.as_deref()), last_exit) {
        (Some("ErrImagePull" | "ImagePullBackOff" | "ErrImageNeverPull" | "InvalidImageName"), _) => {
            format!("cannot pull the image {}", container.image)
        }
        (_, Some(exit)) if exit.exit_code != 0 => {
            let last_words = exit.message.as_deref().and_then(|log| log.trim().lines().next_back());
            let why = last_words.or(exit.reason.as_deref()).unwrap_or_default();
            format!("container {} exits with code {}: {why}", container.name, exit.exit_code)
        }
        (None | Some("ContainerCreating" | "PodInitializing"), _) => return None,
        (Some(reason), _) => format!("{reason}: {}", waiting?.message.as_deref().unwrap_or_default()),
    };
    Some(Trouble { text: brief(&text), lasting: true })
}

fn brief(text: &str) -> String {
    text.chars().filter(|c| !c.is_control()).take(MAX_TROUBLE_CHARS).collect()
}
