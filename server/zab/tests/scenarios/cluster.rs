//! Members on a network without delay, which a script can cut.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    ops::{Index, IndexMut},
    time::{Duration, Instant},
};

use zabra_base::{Entries, MyId, Roster, WallTime};
use zabra_zab::{Input, Limits, LinkId, Output, Phase, Settings, Status, Timing, Zab};

use crate::machine::Machine;

pub const TIMING: Timing = Timing {
    election_timeout: Duration::from_secs(1),
    sync_limit: Duration::from_secs(10),
    init_limit: Duration::from_secs(20),
};

pub struct Cluster {
    pub now: Instant,
    machines: BTreeMap<u64, Machine>,
    /// The (from, to) pairs on which signals are lost and link messages wait.
    cuts: BTreeSet<(u64, u64)>,
    /// For each end of a link, the other end.
    links: BTreeMap<(u64, LinkId), (u64, LinkId)>,
    in_flight: VecDeque<(u64, u64, Input)>,
    accepted_links: u64,
}

pub fn roster(voters: &[u64], observers: &[u64]) -> Roster {
    let line = |role| move |id| format!("server.{id}=host{id}:2888:3888:{role}\n");
    let lines = voters.iter().map(line("participant")).chain(observers.iter().map(line("observer")));
    lines.collect::<String>().parse().unwrap()
}

impl Cluster {
    /// The listed members, none of them started.
    pub fn listing(listed: &Roster) -> Self {
        let mut cluster = Self {
            now: Instant::now(),
            machines: BTreeMap::new(),
            cuts: BTreeSet::new(),
            links: BTreeMap::new(),
            in_flight: VecDeque::new(),
            accepted_links: 0,
        };
        listed.0.keys().for_each(|id| cluster.add(id.0, listed));
        cluster
    }

    /// Voters 1 to `count`, led by the last.
    pub fn of(count: u64) -> Self {
        let ids: Vec<_> = (1..=count).collect();
        let mut cluster = Self::listing(&roster(&ids, &[]));
        cluster.start(&ids);
        assert_eq!(cluster.leaders(), [count]);
        cluster
    }

    pub fn add(&mut self, id: u64, listed: &Roster) {
        let listed = Some(listed.clone());
        let settings = Settings {
            me: MyId(id),
            listed,
            zone: None,
            timing: TIMING,
            limits: Limits::default(),
            seed: id,
        };
        self.machines.insert(id, Machine::new(settings));
    }

    pub fn start(&mut self, ids: &[u64]) {
        let now = self.now;
        ids.iter().for_each(|&id| self[id].start(now));
        self.settle();
    }

    /// Ends the processes. Their peers see the links reset.
    pub fn crash(&mut self, ids: &[u64]) {
        for &id in ids {
            self[id].crash();
            self.in_flight.retain(|(from, to, _)| id != *from && id != *to);
            for end in self.links.keys().copied().filter(|end| end.0 == id).collect::<Vec<_>>() {
                self.close(end);
            }
        }
        self.settle();
    }

    pub fn cut(&mut self, from: u64, to: u64) {
        self.cuts.insert((from, to));
    }

    pub fn isolate(&mut self, id: u64) {
        let others = self.machines.keys().filter(|&&other| other != id);
        self.cuts.extend(others.flat_map(|&other| [(id, other), (other, id)]));
    }

    pub fn heal(&mut self) {
        self.cuts.clear();
        self.settle();
    }

    pub fn zab(&mut self, id: u64) -> &mut Zab {
        self[id].zab.as_mut().expect("the member runs")
    }

    pub fn status(&self, id: u64) -> Status {
        self[id].zab.as_ref().expect("the member runs").status()
    }

    pub fn leaders(&self) -> Vec<u64> {
        let running = self.machines.iter().filter(|(_, machine)| machine.zab.is_some()).map(|(&id, _)| id);
        running.filter(|&id| self.status(id).phase == Phase::Leading).collect()
    }

    pub fn voters(&self, according_to: u64) -> Vec<u64> {
        self.status(according_to).membership.voters().map(|voter| voter.id.0).collect()
    }

