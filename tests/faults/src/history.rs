//! What clients saw of one znode, and whether a single copy of it could have shown them that.

use todc_utils::{
    linearizability::{
        WGLChecker,
        history::{Action, History},
    },
    specifications::Specification,
};
use zabra_wire::ANY_VERSION;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Znode {
    pub value: u64,
    pub version: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// A sync and then a read.
    Read(Znode),
    Write {
        value: u64,
        expected: i32,
        outcome: Outcome,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Version(i32),
    BadVersion,
    /// No answer came. The write may take effect at any later time, or never.
    Unknown,
}

/// The times are ticks of one counter that all clients share.
#[derive(Clone, Copy, Debug)]
pub struct Event {
    pub called: u64,
    pub returned: u64,
    pub operation: Operation,
}

impl Specification for Znode {
    type State = Self;
    type Operation = Operation;

    fn init() -> Self {
        Self::default()
    }

    fn apply(operation: &Operation, znode: &Self) -> (bool, Self) {
        match *operation {
            Operation::Read(seen) => (seen == *znode, *znode),
            Operation::Write { value, expected, outcome } => {
                let written = Self { value, version: znode.version + 1 };
                let (due, next) = if [ANY_VERSION, znode.version].contains(&expected) {
                    (Outcome::Version(written.version), written)
                } else {
                    (Outcome::BadVersion, *znode)
                };
                ([due, Outcome::Unknown].contains(&outcome), next)
            }
        }
    }
}

pub fn is_linearizable(events: &[Event]) -> bool {
    let mut actions = Vec::new();
    for (process, &Event { called, returned, operation }) in events.iter().enumerate() {
        let is_open = matches!(operation, Operation::Write { outcome: Outcome::Unknown, .. });
        actions.push((called, process, Action::Call(operation)));
        actions.push((if is_open { u64::MAX } else { returned }, process, Action::Response(operation)));
    }
    actions.sort_by_key(|(time, ..)| *time);
    let actions = actions.into_iter().map(|(_, process, action)| (process, action)).collect();
    events.is_empty() || WGLChecker::<Znode>::is_linearizable(History::from_actions(actions))
}

#[cfg(test)]
mod tests {
    use super::{Outcome::*, *};

    fn write(value: u64, expected: i32, outcome: Outcome) -> Operation {
        Operation::Write { value, expected, outcome }
    }

    fn read(value: u64, version: i32) -> Operation {
        Operation::Read(Znode { value, version })
    }

    fn in_turn(operations: &[Operation]) -> bool {
        let event =
            |(n, operation): (u64, &_)| Event { called: 2 * n, returned: 2 * n + 1, operation: *operation };
        is_linearizable(&(0..).zip(operations).map(event).collect::<Vec<_>>())
    }

    #[test]
    fn a_lost_write_is_rejected() {
        let (first, second) = (write(7, ANY_VERSION, Version(1)), write(8, ANY_VERSION, Version(2)));
        assert!(in_turn(&[first, second, read(8, 2)]));
        assert!(!in_turn(&[first, second, read(7, 1)]));
        assert!(!in_turn(&[first, second, write(9, ANY_VERSION, Version(2)), read(9, 2)]));
    }

    #[test]
    fn a_read_may_miss_only_a_write_that_it_overlaps() {
        let write = Event { called: 0, returned: 2, operation: write(7, 0, Version(1)) };
        let read_from = |called| Event { called, returned: 4, operation: read(0, 0) };
        assert!(is_linearizable(&[write, read_from(1)]));
        assert!(!is_linearizable(&[write, read_from(3)]));
    }

    #[test]
    fn an_unanswered_write_takes_effect_at_most_once() {
        let unanswered = write(7, ANY_VERSION, Unknown);
        assert!(in_turn(&[unanswered, read(0, 0)]));
        assert!(in_turn(&[unanswered, read(0, 0), read(7, 1)]));
        assert!(!in_turn(&[unanswered, read(7, 2)]));
        assert!(!in_turn(&[unanswered, read(7, 1), read(0, 0)]));
    }

    #[test]
    fn exactly_one_write_gets_a_version() {
        assert!(in_turn(&[write(7, 0, Version(1)), write(8, 0, BadVersion)]));
        assert!(!in_turn(&[write(7, 0, Version(1)), write(8, 0, Version(2))]));
        assert!(!in_turn(&[write(7, 0, BadVersion)]));
    }
}
