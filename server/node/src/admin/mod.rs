//! The admin API. `admin.proto` says what each call means.

mod backup;
mod convert;
mod inspection;
mod sessions;

use std::{
    net::IpAddr,
    sync::Arc,
    time::{Duration, Instant},
};

use tonic::{Request, Response, Status};
use zabra_api::admin::{
    self as pb,
    admin_server::{Admin, AdminServer},
};
use zabra_base::{DiskId, EnsembleId, Epoch, MyId, Role, Roster, Server, Zxid};
use zabra_replica::{RosterOutcome, Shared};
use zabra_wire::SessionId;
use zabra_zab::{Declined, Phase};

use crate::driver::{Driver, Events, wall_time};

const POLL_INTERVAL: Duration = Duration::from_millis(2);

/// How long a recovered member may take to elect itself.
const RECOVERY_TIMEOUT: Duration = Duration::from_secs(60);

/// An entry that is not applied by then was lost in a change of leader.
const COMMIT_TIMEOUT: Duration = Duration::from_secs(10);

pub struct AdminService {
    events: Events,
    started: Instant,
}

type Reply<T> = Result<Response<T>, Status>;

pub fn service(events: Events) -> AdminServer<AdminService> {
    AdminServer::new(AdminService { events, started: Instant::now() })
}

impl AdminService {
    async fn call<T: Send + 'static>(
        &self,
        call: impl FnOnce(&mut Driver) -> Result<T, Status> + Send + 'static,
    ) -> Result<T, Status> {
        self.events.call(call).await.ok_or_else(|| Status::unavailable("the member is stopping"))?
    }

    /// Runs what may take long on a thread that no request waits for.
    async fn look<T: Send + 'static>(
        &self,
        look: impl FnOnce(&Arc<Shared>) -> Result<T, Status> + Send + 'static,
    ) -> Result<T, Status> {
        let shared = self.call(|driver| Ok(driver.replica.shared().clone())).await?;
        let looked = tokio::task::spawn_blocking(move || look(&shared)).await;
        looked.map_err(|error| Status::internal(error.to_string()))?
    }

    async fn wait_until(
        &self,
        is_reached: impl Fn(&Driver) -> bool + Copy + Send + 'static,
    ) -> Result<(), Status> {
        while !self.call(move |driver| Ok(is_reached(driver))).await? {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
        Ok(())
    }

    /// Without an expected version, it replaces whichever roster this member has.
    async fn change_roster(
        &self,
        ensemble: EnsembleId,
        roster: Roster,
        expected: Option<Zxid>,
    ) -> Result<Zxid, Status> {
        let outcome = self.call(move |driver| {
            expect_ensemble(driver, ensemble)?;
            let expected =
                expected.unwrap_or_else(|| driver.replica.shared().state.read().tree.roster_version());
            driver.set_roster(roster, expected).map_err(|Declined(reason)| Status::unavailable(reason))
        });
        match outcome.await?.await {
            Ok(RosterOutcome::Set(version)) => Ok(version),
            Ok(RosterOutcome::Stale) => Err(stale_roster()),
            Ok(RosterOutcome::Unknown) | Err(_) => {
                Err(Status::unavailable("the leader changed; the roster may or may not be set"))
            }
        }
    }
}

fn stale_roster() -> Status {
    Status::failed_precondition("the roster has changed since that version")
}

fn declined(Declined(reason): Declined) -> Status {
    Status::failed_precondition(reason)
}

fn expect_ensemble(driver: &Driver, expected: EnsembleId) -> Result<(), Status> {
    match driver.replica.status().ensemble {
        Some(ensemble) if ensemble == expected => Ok(()),
        _ => Err(Status::failed_precondition(format!(
            "member {} is not of ensemble {expected}",
            driver.myid()
        ))),
    }
}

#[tonic::async_trait]
impl Admin for AdminService {
    async fn status(&self, _: Request<pb::StatusRequest>) -> Reply<pb::MemberStatus> {
        self.call(|driver| Ok(convert::status(&driver.replica))).await.map(Response::new)
    }

