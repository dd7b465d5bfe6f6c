//! Runs random scripts, fails each at every disk operation in turn, and checks what comes back.

use fastrand::Rng;
use zabra_base::{Charter, DiskId, Epoch, Epochs, Zxid};
use zabra_storage::{MemoryDisk, Options, Result, Store};

use crate::support::*;

const SEEDS: u64 = 24;
const STEPS: u32 = 30;

#[derive(Clone, Debug, PartialEq, Eq)]
struct State {
    disk: DiskId,
    charter: Option<Charter>,
    epochs: Epochs,
    log: Restored,
}

/// The states that a crash may leave: the last one that was promised, and each later one.
struct Model(Vec<State>);

impl Model {
    fn latest(&self) -> &State {
        self.0.last().unwrap()
    }

    fn change(&mut self, change: impl FnOnce(&mut State)) {
        let mut state = self.latest().clone();
        change(&mut state);
        self.0.push(state);
    }

    fn promise(&mut self) {
        self.0.drain(..self.0.len() - 1);
    }
}

fn open(disk: &MemoryDisk, options: &Options) -> Result<(Store<MemoryDisk>, State)> {
    let mut log = Restored::default();
    let (store, opened) = Store::open(disk.clone(), options.clone(), &mut log)?;
    assert_eq!((opened.damage, opened.skipped_snapshots), (None, Vec::new()));
    Ok((store, State { disk: opened.disk, charter: opened.charter, epochs: opened.epochs, log }))
}

fn step(store: &mut Store<MemoryDisk>, model: &mut Model, rng: &mut Rng, number: u32) -> Result<()> {
    let log = model.latest().log.clone();
    let start = log.snapshot.as_ref().map_or(Zxid::ZERO, |(zxid, _)| *zxid);
    let kept = rng.usize(..=log.batches.len());
    let boundary = log.batches[..kept].last().map_or(start, |batch| batch.last);
    match rng.u32(..20) {
        0..=6 => {
            for _ in 0..rng.u32(1..4) {
                let (prev, payload) = (store.last_zxid(), vec![rng.u8(..); [0, 300, 900][rng.usize(..3)]]);
                let batch = batch(prev, prev.checked_add(1).unwrap(), payload);
                model.change(|state| state.log.batches.push(batch.clone()));
                store.append(&batch)?;
            }
            return Ok(());
        }
        7..=9 => store.sync()?,
        10 => store.seal()?,
        11 => assert_eq!(read_to_end(store, boundary, 1000)?, log.batches[kept..]),
        12 => {
            let epochs = Epochs { accepted: Epoch(number + 1), current: Epoch(number) };
            model.change(|state| state.epochs = epochs);
            store.save_epochs(epochs)?;
        }
        13 | 14 => {
            model.change(|state| state.log.batches.truncate(kept));
            store.truncate(boundary)?;
        }
        15 | 16 => {
            let batches = log.batches[kept..].to_vec();
            model
                .change(|state| state.log = Restored { snapshot: Some((boundary, body(boundary))), batches });
            take_snapshot(store, boundary)?;
        }
        17 => {
            let at = zxid(rng.u32(1..50));
            model
                .change(|state| state.log = Restored { snapshot: Some((at, body(at))), batches: Vec::new() });
            install(store, at, &snapshot_file(at))?;
        }
        18 => {
            store.sync()?;
            model.change(|state| state.charter = Some(charter(number.into())));
            store.save_charter(&charter(number.into()))?;
        }
        _ => {
            let disk = DiskId(100 + u64::from(number));
            model.change(|state| {
                (state.disk, state.epochs, state.log) = (disk, Epochs::default(), Restored::default())
            });
            store.discard(disk)?;
        }
    }
    model.promise();
    Ok(())
}

/// Says whether the script ended before the disk failed.
fn crash_after(seed: u64, operations: u64) -> bool {
    let (disk, mut script, mut faults) =
        (MemoryDisk::default(), Rng::with_seed(seed), Rng::with_seed(seed << 32 | operations));
    let mut options = Options { retained_snapshots: script.usize(1..3), ..options(FIRST_DISK) };
    if script.bool() {
        options.snapshot_dir = options.log_dir.clone();
    }
    let empty =
        State { disk: FIRST_DISK, charter: None, epochs: Epochs::default(), log: Restored::default() };
    let mut model = Model(vec![empty]);
    disk.fail_after(operations);
    let ended = open(&disk, &options)
        .and_then(|(mut store, _)| {
            (0..STEPS).try_for_each(|number| step(&mut store, &mut model, &mut script, number))
        })
        .inspect_err(|error| assert!(error.to_string().ends_with("the simulated disk failed"), "{error}"))
        .is_ok();

    // Recovery is interrupted too, and the process may die with or without the machine.
    let (mut store, recovered) = loop {
        if faults.bool() {
            disk.power_cut(faults.u64(..));
        }
        disk.fail_after(faults.u64(..40));
        if let Ok(opened) = open(&disk, &options) {
            break opened;
        }
        disk.stop_failing();
        if faults.u32(..4) == 0 {
            break open(&disk, &options).unwrap();
        }
    };
    disk.stop_failing();
    assert!(model.0.contains(&recovered), "seed {seed}, operation {operations}: {recovered:?}");

    // What start-up returned is a promise, and the store goes on from it.
    let mut model = Model(vec![recovered]);
    (STEPS..STEPS + faults.u32(..4))
        .for_each(|number| step(&mut store, &mut model, &mut faults, number).unwrap());
    drop(store);
    disk.power_cut(faults.u64(..));
    let (_, state) = open(&disk, &options).unwrap();
    assert!(model.0.contains(&state), "seed {seed}, operation {operations}, afterwards: {state:?}");
    assert!(disk.image().keys().all(|path| path.file_stem() != Some("tmp".as_ref())));
    ended
}

#[test]
fn a_crash_at_any_operation_keeps_every_promise_and_is_never_taken_for_damage() {
    for seed in 0..SEEDS {
        (0..).find(|&operations| crash_after(seed, operations));
    }
}
