//! A connection to one member's admin API.

use std::{
    io,
    time::{Duration, SystemTime},
};

use anyhow::anyhow;
use chrono::{DateTime, Utc};
use futures::future;
use hyper_util::rt::TokioIo;
use tonic::transport::{Channel, Uri};
use zabra_api::admin::{self as pb, admin_client::AdminClient};
use zabra_base::{Endpoint, MyId, Roster};
use zabra_client::Dialler;

/// A member, with what it said when it was last asked.
#[derive(Clone)]
pub struct Peer {
    pub status: pb::MemberStatus,
    pub inspection: pb::Inspection,
    /// The least and the most that its clock is ahead of this machine's, in milliseconds.
    pub clock_ahead: (i64, i64),
    api: AdminClient<Channel>,
    timeout: Duration,
}

impl Peer {
    pub async fn connect(dialler: &Dialler, endpoint: &Endpoint) -> anyhow::Result<Self> {
        // The channel does not reconnect, since the address may be another member's by then.
        let mut stream = Some(TokioIo::new(dialler.dial(endpoint).await?));
        let connector =
            move |_: Uri| future::ready(stream.take().ok_or(io::Error::from(io::ErrorKind::BrokenPipe)));
        let channel = tonic::transport::Endpoint::from_static("http://member");
        let api = AdminClient::new(channel.connect_with_connector(tower::service_fn(connector)).await?);
        let (status, inspection) = Default::default();
        let mut peer = Self { status, inspection, clock_ahead: (0, 0), api, timeout: dialler.timeout };
        peer.refresh().await.map_err(|error| {
            anyhow!("no admin API answers ({error}); is it a quorum port, and does it use TLS?")
        })?;
        let before = now_ms();
        peer.inspection = peer.ask(peer.api().inspect(pb::InspectRequest {})).await?;
        let theirs = peer.inspection.unix_time_ms;
        peer.clock_ahead = (theirs.saturating_sub(now_ms()), theirs.saturating_sub(before));
        Ok(peer)
    }

    pub fn api(&self) -> AdminClient<Channel> {
        self.api.clone()
    }

    pub async fn refresh(&mut self) -> anyhow::Result<()> {
        self.status = self.ask(self.api().status(pb::StatusRequest {})).await?;
        Ok(())
    }

    /// Awaits a call on [`Self::api`].
    pub async fn ask<T>(
        &self,
        call: impl Future<Output = tonic::Result<tonic::Response<T>>>,
    ) -> anyhow::Result<T> {
        self.in_time(call).await.map(tonic::Response::into_inner)
    }

    pub async fn in_time<T>(&self, call: impl Future<Output = tonic::Result<T>>) -> anyhow::Result<T> {
        let answer = tokio::time::timeout(self.timeout, call).await;
        answer
            .map_err(|_| anyhow!("no answer within {:?}", self.timeout))?
            .map_err(|status| anyhow!("{}", status.message()))
    }

    /// For calls that the member itself may take this long over.
    pub fn patient(&self, time: Duration) -> Self {
        Self { timeout: self.timeout + time, ..self.clone() }
    }

    pub fn myid(&self) -> MyId {
        MyId(self.status.myid)
    }

    pub fn ensemble(&self) -> u64 {
        self.status.ensemble.unwrap_or_default()
    }

    pub fn serves(&self) -> bool {
        matches!(self.status.role(), pb::Role::Leader | pb::Role::Follower | pb::Role::Observer)
    }

    /// The replicated roster or, while the member has none, that of its zoo.cfg.
    pub fn roster(&self) -> Roster {
        let pb::Inspection { roster, listed_roster, .. } = &self.inspection;
        if roster.is_empty() { listed_roster } else { roster }.parse().unwrap_or_default()
    }
}

pub fn role_name(role: pb::Role) -> String {
    role.as_str_name().trim_start_matches("ROLE_").to_lowercase()
}

pub fn now_ms() -> i64 {
    DateTime::<Utc>::from(SystemTime::now()).timestamp_millis()
}
