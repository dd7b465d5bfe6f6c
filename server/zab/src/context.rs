//! What a member knows in every state.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    time::{Duration, Instant},
};

use zabra_base::{Batch, Charter, EnsembleId, Epochs, MyId, Roster};

use crate::{
    DiskWrite, Envelope, History, Identity, Log, Membership, Notice, Output, Problem, Settings, Signal,
    Stored, Timing, Witnessed,
    disk::{Disk, Ticket},
};

#[derive(Debug)]
pub struct Context {
    pub settings: Settings,
    pub me: Identity,
    pub now: Instant,
    pub charter: Option<Charter>,
    charter_written: Ticket,
    pub epochs: Epochs,
    pub log: Log,
    pub disk: Disk,
    /// The wanted members, as of the last applied entry. Empty until the first leader sets it.
    pub roster: Roster,
    /// Kept while there is a leader too, so that an election need not wait to hear them again.
    pub notices: BTreeMap<MyId, Heard<Notice>>,
    pub witnessed: Witnessed,
    pub problem: Option<Problem>,
    /// The process is ending, so the member does not stand for election.
    pub stopping: bool,
    pub rng: fastrand::Rng,
    pub outputs: VecDeque<Output>,
}

#[derive(Debug)]
pub struct Heard<T> {
    pub from: Identity,
    pub at: Instant,
    pub said: T,
}

impl Context {
    pub fn new(settings: Settings, stored: Stored, now: Instant) -> Self {
        let mut log = stored.log;
        log.found(stored.charter.as_ref().map(founders).unwrap_or_default());
        Self {
            me: Identity { id: settings.me, disk: stored.disk },
            now,
            charter: stored.charter,
            charter_written: Ticket::default(),
            epochs: stored.epochs,
            log,
            disk: Disk::new(now),
            roster: Roster::default(),
            notices: BTreeMap::new(),
            witnessed: Witnessed::new(),
            problem: None,
            stopping: false,
            rng: fastrand::Rng::with_seed(settings.seed),
            outputs: VecDeque::new(),
            settings,
        }
    }

    pub fn timing(&self) -> Timing {
        self.settings.timing
    }

    pub fn ensemble(&self) -> Option<EnsembleId> {
        self.charter.as_ref().map(|charter| charter.ensemble)
    }

    pub fn is_charter_durable(&self) -> bool {
        self.charter.is_some() && self.disk.has_done(self.charter_written)
    }

    /// A voter has none, nor has one that is to be: the leader must see their acks itself.
    pub fn zone(&self) -> Option<&str> {
        let votes = self.log.membership().0.contains_key(&self.me.id) || self.roster.is_voter(self.me.id);
        self.settings.zone.as_deref().filter(|_| !votes)
    }

    pub fn history(&self) -> History {
        History { epoch: self.epochs.current, last: self.log.last() }
    }

    pub fn has_passed(&self, since: Instant, duration: Duration) -> bool {
        self.now >= since + duration
    }

    /// The other members that vote or might, by any list that this one knows.
    pub fn possible_voters(&self) -> BTreeSet<MyId> {
        let seated = self.log.membership().voters().map(|voter| voter.id);
        let listed = self.settings.listed.iter().flat_map(Roster::voters);
        seated.chain(listed).chain(self.roster.voters()).filter(|&id| id != self.me.id).collect()
    }

    pub fn emit(&mut self, output: Output) {
        self.outputs.push_back(output);
    }

    pub fn envelope(&self, to: MyId) -> Envelope {
        Envelope { from: self.me, to, ensemble: self.ensemble() }
    }

    pub fn signal(&mut self, to: MyId, signal: Signal) {
        self.emit(Output::Signal(self.envelope(to), signal));
    }

    pub fn signal_all(&mut self, recipients: impl IntoIterator<Item = MyId>, signal: &Signal) {
        for to in recipients {
            self.signal(to, signal.clone());
        }
    }

    pub fn write(&mut self, write: DiskWrite) {
        let appended = if let DiskWrite::Append(batch) = &write { Some(batch.last) } else { None };
        self.disk.issue(appended, self.now);
        self.emit(Output::Write(write));
    }

    pub fn append(&mut self, batch: Batch) {
        self.log.append(batch.clone());
        self.write(DiskWrite::Append(batch));
    }

    pub fn save_epochs(&mut self, epochs: Epochs) {
        assert!(epochs.accepted >= self.epochs.accepted && epochs.current >= self.epochs.current);
        if epochs != self.epochs {
            self.epochs = epochs;
            self.write(DiskWrite::Epochs(epochs));
        }
    }

    pub fn save_charter(&mut self, charter: Charter) {
        self.log.found(founders(&charter));
        self.charter = Some(charter.clone());
        self.write(DiskWrite::Charter(charter));
        self.charter_written = self.disk.ticket();
    }

    /// Merges what a peer saw acknowledged, keeping only what concerns today's voters.
    pub fn witness(&mut self, seen: &Witnessed) {
        let latest = |disk| Some((disk, *self.witnessed.get(&disk).max(seen.get(&disk))?));
        self.witnessed = self.log.membership().voters().filter_map(|voter| latest(voter.disk)).collect();
    }
}

pub fn founders(charter: &Charter) -> Membership {
    Membership::decode(&charter.membership).unwrap_or_default()
}
