//! What a client on a follower sees when the leader goes.

use std::{
    io,
    net::SocketAddr,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use rustix::process::Signal;
use tokio::time::{sleep, timeout};

use crate::{
    client::Client,
    load::Keys,
    report::Figure,
    servers::{Ensemble, Member},
};

/// So many writes come before the signal, and as many once the leader is gone.
const STEADY_WRITES: usize = 300;
const RETRY: Duration = Duration::from_millis(1);
const PATIENCE: Duration = Duration::from_secs(60);

/// The longest time between two acknowledged writes. The ensemble is whole again afterwards.
pub async fn longest_gap(ensemble: &mut Ensemble, signal: Signal) -> Result<Figure> {
    ensemble.put_leader_last().await?;
    let [follower, .., leader] = &mut ensemble.members[..] else { bail!("too few members") };
    let figure = timeout(PATIENCE, write_through(follower.address, leader, signal)).await;
    let figure = figure.context("writes did not resume")??;
    leader.restart(&ensemble.program).await?;
    Ok(figure)
}

async fn write_through(follower: SocketAddr, leader: &mut Member, signal: Signal) -> Result<Figure> {
    let keys = Keys::create(&[follower], 1).await?;
    let client = Client::connect(follower).await?;
    let mut writer = Writer { client, follower, keys: &keys, version: 0, reconnects: 0 };
    for _ in 0..STEADY_WRITES {
        writer.write().await?;
    }
    let (mut acknowledged, mut longest, mut writes_without_leader) = (Instant::now(), Duration::ZERO, 0);
    leader.signal(signal)?;
    while writes_without_leader < STEADY_WRITES {
        writer.write().await?;
        longest = longest.max(acknowledged.elapsed());
        acknowledged = Instant::now();
        writes_without_leader += usize::from(signal == Signal::STOP || leader.has_exited()?);
    }
    writer.client.close().await?;
    Ok(Figure { disconnected: writer.reconnects > 0, ..longest.into() })
}

struct Writer<'a> {
    client: Client,
    follower: SocketAddr,
    keys: &'a Keys,
    version: i32,
    reconnects: i32,
}

impl Writer<'_> {
    /// Writes once, reconnecting at once as often as it takes.
    async fn write(&mut self) -> Result<()> {
        let ((path, value), reconnects_before) = (&self.keys.entries[0], self.reconnects);
        let stat = loop {
            match self.client.set(path.as_bytes(), value).await {
                Err(error) if error.is::<io::Error>() => self.reconnect().await?,
                outcome => break outcome?,
            }
        };
        // Each attempt that lost its connection may have taken effect too.
        let expected = self.version + 1..=self.version + 1 + self.reconnects - reconnects_before;
        ensure!(
            expected.contains(&stat.version),
            "a write took version {} to {}",
            self.version,
            stat.version
        );
        self.version = stat.version;
        Ok(())
    }

    async fn reconnect(&mut self) -> Result<()> {
        self.reconnects += 1;
        self.client = loop {
            match self.client.reconnect(self.follower).await {
                Err(error) if error.is::<io::Error>() => sleep(RETRY).await,
                client => break client?,
            }
        };
        Ok(())
    }
}
