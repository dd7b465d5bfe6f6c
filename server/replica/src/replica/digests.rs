//! Compares this member's tree with the voters' trees.

use std::collections::{BTreeMap, VecDeque};

use zabra_base::{Batch, MyId, Zxid};
use zabra_zab::{Checkpoint, Identity, Membership};

/// The first batch in each such span of the leader's clock is a checkpoint, on every member alike.
const SPAN_MS: i64 = 2000;
const KEPT: usize = 256;

#[derive(Default)]
pub struct Digests {
    own: VecDeque<Checkpoint>,
    last_span: Option<i64>,
    /// The latest from each voter.
    theirs: BTreeMap<MyId, (Identity, Checkpoint)>,
    is_unjudged: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mismatch {
    /// A quorum agrees on another digest, so this member is the one that is wrong.
    Outvoted(Zxid),
    With(MyId, Zxid),
}

impl Digests {
    pub fn recent(&self) -> Vec<(Zxid, u64)> {
        self.own.iter().map(|checkpoint| (checkpoint.zxid, checkpoint.digest)).collect()
    }

    /// Returns a checkpoint to announce, if this batch is one.
    pub fn note(&mut self, batch: &Batch, digest: impl FnOnce() -> u64) -> Option<Checkpoint> {
        let span = batch.time.0.div_euclid(SPAN_MS);
        if self.last_span.replace(span) == Some(span) {
            return None;
        }
        let checkpoint = Checkpoint { zxid: batch.last, digest: digest() };
        if self.own.len() == KEPT {
            self.own.pop_front();
        }
        self.own.push_back(checkpoint);
        self.is_unjudged = true;
        Some(checkpoint)
    }

    pub fn hear(&mut self, from: Identity, checkpoint: Checkpoint, voters: &Membership) {
        if voters.seats(from) {
            self.theirs.insert(from.id, (from, checkpoint));
            self.is_unjudged = true;
        }
    }

    pub fn judge(&mut self, voters: &Membership) -> Option<Mismatch> {
        if !std::mem::take(&mut self.is_unjudged) {
            return None;
        }
        let differs =
            |theirs: &Checkpoint| self.own.iter().any(|own| own.zxid == theirs.zxid && own != theirs);
        let mut differing = self.theirs.values().filter(|(_, theirs)| differs(theirs));
        let has_quorum = |theirs: Checkpoint| {
            voters.is_quorum(|voter| self.theirs.get(&voter.id) == Some(&(voter, theirs)))
        };
        match differing.clone().find(|(_, theirs)| has_quorum(*theirs)) {
            Some((_, theirs)) => Some(Mismatch::Outvoted(theirs.zxid)),
            None => differing.next().map(|(from, theirs)| Mismatch::With(from.id, theirs.zxid)),
        }
    }
}

#[cfg(test)]
mod tests {
    use zabra_base::{BatchKind, WallTime};

    use super::*;

    #[test]
    fn only_a_quorum_that_agrees_with_itself_outvotes_a_member() {
        let voters = Membership::decode(b"1 server.1=a:1:2\n2 server.2=b:1:2\n3 server.3=c:1:2\n").unwrap();
        let [_, second, third] = voters.voters().collect::<Vec<_>>()[..] else { panic!("three voters") };
        let zxid = Zxid::from_bits(9);
        let (prev, committed, payload) = Default::default();
        let batch =
            Batch { prev, last: zxid, committed, time: WallTime(0), kind: BatchKind::Entries, payload };
        let mut digests = Digests::default();
        digests.note(&batch, || 1);

        digests.hear(second, Checkpoint { zxid, digest: 1 }, &voters);
        assert_eq!(digests.judge(&voters), None);
        digests.hear(second, Checkpoint { zxid, digest: 2 }, &voters);
        digests.hear(third, Checkpoint { zxid, digest: 3 }, &voters);
        assert_eq!(digests.judge(&voters), Some(Mismatch::With(second.id, zxid)));
        digests.hear(third, Checkpoint { zxid, digest: 2 }, &voters);
        assert_eq!(digests.judge(&voters), Some(Mismatch::Outvoted(zxid)));
    }
}
