use std::fmt;

/// What the simulator demands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Check {
    /// All members apply one history, so nothing that was committed is lost.
    OneHistory,
    /// No election from what is on the disks could lose a commit, and no disk silently loses a sync.
    Durable,
    /// Trees are equal at equal zxids.
    EqualDigests,
    /// An epoch has at most one leader.
    OneLeader,
    OneEnsemble,
    /// No write takes effect twice, and none that was acknowledged not at all.
    ExactlyOnce,
    /// A session's requests take effect and are answered in order, and it never sees an older state.
    SessionOrder,
    /// A reply shows the history at its zxid. That of a write or a `sync` shows all earlier commits.
    Linearizable,
    /// A watch fires once, for the next change, before any reply that shows it.
    Watches,
    /// A client knows that it is disconnected before its session expires.
    Lease,
    /// An ephemeral ends with its session.
    Ephemerals,
    /// A disk that nobody harmed is never refused, found damaged or discarded.
    SoundDisk,
    /// A replica leaves nothing that is due for a later turn.
    NoLostWakeUp,
    /// A healed quorum serves, and a healed ensemble repairs itself and expires abandoned sessions.
    Progress,
    /// A member that leaves and returns does not depose a healthy leader.
    StableLeader,
    /// The clients of followers keep their connections through a change of leader.
    RideThrough,
    /// One of the server's own assertions holds.
    Assertion,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    pub check: Check,
    pub detail: String,
}

pub type Checked<T = ()> = Result<T, Violation>;

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.check, self.detail)
    }
}

macro_rules! fail {
    ($check:ident, $($detail:tt)+) => {
        return Err($crate::Violation { check: $crate::Check::$check, detail: format!($($detail)+) })
    };
}

macro_rules! ensure {
    ($holds:expr, $($violation:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            $crate::violation::fail!($($violation)+);
        }
    };
}

pub(crate) use {ensure, fail};
