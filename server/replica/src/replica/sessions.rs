//! What an administrator can see of sessions, and do to them.

use zabra_base::Entries;
use zabra_tree::Entry;
use zabra_wire::SessionId;
use zabra_zab::Declined;

use super::Replica;
use crate::State;

impl Replica {
    /// Proposes the end of a session. A change of leader may lose the proposal.
    pub fn expire_session(&mut self, session: SessionId) -> Result<(), Declined> {
        if self.route.is_none() || self.route != self.zab.route() {
            return Err(Declined("this member has no leader"));
        }
        let mut entries = Entries::default();
        entries.push_with(|out| Entry::Expire { session }.encode(out));
        self.zab.submit(entries.into_bytes());
        Ok(())
    }
}

impl State {
    /// How many watches each session has on this member.
    pub fn watch_counts(&self) -> Vec<(SessionId, usize)> {
        let watches = self.watches.lock();
        self.connections.iter().map(|(&id, (session, _))| (*session, watches.count_of(id))).collect()
    }
}
