//! What an administrator does to the set of members.

use zabra_base::{MyId, Roster};

use crate::{env::trace, plan::pick, world::World};

impl World {
    /// Whether the votes are where they are wanted, and nothing is under way that would move them.
    pub fn is_settled(&self) -> bool {
        let (oracle, listed) = (&self.env.oracle, &self.env.listed);
        let mut processes = self.machines.iter().filter_map(|machine| machine.process.as_ref());
        let lists_agree = oracle.tree.listed_roster() == listed && processes.all(|it| it.listed == *listed);
        !oracle.tree.roster().0.is_empty()
            && oracle.seats.0.keys().copied().eq(oracle.tree.roster().voters())
            && !oracle.may_reseat()
            && self.faults.roster_basis != Some(oracle.tree.roster_version())
            && (self.env.plan.is_managed || lists_agree)
    }

    /// Takes it that a change of the roster which has not happened by now never will.
    pub fn forget_roster_change(&mut self) {
        self.faults.roster_basis = None;
    }

    pub(super) fn hand_over(&mut self, successor: MyId) -> bool {
        let Some(leader) = self.leader() else { return false };
        let successor = Some(successor).filter(|&successor| successor != leader);
        self.with_process(leader, |process, _| process.replica.hand_over(successor).is_ok())
    }

    pub(super) fn change_roster(&mut self, via: MyId) -> bool {
        let mut roster = self.new_roster();
        // Some leave altogether.
        roster.0.retain(|_, server| server.role == zabra_base::Role::Voter || self.env.chance(0.7));
        let basis = self.env.oracle.tree.roster_version();
        trace!(self.env, "the roster may become {:?}", roster.to_string());
        let is_sent = self.may_move_votes()
            && self.with_process(via, |process, _| process.replica.set_roster(roster, basis).is_ok());
        if is_sent {
            self.faults.roster_basis = Some(basis);
        }
        is_sent
    }

    /// Members read the new list when they next start.
    pub(super) fn edit_config(&mut self, _: MyId) -> bool {
        let listed = self.new_roster();
        let edits =
            !self.env.plan.is_managed && self.may_move_votes() && self.has_founded_voter(&listed, None);
        if edits {
            trace!(self.env, "zoo.cfg now lists {:?}", listed.to_string());
            self.env.listed = listed;
        }
        edits
    }

    fn new_roster(&mut self) -> Roster {
        let mut ids: Vec<_> = self.env.plan.ids().collect();
        self.env.rng.shuffle(&mut ids);
        ids.truncate(pick(&mut self.env.rng, &[1, 2, 3, 3, 3, 4, 5]));
        self.env.plan.roster(|id| ids.contains(&id))
    }

    /// Removing a voter beside one whose loss nobody has noticed yet can leave no quorum.
    fn may_move_votes(&self) -> bool {
        !self.env.oracle.tree.roster().0.is_empty() && !self.machines.iter().any(|it| self.has_lost_data(it))
    }
}
