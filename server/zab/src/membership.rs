//! Who votes.

use std::collections::BTreeMap;

use bytes::Bytes;
use zabra_base::{DiskId, MyId, Roster, Server};

/// A member together with its disks. Promises are kept on disk, so only this pair can hold a vote.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Identity {
    pub id: MyId,
    pub disk: DiskId,
}

/// One vote. It has the address too, because a voter may have left the roster already.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Seat {
    pub disk: DiskId,
    pub server: Server,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Membership(pub BTreeMap<MyId, Seat>);

impl Membership {
    pub fn voters(&self) -> impl Iterator<Item = Identity> + '_ {
        self.0.iter().map(|(&id, seat)| Identity { id, disk: seat.disk })
    }

    pub fn seats(&self, member: Identity) -> bool {
        self.0.get(&member.id).is_some_and(|seat| seat.disk == member.disk)
    }

    /// Whether more than half of the voters agree.
    pub fn is_quorum(&self, mut agrees: impl FnMut(Identity) -> bool) -> bool {
        self.voters().filter(|&voter| agrees(voter)).count() > self.0.len() / 2
    }

    /// The highest mark that a quorum has reached.
    pub fn quorum_mark<T: Ord>(&self, mark: impl FnMut(Identity) -> Option<T>) -> Option<T> {
        let mut marks: Vec<T> = self.voters().filter_map(mark).collect();
        marks.sort_unstable();
        marks.into_iter().rev().nth(self.0.len() / 2)
    }

    pub fn roster(&self) -> Roster {
        Roster(self.0.iter().map(|(&id, seat)| (id, seat.server.clone())).collect())
    }

    /// One line for each seat: the disk id in hex, a space, and the `server.N=` line.
    pub fn encode(&self) -> Bytes {
        let line = |(id, seat): (&MyId, &Seat)| format!("{} server.{id}={}\n", seat.disk, seat.server);
        self.0.iter().map(line).collect::<String>().into()
    }

    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let seat = |line: &str| {
            let (disk, server) = line.split_once(' ')?;
            let (id, server) = Roster::parse_line(server).ok()?;
            Some((id, Seat { disk: DiskId(u64::from_str_radix(disk, 16).ok()?), server }))
        };
        str::from_utf8(bytes).ok()?.lines().map(seat).collect::<Option<_>>().map(Self)
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    /// Voters whose disk ids equal their myids.
    pub fn seats(ids: &[u64]) -> Membership {
        let seat = |id| Seat { disk: DiskId(id), server: format!("host{id}:2888:3888").parse().unwrap() };
        Membership(ids.iter().map(|&id| (MyId(id), seat(id))).collect())
    }

    #[test]
    fn half_is_not_a_quorum() {
        assert!(!seats(&[1, 2, 3, 4]).is_quorum(|voter| voter.id.0 <= 2));
        assert!(seats(&[1, 2, 3, 4]).is_quorum(|voter| voter.id.0 <= 3));
        assert!(!seats(&[]).is_quorum(|_| true));
    }

    #[test]
    fn the_quorum_mark_counts_silent_voters_as_behind() {
        let five = seats(&[1, 2, 3, 4, 5]);
        assert_eq!(five.quorum_mark(|voter| Some(voter.id.0)), Some(3));
        assert_eq!(five.quorum_mark(|voter| (voter.id.0 != 5).then_some(voter.id.0)), Some(2));
        assert_eq!(five.quorum_mark(|voter| (voter.id.0 > 3).then_some(voter.id.0)), None);
    }

    #[test]
    fn the_encoding_round_trips() {
        assert_eq!(Membership::decode(&seats(&[1, 20]).encode()), Some(seats(&[1, 20])));
        assert_eq!(Membership::decode(b"nonsense"), None);
    }
}
