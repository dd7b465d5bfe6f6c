//! Ordinary clients, on a thread of their own so that the heavy client's work does not hold them up.

use std::{
    io,
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use futures::future::try_join_all;
use hdrhistogram::Histogram;
use tokio::{runtime, task::spawn_blocking, time::sleep};
use zabra_wire::{ANY_VERSION, Request};

use crate::{client::Client, load::Keys};

/// Each voter has so many that read, and as many that write.
const PAIRS_PER_VOTER: usize = 2;
const PAUSE: Duration = Duration::from_millis(2);
/// The shortest that two ticks allow.
const SESSION_TIMEOUT_MS: i32 = 4000;

pub struct Experience {
    /// How long the work beside them took.
    pub work: Duration,
    pub reads_p99: Duration,
    pub writes_p99: Duration,
    pub longest: Duration,
    pub disconnected: usize,
    pub expired: usize,
}

struct Bystander {
    address: SocketAddr,
    writes: bool,
    waits: Vec<Duration>,
    disconnected: usize,
    expired: usize,
}

/// Runs the clients from before `work` begins until it has ended and `window` has passed.
pub async fn watch(
    voters: &[SocketAddr],
    keys: &Keys,
    window: Duration,
    work: impl Future<Output = Result<()>>,
) -> Result<Experience> {
    let pairs = voters.repeat(PAIRS_PER_VOTER).into_iter().flat_map(|at| [(at, false), (at, true)]);
    let new =
        |(address, writes)| Bystander { address, writes, waits: Vec::new(), disconnected: 0, expired: 0 };
    let (mut all, entry): (Vec<_>, _) = (pairs.map(new).collect(), keys.entries[0].clone());
    let (presence, (ready, started)) = (Presence::default(), tokio::sync::oneshot::channel());
    let is_over = presence.0.clone();
    let thread = spawn_blocking(move || {
        runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            let clients = try_join_all(all.iter().map(Bystander::connect)).await?;
            ready.send(()).ok();
            try_join_all(all.iter_mut().zip(clients).map(|(it, client)| it.run(client, &entry, &is_over)))
                .await?;
            anyhow::Ok(all)
        })
    });
    let timed = async {
        started.await.context("the ordinary clients cannot connect")?;
        let began = Instant::now();
        work.await.map(|()| began.elapsed())
    };
    let work = timed.await?;
    sleep(window.saturating_sub(work)).await;
    drop(presence);
    let all = thread.await??;
    Ok(Experience {
        work,
        reads_p99: p99(all.iter().filter(|it| !it.writes))?,
        writes_p99: p99(all.iter().filter(|it| it.writes))?,
        longest: all.iter().flat_map(|it| &it.waits).copied().max().context("no request was answered")?,
        disconnected: all.iter().map(|it| it.disconnected).sum(),
        expired: all.iter().map(|it| it.expired).sum(),
    })
}

/// The clients stop when it is dropped, also after an error or a signal.
#[derive(Default)]
struct Presence(Arc<AtomicBool>);

impl Drop for Presence {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Bystander {
    async fn connect(&self) -> Result<Client> {
        Client::connect_with_timeout(self.address, SESSION_TIMEOUT_MS).await
    }

    async fn run(
        &mut self,
        mut client: Client,
        (path, value): &(String, Vec<u8>),
        is_over: &AtomicBool,
    ) -> Result<()> {
        let path = path.as_bytes();
        let request = if self.writes {
            Request::set_data(path, value, ANY_VERSION)
        } else {
            Request::get_data(path, false)
        };
        while !is_over.load(Ordering::Relaxed) {
            let began = Instant::now();
            match client.call(request).await {
                Err(error) if error.is::<io::Error>() => client = self.recover(client).await?,
                reply => drop(reply?),
            }
            self.waits.push(began.elapsed());
            sleep(PAUSE).await;
        }
        client.close().await
    }

    async fn recover(&mut self, client: Client) -> Result<Client> {
        self.disconnected += 1;
        match client.reconnect(self.address).await {
            Err(error) if !error.is::<io::Error>() => {
                self.expired += 1;
                self.connect().await
            }
            client => client,
        }
    }
}

/// A long wait also counts for the requests that the client would have sent meanwhile.
fn p99<'a>(bystanders: impl Iterator<Item = &'a Bystander>) -> Result<Duration> {
    let mut histogram = Histogram::<u64>::new(2)?;
    for wait in bystanders.flat_map(|it| &it.waits) {
        histogram.record_correct(wait.as_nanos() as u64, PAUSE.as_nanos() as u64)?;
    }
    Ok(Duration::from_nanos(histogram.value_at_quantile(0.99)))
}
