//! A report from four-letter words. Only `srvr` is allowed by default.

use std::{collections::HashMap, str::FromStr, time::Duration};

use futures::future::join_all;
use zabra_base::Endpoint;
use zabra_client::{Dialler, Security};
use zabra_wire::SessionId;

use super::{Extent, Limit, Report, View, entries_between};
use crate::{
    members::{Contact, parse_roster},
    numbers::{parse_hex, parse_zxid},
};

const NOT_SERVING: &str = "not currently serving";
const NOT_ALLOWED: &str = "is not executed because";

pub async fn report(
    blank: Report,
    dialler: &Dialler,
    port: &Endpoint,
    contact: &Contact,
    extent: Extent,
) -> Report {
    let srvr = match dialler.word(port, "srvr").await {
        Ok(answer) => answer,
        Err(error) => return Report { problem: Some(error.to_string()), ..blank },
    };
    let Some(role) = field(&srvr, "Mode: ").or(srvr.contains(NOT_SERVING).then(|| "not serving".to_owned()))
    else {
        return Report { problem: Some(zabra_client::Error::Protocol.to_string()), ..blank };
    };
    let latencies = field::<String>(&srvr, "Latency min/avg/max: ").unwrap_or_default();
    let glance = Report {
        role: Some(role),
        zxid: zxid(&srvr),
        // One of them is the asking one.
        connections: field::<u64>(&srvr, "Connections: ").map(|count| count.saturating_sub(1)),
        outstanding: field(&srvr, "Outstanding: "),
        latency_ms: latencies.split('/').nth(1).and_then(|mean| mean.parse().ok()),
        ..blank
    };
    if extent == Extent::Glance {
        return glance;
    }
    let ask = async |word| {
        let answer = dialler.word(port, word).await.ok();
        answer.filter(|answer| !answer.contains(NOT_ALLOWED) && !answer.contains(NOT_SERVING))
    };
    let (mntr, conf, cons, wchc) =
        (ask("mntr").await, ask("conf").await, ask("cons").await, ask("wchc").await);
    let (mntr, conf) = (mntr.as_deref(), conf.as_deref());
    Report {
        fsync_ms: mntr.and_then(|it| field(it, "zk_avg_fsynctime\t")),
        elections: mntr.and_then(|it| {
            Some((field(it, "zk_looking_count\t")?, Duration::from_millis(field(it, "zk_uptime\t")?)))
        }),
        view: conf.map(|conf| View { roster: parse_roster(conf), ..View::default() }),
        // Two directories may still be on one disk.
        shares_disk: conf.and_then(|it| {
            (field::<String>(it, "dataDir=")? == field::<String>(it, "dataLogDir=")?).then_some(true)
        }),
        connection_limits: conf.zip(cons.as_deref()).and_then(|(conf, cons)| limits(conf, cons)),
        watches: wchc.as_deref().map(watches),
        failed_dials: dial_election_port(dialler, contact, glance.role.as_deref() == Some("standalone"))
            .await,
        ..glance
    }
}

/// Asks each member again after the leader has answered, so that writes meanwhile are no lag.
pub async fn measure_lag(reports: &mut [Report], contacts: &[Contact], dialler: &Dialler) {
    let Some(ahead) = reports.iter().filter(|report| report.leads()).filter_map(|report| report.zxid).max()
    else {
        return;
    };
    let unmeasured =
        reports.iter_mut().zip(contacts).filter(|(report, it)| report.zxid.is_some() && it.peer.is_err());
    let measure = async |(report, contact): (&mut Report, &Contact)| {
        let answer = dialler.word(contact.client.as_ref()?, "srvr").await.ok()?;
        report.lag = Some(entries_between(zxid(&answer)?, ahead));
        Some(())
    };
    join_all(unmeasured.map(measure)).await;
}

/// The addresses and sessions in an answer to `cons`.
pub fn connections(cons: &str) -> impl Iterator<Item = (&str, Option<SessionId>)> {
    cons.lines().filter_map(|line| {
        let (address, details) = line.trim_start().strip_prefix('/')?.split_once("](")?;
        let session = details.split(',').find_map(|pair| parse_hex(pair.strip_prefix("sid=")?).ok());
        Some((address.rsplit_once('[')?.0, session.map(SessionId)))
    })
}

fn field<T: FromStr>(answer: &str, prefix: &str) -> Option<T> {
    answer.lines().find_map(|line| line.strip_prefix(prefix))?.trim().parse().ok()
}

fn zxid(srvr: &str) -> Option<zabra_base::Zxid> {
    parse_zxid(&field::<String>(srvr, "Zxid: ")?).ok()
}

fn limits(conf: &str, cons: &str) -> Option<Vec<Limit>> {
    let mut counts = HashMap::new();
    for (host, _port) in connections(cons).filter_map(|(address, _)| address.rsplit_once(':')) {
        *counts.entry(host.to_owned()).or_default() += 1;
    }
    let allowed = field(conf, "maxClientCnxns=")?;
    Some(Limit::per_address(counts, allowed).filter(|_| allowed > 0).into_iter().collect())
}

/// Each session stands above its indented paths.
fn watches(wchc: &str) -> Vec<(SessionId, u64)> {
    let mut counts = Vec::new();
    for line in wchc.lines() {
        match (line.starts_with('\t'), counts.last_mut()) {
            (true, Some((_, count))) => *count += 1,
            _ => counts.extend(parse_hex(line).map(|session| (SessionId(session), 0))),
        }
    }
    counts
}

/// A failure is a finding. A success is not, since the members may have other routes than this machine.
async fn dial_election_port(
    dialler: &Dialler,
    contact: &Contact,
    is_alone: bool,
) -> Option<Vec<(zabra_base::MyId, String)>> {
    if is_alone {
        return Some(Vec::new());
    }
    let endpoint = contact.server.as_ref()?.election_endpoint();
    let error = Dialler { security: Security::Plain, ..dialler.clone() }.dial(&endpoint).await.err()?;
    Some(vec![(contact.myid?, format!("{endpoint} ({error}), tried from this machine"))])
}
