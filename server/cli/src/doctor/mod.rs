//! `zabra doctor`.

mod census;
mod checks;

use std::process::ExitCode;

use clap::Args;
use serde_json::json;

use crate::{
    output::{say, say_json},
    survey::{Extent, Survey},
    target::EnsembleFlags,
};
use census::Census;
use checks::{CHECKS, Check, Evidence, Verdict};

const SOME_CHECKS_DID_NOT_RUN: u8 = 3;
const LISTED_FINDINGS: usize = 10;

/// Look for the classic faults. Exits with 1 if there is one, and else with 3 if a check could not run
#[derive(Args)]
pub struct Doctor {
    /// Leave out these checks
    #[arg(long, value_name = "CHECK,...", value_delimiter = ',', hide_possible_values = true, value_parser = CHECKS.map(|check| check.name))]
    skip: Vec<String>,
    /// Read no more of the tree than this
    #[arg(long, value_name = "COUNT", default_value_t = 1_000_000)]
    max_znodes: u64,
    #[command(flatten)]
    flags: EnsembleFlags,
}

impl Doctor {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let checks: Vec<_> =
            CHECKS.iter().filter(|check| !self.skip.iter().any(|name| name == check.name)).collect();
        let survey = Survey::take(&self.flags, Extent::Thorough).await?;
        let census = match checks.iter().any(|check| check.reads_tree) {
            true => Census::take(&survey.clients, self.max_znodes).await,
            false => Census::default(),
        };
        let evidence = Evidence { reports: &survey.reports, roster: &survey.roster, census: &census };
        let verdicts: Vec<_> = checks.iter().map(|check| (check.judge)(&evidence)).collect();
        for (check, verdict) in checks.iter().zip(&verdicts) {
            self.show(check, verdict)?;
        }
        Ok(match verdicts.iter().max() {
            Some(Verdict::Fault(_)) => ExitCode::FAILURE,
            Some(Verdict::Unknown(_)) => SOME_CHECKS_DID_NOT_RUN.into(),
            Some(Verdict::Sound) | None => ExitCode::SUCCESS,
        })
    }

    fn show(&self, check: &Check, verdict: &Verdict) -> std::io::Result<()> {
        let (word, mut findings, advice) = match verdict {
            Verdict::Sound => ("ok", Vec::new(), None),
            Verdict::Unknown(reason) => ("unknown", vec![reason.clone()], None),
            Verdict::Fault(findings) => ("fault", findings.clone(), Some(check.advice)),
        };
        if findings.len() > LISTED_FINDINGS {
            let more = findings.drain(LISTED_FINDINGS..).count();
            findings.push(format!("and {more} more"));
        }
        if self.flags.client.json {
            return say_json(
                &json!({ "check": check.name, "verdict": word, "findings": findings, "advice": advice }),
            );
        }
        say(format!("{:<8} {}", if advice.is_some() { "FAULT" } else { word }, check.name))?;
        let advice = advice.map(|advice| format!("What to do: {advice}"));
        findings.into_iter().chain(advice).try_for_each(|line| say(format!("           {line}")))
    }
}
