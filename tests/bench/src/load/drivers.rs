//! The loops that make load. Each runs until the meter allows no more.

use std::{collections::VecDeque, net::SocketAddr, time::Instant};

use anyhow::{Context, Result, ensure};
use futures::future::try_join_all;
use zabra_base::Zxid;
use zabra_wire::{CreateMode, EventType, Notification, Reader, Request, Stat};

use super::{Keys, Meter, Script};
use crate::client::Client;

/// Keeps `depth` requests in flight, at the cost of one read, one write and one look at the clock
/// for all the replies that have arrived.
pub async fn pipeline(
    client: &mut Client,
    mut script: Script<'_>,
    depth: usize,
    meter: &Meter,
) -> Result<()> {
    let (mut in_flight, mut now) = (VecDeque::with_capacity(depth), Instant::now());
    loop {
        for _ in 0..meter.allow(depth - in_flight.len()) {
            script.next(|request| client.send(request));
            in_flight.push_back(now);
        }
        if in_flight.is_empty() {
            return Ok(());
        }
        let answered = client.replies(|body| script.check(body)).await?;
        now = Instant::now();
        let sent = in_flight.make_contiguous().get(..answered).context("a reply that nothing asked for")?;
        sent.chunk_by(Instant::eq)
            .try_for_each(|together| meter.record(now - together[0], together.len()))?;
        in_flight.drain(..answered);
    }
}

pub async fn sessions(member: SocketAddr, keys: &Keys, meter: &Meter) -> Result<()> {
    let prefix = keys.prefix.as_bytes();
    while meter.allow(1) > 0 {
        let began = Instant::now();
        let mut client = Client::connect(member).await?;
        let created = client.call(Request::create(prefix, b"", CreateMode::EphemeralSequential)).await?;
        ensure!(Reader::new(&created).read::<&[u8]>()?.starts_with(prefix), "another path was created");
        client.close().await?;
        meter.record(began.elapsed(), 1)?;
    }
    Ok(())
}

/// Only the time from each write to its last event counts, and not that of setting the watches again.
pub async fn watches(writer: &mut Client, watchers: &mut [Client], keys: &Keys, meter: &Meter) -> Result<()> {
    let (path, value) = (keys.entries[0].0.as_bytes(), &keys.entries[0].1);
    let mut version = 0;
    while meter.allow(1) > 0 {
        try_join_all(watchers.iter_mut().map(async |watcher| {
            let reply = watcher.call(Request::get_data(path, true)).await?;
            let (_, stat): (&[u8], Stat) = Reader::new(&reply).read()?;
            ensure!(
                stat.version == version,
                "version {} was read after the event of {version}",
                stat.version
            );
            Ok(())
        }))
        .await?;
        let began = Instant::now();
        let events = try_join_all(watchers.iter_mut().map(async |watcher| {
            let event = watcher.event().await?;
            let event = Notification::decode(Zxid::ZERO, &event)?;
            ensure!(
                (event.event, event.path) == (EventType::DataChanged, path),
                "the wrong event came: {event:?}"
            );
            Ok(began.elapsed())
        }));
        let (stat, latencies) = futures::try_join!(writer.set(path, value), events)?;
        meter.record_busy(latencies.iter().copied().max().unwrap_or_default());
        latencies.into_iter().try_for_each(|latency| meter.record(latency, 1))?;
        version = stat.version;
    }
    Ok(())
}
