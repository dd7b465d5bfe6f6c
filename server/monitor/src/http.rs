//! The two HTTP ports.

use std::sync::Arc;

use axum::{
    Router,
    extract::{Query, State},
    http::{StatusCode, Uri, header::CONTENT_TYPE},
    response::{Html, IntoResponse, Response},
    routing::get,
};

use crate::{
    Health, Monitor,
    admin::{self, Parameters},
};

type Shared = State<Arc<Monitor>>;

impl Monitor {
    /// Serves `/metrics` and the probes.
    pub fn metrics_router(self: &Arc<Self>) -> Router {
        probes().route("/metrics", get(metrics)).with_state(self.clone())
    }

    /// Serves the AdminServer's commands and the probes.
    pub fn admin_router(self: &Arc<Self>) -> Router {
        // The commands' URL is a setting, so it must not be read as a route's pattern.
        probes().fallback(command).with_state(self.clone())
    }
}

fn probes() -> Router<Arc<Monitor>> {
    let probe = |passes: fn(Health) -> bool| {
        get(move |State(monitor): Shared| async move {
            let health = monitor.member.health();
            let code = if passes(health) { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
            (code, format!("{health:?}\n").to_lowercase())
        })
    };
    Router::new()
        .route("/livez", probe(|health| health != Health::Stuck))
        .route("/readyz", probe(|health| health == Health::Ready))
}

async fn metrics(State(monitor): Shared) -> Result<Response, StatusCode> {
    let text = monitor.report(Monitor::prometheus).await.and_then(Result::ok);
    let content_type = [(CONTENT_TYPE, format!("{}; charset=utf-8", prometheus::TEXT_FORMAT))];
    Ok((content_type, text.ok_or(StatusCode::INTERNAL_SERVER_ERROR)?).into_response())
}

async fn command(
    State(monitor): Shared,
    uri: Uri,
    Query(parameters): Query<Parameters>,
) -> Result<Response, StatusCode> {
    let url = monitor.config.monitoring.admin.as_ref().map_or("/commands", |admin| &admin.command_url);
    let name = match uri.path().strip_prefix(url).ok_or(StatusCode::NOT_FOUND)? {
        "" | "/" => return Ok(Html(admin::index(url)).into_response()),
        rest => rest.strip_prefix('/').ok_or(StatusCode::NOT_FOUND)?.to_owned(),
    };
    let report = monitor.report(move |monitor| admin::run(monitor, &name, &parameters)).await;
    let (code, json) = report.ok_or(StatusCode::INTERNAL_SERVER_ERROR)?;
    Ok((code, [(CONTENT_TYPE, "application/json")], json).into_response())
}
