//! The figures in the shapes of `mntr` and of Prometheus.

use std::time::Instant;

use prometheus::{TextEncoder, proto};
use serde_json::Value;

use crate::{
    Mode, Monitor, Status, Timer, environment,
    figures::{Figure, Reading},
    metrics::Totals,
    text::{millis, printable, rounded},
};

const MNTR_QUANTILES: [(&str, f64); 4] = [("p50", 0.5), ("p95", 0.95), ("p99", 0.99), ("p999", 0.999)];
const PROMETHEUS_QUANTILES: [f64; 3] = [0.5, 0.9, 0.99];
const MICROS_PER_MILLI: u64 = 1000;

impl Monitor {
    /// The keys of `mntr`, without `zk_`.
    pub(crate) fn mntr(&self, status: &Status, mode: Mode) -> Vec<(String, Value)> {
        let mut pairs = vec![
            ("version".into(), environment::version().into()),
            ("server_state".into(), mode.name().into()),
        ];
        let role = match mode {
            Mode::Standalone => None,
            Mode::Leader => Some("leading"),
            Mode::Follower => Some("following"),
            Mode::Observer => Some("observing"),
            Mode::ReadOnly => Some("looking"),
        };
        pairs.extend(
            role.map(|role| ("peer_state".into(), format!("{role} - {}", status.zab_state.name()).into())),
        );
        pairs.extend(self.figures(status).iter().flat_map(|figure| mntr_pairs(figure.name, &figure.reading)));
        pairs
    }

    /// A member that does not serve has metrics too, as that is when they are needed.
    pub(crate) fn prometheus(&self) -> prometheus::Result<String> {
        let families: Vec<_> = self.figures(&self.member.status()).iter().filter_map(family).collect();
        TextEncoder.encode_to_string(&families)
    }
}

fn mntr_pairs(name: &str, reading: &Reading) -> Vec<(String, Value)> {
    let pair = |prefix: &str, value: Value| (format!("{prefix}_{name}"), value);
    let summary = |totals: Totals, unit: u64| {
        vec![
            pair("avg", rounded(totals.mean() / unit as f64).into()),
            pair("min", (totals.min / unit).into()),
            pair("max", (totals.max / unit).into()),
            pair("cnt", totals.count.into()),
            pair("sum", (totals.sum / unit).into()),
        ]
    };
    match reading {
        Reading::Gauge(value) => vec![(name.into(), (*value).into())],
        Reading::Average(value) => vec![(name.into(), (*value).into())],
        Reading::Counter(value) => vec![(name.into(), (*value).into())],
        Reading::Summary(totals) => summary(*totals, 1),
        Reading::Time(timer) => summary(timer.totals(), MICROS_PER_MILLI),
        Reading::Latency(timer) => {
            let quantile =
                |quantile| timer.quantile(quantile, Instant::now()).unwrap_or(0) / MICROS_PER_MILLI;
            let mut pairs = summary(timer.totals(), MICROS_PER_MILLI);
            pairs.extend(MNTR_QUANTILES.map(|(prefix, at)| pair(prefix, quantile(at).into())));
            pairs
        }
        Reading::Keyed(readings) => readings
            .iter()
            .flat_map(|(key, it)| mntr_pairs(&format!("{}_{name}", printable(key)), it))
            .collect(),
    }
}

/// A figure with no reading yet has no family.
fn family(figure: &Figure) -> Option<proto::MetricFamily> {
    let (kinds, metrics): (Vec<_>, Vec<_>) = samples(&figure.reading).into_iter().unzip();
    let mut family = proto::MetricFamily::default();
    family.set_field_type(*kinds.first()?);
    family.set_name(figure.name.into());
    family.set_help(figure.help.into());
    family.set_metric(metrics);
    Some(family)
}

type Sample = (proto::MetricType, proto::Metric);

fn samples(reading: &Reading) -> Vec<Sample> {
    vec![match reading {
        Reading::Gauge(value) => gauge(*value as f64),
        Reading::Average(value) => gauge(*value),
        Reading::Counter(value) => counter(*value as f64),
        Reading::Summary(totals) => summary(totals.count, totals.sum as f64, Vec::new()),
        Reading::Time(timer) => times(timer, &PROMETHEUS_QUANTILES[..1]),
        Reading::Latency(timer) => times(timer, &PROMETHEUS_QUANTILES),
        Reading::Keyed(readings) => {
            return readings
                .iter()
                .flat_map(|(key, it)| samples(it).into_iter().map(|it| keyed(key, it)))
                .collect();
        }
    }]
}

fn keyed(key: &str, (kind, mut metric): Sample) -> Sample {
    let mut label = proto::LabelPair::default();
    label.set_name("key".into());
    label.set_value(key.into());
    metric.set_label(vec![label]);
    (kind, metric)
}

fn gauge(value: f64) -> Sample {
    let mut gauge = proto::Gauge::default();
    gauge.set_value(value);
    (proto::MetricType::GAUGE, proto::Metric::from_gauge(gauge))
}

fn counter(value: f64) -> Sample {
    let (mut metric, mut counter) = (proto::Metric::default(), proto::Counter::default());
    counter.set_value(value);
    metric.set_counter(counter);
    (proto::MetricType::COUNTER, metric)
}

fn times(timer: &Timer, quantiles: &[f64]) -> Sample {
    let quantiles = quantiles.iter().map(|&at| {
        let mut quantile = proto::Quantile::default();
        quantile.set_quantile(at);
        quantile
            .set_value(timer.quantile(at, Instant::now()).map_or(f64::NAN, |micros| millis(micros as f64)));
        quantile
    });
    let totals = timer.totals();
    summary(totals.count, millis(totals.sum as f64), quantiles.collect())
}

fn summary(count: u64, sum: f64, quantiles: Vec<proto::Quantile>) -> Sample {
    let (mut metric, mut summary) = (proto::Metric::default(), proto::Summary::default());
    summary.set_sample_count(count);
    summary.set_sample_sum(sum);
    summary.set_quantile(quantiles);
    metric.set_summary(summary);
    (proto::MetricType::SUMMARY, metric)
}
