//! What Observers in a remote zone give their clients, and what they cost the voters.

mod network;
mod paced;

use std::{
    net::SocketAddr,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use futures::future::try_join_all;
use network::{ROUND_TRIP, Zones};
use paced::Writers;
use thousands::Separable;
use tokio::time::timeout;

use crate::{
    client::{self, Client},
    load::{Load, Requests},
    options::Options,
    report::Details,
    servers::{Contender, Ensemble, Program, Servers, VOTERS},
};

const POOL: u16 = 10;
const PATIENCE: Duration = Duration::from_secs(600);
const LEAD_IN: Duration = Duration::from_secs(1);
/// The share of the offered rate below which the leader's costs cannot be compared.
const SUSTAINED: f64 = 0.95;

/// A row's title, its figure and how many decimals that has. The same rows come first in each column.
type Column = Vec<(String, f64, usize)>;

pub async fn run(options: &Options) -> Result<()> {
    let zones = Zones::create(&Program::new(Contender::Zabra, &options.zabra), POOL)?;
    let mut columns = [Column::new(), Column::new(), Column::new()];
    let mut slowest = f64::INFINITY;
    for (observers, column) in [0, 1, POOL].into_iter().zip(&mut columns) {
        eprintln!("Observers: {observers}");
        let ensemble = Ensemble::across(&zones.home, &zones.remote, &options.dir, observers).await?;
        let mut trial = Trial { zones: &zones, ensemble: &ensemble, options, column, slowest: &mut slowest };
        let outcome = timeout(PATIENCE, trial.run()).await.context("the servers stopped answering");
        outcome.flatten().with_context(|| ensemble.ends_of_logs())?;
    }
    print(&columns);
    ensure!(
        slowest >= SUSTAINED * f64::from(options.rate.get()),
        "the voters reached only {slowest:.0} writes a second, so the costs do not compare; lower --rate"
    );
    Ok(())
}

fn print([none, one, pool]: &[Column; 3]) {
    println!(
        "| With a round trip of {ROUND_TRIP:?} between the zones | No Observer | One | {POOL} | {POOL} to one |"
    );
    println!("|---|---|---|---|---|");
    for (row, ((title, one, decimals), (_, pool, _))) in one.iter().zip(pool).enumerate() {
        let show = |figure: &f64| format!("{figure:.decimals$}").separate_with_commas();
        let none = none.get(row).map(|(_, figure, _)| show(figure)).unwrap_or_default();
        println!("| {title} | {none} | {} | {} | {:.2}x |", show(one), show(pool), pool / one);
    }
}

struct Trial<'a> {
    zones: &'a Zones,
    ensemble: &'a Ensemble,
    options: &'a Options,
    column: &'a mut Column,
    /// The lowest rate of paced writes so far.
    slowest: &'a mut f64,
}

impl Trial<'_> {
    async fn run(&mut self) -> Result<()> {
        let members = self.ensemble.addresses();
        let (voters, observers) = members.split_at(VOTERS.into());
        let voters = Servers::Given(voters.into()).followers_first().await?;
        self.lone("Write on a voter", Requests::Set, voters[0]).await?;
        let Some(&observer) = observers.last() else { return Ok(()) };
        self.lone("Read on a voter", Requests::Get, voters[0]).await?;
        self.lone("Read on an Observer", Requests::Get, observer).await?;
        self.lone("Write on an Observer", Requests::Set, observer).await?;
        self.paced(&voters).await?;
        let lag = try_join_all(observers.iter().copied().map(catch_up)).await?.into_iter().max();
        self.note("The slowest Observer's next write, ms", lag.unwrap_or_default().as_secs_f64() * 1e3, 0);
        Ok(())
    }

    async fn lone(&mut self, title: &str, requests: Requests, member: SocketAddr) -> Result<()> {
        let load = Load::Pipelined { requests, connections: 1, depth: 1 };
        let Options { rounds, seconds, .. } = self.options;
        let figure = load.measure(&Servers::Given(vec![member]), rounds.get(), *seconds).await?;
        let Details { p50, p99, .. } = figure.details.context("no latency was measured")?;
        self.note(&format!("{title}, p50, ms"), p50.as_secs_f64() * 1e3, 3);
        self.note(&format!("{title}, p99, ms"), p99.as_secs_f64() * 1e3, 3);
        Ok(())
    }

    /// The leader is the last of `voters`.
    async fn paced(&mut self, voters: &[SocketAddr]) -> Result<()> {
        let leader = self.ensemble.members.iter().find(|member| Some(&member.address) == voters.last());
        let leader = leader.context("no member leads")?;
        let mut writers = Writers::connect(voters, self.options.rate).await?;
        writers.write(LEAD_IN).await?;
        let (sent, cpu, began) = (self.zones.bytes_sent(leader)?, leader.usage()?.cpu, Instant::now());
        // One long run, since the kernel counts CPU time in hundredths of a second.
        let length = self.options.seconds * 2 * self.options.rounds.get() as u32;
        let writes = f64::from(writers.write(length).await?);
        let (rate, cpu) = (writes / began.elapsed().as_secs_f64(), leader.usage()?.cpu - cpu);
        let sent = self.zones.bytes_sent(leader)?.saturating_sub(sent);
        ensure!(sent > 0, "the leader's sent bytes could not be counted");
        ensure!(client::mode(leader.address).await? == "leader", "the leader has changed");
        *self.slowest = self.slowest.min(rate);
        self.note(
            &format!("Writes a second, of {} offered", self.options.rate.separate_with_commas()),
            rate,
            0,
        );
        self.note("The leader's CPU per write, µs", cpu.as_secs_f64() * 1e6 / writes, 2);
        self.note("Bytes that the leader sends per write", sent as f64 / writes, 0);
        Ok(())
    }

    fn note(&mut self, title: &str, figure: f64, decimals: usize) {
        self.column.push((title.into(), figure, decimals));
    }
}

/// Opening a session is a write, so it ends only when the Observer has applied all earlier ones.
async fn catch_up(observer: SocketAddr) -> Result<Duration> {
    let began = Instant::now();
    let client = Client::connect(observer).await?;
    let (opened, closing) = (began.elapsed(), Instant::now());
    client.close().await?;
    let fastest = opened.min(closing.elapsed());
    ensure!(fastest >= ROUND_TRIP, "a write on {observer} took {fastest:?}, so it was not delayed");
    Ok(opened)
}
