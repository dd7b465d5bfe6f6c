use serde_json::json;

use super::{Kind, Object};
use crate::{
    crd::{Retention, Volume},
    desired::Common,
    world::{Claim, World},
};

/// StatefulSets create claims. The operator grows them, and decides whether they outlive the ensemble.
pub fn claims(common: &Common, world: &World) -> Vec<Object> {
    let mut objects = Vec::new();
    for group in world.groups() {
        for (ordinal, member) in group.members.iter().enumerate() {
            let wanted = group.wanted.as_ref().filter(|_| ordinal < group.current().len());
            let claims = member.claims.iter().filter(|(_, claim)| !claim.deleting);
            objects.extend(
                claims
                    .map(|(kind, it)| claim(common, it, wanted.and_then(|wanted| wanted.volumes.get(kind)))),
            );
        }
    }
    objects
}

fn claim(common: &Common, claim: &Claim, wanted: Option<&Volume>) -> Object {
    let can_grow = claim.bound && !claim.lost;
    let larger = wanted
        .filter(|it| can_grow && it.accepts_class_of(&claim.volume) && it.bytes() > claim.volume.bytes());
    let body =
        json!({"spec": {"resources": {"requests": {"storage": larger.unwrap_or(&claim.volume).size}}}});
    Object {
        // Not through the StatefulSet's retention policy: deleting that by hand must not delete data.
        owned: common.spec.claims_when_deleted == Retention::Delete,
        ..Object::new(Kind::PersistentVolumeClaim, &common.names, &claim.id.name, body)
    }
}
