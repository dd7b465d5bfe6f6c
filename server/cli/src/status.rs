use anyhow::ensure;
use clap::Args;
use serde_json::json;

use crate::{
    output::{say_json, say_table, warn},
    survey::{Extent, Report, Survey},
    target::EnsembleFlags,
};

/// List the members with their roles and load. Fails unless all of them serve
#[derive(Args)]
pub struct Status {
    #[command(flatten)]
    flags: EnsembleFlags,
}

impl Status {
    pub async fn run(self) -> anyhow::Result<()> {
        let Survey { reports, .. } = Survey::take(&self.flags, Extent::Glance).await?;
        if self.flags.client.json {
            say_json(&reports.iter().map(to_json).collect())?;
        } else {
            let heading = "MYID\tADDRESS\tROLE\tZXID\tLAG\tCONNECTIONS\tLATENCY".to_owned();
            say_table([heading].into_iter().chain(reports.iter().map(row)))?;
        }
        reports.iter().filter_map(|it| Some(format!("{}: {}", it.name, it.problem.as_ref()?))).for_each(warn);
        let serving = reports.iter().filter(|report| report.has_leader()).count();
        ensure!(
            serving == reports.len(),
            "{serving} of {} members serve; `zabra doctor` may say why",
            reports.len()
        );
        Ok(())
    }
}

fn row(report: &Report) -> String {
    fn cell(value: Option<impl ToString>) -> String {
        value.map_or("-".into(), |value| value.to_string())
    }
    let role = report.role.as_deref().unwrap_or("unreachable");
    let latency = report.latency_ms.map(|mean| format!("{mean:.2} ms"));
    let cells = [
        cell(report.myid),
        report.address.clone(),
        role.into(),
        cell(report.zxid),
        cell(report.lag),
        cell(report.connections),
        cell(latency),
    ];
    cells.join("\t")
}

fn to_json(report: &Report) -> serde_json::Value {
    json!({
        "myid": report.myid.map(|myid| myid.0), "address": report.address,
        "role": report.role.as_deref().unwrap_or("unreachable"), "problem": report.problem,
        "zxid": report.zxid.map(|zxid| zxid.to_string()), "lag": report.lag,
        "connections": report.connections, "latencyMs": report.latency_ms,
    })
}
