use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use tokio::{sync::watch, task::JoinHandle};
use zookeeper_client::{Acls, Client, Connector, CreateMode, CreateOptions, Error};

use crate::{Ensemble, PATIENCE, eventually};

pub const PERSISTENT: CreateOptions = CreateMode::Persistent.with_acls(Acls::anyone_all());
const PAUSE: Duration = Duration::from_millis(20);

pub fn connector() -> Connector {
    Client::connector()
        .with_session_timeout(Duration::from_secs(40))
        .with_connection_timeout(Duration::from_secs(6))
}

/// Keeps trying, since a Service learns of its pods a moment after they are ready.
pub async fn session(address: &str) -> Client {
    eventually("a session", async || connector().connect(address).await).await
}

/// One session that creates a znode after another through a Service, and reconnects at once.
pub struct Writer {
    root: String,
    progress: watch::Receiver<Progress>,
    task: JoinHandle<()>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    pub acknowledged: u64,
    pub longest_wait: Duration,
    /// It rises by one with each new leader.
    pub epoch: i64,
}

impl Writer {
    pub async fn start(ensemble: &Ensemble, service: &str) -> Self {
        // The client pauses only once it has tried every address in its list.
        let addresses = vec![ensemble.address(service).await; 30].join(",");
        let client = session(&addresses).await;
        let root = format!("/writer-{}", client.session_id());
        create(&client, &root).await;
        let (report, progress) = watch::channel(Progress::default());
        let task = tokio::spawn(write(client, root.clone(), report));
        let mut writer = Self { root, progress, task };
        writer.goes_on().await;
        writer
    }

    /// Waits for writes that begin after this call, in the same session as all before.
    pub async fn goes_on(&mut self) -> Progress {
        let goal = self.progress.borrow().acknowledged + 5;
        let reached =
            tokio::time::timeout(PATIENCE, self.progress.wait_for(|it| it.acknowledged >= goal)).await;
        *reached.expect("writes do not go on").expect("the writer's session has ended")
    }

    /// Stops, and finds every acknowledged write on every serving member.
    pub async fn finish(mut self, ensemble: &Ensemble) -> Progress {
        self.goes_on().await;
        let written = self.stop();
        written.assert_kept(ensemble).await;
        written.progress
    }

    pub fn stop(self) -> Written {
        self.task.abort();
        Written { progress: *self.progress.borrow(), root: self.root }
    }
}

pub struct Written {
    root: String,
    progress: Progress,
}

impl Written {
    pub async fn assert_kept(&self, ensemble: &Ensemble) {
        let members = ensemble.pod_addresses().await;
        assert!(!members.is_empty());
        for (member, address) in members {
            let children = eventually(&format!("{member} to answer"), async || {
                let client = connector().connect(&address).await?;
                client.sync("/").await?;
                client.list_children(&self.root).await
            })
            .await;
            let children = BTreeSet::from_iter(children);
            let lost = Vec::from_iter(
                (0..self.progress.acknowledged).filter(|n| !children.contains(&n.to_string())),
            );
            assert!(lost.is_empty(), "{member} lacks the acknowledged writes {lost:?}");
        }
    }
}

async fn write(client: Client, root: String, report: watch::Sender<Progress>) {
    for number in 0.. {
        let start = Instant::now();
        let epoch = create(&client, &format!("{root}/{number}")).await;
        report.send_modify(|progress| {
            progress.acknowledged = number + 1;
            progress.longest_wait = progress.longest_wait.max(start.elapsed());
            progress.epoch = epoch.unwrap_or(progress.epoch);
        });
        tokio::time::sleep(PAUSE).await;
    }
}

/// Returns the write's epoch, unless it turns out that an earlier try had gone through.
async fn create(client: &Client, path: &str) -> Option<i64> {
    let mut retried = false;
    loop {
        match client.create(path, b"written", &PERSISTENT).await {
            Ok((stat, _)) => return Some(stat.czxid >> 32),
            Err(Error::NodeExists) if retried => return None,
            // The client passes on I/O errors as they come. An ended session is what must not happen.
            Err(Error::ConnectionLoss | Error::SessionMoved | Error::Custom(_)) => retried = true,
            Err(error) => panic!("creating {path}: {error}"),
        }
        tokio::time::sleep(PAUSE).await;
    }
}
