//! Reads Kubernetes and the members.
//!
//! Watches only wake the operator. Each pass reads afresh, so no decision rests on a cache.

mod pod;
mod snapshot;

use std::collections::BTreeMap;

use futures::future::join_all;
use k8s_openapi::{
    api::core::v1::Node,
    jiff::{SignedDuration, Timestamp},
};
use kube::{Api, Client, ResourceExt};
use zabra_base::MyId;

pub use self::snapshot::{Existing, Snapshot};
use crate::{
    admin::Admin,
    certificates::Credentials,
    crd::Status,
    names::label,
    world::{Member, World},
};

/// Over a shorter time, a rate says too little.
const RATE_WINDOW: SignedDuration = SignedDuration::from_secs(4);

/// The members that answered.
pub type Admins = BTreeMap<MyId, Admin>;

/// Fills in the members' reports.
pub async fn ask_members(world: &mut World, credentials: Credentials<'_>, previous: &Status) -> Admins {
    let now = world.now;
    let calls = world.members_mut().filter(|member| has_address(member)).map(|member| async move {
        let answer = Admin::ask(member, credentials).await;
        let (admin, mut report) =
            answer.inspect_err(|error| tracing::debug!(member.name, "no answer: {error:#}")).ok()?;
        report.reads_per_second = read_rate(&member.name, report.reads, now, previous).unwrap_or(0);
        member.report = Some(report);
        Some((member.myid, admin))
    });
    join_all(calls).await.into_iter().flatten().collect()
}

/// Whether every running member can be called with these credentials.
pub async fn all_accept(world: &World, credentials: Credentials<'_>) -> bool {
    let running = world.members().filter(|member| member.live_pod().is_some_and(|pod| pod.running));
    join_all(running.map(|member| Admin::ask(member, credentials))).await.iter().all(Result::is_ok)
}

fn has_address(member: &Member) -> bool {
    member.pod.as_ref().is_some_and(|pod| pod.ip.is_some())
}

fn read_rate(member: &str, reads: u64, now: Timestamp, previous: &Status) -> Option<u64> {
    let earlier = previous.member(member)?;
    let elapsed = now.duration_since(previous.observed_at?);
    if elapsed < RATE_WINDOW {
        return earlier.reads_per_second;
    }
    Some((reads.checked_sub(earlier.reads?)? as f64 / elapsed.as_secs_f64()) as u64)
}

/// Fills in the pods' zones. A node's zone never changes, so the previous status saves most reads.
pub async fn find_zones(client: &Client, world: &mut World, previous: &Status) -> kube::Result<()> {
    let known =
        previous.members.iter().filter_map(|member| Some((member.node.clone()?, member.zone.clone())));
    let mut zones: BTreeMap<_, _> = known.collect();
    let nodes = Api::<Node>::all(client.clone());
    for pod in Vec::from_iter(world.members_mut().filter_map(|member| member.pod.as_mut())) {
        let Some(name) = &pod.node else { continue };
        if !zones.contains_key(name) {
            let node = nodes.get_metadata_opt(name).await?;
            zones.insert(name.clone(), node.and_then(|node| node.labels().get(label::ZONE).cloned()));
        }
        pod.zone = zones[name].clone();
    }
    Ok(())
}
