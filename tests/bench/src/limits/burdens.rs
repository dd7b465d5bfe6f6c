//! The heavy clients. Each is on the leader, where it can do the most harm.

use std::{net::SocketAddr, time::Duration};

use anyhow::{Context, Result, ensure};
use rustix::process::Signal;
use thousands::Separable;
use tokio::time::sleep;
use zabra_wire::{CreateMode, List, Reader, Request, SetWatches, Stat, WatchRequest};

use super::{Round, bystanders};
use crate::{
    client::{self, Client},
    load::Keys,
    options::Options,
    servers::Ensemble,
};

/// Lets the members finish what the preparations began, such as a snapshot.
const SETTLING: Duration = Duration::from_secs(2);
const CREATES_AT_ONCE: usize = 2000;
const ZNODES_PER_EPHEMERAL: usize = 10;
const UNREAD_REPLIES: usize = 2000;
/// Near the size at which the Java client splits its requests.
const WATCHES_PER_REQUEST: usize = 4000;
const BULK_PAUSE: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Burden {
    StalledReader,
    StoppedObserver,
    Ephemerals,
    Children,
    Watches,
}

impl Burden {
    pub const ALL: [Self; 5] =
        [Self::StalledReader, Self::StoppedObserver, Self::Ephemerals, Self::Children, Self::Watches];

    pub fn title(self, znodes: usize) -> String {
        let [many, fewer] = [znodes, znodes / ZNODES_PER_EPHEMERAL].map(|it| it.separate_with_commas());
        match self {
            Self::StalledReader => "a client that stops reading".into(),
            Self::StoppedObserver => "a stopped Observer".into(),
            Self::Ephemerals => format!("the close of a session with {fewer} ephemerals"),
            Self::Children => format!("a listing of {many} children"),
            Self::Watches => format!("a reconnect with {many} watches"),
        }
    }
}

pub struct Stage<'a> {
    burden: Burden,
    ensemble: &'a Ensemble,
    options: &'a Options,
    voters: Vec<SocketAddr>,
    leader: SocketAddr,
    /// Those of the ordinary clients.
    keys: Keys,
    /// Those of the heavy client.
    heavy: Keys,
    children: Vec<String>,
}

impl<'a> Stage<'a> {
    pub async fn set(burden: Burden, ensemble: &'a Ensemble, options: &'a Options) -> Result<Self> {
        let (mut voters, mut leader) = (Vec::new(), None);
        for address in ensemble.members.iter().map(|member| member.address) {
            let mode = client::mode(address).await?;
            voters.extend((mode != "observer").then_some(address));
            leader = leader.or((mode == "leader").then_some(address));
        }
        let (leader, keys) = (leader.context("no member leads")?, Keys::create(&voters, 1).await?);
        let heavy = Keys::new("/heavy".into(), 0);
        let mut client = Client::connect(leader).await?;
        client
            .call(Request::create(heavy.parent.as_bytes(), &heavy.large_value, CreateMode::Persistent))
            .await?;
        let mut children = Vec::new();
        if matches!(burden, Burden::Children | Burden::Watches) {
            children = create(&mut client, &heavy, options.znodes.get(), CreateMode::Persistent).await?;
        }
        client.close().await?;
        Ok(Self { burden, ensemble, options, voters, leader, keys, heavy, children })
    }

    pub async fn round(&self) -> Result<Round> {
        let client = Client::connect(self.leader).await?;
        match self.burden {
            Burden::StalledReader => self.stop_reading(client).await,
            Burden::StoppedObserver => self.stop_observer(client).await,
            Burden::Ephemerals => self.close_ephemerals(client).await,
            Burden::Children => self.list_children(client).await,
            Burden::Watches => self.restore_watches(client).await,
        }
    }

    async fn compare(&self, work: impl Future<Output = Result<()>>) -> Result<Round> {
        let Self { voters, keys, options, .. } = self;
        sleep(SETTLING).await;
        let alone = bystanders::watch(voters, keys, options.seconds, async { Ok(()) }).await?;
        Ok(Round { alone, beside: bystanders::watch(voters, keys, options.seconds, work).await? })
    }

    /// Both large replies and the events of every write pile up for it.
    async fn stop_reading(&self, mut client: Client) -> Result<Round> {
        self.compare(async {
            client.send(Request::Watch(WatchRequest::Add { path: b"/", recursive: true }));
            (0..UNREAD_REPLIES)
                .for_each(|_| client.send(Request::get_data(self.heavy.parent.as_bytes(), false)));
            client.flush().await
        })
        .await
    }

    /// Large writes run through both halves of the round, so that more than socket buffers piles up.
    async fn stop_observer(&self, mut client: Client) -> Result<Round> {
        let observer = self.ensemble.members.last().context("there is no Observer")?;
        let mut bulk = async || -> Result<Round> {
            loop {
                client.set(self.heavy.parent.as_bytes(), &self.heavy.large_value).await?;
                sleep(BULK_PAUSE).await;
            }
        };
        let round = tokio::select! {
            round = self.compare(async { observer.signal(Signal::STOP) }) => round,
            failure = bulk() => failure,
        };
        observer.signal(Signal::CONT)?;
        round
    }

    async fn close_ephemerals(&self, mut client: Client) -> Result<Round> {
        let count = self.options.znodes.get() / ZNODES_PER_EPHEMERAL;
        create(&mut client, &self.heavy, count, CreateMode::Ephemeral).await?;
        let round = self.compare(client.close()).await?;
        let left = self.parent(&mut Client::connect(self.leader).await?).await?.num_children;
        ensure!(left == 0, "{left} ephemerals have outlived their session");
        Ok(round)
    }

    async fn list_children(&self, mut client: Client) -> Result<Round> {
        self.compare(async {
            let reply = client.call(Request::get_children(self.heavy.parent.as_bytes(), false)).await?;
            let listed = Reader::new(&reply).read::<List<&[u8]>>()?.len();
            ensure!(listed == self.children.len(), "only {listed} children were listed");
            Ok(())
        })
        .await
    }

    async fn restore_watches(&self, mut client: Client) -> Result<Round> {
        let last = self.children.last().context("there is nothing to watch")?.as_bytes();
        let mut writer = Client::connect(self.leader).await?;
        let relative_zxid = writer.set(last, b"").await?.mzxid.to_bits() as i64;
        let paths: Vec<_> = self.children.iter().map(String::as_bytes).collect();
        let requests = paths.chunks(WATCHES_PER_REQUEST).map(|paths| {
            let watches = SetWatches { relative_zxid, data: List::new(paths), ..SetWatches::default() };
            Request::Watch(WatchRequest::Set(watches))
        });
        client.call_all(requests.clone()).await?;
        let reconnect = async {
            client = client.reconnect(self.leader).await?;
            client.call_all(requests).await
        };
        let round = self.compare(reconnect).await?;
        writer.set(last, b"").await?;
        client.event().await.context("the last watch was not restored")?;
        client.close().await.map(|()| round)
    }

    async fn parent(&self, client: &mut Client) -> Result<Stat> {
        Ok(Reader::new(&client.call(Request::exists(self.heavy.parent.as_bytes(), false)).await?).read()?)
    }
}

/// Returns the paths.
async fn create(client: &mut Client, keys: &Keys, count: usize, mode: CreateMode) -> Result<Vec<String>> {
    let paths: Vec<_> = (0..count).map(|n| format!("{}{n:010}", keys.prefix)).collect();
    for paths in paths.chunks(CREATES_AT_ONCE) {
        client.call_all(paths.iter().map(|path| Request::create(path.as_bytes(), b"", mode))).await?;
    }
    Ok(paths)
}
