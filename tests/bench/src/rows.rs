//! What is measured, and Zabra's target for each.

use clap::ValueEnum;
use rustix::process::Signal;

use crate::load::{Load, Requests};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Row {
    Set,
    Get,
    Mixed,
    Create,
    Multi,
    Children,
    SetLarge,
    Sessions,
    GetLone,
    SetLone,
    MixedWide,
    Watches,
    IdleMemory,
    Memory,
    Start,
    Restart,
    Sigterm,
    Sigkill,
    Sigstop,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    PerSecond,
    Mebibytes,
    Milliseconds,
}

#[derive(Clone, Copy)]
pub enum Target {
    /// So many times better than Apache's better setting.
    Times(f64),
    AtMost(f64),
}

pub struct Description {
    pub title: String,
    pub unit: Unit,
    pub target: Target,
}

impl Row {
    pub fn all() -> impl Iterator<Item = Self> {
        Self::value_variants().iter().copied()
    }

    pub fn describe(self, znodes: usize) -> Description {
        use {Target::*, Unit::*};
        let znodes = crate::report::number(znodes as f64);
        let (title, unit, target) = match self {
            Self::Set => ("setData, 30 x 32", PerSecond, Times(5.0)),
            Self::Get => ("getData, 30 x 32", PerSecond, Times(5.0)),
            Self::Mixed => ("90% get, 10% set, 30 x 32", PerSecond, Times(5.0)),
            Self::Create => (&*format!("create sequential, 30 x 32, {znodes} znodes"), PerSecond, Times(8.0)),
            Self::Multi => ("multi of 10 sets, 30 x 32", PerSecond, Times(5.0)),
            Self::Children => ("getChildren of 1,000, 30 x 4", PerSecond, Times(3.0)),
            Self::SetLarge => ("setData of 100 KB, 6 x 4", PerSecond, Times(2.0)),
            Self::Sessions => ("connect, create ephemeral, close, 12 at once", PerSecond, Times(2.0)),
            Self::GetLone => ("getData, 1 x 1", PerSecond, Times(2.3)),
            Self::SetLone => ("setData, 1 x 1, on a follower", PerSecond, Times(1.3)),
            Self::MixedWide => ("90% get, 10% set, 300 x 1", PerSecond, Times(1.5)),
            Self::Watches => ("watch events, one write to 2,000 sessions", PerSecond, Times(1.3)),
            Self::IdleMemory => ("memory of an idle member", Mebibytes, AtMost(15.0)),
            Self::Memory => (&*format!("memory of a member, {znodes} znodes"), Mebibytes, Times(3.0)),
            Self::Start => ("three members from start to serving", Milliseconds, Times(10.0)),
            Self::Restart => (&*format!("restart of a follower, {znodes} znodes"), Milliseconds, Times(5.0)),
            Self::Sigterm => ("gap in writes, leader gets SIGTERM", Milliseconds, Times(40.0)),
            Self::Sigkill => ("gap in writes, leader gets SIGKILL", Milliseconds, Times(10.0)),
            Self::Sigstop => ("gap in writes, leader gets SIGSTOP", Milliseconds, Times(7.0)),
        };
        Description { title: title.into(), unit, target }
    }

    /// The load of a row that runs for a set time on a small tree.
    pub fn timed_load(self) -> Option<Load> {
        let pipelined = |requests, connections, depth| Some(Load::Pipelined { requests, connections, depth });
        match self {
            Self::Set => pipelined(Requests::Set, 30, 32),
            Self::Get => pipelined(Requests::Get, 30, 32),
            Self::Mixed => pipelined(Requests::Mixed, 30, 32),
            Self::Multi => pipelined(Requests::Multi, 30, 32),
            Self::Children => pipelined(Requests::Children, 30, 4),
            Self::SetLarge => pipelined(Requests::SetLarge, 6, 4),
            Self::Sessions => Some(Load::Sessions { at_once: 12 }),
            Self::GetLone => pipelined(Requests::Get, 1, 1),
            Self::SetLone => pipelined(Requests::Set, 1, 1),
            Self::MixedWide => pipelined(Requests::Mixed, 300, 1),
            Self::Watches => Some(Load::Watches { sessions: 2000 }),
            _ => None,
        }
    }

    /// What the leader gets, in a row about failover.
    pub fn signal(self) -> Option<Signal> {
        match self {
            Self::Sigterm => Some(Signal::TERM),
            Self::Sigkill => Some(Signal::KILL),
            Self::Sigstop => Some(Signal::STOP),
            _ => None,
        }
    }
}
