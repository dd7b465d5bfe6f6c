//! The checks, which only judge what has been gathered.

use std::collections::{BTreeMap, BTreeSet};

use zabra_base::{EnsembleId, Roster};

use super::census::Census;
use crate::{
    output::joined,
    survey::{Report, View},
};

/// A start and a rolling restart stay below this.
const MANY_ELECTIONS: u64 = 10;
const MAX_LAG: u64 = 1000;
const MAX_FSYNC_MS: f64 = 20.0;
const MAX_DISK_PERCENT: u64 = 85;
const MAX_CONNECTION_PERCENT: u64 = 80;
const MAX_OUTSTANDING: u64 = 20;
const MAX_EPHEMERALS: u64 = 1000;
const MAX_WATCHES: u64 = 10_000;
const MAX_SKEW_MS: i64 = 1000;

/// From best to worst.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Sound,
    Unknown(String),
    Fault(Vec<String>),
}

pub struct Evidence<'a> {
    pub reports: &'a [Report],
    pub roster: &'a Roster,
    pub census: &'a Census,
}

pub struct Check {
    pub name: &'static str,
    pub judge: fn(&Evidence<'_>) -> Verdict,
    pub reads_tree: bool,
    pub advice: &'static str,
}

const fn of_members(name: &'static str, judge: fn(&Evidence<'_>) -> Verdict, advice: &'static str) -> Check {
    Check { name, judge, reads_tree: false, advice }
}

const fn of_tree(name: &'static str, judge: fn(&Evidence<'_>) -> Verdict, advice: &'static str) -> Check {
    Check { name, judge, reads_tree: true, advice }
}

#[rustfmt::skip]
pub const CHECKS: [Check; 17] = [
    of_members("quorum", quorum,
        "bring back most of the voters. If they are gone for good, see `zabra admin recover`"),
    of_members("members", members, "start the member, or read its log"),
    of_members("elections", elections,
        "look for restarts, starved CPUs, slow disks and packet loss; on a slow network raise electionTimeout"),
    of_members("voter-count", voter_count, "add a voter, or make one an Observer"),
    of_members("agreement", agreement,
        "give every zoo.cfg the same server lines; empty the directories of a member with foreign data"),
    of_members("lag", lag, "check that member's disk, CPU and link to the leader"),
    of_members("fsync", fsync, "put dataLogDir on a faster disk that nothing else writes to"),
    of_members("shared-disk", shared_disk,
        "give dataLogDir a disk of its own, so that a snapshot cannot delay writes"),
    of_members("disk-space", disk_space, "enlarge the volume, and see that autopurge.purgeInterval is not 0"),
    of_members("connections", connections,
        "fix the client that leaks connections, or raise the limit, or add Observers"),
    of_members("queue", queue, "find the busy client with `cons`, and see the checks fsync and lag"),
    of_tree("ephemerals", ephemerals, "`zabra admin session` names the client, which probably leaks them"),
    of_members("watches", watches,
        "`zabra admin session` names the client; one recursive watch can replace many"),
    of_members("clocks", clocks, "run NTP. Timeouts are safe, but the times in Stats and TTLs are not"),
    of_members("peer-ports", peer_ports, "open both peer ports between all members"),
    of_tree("large-znodes", large_znodes, "keep large values in another store, and a pointer here"),
    of_tree("child-lists", child_lists, "spread the children over more parents, or delete the old ones"),
];

impl Evidence<'_> {
    /// `find` gives the faults of a member, or nothing where it lacks the facts, which `source` has.
    fn each<F: IntoIterator<Item = String>>(
        &self,
        source: &str,
        find: impl Fn(&Report) -> Option<F>,
    ) -> Verdict {
        let (mut findings, mut silent) = (Vec::new(), Vec::new());
        for report in self.reports {
            match find(report) {
                Some(found) => findings.extend(found.into_iter().map(|it| format!("{}: {it}", report.name))),
                None => silent.push(&report.name),
            }
        }
        let gap =
            (!silent.is_empty()).then(|| format!("no answer from {} through {source}", joined(silent, ", ")));
        verdict(findings, gap)
    }

    fn in_tree(&self, findings: impl Iterator<Item = String>) -> Verdict {
        verdict(findings.collect(), self.census.gap.clone())
    }
}

fn verdict(findings: Vec<String>, gap: Option<String>) -> Verdict {
    if findings.is_empty() { gap.map_or(Verdict::Sound, Verdict::Unknown) } else { Verdict::Fault(findings) }
}

fn quorum(it: &Evidence<'_>) -> Verdict {
    let is_led = it.reports.iter().any(Report::has_leader);
    verdict(Vec::from_iter((!is_led).then(|| "no member that answers has a leader".into())), None)
}

fn members(it: &Evidence<'_>) -> Verdict {
    it.each("any port", |report| {
        let state = report.role.as_deref().unwrap_or("unreachable");
        let reason = report.problem.as_ref().map(|problem| format!(" ({problem})")).unwrap_or_default();
        Some((!report.has_leader()).then(|| format!("{state}{reason}")))
    })
}

fn elections(it: &Evidence<'_>) -> Verdict {
    it.each("the admin API or `mntr`", |report| {
        let (count, uptime) = report.elections?;
        let (minutes, hours) = (uptime.as_secs() / 60, uptime.as_secs() / 3600);
        Some(
            (count >= MANY_ELECTIONS && count > hours)
                .then(|| format!("{count} elections in {minutes} minutes")),
        )
    })
}

fn voter_count(it: &Evidence<'_>) -> Verdict {
    match it.roster.voters().count() {
        0 if it.reports.iter().all(Report::leads) => Verdict::Sound,
        0 => Verdict::Unknown("no member gave the roster".into()),
        voters if voters % 2 == 1 => Verdict::Sound,
        voters => {
            Verdict::Fault(vec![format!("{voters} voters survive no more failures than {}", voters - 1)])
        }
    }
}

