//! Changes of members and of the leader.

use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use clap::{Args, Subcommand};
use futures::{StreamExt, stream::FuturesUnordered};
use serde_json::json;
use zabra_api::admin::{self as pb, edit_roster_request};
use zabra_base::{MyId, Roster, Server, Zxid};

use super::Outcome;
use crate::{members::Members, numbers::parse_zxid, output::joined, peer::Peer};

const POLL_INTERVAL: Duration = Duration::from_millis(50);
const HAND_OVER_ATTEMPTS: u32 = 3;
const ELECTION_PATIENCE: Duration = Duration::from_secs(30);

#[derive(Subcommand)]
pub enum Edit {
    /// Add a member. A voter gets its vote once it runs and has caught up
    Add {
        /// Its line of zoo.cfg, such as server.4=zk4:2888:3888 or server.4=zk4:2888:3888:observer
        #[arg(value_parser = Roster::parse_line)]
        line: (MyId, Server),
        #[command(flatten)]
        terms: Terms,
    },
    /// Give an Observer a vote
    Promote(Existing),
    /// Make a voter an Observer
    Demote(Existing),
    /// Remove a member. Its data is kept
    Remove(Existing),
}

#[derive(Args)]
pub struct Existing {
    myid: u64,
    #[command(flatten)]
    terms: Terms,
}

#[derive(Args)]
pub struct Terms {
    /// Act only if the roster has this version [default: the one that it has at the start]
    #[arg(long, value_name = "VERSION", value_parser = parse_zxid)]
    if_version: Option<Zxid>,
    /// How long to wait for the votes to move. With 0, only the roster is set
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    wait: u32,
}

impl Edit {
    pub async fn run(self, members: &Members) -> anyhow::Result<Outcome> {
        use edit_roster_request::Edit::{Add, Remove, SetObserver};
        let (myid, edit, terms) = match self {
            Self::Add { line: (myid, server), terms } => (myid.0, Add(server.to_string()), terms),
            Self::Promote(Existing { myid, terms }) => (myid, SetObserver(false), terms),
            Self::Demote(Existing { myid, terms }) => (myid, SetObserver(true), terms),
            Self::Remove(Existing { myid, terms }) => (myid, Remove(true), terms),
        };
        let leader = members.leader()?;
        let expected_version = terms.if_version.map_or(leader.status.roster_version, Zxid::to_bits);
        let request =
            pb::EditRosterRequest { ensemble: leader.ensemble(), expected_version, myid, edit: Some(edit) };
        let version = leader.ask(leader.api().edit_roster(request)).await?.version;

        let version_text = Zxid::from_bits(version).to_string();
        let text = format!("The roster has version {version_text}.");
        if terms.wait == 0 {
            return Ok(Outcome { text, json: json!({ "rosterVersion": version_text }) });
        }
        let patience = Duration::from_secs(terms.wait.into());
        let Some(settled) =
            await_leader(members, patience, |it| it.roster_version >= version && it.settled).await
        else {
            bail!(
                "{text} The votes have not followed it within {patience:?}. They will once each new voter runs \
                 and most of the new voters are in sync; see `zabra status`"
            );
        };
        let voters: Vec<_> = settled.seats.iter().map(|seat| seat.myid).collect();
        let text = format!("{text} The voters are {}.", joined(&voters, ", "));
        Ok(Outcome { text, json: json!({ "rosterVersion": version_text, "voters": voters }) })
    }
}

pub async fn hand_over(members: &Members, successor: Option<MyId>) -> anyhow::Result<Outcome> {
    let (mut leader, successor) = (members.leader()?.status.clone(), successor.map(|myid| myid.0));
    // The successor only has a head start in the election, and now and then another voter wins.
    for attempt in 0.. {
        if successor.map_or(attempt > 0, |wanted| wanted == leader.myid) {
            break;
        }
        ensure!(
            attempt < HAND_OVER_ATTEMPTS,
            "other voters keep winning the election; member {} leads",
            leader.myid
        );
        let (peer, expected_epoch) =
            (members.peer(MyId(leader.myid))?.patient(ELECTION_PATIENCE), leader.epoch);
        if attempt > 0 {
            let has_joined = |it: &pb::Learner| Some(it.myid) == successor && it.caught_up;
            await_leader(members, ELECTION_PATIENCE, |status| status.learners.iter().any(has_joined)).await;
        }
        peer.ask(peer.api().hand_over(pb::HandOverRequest {
            ensemble: peer.ensemble(),
            expected_epoch,
            successor,
        }))
        .await?;
        let next = await_leader(members, ELECTION_PATIENCE, |status| status.epoch > expected_epoch).await;
        leader = next.context("the leader has stepped down, and no other answers; see `zabra status`")?;
    }
    Ok(Outcome { text: format!("Member {} leads.", leader.myid), json: json!({ "leader": leader.myid }) })
}

/// The status of the first member that leads and satisfies `is_reached`.
async fn await_leader(
    members: &Members,
    patience: Duration,
    is_reached: impl Fn(&pb::MemberStatus) -> bool,
) -> Option<pb::MemberStatus> {
    let deadline = Instant::now() + patience;
    let watch = async |mut peer: Peer| {
        while peer.status.role() != pb::Role::Leader || !is_reached(&peer.status) {
            tokio::time::sleep(POLL_INTERVAL).await;
            peer.refresh().await.ok()?;
        }
        Some(peer.status)
    };
    let watches: FuturesUnordered<_> = members.peers().cloned().map(watch).collect();
    tokio::time::timeout_at(deadline.into(), watches.filter_map(std::future::ready).next()).await.ok()?
}
