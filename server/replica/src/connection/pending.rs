//! A connection's requests that wait for the log, in the order in which they must be answered.

use std::{
    collections::VecDeque,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use bytes::Bytes;

use super::outbox::Label;
use crate::limits;

#[derive(Default)]
pub struct Pending {
    /// Each request, with its frame unless it is a write.
    requests: VecDeque<(Label, Option<Box<[u8]>>)>,
    reads: usize,
    /// The runs of entries that hold the unanswered writes, each with how many of them it holds.
    runs: VecDeque<(Bytes, usize)>,
    bytes: usize,
}

impl Pending {
    pub fn is_empty(&self) -> bool {
        self.requests.is_empty()
    }

    pub fn starts_with_read(&self) -> bool {
        self.requests.front().is_some_and(|(_, frame)| frame.is_some())
    }

    pub fn has_writes(&self) -> bool {
        self.requests.len() > self.reads
    }

    /// `unposted` is the size of the writes that are not yet part of a run.
    pub fn is_full(&self, unposted: usize, member_bytes: &AtomicUsize) -> bool {
        !self.is_empty()
            && (self.requests.len() >= limits::PENDING_REQUESTS
                || self.reads >= limits::PENDING_READS
                || self.bytes + unposted >= limits::PENDING_BYTES
                || member_bytes.load(Relaxed) >= limits::MEMBER_PENDING_BYTES)
    }

    pub fn push_read(&mut self, label: Label, frame: &[u8]) {
        self.reads += 1;
        self.bytes += frame.len();
        self.requests.push_back((label, Some(frame.into())));
    }

    pub fn push_write(&mut self, label: Label) {
        self.requests.push_back((label, None));
    }

    pub fn push_run(&mut self, run: Bytes, writes: usize, member_bytes: &AtomicUsize) {
        self.bytes += run.len();
        member_bytes.fetch_add(run.len(), Relaxed);
        self.runs.push_back((run, writes));
    }

    /// The oldest request, if it is a read.
    pub fn pop_read(&mut self) -> Option<(Label, Box<[u8]>)> {
        let (label, frame) = self.requests.pop_front_if(|(_, frame)| frame.is_some())?;
        let frame = frame?;
        self.reads -= 1;
        self.bytes -= frame.len();
        Some((label, frame))
    }

    /// The oldest request, if it is a write.
    pub fn pop_write(&mut self, member_bytes: &AtomicUsize) -> Option<Label> {
        let (label, _) = self.requests.pop_front_if(|(_, frame)| frame.is_none())?;
        self.runs.front_mut()?.1 -= 1;
        if let Some((run, _)) = self.runs.pop_front_if(|(_, unanswered)| *unanswered == 0) {
            self.bytes -= run.len();
            member_bytes.fetch_sub(run.len(), Relaxed);
        }
        Some(label)
    }

    pub fn runs(&self) -> impl Iterator<Item = Bytes> + '_ {
        self.runs.iter().map(|(run, _)| run.clone())
    }

    pub fn abandon(&mut self, member_bytes: &AtomicUsize) {
        member_bytes.fetch_sub(self.runs.iter().map(|(run, _)| run.len()).sum(), Relaxed);
        *self = Self::default();
    }
}
