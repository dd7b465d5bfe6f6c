//! The machines and clients of one run, and the loop that hands them their events.

use std::time::Duration;

use zabra_base::MyId;
use zabra_zab::{Membership, Phase, Seat};

use crate::{
    Count,
    agenda::Event,
    client::Client,
    env::{Env, trace},
    faults::Faults,
    machine::Machine,
    plan::server,
    violation::{Checked, ensure},
};

/// A run that takes more is in a loop in which hardly any time passes.
const MAX_EVENTS: u64 = 2_000_000;

/// How often a goal is looked at, and a founding permit shown.
const STEP: Duration = Duration::from_millis(100);

pub struct World {
    pub env: Env,
    pub machines: Vec<Machine>,
    pub clients: Vec<Client>,
    pub faults: Faults,
}

impl World {
    pub fn new(seed: u64, is_tracing: bool) -> Self {
        let mut env = Env::new(seed, is_tracing);
        trace!(env, "{:?}", env.plan);
        let machines = env.plan.ids().map(Machine::new).collect();
        env.plan.ids().for_each(|id| env.schedule_within(STEP, Event::Start(id)));
        env.schedule_within(env.plan.fault_interval, Event::Prelude);
        let clients = (0..env.plan.clients).map(|index| Client::new(index, &mut env)).collect();
        Self { faults: Faults::new(&mut env.rng), env, machines, clients }
    }

    pub fn machine(&self, id: MyId) -> &Machine {
        &self.machines[id.0 as usize - 1]
    }

    pub fn machine_mut(&mut self, id: MyId) -> (&mut Machine, &mut Env) {
        (&mut self.machines[id.0 as usize - 1], &mut self.env)
    }

    /// The established leader of the latest epoch.
    pub fn leader(&self) -> Option<MyId> {
        let leading =
            self.machines.iter().filter_map(Machine::status).filter(|it| it.phase == Phase::Leading);
        leading.max_by_key(|status| status.epoch).map(|status| status.me.id)
    }

    /// Says whether the goal was reached within the limit.
    pub fn run_until(&mut self, limit: Duration, goal: impl Fn(&Self) -> bool) -> Checked<bool> {
        let deadline = self.env.now() + limit;
        while !goal(self) {
            if self.env.now() >= deadline {
                return Ok(false);
            }
            self.permit_founding();
            let pause = deadline.min(self.env.now() + STEP);
            while let Some(event) = self.env.agenda.next_before(pause) {
                self.handle(event)?;
            }
        }
        Ok(true)
    }

    pub fn run_for(&mut self, duration: Duration) -> Checked {
        self.run_until(duration, |_| false).map(drop)
    }

    fn handle(&mut self, event: Event) -> Checked {
        self.env.tally.note(Count::Events);
        ensure!(self.env.tally.get(Count::Events) < MAX_EVENTS, Progress, "the members are in a busy loop");
        match event {
            Event::Process(process, stimulus) => {
                let epoch = self.env.oracle.head().epoch();
                let (machine, env) = self.machine_mut(process.member);
                machine.handle(env, process, stimulus)?;
                // The last leader may not know yet that it is out of date.
                if self.env.is_stormy && self.env.oracle.head().epoch() != epoch {
                    self.hurry_clients();
                }
            }
            Event::ClientTimer(client) => self.clients[client].on_timer(&mut self.env),
            Event::ToClient(socket, packet) => {
                self.clients[socket.client].on_packet(&mut self.env, socket, packet)?;
            }
            Event::Start(id) if self.must_wait_to_start(id) => {
                self.env.schedule_within(STEP, Event::Start(id))
            }
            Event::Start(id) => {
                let may_fail = self.unrepaired_rollback().is_none();
                let (machine, env) = self.machine_mut(id);
                if may_fail && machine.process.is_none() && env.mishap(0.05) {
                    machine.fail_disk_soon(env);
                }
                machine.start(env)?;
            }
            Event::Prelude | Event::Fault | Event::Ambush(_) if !self.env.is_stormy => {}
            Event::Prelude => {
                self.hurry_clients();
                self.env.schedule_within(self.env.plan.write_time(), Event::Fault);
                self.env.schedule_within(self.env.plan.fault_interval, Event::Prelude);
            }
            Event::Fault => self.inject_random_fault(),
            Event::Ambush(id) => self.ambush(id),
        }
        Ok(())
    }

    pub fn hurry_clients(&mut self) {
        self.clients.iter_mut().for_each(|client| client.hurry(&mut self.env));
    }

    /// Does what the operator does: once the founders' disks are known, it names them to the first.
    fn permit_founding(&mut self) {
        if !self.env.plan.is_managed || !self.env.oracle.seats.0.is_empty() {
            return;
        }
        let seat = |machine: &Machine| {
            Some((machine.id, Seat { disk: machine.hardware.disk_id?, server: server(machine.id, true) }))
        };
        let founders = self.machines[..self.env.plan.founders as usize].iter().map(seat);
        if let Some(founders) = founders.collect::<Option<_>>().map(Membership)
            && let Some(process) = &mut self.machines[0].process
            && process.replica.found(&founders).is_ok()
        {
            let now = self.env.now();
            process.wake_at(&mut self.env, now);
        }
    }
}
