//! Pipelined sets at a fixed rate, so that a slower ensemble does not get larger batches.

use std::{net::SocketAddr, num::NonZeroU32, time::Duration};

use anyhow::Result;
use futures::future::try_join_all;
use tokio::time::{Instant, sleep_until};

use crate::{
    client::Client,
    load::{KEY_COUNT, Keys, Requests, Script, connect_all},
};

const CONNECTIONS: u32 = 30;
const BURST: u32 = 32;

pub struct Writers {
    clients: Vec<Client>,
    keys: Keys,
    /// Each connection sends a burst this often. The connections take turns.
    period: Duration,
}

impl Writers {
    pub async fn connect(members: &[SocketAddr], rate: NonZeroU32) -> Result<Self> {
        let keys = Keys::create(members, KEY_COUNT).await?;
        let period = Duration::from_secs((CONNECTIONS * BURST).into()) / rate.get();
        Ok(Self { clients: connect_all(members, CONNECTIONS as usize).await?, keys, period })
    }

    /// Makes the writes that are due in `length`, however long they take. Returns how many they were.
    pub async fn write(&mut self, length: Duration) -> Result<u32> {
        let (began, bursts) = (Instant::now(), length.div_duration_f64(self.period).ceil() as u32);
        let connections = self.clients.iter_mut().zip(0..).map(async |(client, connection): (_, u32)| {
            let mut script = Script::new(Requests::Set, &self.keys, connection as usize);
            for burst in 0..bursts {
                sleep_until(began + self.period * burst + self.period * connection / CONNECTIONS).await;
                (0..BURST).for_each(|_| script.next(|request| client.send(request)));
                let mut answered = 0;
                while answered < BURST as usize {
                    answered += client.replies(|body| script.check(body)).await?;
                }
            }
            anyhow::Ok(())
        });
        try_join_all(connections).await?;
        Ok(bursts * BURST * CONNECTIONS)
    }
}
