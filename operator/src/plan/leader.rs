//! Who leads, and whom the quorum can count on.

use std::collections::BTreeSet;

use zabra_base::{EnsembleId, MyId};

use crate::{
    crd::Record,
    world::{Member, Report, Role, World},
};

pub struct Leader<'a> {
    pub member: &'a Member,
    pub report: &'a Report,
    pub ensemble: EnsembleId,
    world: &'a World,
}

impl<'a> Leader<'a> {
    /// The leader of the recorded ensemble, or of any if none is recorded.
    pub fn find(world: &'a World, record: &Record) -> Option<Self> {
        world.voters.members.iter().find_map(|member| {
            let report = member.report.as_ref().filter(|report| report.role == Role::Leader)?;
            let ensemble = report.ensemble?;
            let ours = record.ensemble_id.as_ref().is_none_or(|id| *id == ensemble.to_string());
            let mut others = world.members().filter_map(|member| member.report.as_ref());
            let deposed = others.any(|other| other.ensemble == Some(ensemble) && other.epoch > report.epoch);
            (ours && !deposed).then_some(Self { member, report, ensemble, world })
        })
    }

    pub fn is(&self, member: &Member) -> bool {
        member.myid == self.member.myid
    }

    /// The leader says that the member keeps up.
    pub fn feeds(&self, member: &Member) -> bool {
        self.is(member) || self.report.learners.get(&member.myid).is_some_and(|learner| learner.caught_up)
    }

    pub fn is_foreign(&self, member: &Member) -> bool {
        member.report.as_ref().and_then(|report| report.ensemble).is_some_and(|id| id != self.ensemble)
    }

    /// The member and its kubelet agree that it serves this ensemble.
    pub fn is_served_by(&self, member: &Member) -> bool {
        let serves = |report: &Report| report.role.serves() && !report.stopping;
        member.is_ready() && !self.is_foreign(member) && member.report.as_ref().is_some_and(serves)
    }

    /// The member, its kubelet and the leader agree that it votes and keeps up. Any one of them may be behind.
    pub fn counts_on(&self, member: &Member) -> bool {
        let votes = |report: &Report| {
            report.epoch == self.report.epoch && self.report.seats.get(&member.myid) == Some(&report.disk)
        };
        self.is_served_by(member) && self.feeds(member) && member.report.as_ref().is_some_and(votes)
    }

    pub fn seated(&self) -> impl Iterator<Item = &'a Member> {
        self.world.voters.members.iter().filter(|member| self.report.seats.contains_key(&member.myid))
    }

    pub fn listed_voters(&self) -> impl Iterator<Item = &'a Member> {
        self.world.voters.members.iter().filter(|member| self.report.roster.is_voter(member.myid))
    }

    /// Whether the others are a quorum without `member`, however far the leader moves the seats meanwhile.
    pub fn can_spare(&self, member: &Member) -> bool {
        let may_be_seated = |other: &&Member| {
            !self.is_foreign(other)
                && (other.report.is_some() || other.pod.as_ref().is_some_and(|pod| pod.running))
        };
        let newcomers = self.listed_voters().filter(may_be_seated).map(|other| other.myid);
        let seats: BTreeSet<MyId> = self.report.seats.keys().copied().chain(newcomers).collect();
        let others = self.listed_voters().filter(|other| other.myid != member.myid && self.counts_on(other));
        others.count() > seats.len() / 2
    }
}
