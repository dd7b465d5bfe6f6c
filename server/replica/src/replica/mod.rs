//! The replica: it carries connections' writes to the log, and the log to the tree.

mod admission;
mod apply;
mod audit;
mod clients;
mod control;
mod digests;
mod duties;
mod expiry;
mod meter;
mod renewals;
mod sessions;
mod snapshots;

use std::{
    collections::{BTreeSet, VecDeque},
    mem,
    sync::Arc,
    task::Waker,
    time::{Duration, Instant},
};

use bytes::Bytes;
use rand::{Rng, SeedableRng, rngs::StdRng};
use zabra_base::{DiskId, MyId, Server, WallTime};
use zabra_monitor::Metrics;
use zabra_storage::Damage;
use zabra_tree::{Changes, Token, Tree};
use zabra_wire::SessionId;
use zabra_zab::{
    DiskWrite, Envelope, Hello, Identity, Input, LinkId, Output, Problem, Route, Signal, ToLeader, ToLearner,
    Zab,
};

use crate::{DiskEvent, DiskJob, Recovered, Settings, Shared, disk::empty_tree};
use admission::{Drain, Service};
use clients::Clients;
pub use control::RosterOutcome;
use digests::{Digests, Mismatch};
use duties::Duties;
use meter::Meter;
use renewals::Renewals;
use snapshots::Snapshots;

/// What the driver must do, in order.
pub enum Action {
    Signal(Envelope, Signal),
    Dial(LinkId, Hello),
    ToLeader(LinkId, ToLeader),
    ToLearner(LinkId, ToLearner),
    Close(LinkId),
    Disk(DiskJob),
    /// Where the replicated state says that members are. It also comes when the voters change.
    Addresses(Vec<(MyId, Server)>),
    Roster(Token, RosterOutcome),
    /// Freeing a large tree takes long.
    Free(Box<Tree>),
}

pub struct Replica {
    shared: Arc<Shared>,
    zab: Zab,
    /// The route on which this member's unanswered writes were last sent.
    route: Option<Route>,
    service: Service,
    has_served: bool,
    drain: Option<Drain>,
    damage: Option<Damage>,
    clients: Clients,
    renewals: Renewals,
    /// Present on the leader.
    duties: Option<Duties>,
    snapshots: Snapshots,
    digests: Digests,
    meter: Meter,
    /// The addresses and voters that the driver was last told of.
    published: (Vec<(MyId, Server)>, Vec<Identity>),
    roster_requests: BTreeSet<Token>,
    /// The sessions whose `reconfig` is not answered yet, and until when at most.
    reconfigs: Vec<(SessionId, Instant)>,
    next_review: Instant,
    rng: StdRng,
    actions: VecDeque<Action>,
    /// Reused for each entry.
    changes: Changes,
    reply: Vec<u8>,
}

impl Replica {
    pub fn new(settings: Settings, metrics: Arc<Metrics>, recovered: Recovered, now: Instant) -> Self {
        let mut rng = StdRng::from_seed(settings.seed);
        let mut zab = Zab::new(settings.zab(rng.random()), recovered.stored, now);
        zab.set_roster(recovered.tree.roster().clone());
        let mut snapshots = Snapshots::default();
        snapshots.note(0, recovered.replayed_bytes);
        let shared = Arc::new(Shared::new(settings, metrics, recovered.tree));
        let mut replica = Self {
            clients: Clients::new(shared.clone()),
            shared,
            zab,
            route: None,
            service: Service::Holding { since: now },
            has_served: false,
            drain: None,
            damage: recovered.damage,
            renewals: Renewals::default(),
            duties: None,
            snapshots,
            digests: Digests::default(),
            meter: Meter::new(now),
            published: Default::default(),
            roster_requests: BTreeSet::new(),
            reconfigs: Vec::new(),
            next_review: now,
            rng,
            actions: VecDeque::new(),
            changes: Changes::default(),
            reply: Vec::new(),
        };
        replica.publish_addresses();
        replica
    }

    pub fn shared(&self) -> &Arc<Shared> {
        &self.shared
    }

    pub fn on_peer(&mut self, input: Input, now: Instant) {
        self.zab.handle(input, now);
    }