    async fn found(&self, request: Request<pb::FoundRequest>) -> Reply<pb::FoundResponse> {
        let pb::FoundRequest { roster, seats } = request.into_inner();
        let founders = convert::founders(&convert::roster(roster)?, &seats)?;
        let ensemble = self.call(move |driver| driver.replica.found(&founders).map_err(declined)).await?;
        // The caller records the id, so a crash must not be able to take it back.
        self.wait_until(|driver| driver.replica.status().is_charter_durable).await?;
        Ok(Response::new(pb::FoundResponse { ensemble: ensemble.0 }))
    }

    async fn set_roster(&self, request: Request<pb::SetRosterRequest>) -> Reply<pb::SetRosterResponse> {
        let pb::SetRosterRequest { ensemble, expected_version, roster } = request.into_inner();
        let expected = Some(Zxid::from_bits(expected_version));
        let version = self.change_roster(EnsembleId(ensemble), convert::roster(roster)?, expected).await?;
        Ok(Response::new(pb::SetRosterResponse { version: version.to_bits() }))
    }

    async fn hand_over(&self, request: Request<pb::HandOverRequest>) -> Reply<pb::HandOverResponse> {
        let pb::HandOverRequest { ensemble, expected_epoch, successor } = request.into_inner();
        let leads = move |driver: &Driver| {
            let status = driver.replica.status();
            status.phase == Phase::Leading && status.epoch == Epoch(expected_epoch)
        };
        self.call(move |driver| {
            expect_ensemble(driver, EnsembleId(ensemble))?;
            if !leads(driver) {
                return Err(Status::failed_precondition(format!(
                    "this member does not lead epoch {expected_epoch}"
                )));
            }
            driver.replica.hand_over(successor.map(MyId)).map_err(declined)
        })
        .await?;
        self.wait_until(|driver| !driver.replica.is_handing_over()).await?;
        if self.call(move |driver| Ok(leads(driver))).await? {
            return Err(Status::failed_precondition("the successor did not catch up in time"));
        }
        Ok(Response::new(pb::HandOverResponse {}))
    }

    async fn hint_addresses(
        &self,
        request: Request<pb::HintAddressesRequest>,
    ) -> Reply<pb::HintAddressesResponse> {
        let parse = |(id, ip): (u64, String)| match ip.parse::<IpAddr>() {
            Ok(ip) => Ok((MyId(id), ip)),
            Err(_) => Err(Status::invalid_argument(format!("{ip:?} is not an IP address"))),
        };
        let hints =
            request.into_inner().ip_addresses.into_iter().map(parse).collect::<Result<Vec<_>, _>>()?;
        let dialler = self.call(|driver| Ok(driver.dialler.clone())).await?;
        hints.into_iter().for_each(|(id, ip)| dialler.book.update(id, |known| known.ip_address = Some(ip)));
        Ok(Response::new(pb::HintAddressesResponse {}))
    }

    async fn recover(&self, request: Request<pb::RecoverRequest>) -> Reply<pb::RecoverResponse> {
        let pb::RecoverRequest { ensemble, disk } = request.into_inner();
        let recovered = self.call(move |driver| {
            expect_ensemble(driver, EnsembleId(ensemble))?;
            let before = driver.replica.status();
            if before.me.disk != DiskId(disk) {
                return Err(Status::failed_precondition("this member has other disks than those named"));
            }
            let ensemble = driver.replica.force_recovery(wall_time()).map_err(declined)?;
            let server = Server { role: Role::Voter, ..driver.dialler.server.clone() };
            Ok((ensemble, before.logged, Roster([(driver.myid(), server)].into())))
        });
        let (ensemble, kept, alone) = recovered.await?;
        let elected = self.wait_until(|driver| driver.replica.status().phase == Phase::Leading);
        tokio::time::timeout(RECOVERY_TIMEOUT, elected)
            .await
            .map_err(|_| Status::deadline_exceeded("the disk is not answering"))??;
        self.change_roster(ensemble, alone, None).await?;
        Ok(Response::new(pb::RecoverResponse { ensemble: ensemble.0, zxid: kept.to_bits() }))
    }

