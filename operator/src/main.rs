//! The `zabra-operator` binary.

use std::{
    io::{self, Write},
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
};

use anyhow::{Context, Result, bail};
use clap::{Args, Parser};
use kube::{Client, Config};
use kube_lease_manager::LeaseManagerBuilder;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};
use tracing_subscriber::EnvFilter;
use zabra_operator::{Installation, controller, crd, names::OPERATOR, telemetry::Metrics};

/// A standby takes over at most this long after the holder fell silent.
const LEASE_SECONDS: u64 = 15;
const RENEW_SECONDS_BEFORE_EXPIRY: u64 = 10;

/// Runs Zabra ensembles on Kubernetes.
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Reconcile ensembles while this replica holds the Lease
    Run(Run),
    /// Print the CustomResourceDefinition
    Crd,
}

#[derive(Args)]
struct Run {
    /// The image of new ensembles whose spec names none
    #[arg(long)]
    image: String,
    /// A Secret that members pull their image with, in their own namespace (repeatable)
    #[arg(long = "image-pull-secret", value_name = "NAME")]
    image_pull_secrets: Vec<String>,
    /// Watch only this namespace (repeatable; default: all)
    #[arg(long = "watch-namespace", value_name = "NAME")]
    watch_namespaces: Vec<String>,
    /// Leave the members' fsGroup to the platform, as OpenShift demands
    #[arg(long)]
    platform_assigns_ids: bool,
    /// The Lease, in the operator's own namespace
    #[arg(long, default_value = OPERATOR)]
    lease: String,
    /// This replica's name in the Lease
    #[arg(long, env = "POD_NAME")]
    identity: String,
    /// The port of /metrics, /livez and /readyz
    #[arg(long, default_value_t = 8080)]
    port: u16,
}

fn main() -> Result<()> {
    match Command::parse() {
        Command::Crd => Ok(io::stdout().write_all(crd::manifest()?.as_bytes())?),
        Command::Run(args) => {
            let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new("info"));
            tracing_subscriber::fmt().with_env_filter(filter).with_ansi(false).with_writer(io::stderr).init();
            // One thread is enough for work that is nearly all waiting, however many cores the node has.
            tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(run(args))
        }
    }
}

async fn run(args: Run) -> Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut config = Config::infer().await.context("cannot find a cluster")?;
    // A refused eviction must come back to the planner, not be tried again on an ageing view.
    config.default_retry = false;
    let client = Client::try_from(config)?;
    let installation = Installation {
        namespace: client.default_namespace().to_owned(),
        image: args.image,
        image_pull_secrets: args.image_pull_secrets,
        platform_assigns_ids: args.platform_assigns_ids,
    };

    let lease = LeaseManagerBuilder::new(client.clone(), args.lease)
        .with_namespace(&installation.namespace)
        .with_identity(args.identity)
        .with_duration(LEASE_SECONDS)
        .with_grace(RENEW_SECONDS_BEFORE_EXPIRY);
    let (mut holding, keeper) = lease.build().await.context("cannot use the Lease")?.watch().await;

    let metrics = Metrics::new()?;
    let addresses: [SocketAddr; 2] =
        [(Ipv6Addr::UNSPECIFIED, args.port).into(), (Ipv4Addr::UNSPECIFIED, args.port).into()];
    let listener = TcpListener::bind(&addresses[..]).await;
    let http = axum::serve(
        listener.with_context(|| format!("cannot listen on port {}", args.port))?,
        metrics.router(),
    );
    let lead = async {
        tracing::info!("waiting for the Lease");
        holding.wait_for(|holding| *holding).await?;
        tracing::info!("holding the Lease");
        metrics.set_leading();
        tokio::select! {
            () = controller::run(client, &args.watch_namespaces, installation, metrics) => bail!("the controller stopped"),
            _ = holding.wait_for(|holding| !holding) => bail!("another replica took the Lease"),
        }
    };
    let result = tokio::select! {
        result = lead => result,
        result = http => result.context("the HTTP server stopped"),
        _ = terminate.recv() => Ok(()),
    };
    // This releases the Lease, so that the standby need not wait for it to run out.
    drop(holding);
    keeper.await??;
    result
}
