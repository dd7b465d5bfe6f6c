use std::fmt;

/// The reign of one leader.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Epoch(pub u32);

impl Epoch {
    /// Clients compare zxids as signed numbers, so the top bit stays clear.
    pub const MAX: Self = Self(i32::MAX as u32);

    /// The epoch after this one, unless they have run out.
    pub fn next(self) -> Option<Self> {
        (self < Self::MAX).then(|| Self(self.0 + 1))
    }
}

impl fmt::Display for Epoch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The place of an entry in the log: its epoch, then a counter that starts at 1 in each epoch.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Zxid(u64);

impl Zxid {
    /// The place before the first entry.
    pub const ZERO: Self = Self(0);

    pub const fn new(epoch: Epoch, counter: u32) -> Self {
        Self((epoch.0 as u64) << 32 | counter as u64)
    }

    pub const fn from_bits(bits: u64) -> Self {
        Self(bits)
    }

    pub const fn to_bits(self) -> u64 {
        self.0
    }

    pub const fn epoch(self) -> Epoch {
        Epoch((self.0 >> 32) as u32)
    }

    pub const fn counter(self) -> u32 {
        self.0 as u32
    }

    /// The zxid `entries` later in the same epoch, unless the counter ends first.
    pub fn checked_add(self, entries: u32) -> Option<Self> {
        Some(Self::new(self.epoch(), self.counter().checked_add(entries)?))
    }
}

impl fmt::Display for Zxid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}

impl fmt::Debug for Zxid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.epoch(), self.counter())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_counter_never_carries_into_the_epoch() {
        let zxid = Zxid::new(Epoch(1), u32::MAX - 1);
        assert_eq!(zxid.checked_add(1), Some(Zxid::from_bits(0x1_ffff_ffff)));
        assert_eq!(zxid.checked_add(2), None);
    }
}