    pub fn on_disk(&mut self, event: DiskEvent, now: Instant) {
        match event {
            DiskEvent::Zab(input) => self.zab.handle(input, now),
            DiskEvent::SnapshotRecorded => self.snapshots.finish(),
            DiskEvent::Installed(tree, membership) => {
                tracing::info!(zxid = %tree.zxid(), "installed the leader's snapshot");
                self.zab.handle(Input::SnapshotInstalled(tree.zxid(), membership), now);
                self.replace_tree(*tree);
            }
            DiskEvent::Discarded(stored) => {
                self.zab = Zab::new(self.shared.settings.zab(self.rng.random()), stored, now);
                self.replace_tree(empty_tree());
                self.published = Default::default();
            }
        }
    }

    /// Says whether connections have left work. If not, `waker` is woken when they do.
    pub fn poll_connections(&self, waker: &Waker) -> bool {
        self.shared.inbox.lock().poll(waker)
    }

    /// Does all that is due. Call it after each run of events, and by [`Self::deadline`].
    pub fn advance(&mut self, now: Instant, time: WallTime) {
        loop {
            self.zab.advance(now, time);
            self.take_outputs(now);
            let applied = self.apply_committed(now, time);
            self.follow_route(now);
            if now >= self.next_review || self.zab.phase() != self.meter.phase().0 {
                self.review(now, time);
            }
            if applied {
                self.snapshot_if_due();
            }
            self.read_mail();
            if !self.zab.has_work() {
                break;
            }
        }
        while let Some(group) = self.renewals.pop_confirmed(self.zab.log().delivered()) {
            group.iter().for_each(|(connection, _)| self.clients.touch(connection).confirm_renewal());
        }
        self.answer_reconfigs(now);
        self.clients.sweep_watches();
        self.clients.wake_touched();
    }

    pub fn deadline(&self, now: Instant) -> Instant {
        if self.clients.has_unswept_watches() {
            return now + Duration::from_millis(1);
        }
        self.zab.deadline().min(self.next_review)
    }

    pub fn poll_action(&mut self) -> Option<Action> {
        self.actions.pop_front()
    }

    fn take_outputs(&mut self, now: Instant) {
        let metrics = &self.shared.metrics;
        while let Some(output) = self.zab.poll_output() {
            let action = match output {
                Output::Signal(envelope, signal) => Action::Signal(envelope, signal),
                Output::Dial(link, hello) => Action::Dial(link, hello),
                Output::ToLeader(link, message) => Action::ToLeader(link, message),
                Output::ToLearner(link, message) => {
                    meter::sent(metrics, &message);
                    Action::ToLearner(link, message)
                }
                Output::Close(link) => Action::Close(link),
                Output::Write(write) => {
                    if let DiskWrite::Append(batch) = &write {
                        self.meter.appended(metrics, batch, now);
                    }
                    Action::Disk(DiskJob::Write(write))
                }
                Output::Read(link, read) => Action::Disk(DiskJob::Read(link, read)),
                Output::Discard => Action::Disk(DiskJob::Discard(DiskId(self.rng.random()))),
                Output::Note(note) => {
                    if let Some(duties) = &mut self.duties {
                        renewals::sessions_in(&note).for_each(|session| duties.expiry.renew(session, now));
                    }
                    continue;
                }
                Output::Confirmed(zxid) => {
                    self.renewals.answer(zxid);
                    continue;
                }
                Output::Checkpoint(from, checkpoint) => {
                    self.digests.hear(from, checkpoint, self.zab.log().membership());
                    continue;
                }
            };
            self.actions.push_back(action);
        }
    }

    /// When the way to the leader changes, whatever is unanswered is sent again. The tree takes each
    /// write of a connection once and in order, so it does no harm if the first copy arrived too.
    fn follow_route(&mut self, now: Instant) {
        let route = self.zab.route();
        if mem::replace(&mut self.route, route) == route {
            return;
        }
        self.renewals.restart();
        self.clients.refuse_attaching();
        let unknown = mem::take(&mut self.roster_requests).into_iter();
        self.actions.extend(unknown.map(|token| Action::Roster(token, RosterOutcome::Unknown)));
        self.duties = matches!(route, Some(Route::Leading(_)))
            .then(|| Duties::new(&self.shared.state.read().tree, &self.shared.settings, now));
        self.next_review = now;
        if route.is_none() {
            return self.set_service(Service::Holding { since: now });
        }
        self.set_service(Service::Serving);
        (self.has_served, self.damage) = (true, None);
        self.submit(self.clients.unanswered_writes());
    }

