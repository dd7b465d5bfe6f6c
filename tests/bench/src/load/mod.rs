//! The load generator.

mod drivers;
mod keys;
mod meter;
mod script;

use std::{net::SocketAddr, time::Duration};

use anyhow::{Context, Result, ensure};
use futures::future::try_join_all;
pub use keys::{KEY_COUNT, Keys, connect_all};
use meter::Meter;
pub use script::{Requests, Script};
use tokio::time::{sleep, timeout};
use zabra_wire::{Reader, Request, Stat};

use crate::{client::Client, report::Figure, servers::Servers};

/// Load before the first round, which does not count.
const LEAD_IN: Duration = Duration::from_millis(400);
/// Servers that take this much longer than planned are stuck.
const PATIENCE: Duration = Duration::from_secs(60);
const SLOWEST_CREATE: Duration = Duration::from_millis(1);

#[derive(Clone, Copy)]
pub enum Load {
    Pipelined { requests: Requests, connections: usize, depth: usize },
    Sessions { at_once: usize },
    Watches { sessions: usize },
}

impl Load {
    /// The median of some rounds of load.
    pub async fn measure(self, servers: &Servers, rounds: usize, length: Duration) -> Result<Figure> {
        let measure = async {
            let members = servers.followers_first().await?;
            let keys = Keys::create(&members, KEY_COUNT).await?;
            let mut clients = connect_all(&members, self.lasting_sessions()).await?;
            let meter = Meter::new(usize::MAX, servers.usage()?)?;
            let laps = async {
                let mut figures = Vec::new();
                for length in [LEAD_IN.min(length)].into_iter().chain(vec![length; rounds]) {
                    sleep(length).await;
                    // A stall stretches its round.
                    while !meter.has_operations() {
                        sleep(LEAD_IN).await;
                    }
                    figures.push(meter.lap(servers.usage()?)?);
                }
                meter.stop();
                Figure::median(figures.split_off(1))
            };
            let ((), figure) = futures::try_join!(self.drive(&members, &mut clients, &keys, &meter), laps)?;
            try_join_all(clients.into_iter().map(Client::close)).await?;
            keys.delete(&members).await?;
            Ok(figure)
        };
        timeout(length * rounds as u32 + PATIENCE, measure).await.context("the servers stopped answering")?
    }

    fn lasting_sessions(self) -> usize {
        match self {
            Self::Pipelined { connections, .. } => connections,
            Self::Sessions { .. } => 0,
            Self::Watches { sessions } => 1 + sessions,
        }
    }

    async fn drive(
        self,
        members: &[SocketAddr],
        clients: &mut [Client],
        keys: &Keys,
        meter: &Meter,
    ) -> Result<()> {
        match self {
            Self::Pipelined { requests, depth, .. } => {
                let scripts = (0..).map(|connection| Script::new(requests, keys, connection));
                let pairs = clients.iter_mut().zip(scripts);
                try_join_all(pairs.map(|(client, script)| drivers::pipeline(client, script, depth, meter)))
                    .await
                    .map(drop)
            }
            Self::Sessions { at_once } => {
                let members = members.iter().cycle().take(at_once);
                try_join_all(members.map(|member| drivers::sessions(*member, keys, meter))).await.map(drop)
            }
            Self::Watches { .. } => {
                let (writer, watchers) = clients.split_first_mut().context("no session to write with")?;
                drivers::watches(writer, watchers, keys, meter).await
            }
        }
    }
}

/// Creates so many znodes under one parent, and leaves them there.
pub async fn fill(servers: &Servers, znodes: usize) -> Result<Figure> {
    let load = Load::Pipelined { requests: Requests::Create, connections: 30, depth: 32 };
    let fill = async {
        let members = servers.followers_first().await?;
        let keys = Keys::create(&members, 0).await?;
        let mut clients = connect_all(&members, load.lasting_sessions()).await?;
        let meter = Meter::new(znodes, servers.usage()?)?;
        load.drive(&members, &mut clients, &keys, &meter).await?;
        let figure = meter.lap(servers.usage()?)?;
        try_join_all(clients.into_iter().map(Client::close)).await?;
        for mut client in connect_all(&members, members.len()).await? {
            let parent: Stat =
                Reader::new(&client.call(Request::exists(keys.parent.as_bytes(), false)).await?).read()?;
            ensure!(
                parent.num_children as usize == znodes,
                "a member has {} of {znodes} znodes",
                parent.num_children
            );
            client.close().await?;
        }
        Ok(figure)
    };
    timeout(SLOWEST_CREATE.mul_f64(znodes as f64) + PATIENCE, fill)
        .await
        .context("the servers stopped answering")?
}
