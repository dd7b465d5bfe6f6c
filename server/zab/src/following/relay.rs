//! What a learner does for the Observers that it feeds, so that a write crosses to their zone once.

use std::mem;

use bytes::Bytes;
use zabra_base::Zxid;

use crate::{
    context::Context,
    learners::{Asker, Learners, answer},
};

/// The leader takes one confirmation at a time from a link, so this member's own and those of its
/// learners go together. Each asks once at a time, which bounds the lists.
#[derive(Debug)]
pub struct Relay {
    pub learners: Learners,
    waiting: Vec<Asker>,
    notes: Vec<u8>,
    asked: Vec<Asker>,
}

impl Relay {
    pub fn new(cx: &Context) -> Self {
        Self { learners: Learners::new(cx), waiting: Vec::new(), notes: Vec::new(), asked: Vec::new() }
    }

    pub fn confirm(&mut self, asker: Asker, note: &[u8]) {
        if !self.waiting.contains(&asker) {
            self.waiting.push(asker);
            self.notes.extend_from_slice(note);
        }
    }

    /// The note for the leader, if it is time to ask.
    pub fn ask(&mut self) -> Option<Bytes> {
        (self.asked.is_empty() && !self.waiting.is_empty()).then(|| {
            mem::swap(&mut self.asked, &mut self.waiting);
            mem::take(&mut self.notes).into()
        })
    }

    pub fn on_confirmed(&mut self, cx: &mut Context, zxid: Zxid) {
        cx.outputs.extend(self.asked.drain(..).map(|asker| answer(asker, zxid)));
    }
}
