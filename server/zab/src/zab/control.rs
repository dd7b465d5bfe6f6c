//! What an administrator can ask of a member.

use zabra_base::{BatchKind, EnsembleId, Epoch, Epochs, MyId, Server, WallTime};

use super::{Declined, State, Zab};
use crate::{Membership, Seat, context::founders, founding, leading, looking::Cause};

/// Forced recovery skips this many epochs, to pass any that the lost members showed to clients.
const RECOVERY_EPOCH_GAP: u32 = 1024;

impl Zab {
    /// Founds an ensemble on the caller's word that these disks are new.
    pub fn found(&mut self, membership: &Membership) -> Result<EnsembleId, Declined> {
        match &self.cx.charter {
            Some(charter) if founders(charter) == *membership => Ok(charter.ensemble),
            Some(_) => Err(Declined("this member already belongs to an ensemble")),
            None if membership.voters().next() != Some(self.cx.me) => {
                Err(Declined("the permit's lowest myid is not this member with these disks"))
            }
            None if matches!(self.state, State::Following(_)) => {
                Err(Declined("this member is joining a leader"))
            }
            None => Ok(founding::found(&mut self.cx, membership)),
        }
    }

    pub fn hand_over(&mut self, successor: Option<MyId>) -> Result<(), Declined> {
        let State::Leading(leading) = &mut self.state else {
            return Err(Declined("this member does not lead"));
        };
        let started = leading.hand_over(&self.cx, successor);
        started.then_some(()).ok_or(Declined("no such voter is following"))
    }

    pub fn is_handing_over(&self) -> bool {
        matches!(&self.state, State::Leading(leading) if leading.is_handing_over())
    }

    /// The process is ending: hand over if possible, and stand in no more elections.
    pub fn retire(&mut self) {
        self.cx.stopping = true;
        // Without a successor there is nothing to do but to stop.
        let _ = self.hand_over(None);
    }

    /// Makes this member the only voter of a new ensemble that has its history.
    pub fn force_recovery(&mut self, server: Server, time: WallTime) -> Result<EnsembleId, Declined> {
        let cx = &mut self.cx;
        if !matches!(self.state, State::Looking(_) | State::Void { discarding: false })
            || !cx.disk.is_drained()
        {
            return Err(Declined("this member has a leader, or is electing one"));
        }
        let epoch = Epoch(cx.epochs.accepted.0.saturating_add(RECOVERY_EPOCH_GAP)).next();
        let epoch = epoch
            .filter(|_| cx.log.last() > Default::default())
            .ok_or(Declined("this member has no data"))?;
        let alone = Membership([(cx.me.id, Seat { disk: cx.me.disk, server })].into());
        // The new id comes first: under the old one, former members would take this history for theirs.
        let ensemble = founding::found(cx, &alone);
        cx.save_epochs(Epochs { accepted: epoch, current: epoch });
        leading::propose(cx, epoch, time, BatchKind::Membership, alone.encode(), 1)
            .map_err(|_| Declined("the epoch has no zxids"))?;
        cx.notices.clear();
        cx.witnessed.clear();
        self.look(Cause::default());
        Ok(ensemble)
    }
}
