//! Tells a voter from a second process with its myid, whose greetings would divert the voter's signals.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use zabra_base::{DiskId, MyId};
use zabra_zab::{Identity, Membership};

pub struct Seats {
    pub own_disk: DiskId,
    holders: BTreeMap<MyId, Holder>,
}

struct Holder {
    disk: DiskId,
    /// Which process last greeted with that disk, and when.
    greeted: Option<(u64, Instant)>,
}

impl Seats {
    pub fn new(own_disk: DiskId) -> Self {
        Self { own_disk, holders: BTreeMap::new() }
    }

    pub fn update(&mut self, own_disk: DiskId, voters: &Membership) {
        self.own_disk = own_disk;
        self.holders.retain(|&id, holder| voters.seats(Identity { id, disk: holder.disk }));
        for Identity { id, disk } in voters.voters() {
            self.holders.entry(id).or_insert(Holder { disk, greeted: None });
        }
    }

    /// Other disks under a voter's myid are its replacement, unless the voter greeted within `silence`.
    pub fn admit(&mut self, sender: Identity, incarnation: u64, now: Instant, silence: Duration) -> bool {
        let Some(holder) = self.holders.get_mut(&sender.id) else { return true };
        if holder.disk == sender.disk {
            holder.greeted = Some((incarnation, now));
        }
        holder.greeted.is_none_or(|(greeter, at)| greeter == incarnation || now >= at + silence)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_disks_are_admitted_only_once_the_voter_has_fallen_silent() {
        let (start, silence) = (Instant::now(), Duration::from_secs(2));
        let [voter, other] = [2, 9].map(|disk| Identity { id: MyId(2), disk: DiskId(disk) });
        let mut seats = Seats::new(DiskId(1));
        seats.update(DiskId(1), &Membership::decode(b"2 server.2=b:1:2\n").unwrap());
        assert!(seats.admit(voter, 100, start, silence));
        assert!(!seats.admit(other, 200, start + silence / 2, silence));
        assert!(seats.admit(other, 100, start + silence / 2, silence), "the same process, after a discard");
        assert!(seats.admit(other, 200, start + silence, silence));
    }
}
