//! What one look at an ensemble found: all that the planner knows.

use std::{collections::BTreeMap, net::IpAddr};

use k8s_openapi::jiff::Timestamp;
use zabra_base::{DiskId, EnsembleId, Epoch, MyId, Roster, Zxid};

use crate::crd::{ObserverPool, Record, Volume, VolumeKind, Volumes};

#[derive(Clone, Debug)]
pub struct World {
    pub now: Timestamp,
    pub record: Record,
    /// How many voters the spec asks for.
    pub voter_count: u32,
    /// The survivor that the user named.
    pub recover_from: Option<String>,
    /// The last round of shedding was long enough ago.
    pub may_shed: bool,
    pub voters: Group,
    /// Those of the spec, and those that have yet to go.
    pub pools: Vec<Group>,
}

/// The members of one StatefulSet.
#[derive(Clone, Debug)]
pub struct Group {
    pub name: String,
    pub first_myid: MyId,
    /// Absent for a pool that has left the spec.
    pub wanted: Option<Wanted>,
    pub set: Option<Set>,
    /// By ordinal and without gaps, so some may not exist in any form.
    pub members: Vec<Member>,
}

#[derive(Clone, Debug)]
pub struct Wanted {
    /// The hash of the pod template.
    pub template: String,
    pub volumes: Volumes,
    pub pool: Option<ObserverPool>,
}

/// One version of one object, for preconditions.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ObjectId {
    pub name: String,
    pub uid: String,
    pub version: String,
}

#[derive(Clone, Debug)]
pub struct Set {
    pub id: ObjectId,
    pub deleting: bool,
    pub replicas: u32,
    /// The hash of its pod template.
    pub template: String,
    /// The revision that new pods get. Absent until its controller has seen the template.
    pub revision: Option<String>,
    pub volumes: Volumes,
}

#[derive(Clone, Debug)]
pub struct Member {
    pub name: String,
    pub host: String,
    pub myid: MyId,
    pub pod: Option<Pod>,
    pub claims: BTreeMap<VolumeKind, Claim>,
    /// Absent if it did not answer, which does not show that it is down.
    pub report: Option<Report>,
}

#[derive(Clone, Debug)]
pub struct Pod {
    pub id: ObjectId,
    pub revision: String,
    pub ip: Option<IpAddr>,
    pub node: Option<String>,
    pub zone: Option<String>,
    /// The server's container runs.
    pub running: bool,
    pub ready: bool,
    /// When `ready` last changed.
    pub since: Timestamp,
    /// If it is terminating, when it should be gone.
    pub deadline: Option<Timestamp>,
    pub trouble: Option<Trouble>,
}

#[derive(Clone, Debug)]
pub struct Trouble {
    pub text: String,
    /// Waiting is unlikely to help, as with a missing image but not with a full cluster.
    pub lasting: bool,
}

#[derive(Clone, Debug)]
pub struct Claim {
    pub id: ObjectId,
    pub volume: Volume,
    /// It has or had a volume, and so may hold data.
    pub bound: bool,
    /// It is being deleted, and goes once its pod does.
    pub deleting: bool,
    /// Its volume no longer exists.
    pub lost: bool,
}

/// What a member says of itself.
#[derive(Clone, Debug)]
pub struct Report {
    pub role: Role,
    pub disk: DiskId,
    pub ensemble: Option<EnsembleId>,
    pub epoch: Epoch,
    pub logged: Zxid,
    pub applied: Zxid,
    pub digest: u64,
    pub roster: Roster,
    pub roster_version: u64,
    pub seats: Seats,
    /// From the leader: the seats are committed and are exactly the roster's voters.
    pub settled: bool,
    /// From the leader: the members that it feeds.
    pub learners: BTreeMap<MyId, Learner>,
    pub connections: u64,
    pub reads: u64,
    pub reads_per_second: u64,
    pub version: String,
    pub problem: Option<String>,
    pub stopping: bool,
}

/// The votes.
pub type Seats = BTreeMap<MyId, DiskId>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Unknown,
    Blank,
    Looking,
    Syncing,
    Leader,
    Follower,
    Observer,
}

#[derive(Clone, Copy, Debug)]
pub struct Learner {
    pub caught_up: bool,
    pub lag: u64,
    /// The Observer that feeds it, if the leader does not.
    pub relay: Option<MyId>,
}

impl World {
    pub fn members_mut(&mut self) -> impl Iterator<Item = &mut Member> {
        self.voters.members.iter_mut().chain(self.pools.iter_mut().flat_map(|pool| &mut pool.members))
    }

    /// The pools, then the voters: the order of restarts.
    pub fn groups(&self) -> impl Iterator<Item = &Group> {
        self.pools.iter().chain([&self.voters])
    }

    pub fn members(&self) -> impl Iterator<Item = &Member> {
        self.voters.members.iter().chain(self.pools.iter().flat_map(|pool| &pool.members))
    }

    pub fn member(&self, myid: MyId) -> Option<&Member> {
        self.members().find(|member| member.myid == myid)
    }

    /// The voters that the spec asks for.
    pub fn wanted_voters(&self) -> &[Member] {
        self.voters.first(self.voter_count)
    }
}

impl Group {
    pub fn first(&self, count: u32) -> &[Member] {
        &self.members[..self.members.len().min(count as usize)]
    }

    /// The members that its StatefulSet keeps a pod for.
    pub fn current(&self) -> &[Member] {
        self.first(self.set.as_ref().map_or(0, |set| set.replicas))
    }

    /// The fewest replicas that include every member of which `test` holds.
    pub fn replicas_covering(&self, test: impl Fn(&Member) -> bool) -> u32 {
        self.members.iter().rposition(test).map_or(0, |ordinal| ordinal as u32 + 1)
    }

    pub fn pool(&self) -> Option<&ObserverPool> {
        self.wanted.as_ref()?.pool.as_ref()
    }
}

impl Member {
    /// Its pod, unless that is terminating.
    pub fn live_pod(&self) -> Option<&Pod> {
        self.pod.as_ref().filter(|pod| pod.deadline.is_none())
    }

    pub fn is_ready(&self) -> bool {
        self.live_pod().is_some_and(|pod| pod.ready)
    }

    pub fn role(&self) -> Role {
        self.report.as_ref().map_or(Role::Unknown, |report| report.role)
    }

    /// Its disks, if it has never been in any ensemble.
    pub fn unused_disk(&self) -> Option<DiskId> {
        let report = self.report.as_ref()?;
        (report.role == Role::Blank && report.ensemble.is_none() && report.problem.is_none())
            .then_some(report.disk)
    }

    /// A claim of its is gone or going, so its data will not outlast its pod.
    pub fn has_lost_a_claim(&self) -> bool {
        self.claims.values().any(|claim| claim.deleting || claim.lost)
    }

    /// Why it cannot serve, as far as it or its pod says.
    pub fn problem(&self) -> Option<&str> {
        let of_pod = self.pod.as_ref().and_then(|pod| pod.trouble.as_ref()).map(|trouble| &*trouble.text);
        self.report.as_ref().and_then(|report| report.problem.as_deref()).or(of_pod)
    }
}

impl Role {
    pub fn serves(self) -> bool {
        matches!(self, Self::Leader | Self::Follower | Self::Observer)
    }
}
