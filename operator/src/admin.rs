//! Calls to a member's admin API, in the planner's terms.

use std::{
    collections::BTreeMap,
    net::{IpAddr, SocketAddr},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Identity};
use zabra_api::admin::{self as api, admin_client::AdminClient};
use zabra_base::{DiskId, EnsembleId, Epoch, MyId, Role as Listing, Roster, Server, Zxid};

use crate::{
    certificates::Credentials,
    names::Port,
    world::{Learner, Member, Report, Role, Seats},
};

/// A member on a lost node delays each pass over its ensemble by this much.
const STATUS_TIMEOUT: Duration = Duration::from_secs(2);
const CALL_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Admin(AdminClient<Channel>);

impl Admin {
    /// Connects to the pod's address, since DNS may be stale, and asks how the member is.
    pub async fn ask(member: &Member, credentials: Credentials<'_>) -> Result<(Self, Report)> {
        let ip = member.pod.as_ref().and_then(|pod| pod.ip).context("its pod has no address")?;
        let tls = ClientTlsConfig::new()
            .domain_name(&member.host)
            .ca_certificate(Certificate::from_pem(credentials.trusted))
            .identity(Identity::from_pem(&credentials.identity.certificate, &credentials.identity.key));
        let address = SocketAddr::new(ip, Port::QUORUM.number);
        let endpoint =
            Channel::from_shared(format!("https://{address}"))?.tls_config(tls)?.timeout(CALL_TIMEOUT);
        let call = async {
            let mut client = AdminClient::new(endpoint.connect().await?);
            let status = client.status(api::StatusRequest {}).await?.into_inner();
            ensure!(status.myid == member.myid.0, "myid {} answered in its place", status.myid);
            Ok((Self(client), report(status)))
        };
        tokio::time::timeout(STATUS_TIMEOUT, call).await?
    }

    pub async fn found(mut self, roster: &Roster, seats: &Seats) -> tonic::Result<()> {
        let seats = seats.iter().map(|(myid, disk)| api::Seat { myid: myid.0, disk: disk.0 }).collect();
        self.0.found(api::FoundRequest { roster: servers(roster), seats }).await.map(drop)
    }

    pub async fn set_roster(
        mut self,
        ensemble: EnsembleId,
        expected_version: u64,
        roster: &Roster,
    ) -> tonic::Result<()> {
        let request =
            api::SetRosterRequest { ensemble: ensemble.0, expected_version, roster: servers(roster) };
        self.0.set_roster(request).await.map(drop)
    }

    pub async fn hand_over(
        mut self,
        ensemble: EnsembleId,
        epoch: Epoch,
        successor: MyId,
    ) -> tonic::Result<()> {
        let request = api::HandOverRequest {
            ensemble: ensemble.0,
            expected_epoch: epoch.0,
            successor: Some(successor.0),
        };
        self.0.hand_over(request).await.map(drop)
    }

    pub async fn recover(mut self, ensemble: EnsembleId, disk: DiskId) -> tonic::Result<()> {
        self.0.recover(api::RecoverRequest { ensemble: ensemble.0, disk: disk.0 }).await.map(drop)
    }

    pub async fn hint(mut self, addresses: &BTreeMap<MyId, IpAddr>) -> tonic::Result<()> {
        let ip_addresses = addresses.iter().map(|(myid, ip)| (myid.0, ip.to_string())).collect();
        self.0.hint_addresses(api::HintAddressesRequest { ip_addresses }).await.map(drop)
    }

    pub async fn shed(mut self, connections: u32, include_ephemeral_owners: bool) -> tonic::Result<()> {
        self.0.shed(api::ShedRequest { connections, include_ephemeral_owners }).await.map(drop)
    }
}

fn servers(roster: &Roster) -> Vec<api::Server> {
    let servers = roster.0.iter().map(|(myid, server)| api::Server {
        myid: myid.0,
        host: server.host.clone(),
        quorum_port: server.quorum_port.into(),
        election_port: server.election_port.into(),
        observer: server.role == Listing::Observer,
    });
    servers.collect()
}

fn report(status: api::MemberStatus) -> Report {
    let role = match status.role() {
        api::Role::Unspecified => Role::Unknown,
        api::Role::Blank => Role::Blank,
        api::Role::Looking => Role::Looking,
        api::Role::Syncing => Role::Syncing,
        api::Role::Leader => Role::Leader,
        api::Role::Follower => Role::Follower,
        api::Role::Observer => Role::Observer,
    };
    let roster = status.roster.into_iter().map(|server| {
        let [quorum_port, election_port] = [server.quorum_port, server.election_port].map(|port| port as u16);
        let role = if server.observer { Listing::Observer } else { Listing::Voter };
        (MyId(server.myid), Server { host: server.host, quorum_port, election_port, role, client: None })
    });
    let learners = status.learners.iter().map(|learner| {
        (
            MyId(learner.myid),
            Learner { caught_up: learner.caught_up, lag: learner.lag, relay: learner.relay.map(MyId) },
        )
    });
    Report {
        role,
        disk: DiskId(status.disk),
        ensemble: status.ensemble.map(EnsembleId),
        epoch: Epoch(status.epoch),
        logged: Zxid::from_bits(status.logged_zxid),
        applied: Zxid::from_bits(status.applied_zxid),
        digest: status.digest,
        roster: Roster(roster.collect()),
        roster_version: status.roster_version,
        seats: status.seats.iter().map(|seat| (MyId(seat.myid), DiskId(seat.disk))).collect(),
        settled: status.settled,
        learners: learners.collect(),
        connections: status.connections,
        reads: status.reads,
        reads_per_second: 0,
        version: status.version,
        problem: Some(status.problem).filter(|problem| !problem.is_empty()),
        stopping: status.stopping,
    }
}