    pub fn submit(&mut self, id: u64, entry: &str) {
        let mut entries = Entries::default();
        entries.push_with(|out| out.extend(entry.as_bytes()));
        self.zab(id).submit(entries.into_bytes());
        self.settle();
    }

    pub fn run_for(&mut self, millis: u64) {
        for _ in 0..millis / 10 {
            self.now += Duration::from_millis(10);
            self.settle();
        }
    }

    /// Runs until nothing more happens without time passing.
    pub fn settle(&mut self) {
        let ids: Vec<_> = self.machines.keys().copied().collect();
        while ids.iter().map(|&id| self.step(id)).fold(false, |any, acted| any | acted) | self.deliver() {}
    }

    /// Gives one member one turn. Says whether it did anything.
    pub fn step(&mut self, id: u64) -> bool {
        let now = self.now;
        let machine = &mut self[id];
        let written = machine.write();
        let acted = machine.apply() | !written.is_empty();
        let Some(zab) = &mut machine.zab else { return false };
        written.into_iter().for_each(|input| zab.handle(input, now));
        let committed = zab.log().committed();
        zab.advance(now, WallTime(0));
        let acted = acted | (zab.log().committed() != committed);
        let outputs: Vec<_> = std::iter::from_fn(|| zab.poll_output()).collect();
        let acted = acted | !outputs.is_empty();
        outputs.into_iter().for_each(|output| self.carry_out(id, output));
        acted
    }

    fn carry_out(&mut self, id: u64, output: Output) {
        match output {
            Output::Signal(envelope, _) if self.cuts.contains(&(id, envelope.to.0)) => {}
            Output::Signal(envelope, signal) => self.send(id, envelope.to.0, Input::Signal(envelope, signal)),
            Output::Dial(link, hello) if self[hello.envelope.to.0].zab.is_none() => {
                self.send(id, id, Input::LinkClosed(link));
            }
            Output::Dial(link, hello) => {
                self.accepted_links += 1;
                let far = (hello.envelope.to.0, LinkId::Accepted(self.accepted_links));
                self.links.extend([((id, link), far), (far, (id, link))]);
                self.send(id, far.0, Input::LinkAccepted(far.1, hello));
            }
            Output::ToLeader(link, message) => {
                self.send_on((id, link), |far| Input::FromLearner(far, message))
            }
            Output::ToLearner(link, message) => {
                self.send_on((id, link), |far| Input::FromLeader(far, message))
            }
            Output::Close(link) => self.close((id, link)),
            Output::Write(write) => self[id].unwritten.push_back(write),
            Output::Read(link, read) => self.send(id, id, Input::Read(link, self[id].read(read))),
            Output::Confirmed(zxid) => self[id].confirmed.push(zxid),
            Output::Discard => self[id].discarded = true,
            Output::Note(_) | Output::Checkpoint(..) => {}
        }
    }

    fn send(&mut self, from: u64, to: u64, input: Input) {
        self.in_flight.push_back((from, to, input));
    }

    fn send_on(&mut self, end: (u64, LinkId), input: impl FnOnce(LinkId) -> Input) {
        if let Some(&(to, far)) = self.links.get(&end) {
            self.send(end.0, to, input(far));
        }
    }

    fn close(&mut self, end: (u64, LinkId)) {
        self.send_on(end, Input::LinkClosed);
        if let Some(far) = self.links.remove(&end) {
            self.links.remove(&far);
        }
    }

    pub fn deliver(&mut self) -> bool {
        let (waiting, arriving): (VecDeque<_>, _) =
            self.in_flight.drain(..).partition(|(from, to, _)| self.cuts.contains(&(*from, *to)));
        self.in_flight = waiting;
        let any = !arriving.is_empty();
        for (_, to, input) in arriving {
            if let Some(zab) = self.machines.get_mut(&to).and_then(|machine| machine.zab.as_mut()) {
                zab.handle(input, self.now);
            }
        }
        any
    }
}

impl Index<u64> for Cluster {
    type Output = Machine;

    fn index(&self, id: u64) -> &Machine {
        &self.machines[&id]
    }
}

impl IndexMut<u64> for Cluster {
    fn index_mut(&mut self, id: u64) -> &mut Machine {
        self.machines.get_mut(&id).expect("a listed member")
    }
}
