//! Puts the last good templates back when a member fails with new ones.
//!
//! A StatefulSet gives its newest template to any pod that it recreates. Were a bad one left in
//! place, the next drain or crash would cost a second member, and with it the quorum.

use k8s_openapi::jiff::SignedDuration;

use super::{Reason, Verdict, awaited};
use crate::{
    crd::{Record, Trial},
    names::fingerprint,
    world::{Group, Member, Role, World},
};

/// For a pod that crashes or has no image: long enough for the kubelet to try again.
const PATIENCE_WITH_FAILURE: SignedDuration = SignedDuration::from_secs(15);
/// For any other: long enough for a node to be added or a volume to move.
const PATIENCE: SignedDuration = SignedDuration::from_mins(5);

pub fn update(world: &World, record: &mut Record) {
    let hashes = world.groups().filter_map(|group| Some(&*group.wanted.as_ref()?.template));
    let templates = fingerprint(&String::from_iter(hashes));
    record.trial.take_if(|trial| trial.templates != templates);
    if failed(record).is_some() {
        return;
    }

    for group in world.groups().filter(|group| group.wanted.is_some()) {
        let mut serving = group.members.iter().filter_map(Member::live_pod).filter(|pod| pod.ready);
        if let Some(first) = serving.next()
            && serving.all(|pod| pod.revision == first.revision)
        {
            record.good_revisions.insert(group.name.clone(), first.revision.clone());
        } else if group.set.as_ref().is_some_and(|set| set.replicas == 0) {
            // Its settings will not be kept, since no pod uses them.
            record.good_revisions.remove(&group.name);
        }
    }

    let suspect = world.groups().find_map(|group| unproven(group, record));
    // Copying a large snapshot takes as long as it takes.
    record.trial = suspect.filter(|member| member.role() != Role::Syncing).map(|member| {
        let earlier = record.trial.as_ref().filter(|trial| trial.member == member.name);
        let since = earlier.map_or(world.now, |trial| trial.since);
        let fails = member.pod.as_ref().and_then(|pod| pod.trouble.as_ref()).is_some_and(|it| it.lasting);
        let expired = world.now.duration_since(since) >= if fails { PATIENCE_WITH_FAILURE } else { PATIENCE };
        Trial { templates, member: member.name.clone(), since, failure: expired.then(|| awaited(member)) }
    });
}

/// A member that has, or is about to get, a template that is not yet known to be good, and does not serve.
pub fn unproven<'a>(group: &'a Group, record: &Record) -> Option<&'a Member> {
    let revision = revision_in_force(group, record)?;
    record.good_revisions.get(&group.name).filter(|good| *good != revision)?;
    group
        .current()
        .iter()
        .find(|member| member.live_pod().is_none_or(|pod| pod.revision == revision && !pod.ready))
}

/// The revision to use in place of the spec's template.
pub fn fallback<'a>(group: &Group, record: &'a Record) -> Option<&'a str> {
    failed(record).and(record.good_revisions.get(&group.name)).map(String::as_str)
}

/// The revision that the group's pods should have, once its StatefulSet hands that one out.
pub fn revision_in_force<'a>(group: &'a Group, record: &Record) -> Option<&'a str> {
    let set = group.set.as_ref().filter(|set| !set.deleting)?;
    let revision = set.revision.as_deref()?;
    let in_force = match fallback(group, record) {
        Some(fallback) => revision == fallback,
        None => set.template == group.wanted.as_ref()?.template,
    };
    in_force.then_some(revision)
}

pub fn stalled(record: &Record) -> Option<Verdict> {
    let message = format!(
        "the last good pod template is back until the spec changes; the roll gave up waiting for {}",
        failed(record)?
    );
    Some(Verdict::wait(Reason::RollStalled, message))
}

fn failed(record: &Record) -> Option<&str> {
    record.trial.as_ref()?.failure.as_deref()
}
