use serde_json::{Value, json};
use zabra_base::{DiskId, EnsembleId, MyId, Zxid};

use crate::{
    members::Members,
    output::{joined, say, say_json, say_table, warn},
    peer::{Peer, role_name},
};

pub fn show(members: &Members, myid: Option<MyId>, as_json: bool) -> anyhow::Result<()> {
    let peers = match myid {
        Some(myid) => vec![members.peer(myid)?],
        None => members.peers().collect(),
    };
    for (index, peer) in peers.into_iter().enumerate() {
        if as_json {
            say_json(&fields(peer).into_iter().collect())?;
            continue;
        }
        if index > 0 {
            say("")?;
        }
        let fields = fields(peer).into_iter().filter(|(_, value)| !value.is_null());
        say_table(fields.map(|(name, value)| format!("{name}\t{}", plain(&value))))?;
    }
    for contact in members.contacts.iter().filter(|_| myid.is_none()) {
        contact
            .peer
            .as_ref()
            .err()
            .inspect(|reason| warn(format!("{} does not answer: {reason}", contact.name())));
    }
    Ok(())
}

fn fields(peer: &Peer) -> Vec<(&'static str, Value)> {
    let status = &peer.status;
    let zxid = |bits| json!(Zxid::from_bits(bits).to_string());
    let leads = status.role() == zabra_api::admin::Role::Leader;
    let behind = status.learners.iter().filter(|learner| !learner.caught_up).map(|learner| learner.myid);
    vec![
        ("myid", json!(status.myid)),
        ("role", json!(role_name(status.role()))),
        ("problem", json!(Some(&status.problem).filter(|problem| !problem.is_empty()))),
        ("leader", json!(status.leader)),
        ("ensemble", json!(status.ensemble.map(|id| EnsembleId(id).to_string()))),
        ("disk", json!(DiskId(status.disk).to_string())),
        ("epoch", json!(status.epoch)),
        ("loggedZxid", zxid(status.logged_zxid)),
        ("appliedZxid", zxid(status.applied_zxid)),
        ("digest", json!(format!("{:016x}", status.digest))),
        ("roster", peer.inspection.roster.lines().collect()),
        ("rosterVersion", zxid(status.roster_version)),
        ("voters", status.seats.iter().map(|seat| seat.myid).collect()),
        ("settled", json!(leads.then_some(status.settled))),
        ("catchingUp", json!(leads.then(|| behind.collect::<Vec<_>>()))),
        ("connections", json!(status.connections)),
        ("reads", json!(status.reads)),
        ("writes", json!(status.writes)),
        ("stopping", json!(status.stopping)),
        ("version", json!(status.version)),
    ]
}

fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => {
            joined(items.iter().map(plain), if items.iter().all(Value::is_number) { " " } else { "\n\t" })
        }
        other => other.to_string(),
    }
}
