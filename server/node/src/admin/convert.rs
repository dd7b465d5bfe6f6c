//! Translates between the admin API's messages and the member's types.

use tonic::Status;
use zabra_api::admin::{self as pb, edit_roster_request::Edit};
use zabra_base::{DiskId, Endpoint, MyId, Role, Roster, Server};
use zabra_replica::Replica;
use zabra_zab::{Membership, Phase, Seat};

pub fn roster(servers: Vec<pb::Server>) -> Result<Roster, Status> {
    let mut roster = Roster::default();
    for pb::Server { myid, host, quorum_port, election_port, observer } in servers {
        let invalid =
            |reason: &dyn std::fmt::Display| Status::invalid_argument(format!("member {myid}: {reason}"));
        let port = quorum_port.try_into().map_err(|_| invalid(&"the quorum port is above 65535"))?;
        let role = if observer { Role::Observer } else { Role::Voter };
        // The roster is stored as text, so only what reads back may go in.
        let line = format!("{}:{election_port}:{role}", Endpoint { host: host.clone(), port });
        let server: Server = line.parse().map_err(|error| invalid(&error))?;
        if server.host != host {
            return Err(invalid(&"the host is not a name or an IP address"));
        }
        if roster.0.insert(MyId(myid), server).is_some() {
            return Err(invalid(&"it is listed twice"));
        }
    }
    if roster.voters().next().is_none() {
        return Err(Status::invalid_argument("the roster has no voter"));
    }
    Ok(roster)
}

pub fn edited(mut roster: Roster, myid: MyId, edit: Option<Edit>) -> Result<Roster, Status> {
    let refuse =
        |reason: &dyn std::fmt::Display| Err(Status::invalid_argument(format!("member {myid}: {reason}")));
    match (edit, roster.0.remove(&myid)) {
        (None | Some(Edit::Remove(false)), _) => return refuse(&"no edit is named"),
        (Some(Edit::Add(_)), Some(_)) => return refuse(&"it is in the roster already"),
        (Some(Edit::Add(line)), None) => {
            let server: Server = match line.parse() {
                Ok(server) => server,
                Err(error) => return refuse(&error),
            };
            if let Some((other, _)) =
                roster.0.iter().find(|(_, it)| it.quorum_endpoint() == server.quorum_endpoint())
            {
                return refuse(&format_args!("member {other} has that address"));
            }
            roster.0.insert(myid, server);
        }
        (_, None) => return refuse(&"it is not in the roster"),
        (Some(Edit::SetObserver(observes)), Some(server)) => {
            roster
                .0
                .insert(myid, Server { role: if observes { Role::Observer } else { Role::Voter }, ..server });
        }
        (Some(Edit::Remove(true)), Some(_)) => {}
    }
    if roster.voters().next().is_none() {
        return refuse(&"it is the only voter");
    }
    Ok(roster)
}

pub fn founders(roster: &Roster, seats: &[pb::Seat]) -> Result<Membership, Status> {
    let seat = |id: MyId| {
        let seat = seats.iter().find(|seat| seat.myid == id.0);
        let disk = seat.ok_or_else(|| Status::invalid_argument(format!("voter {id} has no seat")))?.disk;
        Ok((id, Seat { disk: DiskId(disk), server: roster.0[&id].clone() }))
    };
    roster.voters().map(seat).collect::<Result<_, _>>().map(Membership)
}

pub fn status(replica: &Replica) -> pb::MemberStatus {
    let (status, shared) = (replica.status(), replica.shared());
    let role = match status.phase {
        Phase::Blank => pb::Role::Blank,
        Phase::Looking if replica.is_damaged() => pb::Role::Blank,
        Phase::Looking => pb::Role::Looking,
        Phase::Syncing => pb::Role::Syncing,
        Phase::Leading => pb::Role::Leader,
        Phase::Following => pb::Role::Follower,
        Phase::Observing => pb::Role::Observer,
    };
    let server = |(id, server): (&MyId, &Server)| pb::Server {
        myid: id.0,
        host: server.host.clone(),
        quorum_port: server.quorum_port.into(),
        election_port: server.election_port.into(),
        observer: server.role == Role::Observer,
    };
    let learners = status.leading.iter().flat_map(|leading| &leading.learners).map(|learner| pb::Learner {
        myid: learner.member.id.0,
        disk: learner.member.disk.0,
        caught_up: learner.caught_up,
        acked_zxid: learner.acked.to_bits(),
        lag: learner.lag,
        relay: learner.relay.map(|relay| relay.0),
    });
    let (reads, writes) = shared.metrics.reads_and_writes();
    let tree = &shared.state.read().tree;
    pb::MemberStatus {
        myid: status.me.id.0,
        disk: status.me.disk.0,
        ensemble: status.ensemble.map(|ensemble| ensemble.0),
        role: role.into(),
        leader: status.leader.map(|leader| leader.0),
        epoch: status.epoch.0,
        logged_zxid: status.logged.to_bits(),
        applied_zxid: tree.zxid().to_bits(),
        digest: tree.digest(),
        roster: tree.roster().0.iter().map(server).collect(),
        roster_version: tree.roster_version().to_bits(),
        seats: status
            .membership
            .voters()
            .map(|voter| pb::Seat { myid: voter.id.0, disk: voter.disk.0 })
            .collect(),
        settled: status.leading.as_ref().is_some_and(|leading| leading.settled),
        learners: learners.collect(),
        connections: replica.session_count() as u64,
        reads,
        writes,
        version: env!("CARGO_PKG_VERSION").to_owned(),
        problem: replica.problem().unwrap_or_default(),
        stopping: replica.is_stopping(),
    }
}
