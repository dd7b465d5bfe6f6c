//! Moves the votes toward the roster, one at a time.
//!
//! Memberships that differ by one voter have no disjoint quorums. The leader takes a step only when
//! the last one is committed and a quorum holds its epoch, so no two that differ by more can compete.

use std::collections::BTreeSet;

use zabra_base::Roster;

use crate::{Identity, Membership, Seat};

#[derive(Debug, PartialEq, Eq)]
pub enum Step {
    Change(Membership),
    /// The leader's own vote is to go, which is for its successor to do.
    HandOver,
}

/// `caught_up` includes the leader.
pub fn next_step(
    now: &Membership,
    roster: &Roster,
    leader: Identity,
    caught_up: &BTreeSet<Identity>,
) -> Option<Step> {
    if !now.seats(leader) {
        return Some(Step::HandOver);
    }
    let changed = |id, seat: Option<Seat>| {
        let mut next = now.clone();
        match seat {
            Some(seat) => next.0.insert(id, seat),
            None => next.0.remove(&id),
        };
        // A step that leaves too few working voters could never be committed or undone.
        next.is_quorum(|voter| caught_up.contains(&voter)).then_some(Step::Change(next))
    };
    let wanted = roster.voters().count();
    if wanted == 0 {
        return None;
    }
    let arrivals = caught_up.iter().filter(|member| roster.is_voter(member.id)).filter_map(|member| {
        let seat = Seat { disk: member.disk, server: roster.0[&member.id].clone() };
        match now.0.get(&member.id) {
            Some(held) if *held == seat => None,
            // Its former self, with the disks that it lost, goes first.
            Some(held) if held.disk != member.disk => changed(member.id, None),
            _ => changed(member.id, Some(seat)),
        }
    });
    // A working voter stays until its replacement has a vote.
    let is_spare = |voter: &Identity| now.0.len() > wanted || !caught_up.contains(voter);
    let leaving = || now.voters().filter(|voter| !roster.is_voter(voter.id)).filter(is_spare);
    let departures = leaving().filter(|&voter| voter != leader).filter_map(|voter| changed(voter.id, None));
    let own_departure = leaving().filter(|&voter| voter == leader).map(|_| Step::HandOver);
    arrivals.chain(departures).chain(own_departure).next()
}

#[cfg(test)]
mod tests {
    use zabra_base::{DiskId, MyId};

    use super::*;
    use crate::membership::tests::seats;

    fn step(now: &[u64], wanted: &[u64], caught_up: &[u64]) -> Option<Step> {
        let leader = Identity { id: MyId(1), disk: DiskId(1) };
        next_step(&seats(now), &seats(wanted).roster(), leader, &seats(caught_up).voters().collect())
    }

    #[test]
    fn a_newcomer_votes_only_once_it_has_caught_up() {
        assert_eq!(step(&[1], &[1, 2, 3], &[1]), None);
        assert_eq!(step(&[1], &[1, 2, 3], &[1, 2, 3]), Some(Step::Change(seats(&[1, 2]))));
    }

    #[test]
    fn a_working_voter_outlasts_the_wait_for_its_replacement() {
        assert_eq!(step(&[1, 2, 3], &[1, 2, 4], &[1, 2, 3]), None);
        assert_eq!(step(&[1, 2, 3], &[1, 2, 4], &[1, 2]), Some(Step::Change(seats(&[1, 2]))));
    }

    #[test]
    fn no_step_leaves_the_working_voters_in_a_minority() {
        assert_eq!(step(&[1, 2, 3], &[1, 2], &[1, 3]), None);
    }

    #[test]
    fn the_leader_hands_over_rather_than_remove_itself() {
        assert_eq!(step(&[1, 2, 3], &[2, 3], &[1, 2, 3]), Some(Step::HandOver));
    }

    #[test]
    fn a_voter_with_new_disks_first_loses_its_old_seat() {
        let three = seats(&[1, 2, 3]);
        let mut caught_up: BTreeSet<_> = seats(&[1, 2]).voters().collect();
        caught_up.insert(Identity { id: MyId(3), disk: DiskId(33) });
        let leader = Identity { id: MyId(1), disk: DiskId(1) };
        assert_eq!(
            next_step(&three, &three.roster(), leader, &caught_up),
            Some(Step::Change(seats(&[1, 2])))
        );
    }
}
