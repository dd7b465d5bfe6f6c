//! What the planner returns.

use std::{collections::BTreeMap, net::IpAddr};

use zabra_base::{DiskId, EnsembleId, Epoch, MyId, Roster};

use crate::{
    crd::{Record, Volumes},
    world::{ObjectId, Seats},
};

#[derive(Clone, Debug)]
pub struct Plan {
    /// Must be stored before anything else is done.
    pub record: Record,
    pub shapes: Vec<Shape>,
    pub chores: Vec<Chore>,
    pub verdict: Verdict,
}

/// How a StatefulSet should be now.
#[derive(Clone, Debug)]
pub struct Shape {
    pub group: String,
    pub replicas: u32,
    /// An earlier revision whose template stands in for the spec's.
    pub fallback: Option<String>,
    pub volumes: Volumes,
    /// Why the autoscaler changes the size.
    pub resized: Option<String>,
}

/// Work that cannot hurt the quorum.
#[derive(Clone, Debug, PartialEq)]
pub enum Chore {
    Hint { to: MyId, addresses: BTreeMap<MyId, IpAddr> },
    Shed { member: MyId, connections: u32, include_ephemeral_owners: bool },
}

/// Where the ensemble stands, and the one step to take if it is safe now.
#[derive(Clone, Debug)]
pub struct Verdict {
    pub reason: Reason,
    pub message: String,
    pub step: Option<Step>,
}

/// Each step names what the planner saw, and fails if that no longer holds.
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Found {
        via: MyId,
        roster: Roster,
        seats: Seats,
    },
    SetRoster {
        via: MyId,
        ensemble: EnsembleId,
        expected_version: u64,
        roster: Roster,
    },
    HandOver {
        leader: MyId,
        ensemble: EnsembleId,
        epoch: Epoch,
        successor: MyId,
    },
    Recover {
        survivor: MyId,
        ensemble: EnsembleId,
        disk: DiskId,
    },
    /// Takes down a serving member, if its disruption budget agrees, and deletes the listed claims.
    Evict {
        pod: ObjectId,
        claims: Vec<ObjectId>,
    },
    /// The same for a member that does not serve, whose eviction a budget could refuse.
    Delete {
        pod: Option<ObjectId>,
        claims: Vec<ObjectId>,
    },
    DeleteSet {
        set: ObjectId,
        keep_pods: bool,
    },
    WithdrawRecoverFrom,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    Ready,
    Founding,
    Scaling,
    Restarting,
    ChangingVolumes,
    Recovering,
    WaitingForMember,
    NoQuorum,
    DisksLost,
    RollStalled,
    Blocked,
    InvalidSpec,
    ApplyFailed,
    Paused,
}

impl Reason {
    /// Whether a person should look.
    pub fn is_alarm(self) -> bool {
        use Reason::*;
        matches!(self, NoQuorum | DisksLost | RollStalled | Blocked | InvalidSpec | ApplyFailed)
    }
}

impl Verdict {
    pub fn wait(reason: Reason, message: impl Into<String>) -> Self {
        Self { reason, message: message.into(), step: None }
    }

    pub fn take(step: Step, reason: Reason, message: impl Into<String>) -> Self {
        Self { reason, message: message.into(), step: Some(step) }
    }
}

impl Step {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Found { .. } => "Found",
            Self::SetRoster { .. } => "SetRoster",
            Self::HandOver { .. } => "HandOver",
            Self::Recover { .. } => "Recover",
            Self::Evict { .. } => "Evict",
            Self::Delete { .. } => "Delete",
            Self::DeleteSet { .. } => "DeleteSet",
            Self::WithdrawRecoverFrom => "WithdrawRecoverFrom",
        }
    }
}
