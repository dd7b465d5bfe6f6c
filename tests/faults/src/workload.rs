//! Clients on every member that contend for one znode at a time.

use std::{
    collections::BTreeMap,
    io,
    net::SocketAddr,
    sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
    thread,
    time::Duration,
};

use anyhow::{Result, anyhow, ensure};
use parking_lot::Mutex;
use zabra_wire::{ANY_VERSION, Create, CreateMode, ErrorCode, List, Op, Request, Write};

use crate::{
    client::Client,
    ensemble::Ensemble,
    history::{Event, Operation, Outcome, Znode, is_linearizable},
    system::eventually,
};

const ZNODES: u64 = 4000;
/// The checker's time grows quickly with a history's length, so the clients move on after so many ticks.
const TICKS_PER_ZNODE: u64 = 300;
const LONGEST_PAUSE_MICROS: u64 = 10_000;
const RECONNECT_PAUSE: Duration = Duration::from_millis(50);
const WRITES_THAT_SHOW_PROGRESS: u64 = 20;
/// A writer blocks as soon as its member is cut off. A reader goes on asking it, and would see stale data.
const ROLES: [Role; 3] = [Role::Reader, Role::Writer, Role::Writer];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Reader,
    Writer,
}

#[derive(Default)]
pub struct Workload {
    clock: AtomicU64,
    acknowledged: AtomicU64,
    is_over: AtomicBool,
    histories: Mutex<BTreeMap<u64, Vec<Event>>>,
}

impl Workload {
    /// Runs clients during `faults`, heals the ensemble, reads what each member holds, and checks it all.
    pub fn check(
        ensemble: &mut Ensemble,
        faults: impl FnOnce(&mut Ensemble, &Self) -> Result<()>,
    ) -> Result<()> {
        create_znodes(&mut ensemble.members[0].wait_until_serving()?)?;
        let workload = &Self::default();
        thread::scope(|scope| {
            let places =
                ensemble.members.iter().flat_map(|member| ROLES.map(|role| (member.address(), role)));
            let clients: Vec<_> =
                places.map(|(at, role)| scope.spawn(move || workload.client(at, role))).collect();
            let outcome = workload.wait_for_writes().and_then(|()| faults(ensemble, workload));
            workload.is_over.store(true, SeqCst);
            clients
                .into_iter()
                .try_for_each(|client| client.join().map_err(|_| anyhow!("a client panicked"))?)?;
            outcome
        })?;
        ensemble.heal()?;
        let used: Vec<_> = workload.histories.lock().keys().copied().collect();
        for member in &ensemble.members {
            let mut client = member.wait_until_serving()?;
            used.iter().try_for_each(|znode| workload.read(&mut client, *znode).map(drop))?;
        }
        workload.judge()
    }

    /// Waits until more writes have been acknowledged than can have been in flight.
    pub fn wait_for_writes(&self) -> Result<()> {
        let goal = self.acknowledged.load(SeqCst) + WRITES_THAT_SHOW_PROGRESS;
        eventually(|| {
            ensure!(self.acknowledged.load(SeqCst) >= goal, "writes have stopped");
            Ok(())
        })
    }

    fn client(&self, address: SocketAddr, role: Role) -> Result<()> {
        while !self.is_over.load(SeqCst) {
            match Client::connect(address).and_then(|mut client| self.session(&mut client, role)) {
                Err(error) if error.is::<io::Error>() => thread::sleep(RECONNECT_PAUSE),
                outcome => outcome?,
            }
        }
        Ok(())
    }

    fn session(&self, client: &mut Client, role: Role) -> Result<()> {
        while !self.is_over.load(SeqCst) {
            let znode = self.clock.load(SeqCst) / TICKS_PER_ZNODE % ZNODES;
            if role == Role::Writer && fastrand::bool() {
                self.write(client, znode, ANY_VERSION)?;
            } else {
                let seen = self.read(client, znode)?;
                if role == Role::Writer {
                    self.write(client, znode, seen.version)?;
                }
            }
            thread::sleep(Duration::from_micros(fastrand::u64(..LONGEST_PAUSE_MICROS)));
        }
        Ok(())
    }

    fn read(&self, client: &mut Client, znode: u64) -> Result<Znode> {
        let called = self.tick();
        let (data, stat) = client.sync_and_get(&path(znode))?;
        let seen = Znode { value: u64::from_be_bytes(data[..].try_into()?), version: stat.version };
        self.record(znode, called, Operation::Read(seen));
        Ok(seen)
    }

    fn write(&self, client: &mut Client, znode: u64, expected: i32) -> Result<()> {
        let called = self.tick();
        let record =
            |outcome| self.record(znode, called, Operation::Write { value: called, expected, outcome });
        match client.set(&path(znode), &called.to_be_bytes(), expected) {
            Ok(stat) => {
                record(Outcome::Version(stat.version));
                self.acknowledged.fetch_add(1, SeqCst);
            }
            Err(error) if error.downcast_ref() == Some(&ErrorCode::BadVersion) => record(Outcome::BadVersion),
            Err(error) => {
                record(Outcome::Unknown);
                return Err(error);
            }
        }
        Ok(())
    }

    /// Never zero, so that it serves as a new value too.
    fn tick(&self) -> u64 {
        self.clock.fetch_add(1, SeqCst) + 1
    }

    fn record(&self, znode: u64, called: u64, operation: Operation) {
        let event = Event { called, returned: self.tick(), operation };
        self.histories.lock().entry(znode).or_default().push(event);
    }

    fn judge(&self) -> Result<()> {
        let histories = self.histories.lock();
        for (znode, events) in histories.iter() {
            let listing = || events.iter().map(|event| format!("\n{event:?}")).collect::<String>();
            ensure!(
                is_linearizable(events),
                "the history of {} is not linearizable:{}",
                path(*znode),
                listing()
            );
        }
        let events = || histories.values().flatten();
        let unanswered =
            events().filter(|it| matches!(it.operation, Operation::Write { outcome: Outcome::Unknown, .. }));
        println!(
            "{} operations are linearizable, with {} writes acknowledged and {} unanswered",
            events().count(),
            self.acknowledged.load(SeqCst),
            unanswered.count()
        );
        Ok(())
    }
}

fn path(znode: u64) -> String {
    format!("/{znode}")
}

fn create_znodes(client: &mut Client) -> Result<()> {
    let (paths, zero): (Vec<_>, _) = ((0..ZNODES).map(path).collect(), 0_u64.to_be_bytes());
    let creates: Vec<_> = paths
        .iter()
        .map(|path| Op::Create(Create::new(path.as_bytes(), &zero, CreateMode::Persistent)))
        .collect();
    client.call(Request::Write(Write::Multi(List::new(&creates)))).map(drop)
}
