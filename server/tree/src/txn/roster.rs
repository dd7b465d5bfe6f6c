use zabra_base::Roster;
use zabra_wire::{ANY_VERSION, ErrorCode, Perms, Reconfig, Record};

use super::{Body, Txn};
use crate::{ReconfigFacts, membership::Membership, tree::CONFIG_PATH};

impl Txn<'_> {
    pub fn reconfig(
        &mut self,
        request: Reconfig<'_>,
        facts: Option<&ReconfigFacts>,
        body: Body<'_>,
    ) -> Result<(), ErrorCode> {
        let roster = self.tree.membership.judge(request, facts)?;
        let config = self.find(CONFIG_PATH, Perms::WRITE)?;
        self.set_roster(roster);
        if let Some(body) = body {
            (self.tree.store.get(config).data(), self.tree.store.stat(config)).put(body);
        }
        Ok(())
    }

    pub fn set_roster(&mut self, roster: Roster) {
        let membership =
            Membership { roster, version: self.zxid, listed: self.tree.membership.listed.clone() };
        self.write_data(
            self.tree.system.config,
            CONFIG_PATH,
            Some(membership.text().as_bytes()),
            ANY_VERSION,
        );
        self.tree.set_membership(membership);
    }
}