fn agreement(it: &Evidence<'_>) -> Verdict {
    // Hosts are left out, since a member's own line may name all interfaces.
    let shape = |roster: &Roster| {
        let members = roster.0.iter().map(|(myid, server)| format!("{myid} ({})", server.role));
        Some(joined(members, ", ")).filter(|shape| !shape.is_empty())
    };
    let mut findings = Vec::new();
    let mut compare = |what: &str, opinion: &dyn Fn(&Report, &View) -> Option<String>| {
        let mut holders = BTreeMap::<_, Vec<_>>::new();
        for report in it.reports {
            let Some(opinion) = report.view.as_ref().and_then(|view| opinion(report, view)) else { continue };
            holders.entry(opinion).or_default().push(&report.name);
        }
        if holders.len() > 1 {
            findings.extend(
                holders.iter().map(|(opinion, names)| format!("{}: {what} {opinion}", joined(names, ", "))),
            );
        }
    };
    compare("the ensemble is", &|_, view| view.ensemble.map(|id| EnsembleId(id).to_string()));
    compare("the roster is", &|_, view| shape(&view.roster));
    compare("zoo.cfg lists", &|_, view| shape(&view.listed));
    compare("the leader is", &|report, _| {
        (report.role.as_deref() == Some("leader")).then(|| report.name.clone())
    });
    for zxid in it.reports.iter().filter_map(|report| report.zxid).collect::<BTreeSet<_>>() {
        let digest = |report: &Report, view: &View| view.digest.filter(|_| report.zxid == Some(zxid));
        compare(&format!("the digest at {zxid} is"), &|report, view| {
            digest(report, view).map(|it| format!("{it:016x}"))
        });
    }
    verdict(findings, None)
        .max(it.each("the admin API or `conf`", |report| report.view.as_ref().map(|_| None)))
}

fn lag(it: &Evidence<'_>) -> Verdict {
    it.each("the leader", |report| {
        report.lag.map(|lag| (lag > MAX_LAG).then(|| format!("{lag} entries behind the leader")))
    })
}

fn fsync(it: &Evidence<'_>) -> Verdict {
    it.each("the admin API or `mntr`", |report| {
        report.fsync_ms.map(|mean| {
            (mean > MAX_FSYNC_MS).then(|| format!("a sync of the log takes {mean:.0} ms on average"))
        })
    })
}

fn shared_disk(it: &Evidence<'_>) -> Verdict {
    it.each("the admin API", |report| {
        Some(report.shares_disk?.then(|| "the log and the snapshots are on one disk".into()))
    })
}

fn disk_space(it: &Evidence<'_>) -> Verdict {
    it.each("the admin API", |report| {
        report.used_percent.map(|used| (used > MAX_DISK_PERCENT).then(|| format!("a volume is {used}% full")))
    })
}

fn connections(it: &Evidence<'_>) -> Verdict {
    it.each("the admin API, or `conf` and `cons`", |report| {
        let limits = report.connection_limits.as_ref()?.iter();
        let near =
            limits.filter(|limit| limit.used * 100 >= limit.allowed.saturating_mul(MAX_CONNECTION_PERCENT));
        Some(
            near.map(|it| format!("{} connections of the {} that {} allows", it.used, it.allowed, it.of))
                .collect::<Vec<_>>(),
        )
    })
}

fn queue(it: &Evidence<'_>) -> Verdict {
    it.each("the admin API or `srvr`", |report| {
        report
            .outstanding
            .map(|count| (count > MAX_OUTSTANDING).then(|| format!("{count} requests are waiting")))
    })
}

fn ephemerals(it: &Evidence<'_>) -> Verdict {
    let hoarders = it.census.ephemerals.iter().filter(|(_, count)| **count > MAX_EPHEMERALS);
    it.in_tree(hoarders.map(|(session, count)| format!("session {session} owns {count} ephemerals")))
}

fn watches(it: &Evidence<'_>) -> Verdict {
    it.each("the admin API or `wchc`", |report| {
        let hoarders = report.watches.as_ref()?.iter().filter(|(_, count)| *count > MAX_WATCHES);
        Some(
            hoarders
                .map(|(session, count)| format!("session {session} has {count} watches"))
                .collect::<Vec<_>>(),
        )
    })
}

fn clocks(it: &Evidence<'_>) -> Verdict {
    let slowest = it.reports.iter().filter_map(|report| Some((report.clock_ahead?.1, &report.name))).min();
    it.each("the admin API", |report| {
        let ((least, _), (most, other)) = report.clock_ahead.zip(slowest)?;
        let skew = least.saturating_sub(most);
        Some(
            (skew > MAX_SKEW_MS).then(|| format!("its clock is at least {skew} ms ahead of that of {other}")),
        )
    })
}

fn peer_ports(it: &Evidence<'_>) -> Verdict {
    // A member that is down is the finding of another check.
    let runs = |myid| it.reports.iter().any(|report| report.myid == Some(myid) && report.role.is_some());
    it.each("the admin API", |report| {
        let failures = report.failed_dials.as_ref()?.iter().filter(|(myid, _)| runs(*myid));
        Some(
            failures
                .map(|(myid, failure)| format!("no way to member {myid} at {failure}"))
                .collect::<Vec<_>>(),
        )
    })
}

fn large_znodes(it: &Evidence<'_>) -> Verdict {
    it.in_tree(it.census.large.iter().map(|(bytes, path)| format!("{path} holds {bytes} bytes")))
}

fn child_lists(it: &Evidence<'_>) -> Verdict {
    it.in_tree(it.census.crowded.iter().map(|(count, path)| format!("{path} has {count} children")))
}
