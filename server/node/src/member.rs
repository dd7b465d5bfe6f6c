//! One server: puts its parts together, and runs them on threads of its own.

use std::{
    io,
    net::{SocketAddr, TcpListener},
    sync::Arc,
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use zabra_base::{DiskId, MyId};
use zabra_config::{Config, Topology};
use zabra_monitor::{Metrics, Monitor};
use zabra_replica::{DiskWorker, Replica, Settings};
use zabra_security::PeerTls;
use zabra_storage::RealDisk;
use zabra_zab::Phase;

use crate::{
    Error, admin,
    clients::{Front, Gate},
    disk::DiskThread,
    driver::{Driver, Events},
    inspect::Inspector,
    net::Ports,
    peers::{self, Dialler, PeerService},
    threads::{self, Lanes},
};

/// After retiring, the last replies get this long to leave.
const LINGER: Duration = Duration::from_millis(20);

/// A running server. Dropping it ends it at once, as a crash would; [`Member::stop`] is gentler.
pub struct Member {
    myid: MyId,
    client_address: Option<SocketAddr>,
    events: Events,
    ready: watch::Receiver<bool>,
    kill: CancellationToken,
    thread: Option<JoinHandle<Result<(), Error>>>,
}

/// Stops a member from another thread.
#[derive(Clone)]
pub struct Stopper(Events);

impl Stopper {
    /// The member hands over leadership, lets its clients go, and ends.
    pub fn stop(&self) {
        self.0.call_blocking(|driver| driver.replica.retire(Instant::now()));
    }
}

impl Member {
    /// Returns once the ports are open and the data is loaded. It serves when it has a leader.
    pub fn start(mut config: Config) -> Result<Self, Error> {
        let ports = Ports::bind(&mut config)?;
        Self::start_on(config, ports)
    }

    pub(crate) fn start_on(config: Config, ports: Ports) -> Result<Self, Error> {
        let gate = Gate::new(&config)?;
        let peer_tls = config.peer_tls.as_ref().map(PeerTls::new).transpose()?;
        let (settings, metrics) = (Settings::new(config.clone(), rand::random()), Arc::<Metrics>::default());
        let (worker, replica) = load(settings, &metrics)?;
        let dialler = Arc::new(Dialler::new(&replica.shared().settings, replica.status().me.disk, peer_tls));

        let (events, queue) = Events::channel();
        let disk = DiskThread::start(worker, events.clone(), metrics.clone())?;
        let (set_ready, ready) = watch::channel(false);
        let shared = replica.shared().clone();
        let inspector = Inspector {
            shared: shared.clone(),
            events: events.clone(),
            ready: ready.clone(),
            disk: disk.status.clone(),
        };
        let monitor = Monitor::new(config, metrics, Arc::new(inspector));
        let mut driver = Driver::new(replica, dialler.clone(), events.clone(), disk, set_ready);

        let runtime = threads::new_runtime()?;
        let (lanes, other_threads) = Lanes::start(&runtime)?;
        let client_address = ports.plain.as_ref().map(TcpListener::local_addr).transpose()?;
        let front = Arc::new(Front::new(shared, gate, monitor, lanes));
        let (myid, kill) = (dialler.me, CancellationToken::new());
        let (killed, driver_events) = (kill.clone(), events.clone());
        let run = move || {
            let _span = tracing::info_span!("member", %myid).entered();
            let outcome = runtime.block_on(killed.run_until_cancelled(async {
                serve(ports, &front, &dialler, &driver_events)?;
                // The future of `block_on` is polled ahead of the tasks, which would keep batches small.
                let driving = tokio::spawn(async move { driver.run(queue).await });
                driving.await.map_err(|_| Error::Panicked)??;
                tokio::time::sleep(LINGER).await;
                Ok(())
            }));
            drop(other_threads);
            // A lookup in DNS may still be running, and cannot be cancelled.
            runtime.shutdown_background();
            outcome.unwrap_or(Ok(()))
        };
        let thread = Some(thread::Builder::new().name("zabra-replica".into()).spawn(run)?);
        Ok(Self { myid, client_address, events, ready, kill, thread })
    }

    pub fn myid(&self) -> MyId {
        self.myid
    }

    /// Where clients connect without TLS.
    pub fn client_address(&self) -> Option<SocketAddr> {
        self.client_address
    }

    pub fn is_leader(&self) -> bool {
        self.events.call_blocking(|driver| driver.replica.status().phase) == Some(Phase::Leading)
    }

    /// Blocks until the member serves clients.
    pub fn wait_until_ready(&self, timeout: Duration) -> Result<(), Error> {
        let start = Instant::now();
        while !*self.ready.borrow() {
            if start.elapsed() >= timeout || self.ready.has_changed().is_err() {
                let problem = self.events.call_blocking(|driver| driver.replica.problem()).flatten();
                return Err(Error::NotReady { myid: self.myid, waited: start.elapsed(), problem });
            }
            thread::sleep(Duration::from_millis(1));
        }
        Ok(())
    }

    pub fn stopper(&self) -> Stopper {
        Stopper(self.events.clone())
    }

    /// Hands over leadership, lets the clients go, and ends.
    pub fn stop(self) -> Result<(), Error> {
        self.stopper().stop();
        self.wait()
    }

    /// Whether the member has been stopped or has failed, so that [`Self::wait`] would not block.
    pub fn has_ended(&self) -> bool {
        self.thread.as_ref().is_none_or(JoinHandle::is_finished)
    }

    /// Blocks until the member has been stopped or has failed.
    pub fn wait(mut self) -> Result<(), Error> {
        self.join()
    }

    fn join(&mut self) -> Result<(), Error> {
        self.thread.take().map_or(Ok(()), |thread| thread.join().map_err(|_| Error::Panicked)?)
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        self.kill.cancel();
        let _ = self.join();
    }
}

fn load(settings: Settings, metrics: &Arc<Metrics>) -> Result<(DiskWorker<RealDisk>, Replica), Error> {
    let start = Instant::now();
    let options = DiskWorker::<RealDisk>::options(&settings, DiskId(rand::random()));
    let (worker, recovered) = DiskWorker::open(RealDisk, options)?;
    metrics.load_time.observe(start.elapsed(), 1);
    let is_alone = match &settings.config.topology {
        Topology::Standalone => true,
        Topology::Listed(listed) => listed.roster.voters().eq([listed.myid]),
        Topology::Managed(_) => false,
    };
    match &recovered.damage {
        Some(damage) if is_alone => return Err(Error::Damaged(damage.clone())),
        Some(damage) => {
            tracing::error!(%damage, "the data is damaged; waiting for a leader to refill this member")
        }
        None => {
            tracing::info!(zxid = %recovered.stored.log.last(), took = ?start.elapsed(), "loaded the data")
        }
    }
    let is_standalone = settings.is_standalone();
    let replica = Replica::new(settings, metrics.clone(), recovered, Instant::now());
    match replica.status().membership.0.len() {
        voters @ 2.. if is_standalone => Err(Error::NotStandalone(voters)),
        _ => Ok((worker, replica)),
    }
}

fn serve(ports: Ports, front: &Arc<Front>, dialler: &Arc<Dialler>, events: &Events) -> io::Result<()> {
    let listen = |port: Option<TcpListener>| port.map(tokio::net::TcpListener::from_std).transpose();
    for (port, is_secure) in [(ports.plain, false), (ports.secure, true)] {
        if let Some(listener) = listen(port)? {
            tokio::spawn(front.clone().listen(listener, is_secure));
        }
    }
    let peer_routes = PeerService::routes(dialler.clone(), events.clone());
    let with_admin = peer_routes.clone().add_service(admin::service(events.clone()));
    for (port, routes) in [(ports.election, peer_routes), (ports.quorum, with_admin)] {
        if let Some(listener) = listen(port)? {
            tokio::spawn(peers::serve(listener, dialler.clone(), routes));
        }
    }
    for (port, router) in
        [(ports.admin, front.monitor.admin_router()), (ports.metrics, front.monitor.metrics_router())]
    {
        if let Some(listener) = listen(port)? {
            tokio::spawn(axum::serve(listener, router).into_future());
        }
    }
    Ok(())
}
