//! The operator's own metrics and health.

use axum::{Router, http::StatusCode, routing::get};
use prometheus::{
    Histogram, HistogramOpts, HistogramTimer, IntCounter, IntCounterVec, IntGauge, IntGaugeVec, Opts,
    Registry, TextEncoder, core::Collector,
};

use crate::names::Names;

#[derive(Clone)]
pub struct Metrics {
    registry: Registry,
    leading: IntGauge,
    passes: Histogram,
    failures: IntCounter,
    steps: IntCounterVec,
    ready: IntGaugeVec,
}

impl Metrics {
    pub fn new() -> prometheus::Result<Self> {
        let registry = Registry::new_custom(Some("zabra_operator".into()), None)?;
        let passes = HistogramOpts::new("reconcile_seconds", "The time that a pass over an ensemble takes");
        let ready = Opts::new("ensemble_ready", "1 if the ensemble is Ready");
        Ok(Self {
            leading: registered(&registry, IntGauge::new("leading", "1 if this replica holds the Lease")?)?,
            passes: registered(&registry, Histogram::with_opts(passes)?)?,
            failures: registered(
                &registry,
                IntCounter::new("reconcile_failures_total", "Passes that failed")?,
            )?,
            steps: registered(
                &registry,
                IntCounterVec::new(Opts::new("steps_total", "Steps taken"), &["step"])?,
            )?,
            ready: registered(&registry, IntGaugeVec::new(ready, &["ensemble_namespace", "ensemble"])?)?,
            registry,
        })
    }

    /// Serves `/metrics`, `/livez` and `/readyz`. A standby is ready too.
    pub fn router(&self) -> Router {
        let registry = self.registry.clone();
        let metrics = async move || {
            TextEncoder::new()
                .encode_to_string(&registry.gather())
                .map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
        };
        let ok = get(async || "ok\n");
        Router::new().route("/metrics", get(metrics)).route("/livez", ok.clone()).route("/readyz", ok)
    }

    pub fn set_leading(&self) {
        self.leading.set(1);
    }

    pub(crate) fn time_pass(&self) -> HistogramTimer {
        self.passes.start_timer()
    }

    pub(crate) fn count_failure(&self) {
        self.failures.inc();
    }

    pub(crate) fn count_step(&self, step: &str) {
        self.steps.with_label_values(&[step]).inc();
    }

    pub(crate) fn set_ready(&self, names: &Names, ready: bool) {
        self.ready.with_label_values(&[&names.namespace, &names.ensemble]).set(ready.into());
    }

    pub(crate) fn forget(&self, names: &Names) {
        // An error only says that there was nothing to forget.
        let _ = self.ready.remove_label_values(&[&names.namespace, &names.ensemble]);
    }
}

fn registered<C: Collector + Clone + 'static>(registry: &Registry, collector: C) -> prometheus::Result<C> {
    registry.register(Box::new(collector.clone()))?;
    Ok(collector)
}
