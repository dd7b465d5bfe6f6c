//! The client behind an ephemeral.

use std::time::Duration;

use anyhow::{Context, ensure};
use clap::Args;
use futures::future::join_all;
use serde_json::json;
use zabra_api::admin::{self as pb, describe_session_request::Subject};
use zabra_wire::SessionId;

use super::Outcome;
use crate::{
    members::Members,
    numbers::parse_hex,
    output::{joined, time},
    peer::Peer,
    survey::words,
    target::EnsembleFlags,
};

/// How long a member waits for its proposal to be committed.
const COMMIT_TIME: Duration = Duration::from_secs(10);

/// Show the client behind an ephemeral or a session, and close that session
#[derive(Args)]
pub struct Session {
    /// The path of an ephemeral, or a session id such as 0x100000a3f2c0001
    #[arg(value_name = "PATH|SESSION", value_parser = subject)]
    subject: Subject,
    /// End the session and delete its ephemerals. Its client may act as their owner until it notices
    #[arg(long)]
    close: bool,
}

fn subject(text: &str) -> Result<Subject, String> {
    if text.starts_with('/') { Ok(Subject::Path(text.into())) } else { parse_hex(text).map(Subject::Session) }
}

impl Session {
    pub async fn run(self, flags: &EnsembleFlags) -> anyhow::Result<Outcome> {
        let members = Members::find(flags).await?;
        if members.peers().next().is_none() && !self.close {
            return through_client_ports(flags, &members, self.subject).await;
        }
        let members = members.with_admin_api()?;
        let leader = members.leader()?.patient(COMMIT_TIME);
        let report = describe(&leader, self.subject).await?;
        let session = SessionId(report.session);
        let answers = join_all(members.peers().map(|peer| describe(peer, Subject::Session(session.0)))).await;
        let held = members
            .peers()
            .zip(answers)
            .filter_map(|(peer, answer)| Some((peer.myid(), answer.ok()?.client?)));
        let held = held.max_by_key(|(_, client)| client.connected_unix_ms);

        let mut lines = vec![format!("Session {session}, with a timeout of {} ms", report.timeout_ms)];
        lines.push(match &held {
            Some((myid, it)) => format!(
                "Client {} is connected to member {myid} since {}, was heard {} ms ago, and has {} watches",
                it.address,
                time(it.connected_unix_ms),
                it.silent_ms,
                it.watches
            ),
            None => "No member that answers has its connection".into(),
        });
        lines.push(format!("Ephemerals: {}", report.ephemeral_count));
        lines.extend(report.ephemerals.iter().map(|path| format!("  {path}")));
        if self.close {
            let request = pb::CloseSessionRequest { ensemble: leader.ensemble(), session: session.0 };
            leader.ask(leader.api().close_session(request)).await?;
            lines.push("The session is now closed.".into());
        }
        let client = held.map(|(myid, it)| {
            json!({
                "address": it.address, "member": myid.0, "connected": it.connected_unix_ms,
                "silentMs": it.silent_ms, "watches": it.watches,
            })
        });
        let json = json!({
            "session": session.to_string(), "timeoutMs": report.timeout_ms, "client": client,
            "ephemeralCount": report.ephemeral_count, "ephemerals": report.ephemerals, "closed": self.close,
        });
        Ok(Outcome { text: joined(lines, "\n"), json })
    }
}

async fn describe(peer: &Peer, subject: Subject) -> anyhow::Result<pb::SessionReport> {
    peer.ask(peer.api().describe_session(pb::DescribeSessionRequest { subject: Some(subject) })).await
}

/// All that Apache, or a standalone server, can tell.
async fn through_client_ports(
    flags: &EnsembleFlags,
    members: &Members,
    subject: Subject,
) -> anyhow::Result<Outcome> {
    let clients = flags.client.clients()?;
    let session = match subject {
        Subject::Session(id) => SessionId(id),
        Subject::Path(path) => {
            let client = clients.connect().await?;
            let stat = client.stat(&path, false).await;
            client.close().await;
            let owner = stat.with_context(|| path.clone())?.ephemeral_owner;
            ensure!(
                owner != SessionId::NONE,
                "{path:?} is not ephemeral; a lock's holder is one of its children"
            );
            owner
        }
    };
    for server in members.contacts.iter().filter_map(|contact| contact.client.as_ref()) {
        let answer = clients.dialler.word(server, "cons").await.unwrap_or_default();
        if let Some((address, _)) = words::connections(&answer).find(|(_, held)| *held == Some(session)) {
            return Ok(Outcome {
                text: format!("Session {session}\nClient {address} is connected to {server}"),
                json: json!({ "session": session.to_string(), "client": { "address": address, "server": server.to_string() } }),
            });
        }
    }
    anyhow::bail!(
        "no member lists a connection of session {session}; there may be none, or `cons` is not allowed"
    )
}
