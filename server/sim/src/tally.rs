//! What a run went through, to show that it tested something.

macro_rules! counts {
    ($($(#[$doc:meta])* $name:ident,)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Count {
            $($(#[$doc])* $name,)+
        }

        const ALL: &[Count] = &[$(Count::$name,)+];
    };
}

counts! {
    Events,
    SimulatedMillis,
    /// Committed entries.
    Commits,
    AcknowledgedWrites,
    CheckedReads,
    Syncs,
    WatchEvents,
    /// Events that `setWatches` made up for.
    MissedWatchEvents,
    /// Copies of a resent write that the tree ignored.
    IgnoredDuplicates,
    /// Writes that arrived after their session had moved.
    FencedWrites,
    SessionMoves,
    SessionExpiries,
    Leaders,
    /// Epochs that ended in the last quarter of their zxids.
    CounterRollovers,
    SeatChanges,
    /// Syncs of an Observer from another.
RelayedSyncs,
    DiffsFromDisk,
    Truncations,
    SnapshotsTaken,
    SnapshotsInstalled,
    /// Processes that a disk error ended.
    FailedProcesses,
    DamageFound,
    RollbacksFound,
    /// Runs that demanded progress of a bare quorum.
    BareQuorums,
    /// Runs that demanded a stable leader.
    CalmSpells,
    /// Clients that had to keep their connections through a change of leader.
RidesThrough,
    /// All of the following.
    Faults,
    Crashes,
    PowerCuts,
    Blackouts,
    GracefulStops,
    FailingDisks,
    StalledDisks,
    BitRots,
    Wipes,
    Rollbacks,
    Partitions,
    StrandedLeaders,
    LinkResets,
    Pauses,
    ClockJumps,
    Handovers,
    RosterChanges,
    ConfigEdits,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tally([u64; ALL.len()]);

impl Default for Tally {
    fn default() -> Self {
        Self([0; ALL.len()])
    }
}

impl Tally {
    pub fn get(&self, count: Count) -> u64 {
        self.0[count as usize]
    }

    pub fn iter(&self) -> impl Iterator<Item = (Count, u64)> + '_ {
        ALL.iter().copied().zip(self.0)
    }

    pub fn merge(&mut self, other: &Self) {
        other.iter().for_each(|(count, amount)| self.add(count, amount));
    }

    pub(crate) fn add(&mut self, count: Count, amount: u64) {
        self.0[count as usize] += amount;
    }

    pub(crate) fn note(&mut self, count: Count) {
        self.add(count, 1);
    }
}
