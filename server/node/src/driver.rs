//! The task that owns the replica: events in, actions out.

use std::{
    collections::HashMap,
    future::poll_fn,
    pin::pin,
    sync::Arc,
    task::Poll,
    time::{Instant, SystemTime},
};

use tokio::sync::{mpsc, oneshot, watch};
use zabra_base::{MyId, Roster, WallTime, Zxid};
use zabra_replica::{Action, DiskEvent, Replica, RosterOutcome};
use zabra_tree::Token;
use zabra_zab::{Declined, Hello, Input, LinkId};

use crate::{
    Error,
    disk::DiskThread,
    peers::{Dialler, Outgoing, Peers},
};

const QUEUE: usize = 1024;

pub enum Event {
    Peer(Input),
    LinkAccepted(LinkId, Box<Hello>, Outgoing),
    Disk(DiskEvent),
    Call(Box<dyn FnOnce(&mut Driver) + Send>),
    Failed(Error),
}

impl From<Input> for Event {
    fn from(input: Input) -> Self {
        Self::Peer(input)
    }
}

/// The way to the driver. Once that has ended, events are dropped and calls give `None`.
#[derive(Clone)]
pub struct Events(mpsc::Sender<Event>);

impl Events {
    pub fn channel() -> (Self, mpsc::Receiver<Event>) {
        let (sender, receiver) = mpsc::channel(QUEUE);
        (Self(sender), receiver)
    }

    pub async fn send(&self, event: impl Into<Event>) {
        let _ = self.0.send(event.into()).await;
    }

    pub fn send_blocking(&self, event: Event) {
        futures::executor::block_on(self.send(event));
    }

    pub async fn call<T: Send + 'static>(
        &self,
        call: impl FnOnce(&mut Driver) -> T + Send + 'static,
    ) -> Option<T> {
        let (answer, answered) = oneshot::channel();
        self.send(Event::Call(Box::new(move |driver| drop(answer.send(call(driver)))))).await;
        answered.await.ok()
    }

    pub fn call_blocking<T: Send + 'static>(
        &self,
        call: impl FnOnce(&mut Driver) -> T + Send + 'static,
    ) -> Option<T> {
        futures::executor::block_on(self.call(call))
    }
}

pub struct Driver {
    pub replica: Replica,
    pub dialler: Arc<Dialler>,
    peers: Peers,
    disk: DiskThread,
    ready: watch::Sender<bool>,
    roster_requests: HashMap<Token, oneshot::Sender<RosterOutcome>>,
}

pub fn wall_time() -> WallTime {
    let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    WallTime(since_1970.as_millis().try_into().unwrap_or(i64::MAX))
}

impl Driver {
    pub fn new(
        replica: Replica,
        dialler: Arc<Dialler>,
        events: Events,
        disk: DiskThread,
        ready: watch::Sender<bool>,
    ) -> Self {
        let peers = Peers::new(dialler.clone(), events);
        Self { replica, dialler, peers, disk, ready, roster_requests: HashMap::new() }
    }

    /// Returns when the member has retired, or cannot go on.
    pub async fn run(&mut self, mut queue: mpsc::Receiver<Event>) -> Result<(), Error> {
        let mut timer = pin!(tokio::time::sleep_until(Instant::now().into()));
        let mut events = Vec::new();
        loop {
            let now = Instant::now();
            for event in events.drain(..) {
                self.handle(event, now)?;
            }
            self.advance(now);
            if self.replica.has_retired(now) {
                return Ok(());
            }
            // Waking early does no harm, so the timer is seldom touched.
            let deadline = self.replica.deadline(now).into();
            if timer.is_elapsed() || deadline < timer.deadline() {
                timer.as_mut().reset(deadline);
            }
            tokio::task::coop::consume_budget().await;
            poll_fn(|cx| {
                let is_due = queue.poll_recv_many(cx, &mut events, QUEUE).is_ready()
                    || self.replica.poll_connections(cx.waker())
                    || timer.as_mut().poll(cx).is_ready();
                if is_due { Poll::Ready(()) } else { Poll::Pending }
            })
            .await;
        }
    }

    pub fn set_roster(
        &mut self,
        roster: Roster,
        expected: Zxid,
    ) -> Result<oneshot::Receiver<RosterOutcome>, Declined> {
        let (answer, answered) = oneshot::channel();
        self.roster_requests.insert(self.replica.set_roster(roster, expected)?, answer);
        Ok(answered)
    }

    pub fn myid(&self) -> MyId {
        self.dialler.me
    }

    fn handle(&mut self, event: Event, now: Instant) -> Result<(), Error> {
        match event {
            Event::Peer(input) => {
                if let Input::LinkClosed(link) = input {
                    self.peers.close(link);
                }
                self.replica.on_peer(input, now);
            }
            Event::LinkAccepted(link, hello, outgoing) => {
                self.peers.accepted(link, outgoing);
                self.replica.on_peer(Input::LinkAccepted(link, *hello), now);
            }
            Event::Disk(event) => self.replica.on_disk(event, now),
            Event::Call(call) => call(self),
            Event::Failed(error) => return Err(error),
        }
        Ok(())
    }

    fn advance(&mut self, now: Instant) {
        loop {
            self.replica.advance(now, wall_time());
            let mut has_lost_link = false;
            while let Some(action) = self.replica.poll_action() {
                if let Err(link) = self.carry_out(action) {
                    self.replica.on_peer(Input::LinkClosed(link), now);
                    has_lost_link = true;
                }
            }
            if !has_lost_link {
                break;
            }
        }
        if *self.ready.borrow() != self.replica.is_ready() {
            self.ready.send_replace(self.replica.is_ready());
        }
    }

    /// Fails with a link that could not take a message.
    fn carry_out(&mut self, action: Action) -> Result<(), LinkId> {
        match action {
            Action::Signal(envelope, signal) => self.peers.signal(envelope, signal),
            Action::Dial(link, hello) => self.peers.dial(link, hello),
            Action::ToLeader(link, message) => {
                self.peers.send_to_leader(link, message).then_some(()).ok_or(link)?
            }
            Action::ToLearner(link, message) => {
                self.peers.send_to_learner(link, message).then_some(()).ok_or(link)?
            }
            Action::Close(link) => self.peers.close(link),
            Action::Disk(job) => self.disk.send(job),
            Action::Addresses(servers) => {
                let status = self.replica.status();
                self.dialler.seats.lock().update(status.me.disk, &status.membership);
                for (id, server) in servers {
                    self.dialler.book.update(id, |known| known.replicated = Some(server));
                }
            }
            Action::Roster(token, outcome) => {
                let _ = self.roster_requests.remove(&token).map(|answer| answer.send(outcome));
            }
            Action::Free(tree) => drop(tokio::task::spawn_blocking(|| drop(tree))),
        }
        Ok(())
    }
}
