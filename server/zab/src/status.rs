//! What a member can say about itself.

use std::{collections::BTreeSet, fmt};

use zabra_base::{EnsembleId, Epoch, MyId, Zxid};

use crate::{Identity, Membership};

/// One spell of being able to reach a leader. What was submitted on an earlier route may be lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    Leading(Epoch),
    Following { leader: MyId, link: crate::LinkId },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Blank,
    Looking,
    Syncing,
    Leading,
    Following,
    Observing,
}

#[derive(Clone, Debug)]
pub struct Status {
    pub me: Identity,
    pub ensemble: Option<EnsembleId>,
    pub is_charter_durable: bool,
    pub phase: Phase,
    pub leader: Option<MyId>,
    pub epoch: Epoch,
    pub logged: Zxid,
    pub membership: Membership,
    /// The members that keep up with the leader, itself included, as it last said.
    pub caught_up: BTreeSet<MyId>,
    pub leading: Option<LeaderStatus>,
    pub problem: Option<Problem>,
}

#[derive(Clone, Debug)]
pub struct LeaderStatus {
    /// The votes are committed, and are exactly those of the roster's voters.
    pub settled: bool,
    pub learners: Vec<LearnerStatus>,
}

#[derive(Clone, Copy, Debug)]
pub struct LearnerStatus {
    pub member: Identity,
    pub caught_up: bool,
    pub acked: Zxid,
    /// The Observer that feeds it, if the leader does not.
    pub relay: Option<MyId>,
    /// Committed entries that it has not acknowledged. Only the latest epoch is counted.
    pub lag: u64,
}

/// Why a member without a leader may stay so until someone acts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Problem {
    ForeignEnsemble { peer: MyId, theirs: EnsembleId, ours: EnsembleId },
    DuplicateMyId(MyId),
    Diverged { leader: MyId },
    ListsDiffer { peer: MyId },
    RolledBack { witness: MyId, acknowledged: Zxid },
    Contradicted(Zxid),
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ForeignEnsemble { peer, theirs, ours } => write!(
                f,
                "this member's data belongs to ensemble {ours}, but member {peer} is of ensemble {theirs}; \
                 the data is kept, and the member can join once its directories are emptied"
            ),
            Self::DuplicateMyId(id) => {
                write!(f, "another running member has myid {id}; give each member its own myid")
            }
            Self::Diverged { leader } => write!(
                f,
                "this member holds committed writes that leader {leader} lacks; the data is kept, and the \
                 member can join once its directories are emptied"
            ),
            Self::RolledBack { witness, acknowledged } => write!(
                f,
                "member {witness} saw this member acknowledge {acknowledged}, which its disk no longer holds; \
                 it does not vote until a leader has refilled it"
            ),
            Self::Contradicted(zxid) => write!(
                f,
                "a quorum has other data than this member at {zxid}; it does not vote until a leader has \
                 refilled it"
            ),
            Self::ListsDiffer { peer } => {
                write!(f, "member {peer} lists other voters; a new ensemble needs one list on all of them")
            }
        }
    }
}
