//! A model of the members: what the admin API promises, and no more.

use std::collections::BTreeSet;

use zabra_base::{EnsembleId, Epoch, MyId, Roster, Zxid};

use super::cluster::Cluster;
use crate::world::{Learner, Report, Role, Seats};

/// What a member has on disk.
#[derive(Clone, Debug)]
pub struct Data {
    pub id: EnsembleId,
    pub epoch: Epoch,
    writes: u32,
    pub seats: Seats,
    pub roster: Roster,
    pub roster_version: u64,
}

pub struct Ensemble {
    pub committed: Data,
    pub leader: Option<MyId>,
    /// The members that are in step with the leader.
    following: BTreeSet<MyId>,
    /// Those that the leader believes to be.
    believed: BTreeSet<MyId>,
}

impl Cluster {
    pub fn found(&mut self, roster: Roster, seats: Seats) {
        let data = Data {
            id: EnsembleId(self.serial()),
            epoch: Epoch(0),
            writes: 0,
            seats,
            roster,
            roster_version: 0,
        };
        for myid in data.seats.keys() {
            self.stop(*myid);
            let slot = self.slot(*myid);
            (slot.running, slot.data) = (true, Some(data.clone()));
        }
        self.ensemble = Some(Ensemble {
            committed: data,
            leader: None,
            following: BTreeSet::new(),
            believed: BTreeSet::new(),
        });
    }

    pub fn stop(&mut self, myid: MyId) {
        self.slot(myid).running = false;
        let has_quorum = self.is_majority(|voter| voter != myid && self.serves(voter));
        let Some(ensemble) = &mut self.ensemble else { return };
        ensemble.following.remove(&myid);
        if ensemble.leader == Some(myid) || !has_quorum {
            ensemble.leader = None;
            ensemble.following.clear();
        }
    }

    pub fn serves(&self, myid: MyId) -> bool {
        self.ensemble.as_ref().is_some_and(|ensemble| ensemble.following.contains(&myid))
    }

    pub fn leader(&self) -> Option<MyId> {
        self.ensemble.as_ref()?.leader
    }

    /// Whether `test` holds of most voters, counting only those that still have the disks that hold the vote.
    pub fn is_majority(&self, test: impl Fn(MyId) -> bool) -> bool {
        let Some(ensemble) = &self.ensemble else { return false };
        let seats = &ensemble.committed.seats;
        seats.keys().filter(|myid| self.has_vote(**myid) && test(**myid)).count() > seats.len() / 2
    }

    fn has_vote(&self, myid: MyId) -> bool {
        self.ensemble
            .as_ref()
            .is_some_and(|it| it.committed.seats.get(&myid) == Some(&self.slots[&myid].disk))
    }

    pub fn elect(&mut self, leader: MyId) {
        let runs = |myid| self.slots[&myid].running;
        if !(runs(leader) && self.has_vote(leader) && self.is_majority(runs)) {
            return;
        }
        let voters = BTreeSet::from_iter(
            self.slots.keys().copied().filter(|myid| runs(*myid) && self.has_vote(*myid)),
        );
        let ensemble = self.ensemble.as_mut().unwrap();
        ensemble.committed.epoch.0 += 1;
        (ensemble.leader, ensemble.believed, ensemble.following) = (Some(leader), voters.clone(), voters);
        self.replicate();
    }

    /// The leader turns to one member: it feeds it, or notices that it is gone.
    pub fn contact(&mut self, myid: MyId) {
        let slot = &self.slots[&myid];
        let Some(ensemble) = self.ensemble.as_mut().filter(|ensemble| ensemble.leader.is_some()) else {
            return;
        };
        let committed = &ensemble.committed;
        let known = committed.roster.0.contains_key(&myid) || committed.seats.contains_key(&myid);
        if slot.running && slot.data.as_ref().map_or(known, |data| data.id == committed.id) {
            ensemble.following.insert(myid);
            ensemble.believed.insert(myid);
        } else {
            ensemble.believed.remove(&myid);
        }
        self.replicate();
    }

    /// The leader gives or takes this member's vote, if the roster calls for it and a quorum would remain.
    pub fn move_vote(&mut self, myid: MyId) {
        if self.leader().is_none_or(|leader| leader == myid) {
            return;
        }
        let (disk, serves) = (self.slots[&myid].disk, self.serves(myid));
        let committed = &mut self.ensemble.as_mut().unwrap().committed;
        let before = committed.seats.clone();
        match (committed.seats.get(&myid), committed.roster.is_voter(myid)) {
            (Some(_), false) => committed.seats.remove(&myid),
            (Some(seated), true) if serves && *seated != disk => committed.seats.remove(&myid),
            (None, true) if serves => committed.seats.insert(myid, disk),
            _ => None,
        };
        if !self.is_majority(|voter| self.serves(voter)) {
            self.ensemble.as_mut().unwrap().committed.seats = before;
        }
        self.replicate();
    }

    pub fn replicate(&mut self) {
        let Some(ensemble) = &mut self.ensemble else { return };
        ensemble.committed.writes += 1;
        for myid in &ensemble.following {
            self.slots.get_mut(myid).unwrap().data = Some(ensemble.committed.clone());
        }
    }

    pub fn report(&self, myid: MyId) -> Report {
        let slot = &self.slots[&myid];
        let role = match &slot.data {
            None => Role::Blank,
            Some(_) if self.leader() == Some(myid) => Role::Leader,
            Some(_) if !self.serves(myid) => Role::Looking,
            Some(_) if self.has_vote(myid) => Role::Follower,
            Some(_) => Role::Observer,
        };
        let data = slot.data.as_ref();
        let (seats, roster) = data.map(|data| (data.seats.clone(), data.roster.clone())).unwrap_or_default();
        let believed = self.ensemble.iter().filter(|_| role == Role::Leader).flat_map(|it| &it.believed);
        Report {
            role,
            disk: slot.disk,
            ensemble: data.map(|data| data.id),
            epoch: data.map(|data| data.epoch).unwrap_or_default(),
            logged: data.map_or(Zxid::ZERO, |data| Zxid::new(data.epoch, data.writes)),
            applied: Zxid::ZERO,
            digest: 0,
            settled: role == Role::Leader && roster.voters().eq(seats.keys().copied()),
            roster,
            roster_version: data.map_or(0, |data| data.roster_version),
            seats,
            learners: believed
                .map(|myid| (*myid, Learner { caught_up: true, lag: 0, relay: None }))
                .collect(),
            connections: 0,
            reads: 0,
            reads_per_second: 0,
            version: String::new(),
            problem: None,
            stopping: slot.member.live_pod().is_none(),
        }
    }
}