    async fn shed(&self, request: Request<pb::ShedRequest>) -> Reply<pb::ShedResponse> {
        let pb::ShedRequest { connections, include_ephemeral_owners } = request.into_inner();
        let closed =
            self.call(move |driver| Ok(driver.replica.shed(connections as usize, include_ephemeral_owners)));
        Ok(Response::new(pb::ShedResponse { closed: closed.await? as u32 }))
    }

    async fn edit_roster(&self, request: Request<pb::EditRosterRequest>) -> Reply<pb::SetRosterResponse> {
        let pb::EditRosterRequest { ensemble, expected_version, myid, edit } = request.into_inner();
        let expected = Zxid::from_bits(expected_version);
        let edited = self.look(move |shared| {
            let tree = &shared.state.read().tree;
            if tree.roster_version() != expected {
                return Err(stale_roster());
            }
            convert::edited(tree.roster().clone(), MyId(myid), edit)
        });
        let version = self.change_roster(EnsembleId(ensemble), edited.await?, Some(expected)).await?;
        Ok(Response::new(pb::SetRosterResponse { version: version.to_bits() }))
    }

    async fn inspect(&self, _: Request<pb::InspectRequest>) -> Reply<pb::Inspection> {
        let uptime = self.started.elapsed();
        self.look(move |shared| Ok(inspection::inspect(shared, uptime))).await.map(Response::new)
    }

    async fn probe_peers(&self, _: Request<pb::ProbePeersRequest>) -> Reply<pb::ProbePeersResponse> {
        let dialler = self.call(|driver| Ok(driver.dialler.clone())).await?;
        let peers = self.look(|shared| Ok(inspection::peers(shared))).await?;
        Ok(Response::new(pb::ProbePeersResponse { failures: inspection::probe(&dialler, &peers).await }))
    }

    async fn describe_session(
        &self,
        request: Request<pb::DescribeSessionRequest>,
    ) -> Reply<pb::SessionReport> {
        let subject =
            request.into_inner().subject.ok_or(Status::invalid_argument("name a session or a path"))?;
        self.look(|shared| sessions::describe(shared, subject)).await.map(Response::new)
    }

    async fn close_session(
        &self,
        request: Request<pb::CloseSessionRequest>,
    ) -> Reply<pb::CloseSessionResponse> {
        let pb::CloseSessionRequest { ensemble, session } = request.into_inner();
        let session = SessionId(session);
        let is_gone =
            move |driver: &Driver| driver.replica.shared().state.read().tree.session(session).is_none();
        self.call(move |driver| {
            expect_ensemble(driver, EnsembleId(ensemble))?;
            if is_gone(driver) {
                return Err(sessions::unknown(session));
            }
            driver.replica.expire_session(session).map_err(|Declined(reason)| Status::unavailable(reason))
        })
        .await?;
        tracing::info!(%session, "closing a session at an administrator's request");
        tokio::time::timeout(COMMIT_TIMEOUT, self.wait_until(is_gone))
            .await
            .map_err(|_| Status::unavailable("the leader changed; the session may still be open"))??;
        Ok(Response::new(pb::CloseSessionResponse {}))
    }

    type BackupStream = backup::Chunks;

    async fn backup(&self, request: Request<pb::BackupRequest>) -> Reply<backup::Chunks> {
        let ensemble = EnsembleId(request.into_inner().ensemble);
        let frozen = self.call(move |driver| {
            expect_ensemble(driver, ensemble)?;
            let tree = &driver.replica.shared().state.read().tree;
            if tree.zxid() == Zxid::ZERO {
                return Err(Status::failed_precondition("this member holds no data"));
            }
            Ok(tree.freeze())
        });
        Ok(Response::new(backup::stream(frozen.await?)))
    }
}
