use std::ops::{BitAnd, BitOr};

use zabra_wire::{
    EventType,
    WatchKind::{self, Children, Data, Persistent, Recursive},
    WatchSelector,
};

/// A set of kinds of watch.
#[derive(Clone, Copy, Default)]
pub(super) struct Kinds(u8);

impl Kinds {
    pub const EACH: [WatchKind; 4] = [Data, Children, Persistent, Recursive];
    pub const ALL: Self = Self(0b1111);
    pub const ONE_SHOT: Self = Self(Self::of(Data).0 | Self::of(Children).0);

    pub const fn of(kind: WatchKind) -> Self {
        Self(1 << kind as u8)
    }

    /// The watches that an event fires on its own path.
    pub fn fired_by(event: EventType) -> Self {
        match event {
            EventType::Created | EventType::DataChanged => Self::ALL.without(Self::of(Children)),
            EventType::Deleted => Self::ALL,
            EventType::ChildrenChanged => Self::of(Children) | Self::of(Persistent),
        }
    }

    pub fn selected_by(selector: WatchSelector) -> Self {
        match selector {
            WatchSelector::Children => Self::of(Children),
            WatchSelector::Data => Self::of(Data),
            WatchSelector::Any => Self::ALL,
            WatchSelector::Persistent => Self::of(Persistent),
            WatchSelector::Recursive => Self::of(Recursive),
        }
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn contains(self, kind: WatchKind) -> bool {
        self.intersects(Self::of(kind))
    }

    pub fn intersects(self, other: Self) -> bool {
        !(self & other).is_empty()
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn iter(self) -> impl Iterator<Item = WatchKind> {
        Self::EACH.into_iter().filter(move |kind| self.contains(*kind))
    }
}

impl BitOr for Kinds {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Kinds {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}
