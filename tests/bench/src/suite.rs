//! The order of the measurements.

use std::{process::Command, time::Duration};

use anyhow::{Context, Result, ensure};
use tokio::time::sleep;

use crate::{
    failover, load,
    options::Options,
    report::{Figure, Report},
    rows::Row,
    servers::{Contender, Ensemble, Program, Servers},
};

const SETTLING: Duration = Duration::from_secs(1);
const WARM_UP_ROWS: [Row; 6] = [Row::Set, Row::Get, Row::Multi, Row::Children, Row::Sessions, Row::Mixed];
/// A JVM recompiles what a new kind of request makes it discard, so each kind comes several times.
const WARM_UP_PASSES: usize = 3;

pub async fn run(options: &Options, report: &mut Report) -> Result<()> {
    report.znodes = options.znodes.get();
    let mut suite = Suite { options, report };
    if !options.server.is_empty() {
        let given = Servers::Given(options.server.clone());
        suite.timed_rows(&[given]).await?;
        if options.wants(Row::Create) {
            suite.create(&Servers::Given(options.server.clone())).await?;
        }
        ensure!(!suite.report.is_empty(), "these rows need servers that the benchmark starts itself");
        return Ok(());
    }
    let programs = programs(options)?;
    suite.small_tree(&programs).await?;
    for program in programs
        .iter()
        .filter(|_| [Row::Create, Row::Memory, Row::Restart].iter().any(|row| options.wants(*row)))
    {
        suite.large_tree(program).await?;
    }
    Ok(())
}

fn programs(options: &Options) -> Result<Vec<Program>> {
    let mut programs = Vec::new();
    if !options.zabra_only {
        // The script installs Apache on first use, which must not count as starting it.
        let installed = Command::new(&options.apache).arg("classpath").output();
        let installed = installed.with_context(|| format!("cannot run {:?}", options.apache))?;
        ensure!(
            installed.status.success(),
            "cannot install Apache: {}",
            String::from_utf8_lossy(&installed.stderr)
        );
        programs.extend(
            [Contender::ApacheDefault, Contender::ApacheTuned].map(|it| Program::new(it, &options.apache)),
        );
    }
    if !options.apache_only {
        programs.push(Program::new(Contender::Zabra, &options.zabra));
    }
    Ok(programs)
}

struct Suite<'a> {
    options: &'a Options,
    report: &'a mut Report,
}

impl Suite<'_> {
    /// The ensembles stay up side by side and take each row in turn, so that a machine whose speed
    /// drifts treats them alike.
    async fn small_tree(&mut self, programs: &[Program]) -> Result<()> {
        let wanted = || Row::all().filter(|row| self.options.wants(*row));
        let needs_load = wanted().any(|row| row.timed_load().is_some() || row.signal().is_some());
        if !needs_load && !wanted().any(|row| [Row::Start, Row::IdleMemory].contains(&row)) {
            return Ok(());
        }
        let mut all = Vec::new();
        for program in programs {
            all.push(Servers::Started(self.start(program).await?));
        }
        for servers in all.iter().filter(|_| needs_load) {
            warm_up(servers, &WARM_UP_ROWS.repeat(WARM_UP_PASSES), self.options.warm_up).await?;
        }
        self.timed_rows(&all).await?;
        for servers in all {
            if let Servers::Started(ensemble) = servers {
                self.failovers(ensemble).await?;
            }
        }
        Ok(())
    }

    async fn start(&mut self, program: &Program) -> Result<Ensemble> {
        let mut times = Vec::new();
        for _ in (1..self.options.rounds.get()).filter(|_| self.options.wants(Row::Start)) {
            times.push(Ensemble::start(program, &self.options.dir).await?.start_time.into());
        }
        let ensemble = Ensemble::start(program, &self.options.dir).await?;
        times.push(ensemble.start_time.into());
        self.add(Row::Start, program.contender, Figure::median(times)?);
        if self.options.wants(Row::IdleMemory) {
            sleep(SETTLING).await;
            self.add(Row::IdleMemory, program.contender, ensemble.usage()?.mebibytes.into());
        }
        Ok(ensemble)
    }

    async fn timed_rows(&mut self, all: &[Servers]) -> Result<()> {
        let options = self.options;
        for (row, load) in
            Row::all().filter(|row| options.wants(*row)).filter_map(|row| Some((row, row.timed_load()?)))
        {
            for servers in all {
                let figure = load.measure(servers, options.rounds.get(), options.seconds).await;
                self.add(row, servers.contender(), figure.with_context(|| failure(row, servers))?);
            }
        }
        Ok(())
    }

    async fn failovers(&mut self, mut ensemble: Ensemble) -> Result<()> {
        let (options, contender) = (self.options, ensemble.program.contender);
        for (row, signal) in
            Row::all().filter(|row| options.wants(*row)).filter_map(|row| Some((row, row.signal()?)))
        {
            // Apache takes ten seconds over a frozen leader, and nearly all of that is a fixed timeout.
            let rounds = if row == Row::Sigstop && contender.is_apache() { 1 } else { options.rounds.get() };
            let mut gaps = Vec::new();
            for _ in 0..rounds {
                match failover::longest_gap(&mut ensemble, signal).await {
                    Ok(gap) => gaps.push(gap),
                    Err(error) => return Err(error.context(failure(row, &Servers::Started(ensemble)))),
                }
            }
            self.add(row, contender, Figure::median(gaps)?);
        }
        Ok(())
    }

    async fn create(&mut self, servers: &Servers) -> Result<()> {
        let figure = load::fill(servers, self.options.znodes.get()).await;
        self.add(Row::Create, servers.contender(), figure.with_context(|| failure(Row::Create, servers))?);
        Ok(())
    }

    async fn large_tree(&mut self, program: &Program) -> Result<()> {
        let (options, contender) = (self.options, program.contender);
        let servers = Servers::Started(Ensemble::start(program, &options.dir).await?);
        warm_up(&servers, &[Row::Set], options.warm_up / 2).await?;
        self.create(&servers).await?;
        let Servers::Started(mut ensemble) = servers else { return Ok(()) };
        sleep(SETTLING).await;
        if contender == Contender::Zabra {
            self.add(Row::Memory, contender, ensemble.usage()?.mebibytes.into());
        }
        ensemble.put_leader_last().await?;
        let follower = &mut ensemble.members[0];
        if options.wants(Row::Restart) {
            self.add(Row::Restart, contender, follower.restart(program).await?.into());
        }
        if contender == Contender::ApacheDefault && options.wants(Row::Memory) {
            follower.restart(&program.with_tight_heap(options.znodes.get())).await?;
            self.add(Row::Memory, contender, follower.usage()?.mebibytes.into());
        }
        Ok(())
    }

    fn add(&mut self, row: Row, contender: Contender, figure: Figure) {
        if self.options.wants(row) {
            self.report.add(row, contender, figure);
        }
    }
}

async fn warm_up(servers: &Servers, rows: &[Row], time: Duration) -> Result<()> {
    for load in rows.iter().filter(|_| servers.contender().is_apache()).filter_map(|row| row.timed_load()) {
        load.measure(servers, 1, time / rows.len() as u32).await.context("cannot warm up Apache")?;
    }
    Ok(())
}

fn failure(row: Row, servers: &Servers) -> String {
    format!("{row:?} failed on {}\n{}", servers.contender().name(), servers.ends_of_logs())
}
