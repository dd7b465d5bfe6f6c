use std::{
    sync::{Arc, atomic::AtomicI64},
    time::Instant,
};

use tokio::{sync::Semaphore, task};
use zabra_base::Server;
use zabra_config::{Config, Topology};

use crate::{Member, Metrics, Status};

pub const NOT_SERVING: &str = "This ZooKeeper instance is not currently serving requests";

/// A report may be as large as the tree, so only a few are made at once.
const CONCURRENT_REPORTS: usize = 4;
const DEFAULT_TRACE_MASK: i64 = 306;

/// Reports on one member.
pub struct Monitor {
    pub(crate) config: Config,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) member: Arc<dyn Member>,
    pub(crate) started: Instant,
    /// Kept for scripts that set it and read it back. It changes no logging.
    pub(crate) trace_mask: AtomicI64,
    reports: Arc<Semaphore>,
}

impl Monitor {
    /// The ports in `config` should be those that were bound.
    pub fn new(config: Config, metrics: Arc<Metrics>, member: Arc<dyn Member>) -> Arc<Self> {
        let reports = Arc::new(Semaphore::new(CONCURRENT_REPORTS));
        Arc::new(Self {
            config,
            metrics,
            member,
            started: Instant::now(),
            trace_mask: DEFAULT_TRACE_MASK.into(),
            reports,
        })
    }

    /// Makes a report on a blocking thread. There is none if the runtime is shutting down.
    pub(crate) async fn report<T: Send + 'static>(
        self: &Arc<Self>,
        make: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> Option<T> {
        let (monitor, permit) = (self.clone(), self.reports.clone().acquire_owned().await.ok()?);
        task::spawn_blocking(move || (make(&monitor), permit).0).await.ok()
    }

    /// This member's own line, unless it is standalone.
    pub(crate) fn own_server<'a>(&'a self, status: &'a Status) -> Option<&'a Server> {
        let (myid, configured) = match &self.config.topology {
            Topology::Standalone => return None,
            Topology::Listed(listed) => (listed.myid, listed.roster.0.get(&listed.myid)),
            Topology::Managed(managed) => (managed.myid, Some(&managed.server)),
        };
        status.roster.0.get(&myid).or(configured)
    }
}
