//! How much the heaviest clients delay ordinary ones.

mod burdens;
mod bystanders;

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use burdens::{Burden, Stage};
use bystanders::Experience;

use crate::{
    options::Options,
    servers::{Contender, Ensemble, Program},
};

const PATIENCE: Duration = Duration::from_secs(600);

struct Round {
    alone: Experience,
    beside: Experience,
}

pub async fn run(options: &Options) -> Result<()> {
    let program = Program::new(Contender::Zabra, &options.zabra);
    println!(
        "| Beside | It takes, ms | Reads' p99, ms | Writes' p99, ms | Longest wait, ms | Disconnected | Expired |"
    );
    println!("|---|---|---|---|---|---|---|");
    let mut expired = 0;
    for burden in Burden::ALL {
        let observers = u16::from(burden == Burden::StoppedObserver);
        let ensemble = Ensemble::with_observers(&program, &options.dir, observers).await?;
        let title = burden.title(options.znodes.get());
        let rounds = tokio::time::timeout(PATIENCE, measure(burden, &ensemble, options)).await;
        let rounds = rounds
            .context("the servers stopped answering")
            .flatten()
            .with_context(|| format!("failed beside {title}\n{}", ensemble.ends_of_logs()))?;
        let sum = |count: fn(&Experience) -> usize| -> usize {
            rounds.iter().map(|round| count(&round.alone) + count(&round.beside)).sum()
        };
        println!(
            "| {title} | {:.0} | {} | {} | {} | {} | {} |",
            median_millis(rounds.iter().map(|round| round.beside.work)),
            compare(&rounds, |it| it.reads_p99),
            compare(&rounds, |it| it.writes_p99),
            compare(&rounds, |it| it.longest),
            sum(|it| it.disconnected),
            sum(|it| it.expired),
        );
        expired += sum(|it| it.expired);
    }
    ensure!(expired == 0, "{expired} sessions have expired");
    Ok(())
}

async fn measure(burden: Burden, ensemble: &Ensemble, options: &Options) -> Result<Vec<Round>> {
    let stage = Stage::set(burden, ensemble, options).await?;
    let mut rounds = Vec::new();
    for _ in 0..options.rounds.get() {
        rounds.push(stage.round().await?);
    }
    Ok(rounds)
}

fn compare(rounds: &[Round], figure: fn(&Experience) -> Duration) -> String {
    let alone = median_millis(rounds.iter().map(|round| figure(&round.alone)));
    let beside = median_millis(rounds.iter().map(|round| figure(&round.beside)));
    format!("{alone:.2} → {beside:.2} ({:.1}x)", beside / alone)
}

fn median_millis(times: impl Iterator<Item = Duration>) -> f64 {
    let mut times: Vec<_> = times.collect();
    times.sort_unstable();
    times[times.len() / 2].as_secs_f64() * 1e3
}
