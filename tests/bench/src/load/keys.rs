use std::{net::SocketAddr, time::UNIX_EPOCH};

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use zabra_wire::{ANY_VERSION, CreateMode, Request};

use crate::client::Client;

pub const KEY_COUNT: usize = 1000;
pub const VALUE_SIZE: usize = 100;
const LARGE_VALUE_SIZE: usize = 100_000;
/// Apache's listen backlog is 50, and a dropped SYN costs a second.
const CONNECTING_AT_ONCE: usize = 48;

/// The znodes that a workload uses, under a parent of its own.
pub struct Keys {
    pub parent: String,
    /// The start of the path of each znode that the workload creates.
    pub prefix: String,
    /// Each key always has the same value, so that any read can be checked.
    pub entries: Vec<(String, Vec<u8>)>,
    pub large_value: Vec<u8>,
}

impl Keys {
    pub fn new(parent: String, count: usize) -> Self {
        let entry = |n| (format!("{parent}/k{n:03}"), format!("{n:0VALUE_SIZE$}").into_bytes());
        let large_value = (0..=u8::MAX).cycle().take(LARGE_VALUE_SIZE).collect();
        Self { prefix: format!("{parent}/n"), entries: (0..count).map(entry).collect(), large_value, parent }
    }

    pub async fn create(members: &[SocketAddr], count: usize) -> Result<Self> {
        let keys = Self::new(format!("/bench-{:06x}", UNIX_EPOCH.elapsed()?.as_millis() % (1 << 24)), count);
        let mut client = Client::connect(members[0]).await?;
        client.call(Request::create(keys.parent.as_bytes(), b"", CreateMode::Persistent)).await?;
        let entries = keys.entries.iter();
        client
            .call_all(
                entries.map(|(path, value)| Request::create(path.as_bytes(), value, CreateMode::Persistent)),
            )
            .await?;
        client.close().await?;
        Ok(keys)
    }

    pub async fn delete(self, members: &[SocketAddr]) -> Result<()> {
        let mut client = Client::connect(members[0]).await?;
        let paths = self.entries.iter().map(|(path, _)| path).chain([&self.parent]);
        client.call_all(paths.map(|path| Request::delete(path.as_bytes(), ANY_VERSION))).await?;
        client.close().await
    }
}

/// Opens sessions on the members in turn. Opening one is a write, so each sees all earlier writes.
pub async fn connect_all(members: &[SocketAddr], count: usize) -> Result<Vec<Client>> {
    let connections = members.iter().cycle().take(count).map(|member| Client::connect(*member));
    stream::iter(connections).buffered(CONNECTING_AT_ONCE).try_collect().await
}
