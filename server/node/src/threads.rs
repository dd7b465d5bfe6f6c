//! One thread for each core, each with a runtime of its own.
//!
//! The first also runs the replica and the peers' streams, so a write crosses no thread on its way to
//! the disk and the network. A client's connection stays on the thread that it was given.

use std::{io, num::NonZero, sync::Arc, thread};

use tokio::runtime::{self, Handle, Runtime};
use tokio_util::sync::{CancellationToken, DropGuard};

pub fn new_runtime() -> io::Result<Runtime> {
    runtime::Builder::new_current_thread().enable_all().thread_name("zabra-blocking").build()
}

#[derive(Clone)]
pub struct Lanes(Arc<[Lane]>);

struct Lane {
    runtime: Handle,
    /// Each connection holds a clone, so its count is the load.
    load: Arc<()>,
}

/// Dropping it ends the other threads, with their connections.
pub struct Threads {
    stop: Option<DropGuard>,
    threads: Vec<thread::JoinHandle<()>>,
}

impl Lanes {
    /// The standard library's count respects a cgroup's CPU limit.
    pub fn start(first: &Runtime) -> io::Result<(Self, Threads)> {
        let stop = CancellationToken::new();
        let mut threads = Threads { stop: Some(stop.clone().drop_guard()), threads: Vec::new() };
        let mut runtimes = vec![first.handle().clone()];
        for _ in 1..thread::available_parallelism().map_or(1, NonZero::get) {
            let (runtime, stopped) = (new_runtime()?, stop.clone().cancelled_owned());
            runtimes.push(runtime.handle().clone());
            let run = move || runtime.block_on(stopped);
            threads.threads.push(thread::Builder::new().name("zabra-clients".into()).spawn(run)?);
        }
        Ok((
            Self(runtimes.into_iter().map(|runtime| Lane { runtime, load: Arc::default() }).collect()),
            threads,
        ))
    }

    /// Runs a connection on the thread that has the fewest.
    pub fn spawn(&self, connection: impl Future<Output = ()> + Send + 'static) {
        let lane =
            self.0.iter().min_by_key(|lane| Arc::strong_count(&lane.load)).expect("there is a first lane");
        let load = lane.load.clone();
        lane.runtime.spawn(async move {
            connection.await;
            drop(load);
        });
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        self.stop = None;
        for thread in self.threads.drain(..) {
            let _ = thread.join();
        }
    }
}
