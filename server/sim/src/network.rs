//! The paths between members. Signals may be lost or overtake each other. A link keeps its order:
//! it stalls in a partition, and loses messages only by closing.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};

use zabra_base::MyId;
use zabra_zab::{Envelope, Hello, Input, LinkId, Signal};

use crate::{
    agenda::{Event, Stimulus},
    env::Env,
    plan::ELECTION_TIMEOUT,
};

/// One run of a member's process. Nothing that was sent to it reaches the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ProcessId {
    pub member: MyId,
    pub run: u32,
}

/// One connection of a client.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SocketId {
    pub client: usize,
    pub serial: u32,
}

pub enum Packet {
    Open,
    Bytes(Vec<u8>),
    Closed,
}

type End = (ProcessId, LinkId);

/// One direction of a link.
struct Pipe {
    far: End,
    last_arrival: Instant,
}

#[derive(Default)]
pub struct Network {
    pub listening: BTreeMap<MyId, ProcessId>,
    /// The members that clients try. If there are none, they try all.
    pub advertised: Vec<MyId>,
    /// Until when nothing passes from one member to another.
    cuts: BTreeMap<(MyId, MyId), Instant>,
    pipes: BTreeMap<End, Pipe>,
    /// Whose address each process has learnt.
    addresses: BTreeSet<(ProcessId, MyId)>,
    accepted_links: u64,
}

impl Network {
    pub fn cut(&mut self, from: MyId, to: MyId, until: Instant) {
        self.cuts.insert((from, to), until);
    }

    pub fn learn_address(&mut self, process: ProcessId, of: MyId) {
        self.addresses.insert((process, of));
    }

    /// Says whether the input still concerns the process, and forgets a link that it closes.
    pub fn admits(&mut self, process: ProcessId, from: MyId, input: &Input) -> bool {
        match *input {
            Input::LinkClosed(link) => self.pipes.remove(&(process, link)).is_some(),
            Input::FromLeader(link, _) | Input::FromLearner(link, _) => {
                self.pipes.contains_key(&(process, link))
            }
            Input::LinkAccepted(link, _) if !self.pipes.contains_key(&(process, link)) => false,
            _ => {
                self.learn_address(process, from);
                true
            }
        }
    }

    fn find(&self, from: ProcessId, to: MyId) -> Option<ProcessId> {
        self.listening.get(&to).copied().filter(|_| self.addresses.contains(&(from, to)))
    }

    fn ends(&self, matches: impl Fn(&End, &Pipe) -> bool) -> Vec<End> {
        self.pipes.iter().filter(|(end, pipe)| matches(end, pipe)).map(|(end, _)| *end).collect()
    }
}

impl Env {
    pub fn signal(&mut self, from: ProcessId, envelope: Envelope, signal: Signal) {
        let Some(to) = self.network.find(from, envelope.to) else { return };
        if self.clear_from(from.member, to.member) <= self.now() && !self.mishap(self.plan.signal_loss) {
            let latency = if self.mishap(0.01) { ELECTION_TIMEOUT * 2 } else { self.plan.latency };
            let arrival = Stimulus::Peer(from.member, Input::Signal(envelope, signal));
            self.schedule_within(latency, Event::Process(to, arrival));
        }
    }

    pub fn dial(&mut self, near: End, hello: Hello) {
        let last_arrival = self.now();
        let Some(leader) = self.network.find(near.0, hello.envelope.to) else {
            self.network.pipes.insert(near, Pipe { far: near, last_arrival });
            return self.report_closed(near, self.plan.latency);
        };
        self.network.accepted_links += 1;
        let far = (leader, LinkId::Accepted(self.network.accepted_links));
        self.network.pipes.insert(near, Pipe { far, last_arrival });
        self.network.pipes.insert(far, Pipe { far: near, last_arrival });
        self.send(near, |link| Input::LinkAccepted(link, hello));
    }

    pub fn send(&mut self, near: End, input: impl FnOnce(LinkId) -> Input) {
        let Some(&Pipe { far, last_arrival }) = self.network.pipes.get(&near).filter(|pipe| pipe.far != near)
        else {
            return;
        };
        let latency = if self.mishap(0.003) { ELECTION_TIMEOUT * 3 } else { self.plan.latency };
        let arrival =
            self.within(latency).max(last_arrival).max(self.clear_from(near.0.member, far.0.member));
        self.network.pipes.insert(near, Pipe { far, last_arrival: arrival });
        self.agenda.add(arrival, Event::Process(far.0, Stimulus::Peer(near.0.member, input(far.1))));
    }

    pub fn close(&mut self, near: End) {
        self.send(near, Input::LinkClosed);
        self.network.pipes.remove(&near);
    }

    /// The process is gone. If its machine has no power, nobody is told.
    pub fn disconnect(&mut self, process: ProcessId, has_power: bool) {
        self.network.listening.remove(&process.member);
        for end in self.network.ends(|end, _| end.0 == process) {
            if has_power {
                self.send(end, Input::LinkClosed);
            }
            self.network.pipes.remove(&end);
        }
    }

    /// Each end learns of the reset at its own time, and loses what arrives later.
    pub fn reset_links(&mut self, member: MyId) {
        for end in self.network.ends(|end, pipe| end.0.member == member || pipe.far.0.member == member) {
            self.report_closed(end, self.plan.latency * 4);
        }
    }

    /// Ends all partitions, and resets the links that are stalled.
    pub fn heal_network(&mut self) {
        self.network.cuts.clear();
        let horizon = self.now() + self.plan.latency;
        for end in self.network.ends(|_, pipe| pipe.last_arrival > horizon) {
            self.report_closed(end, self.plan.latency);
            self.report_closed(self.network.pipes[&end].far, self.plan.latency);
        }
    }

    fn report_closed(&mut self, (process, link): End, within: Duration) {
        let closed = Stimulus::Peer(process.member, Input::LinkClosed(link));
        self.schedule_within(within, Event::Process(process, closed));
    }

    fn clear_from(&self, from: MyId, to: MyId) -> Instant {
        self.network.cuts.get(&(from, to)).copied().unwrap_or(self.now())
    }
}