    fn read_mail(&mut self) {
        let mail = self.shared.inbox.lock().take();
        if !mail.disconnected.is_empty() {
            let mut state = self.shared.state.write();
            mail.disconnected.iter().for_each(|&id| self.clients.on_disconnected(&mut state, id));
        }
        self.clients.waiting.extend(mail.handshakes);
        self.renewals.add(mail.renewals);
        let (mut runs, attachments) = (mail.writes, self.admit());
        // Without a route the writes stay with their connections, until there is one.
        if self.route.is_some() {
            runs.extend((!attachments.is_empty()).then(|| attachments.into_bytes()));
            self.submit(runs);
            if let Some(note) = self.renewals.ask() {
                self.zab.confirm(note);
            }
        }
    }

    fn submit(&mut self, runs: Vec<Bytes>) {
        runs.into_iter().for_each(|run| self.zab.submit(run));
    }

    /// What needs looking at only now and then.
    fn review(&mut self, now: Instant, time: WallTime) {
        let shared = self.shared.clone();
        self.next_review = now + shared.settings.config.timing.election_timeout / 10;
        let status = self.zab.status();
        self.meter.observe(&shared.metrics, &status, now);
        // A new leader needs a few heartbeats to learn, and to say, who keeps up.
        let is_early = self.time_in_phase(now) < shared.settings.config.timing.election_timeout / 2;
        let presumed = status.membership.voters().map(|voter| voter.id).filter(|_| is_early);
        *shared.caught_up.lock() = status.caught_up.iter().copied().chain(presumed).collect();
        self.publish_addresses();
        self.review_service(now);
        self.continue_drain(now);
        self.compare_digests(now);
        if let Some(duties) = &mut self.duties {
            let entries = duties.due(&shared.state.read().tree, &self.zab, &shared.settings, now, time);
            if !entries.is_empty() {
                self.zab.submit(entries.into_bytes());
            }
        }
    }

    fn publish_addresses(&mut self) {
        let mut servers = self.zab.log().membership().roster().0;
        servers.extend(self.shared.state.read().tree.roster().0.clone());
        let addresses: Vec<_> = servers.into_iter().collect();
        let known = (addresses.clone(), self.zab.log().membership().voters().collect());
        if known != self.published {
            self.published = known;
            self.actions.push_front(Action::Addresses(addresses));
        }
    }

    fn compare_digests(&mut self, now: Instant) {
        let Some(mismatch) = self.digests.judge(self.zab.log().membership()) else { return };
        self.shared.metrics.digest_mismatches.increment();
        match mismatch {
            Mismatch::Outvoted(zxid) => {
                self.zab.distrust(Problem::Contradicted(zxid));
                self.follow_route(now);
                self.set_service(Service::Refusing);
            }
            Mismatch::With(peer, zxid) if self.meter.may_warn(now) => {
                tracing::error!(%peer, %zxid, "this member and another have different data at the same zxid");
            }
            Mismatch::With(..) => {}
        }
    }

    fn snapshot_if_due(&mut self) {
        let tree = &self.shared.state.read().tree;
        if self.snapshots.begin(tree, &self.shared.settings) {
            let membership = self.zab.log().delivered_membership().clone();
            self.actions.push_back(Action::Disk(DiskJob::BeginSnapshot(tree.freeze(), membership)));
        }
    }

    /// Connections cannot stay: the replies and watch events for the entries in between are unknown.
    fn replace_tree(&mut self, tree: Tree) {
        self.zab.set_roster(tree.roster().clone());
        let mut state = self.shared.state.write();
        self.clients.close_all(&mut state);
        self.actions.push_back(Action::Free(Box::new(mem::replace(&mut state.tree, tree))));
        self.snapshots.reset();
        self.digests = Digests::default();
    }
}
