//! The names of the store's files. A file with any other name is left alone.

use std::fmt;

use zabra_base::{DiskId, Zxid};

/// Marks the segments and snapshots that make up one history. Installing a snapshot or starting
/// empty begins a new lineage, which disowns all earlier files in one step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lineage(pub u64);

impl Lineage {
    pub fn first(disk: DiskId) -> Self {
        Self(scatter(disk.0))
    }

    pub fn next(self) -> Self {
        Self(self.0.wrapping_add(1))
    }
}

/// The place of a segment in the log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sequence(pub u64);

impl Sequence {
    pub const FIRST: Self = Self(1);

    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }

    /// Begins each record of the segment, so that records can be found among bad bytes.
    pub fn salt(self, lineage: Lineage) -> u64 {
        scatter(self.0) ^ lineage.0
    }
}

/// Maps neighbouring numbers far apart, and no two to the same. Part of the format.
fn scatter(number: u64) -> u64 {
    number.wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Name {
    Identity,
    /// The next identity, while the files of the last one are being set aside.
    Clearing,
    /// The next identity, while its first files are being written.
    Creating,
    State,
    Segment(Sequence),
    Snapshot(Lineage, Zxid),
    /// Not complete yet. Start-up removes it.
    Temporary(u64),
}

impl Name {
    pub fn parse(text: &str) -> Option<Self> {
        let hex = |digits| u64::from_str_radix(digits, 16).ok();
        let name = match text.split('.').collect::<Vec<_>>()[..] {
            ["identity"] => Self::Identity,
            ["clearing"] => Self::Clearing,
            ["creating"] => Self::Creating,
            ["state"] => Self::State,
            ["log", sequence] => Self::Segment(Sequence(hex(sequence)?)),
            ["snapshot", zxid, lineage] => {
                Self::Snapshot(Lineage(hex(lineage)?), Zxid::from_bits(hex(zxid)?))
            }
            ["tmp", number] => Self::Temporary(hex(number)?),
            _ => return None,
        };
        (name.to_string() == text).then_some(name)
    }

    pub fn is_temporary(self) -> bool {
        matches!(self, Self::Temporary(_))
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Identity => f.write_str("identity"),
            Self::Clearing => f.write_str("clearing"),
            Self::Creating => f.write_str("creating"),
            Self::State => f.write_str("state"),
            Self::Segment(sequence) => write!(f, "log.{:016x}", sequence.0),
            Self::Snapshot(lineage, zxid) => write!(f, "snapshot.{:016x}.{:016x}", zxid.to_bits(), lineage.0),
            Self::Temporary(number) => write!(f, "tmp.{number:x}"),
        }
    }
}
