//! Asks every member how it is, through the admin API or else with four-letter words.

mod admin;
pub mod words;

use std::{collections::HashMap, time::Duration};

use futures::future::join_all;
use zabra_base::{MyId, Roster, Zxid};
use zabra_wire::SessionId;

use crate::{
    members::{Contact, Members},
    output::joined,
    target::{Clients, EnsembleFlags, Unreachable},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// What `zabra status` shows.
    Glance,
    Thorough,
}

/// What is absent could not be found out.
#[derive(Default)]
pub struct Report {
    pub name: String,
    pub myid: Option<MyId>,
    pub address: String,
    /// Absent if the member does not answer.
    pub role: Option<String>,
    pub problem: Option<String>,
    pub zxid: Option<Zxid>,
    /// How many entries it is behind the leader.
    pub lag: Option<u64>,
    pub connections: Option<u64>,
    pub outstanding: Option<u64>,
    pub latency_ms: Option<f64>,
    pub fsync_ms: Option<f64>,
    /// With the time that the process has run.
    pub elections: Option<(u64, Duration)>,
    pub view: Option<View>,
    pub shares_disk: Option<bool>,
    /// Of the fuller volume.
    pub used_percent: Option<u64>,
    pub connection_limits: Option<Vec<Limit>>,
    pub watches: Option<Vec<(SessionId, u64)>>,
    /// The least and the most that its clock is ahead of this machine's, in milliseconds.
    pub clock_ahead: Option<(i64, i64)>,
    /// The members that cannot be dialled, each with the reason.
    pub failed_dials: Option<Vec<(MyId, String)>>,
}

/// What a member takes the ensemble to be.
#[derive(Default)]
pub struct View {
    pub roster: Roster,
    /// The list in its zoo.cfg, where that is known and is another thing.
    pub listed: Roster,
    pub ensemble: Option<u64>,
    pub digest: Option<u64>,
}

pub struct Limit {
    pub of: String,
    pub used: u64,
    pub allowed: u64,
}

pub struct Survey {
    pub reports: Vec<Report>,
    pub roster: Roster,
    /// How to open a session on this ensemble.
    pub clients: anyhow::Result<Clients>,
}

impl Report {
    pub fn leads(&self) -> bool {
        matches!(self.role.as_deref(), Some("leader" | "standalone"))
    }

    pub fn has_leader(&self) -> bool {
        self.leads() || matches!(self.role.as_deref(), Some("follower" | "observer"))
    }
}

impl Survey {
    pub async fn take(flags: &EnsembleFlags, extent: Extent) -> anyhow::Result<Self> {
        let members = Members::find(flags).await?;
        let mut clients = flags.client.clients();
        let ask = async |contact: &Contact| {
            let address = contact
                .client
                .as_ref()
                .map(ToString::to_string)
                .or(contact.server.as_ref().map(|it| it.host.clone()));
            let blank = Report {
                name: contact.name(),
                myid: contact.myid,
                address: address.unwrap_or_default(),
                ..Report::default()
            };
            match (&contact.peer, &contact.client, &clients) {
                (Ok(peer), ..) => admin::report(blank, peer, members.leader().ok(), extent).await,
                (Err(_), Some(port), Ok(clients)) => {
                    words::report(blank, &clients.dialler, port, contact, extent).await
                }
                (Err(reason), ..) => {
                    Report { problem: Some(format!("{reason}; its client port is not known")), ..blank }
                }
            }
        };
        let mut reports = join_all(members.contacts.iter().map(ask)).await;
        if reports.iter().all(|report| report.role.is_none()) {
            let reasons =
                reports.iter().map(|report| format!("{}: {}", report.name, joined(&report.problem, "")));
            return Err(Unreachable(joined(reasons, "\n")).into());
        }
        if let Ok(clients) = &mut clients {
            words::measure_lag(&mut reports, &members.contacts, &clients.dialler).await;
            if flags.names_only_members() {
                clients.servers.clear();
            }
            let serving = members.contacts.iter().zip(&reports).filter(|(_, report)| report.has_leader());
            let others: Vec<_> = serving
                .filter_map(|(it, _)| it.client.clone())
                .filter(|it| !clients.servers.contains(it))
                .collect();
            clients.servers.extend(others);
        }
        Ok(Self { reports, roster: members.roster, clients })
    }
}

/// Entries of earlier epochs cannot be counted from zxids.
fn entries_between(behind: Zxid, ahead: Zxid) -> u64 {
    ahead.to_bits().saturating_sub(behind.max(Zxid::new(ahead.epoch(), 0)).to_bits())
}

impl Limit {
    /// For the address with the most connections.
    fn per_address(counts: HashMap<String, u64>, allowed: u64) -> Option<Self> {
        let (address, used) = counts.into_iter().max_by_key(|&(_, count)| count)?;
        Some(Self { of: format!("maxClientCnxns from {address}"), used, allowed })
    }
}
