//! Writes a store, damages it, and starts from what is left.

#![no_main]

use std::io::Write;

use arbitrary::{Result, Unstructured};
use zabra_base::{Batch, BatchKind, Charter, EnsembleId, WallTime, Zxid};
use zabra_fuzz::disk::{self, Restored, options};
use zabra_storage::{LogRead, MemoryDisk, Store};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    run(&mut Unstructured::new(bytes)).ok();
});

fn run(input: &mut Unstructured) -> Result<()> {
    let disk = MemoryDisk::default();
    let (history, sealed) = write_history(&disk, input)?;
    disk::assert_forgery_is_exact(&disk);
    let forged = input.arbitrary()?;
    for _ in 0..input.int_in_range(1..=3)? {
        disk::damage(&disk, forged, input)?;
    }

    let mut restored = Restored::default();
    let Ok((mut store, opened)) = Store::open(disk.clone(), options(), &mut restored) else { return Ok(()) };
    let from = restored.snapshot.as_ref().map_or(Zxid::ZERO, |(zxid, _)| *zxid);
    assert_eq!(end_of(from, &restored.batches), store.last_zxid());
    restored.batches.iter().for_each(|batch| batch.entries().for_each(drop));
    if !forged && opened.damage.is_none() {
        let known = history.iter().skip_while(|batch| batch.last <= from);
        assert!(known.take(restored.batches.len()).eq(&restored.batches), "damage has changed a batch");
        assert!(store.last_zxid() >= sealed, "a sealed batch is gone, and no damage was reported");
    }
    for after in history.iter().map(|batch| batch.prev) {
        if let Ok(LogRead::Batches(batches)) = store.read_log(after, 300) {
            end_of(after, &batches);
        }
    }

    let Some(batch) = next_batch(store.last_zxid(), input)? else { return Ok(()) };
    store.append(&batch).and_then(|()| store.sync()).unwrap();
    drop(store);
    restored.batches.push(batch);
    let mut again = Restored::default();
    Store::open(disk, options(), &mut again).unwrap();
    assert_eq!(again, restored, "a second start disagrees with the first");
    Ok(())
}

/// Returns the batches of the log, and how far they were sealed.
fn write_history(disk: &MemoryDisk, input: &mut Unstructured) -> Result<(Vec<Batch>, Zxid)> {
    let (mut store, _) = Store::open(disk.clone(), options(), &mut ()).unwrap();
    let (mut history, mut sealed) = (Vec::<Batch>::new(), Zxid::ZERO);
    for _ in 0..input.int_in_range(0..=24)? {
        match input.int_in_range(0..=9)? {
            0 => store.sync().unwrap(),
            1 => sealed = store.seal().map(|()| store.last_zxid()).unwrap(),
            2 if history.last().is_some_and(|last| store.truncate(last.prev).is_ok()) => {
                history.pop();
                sealed = sealed.min(store.last_zxid());
            }
            3 if !history.is_empty() => {
                let mut writer = store.begin_snapshot(store.last_zxid()).unwrap();
                writer.write_all(b"a tree").unwrap();
                drop(store.record_snapshot(writer.finish().unwrap()).unwrap());
            }
            4 => {
                store.save_charter(&Charter { ensemble: EnsembleId(1), membership: "seats".into() }).unwrap()
            }
            _ => {
                let batch = next_batch(store.last_zxid(), input)?.unwrap();
                store.append(&batch).unwrap();
                history.push(batch);
            }
        }
    }
    store.sync().unwrap();
    Ok((history, sealed))
}

fn next_batch(prev: Zxid, input: &mut Unstructured) -> Result<Option<Batch>> {
    let payload = vec![1; input.int_in_range(0..=40)?].into();
    let kind = *input.choose(&[BatchKind::Entries, BatchKind::Membership])?;
    Ok(prev.checked_add(2).map(|last| Batch {
        prev,
        last,
        committed: prev,
        time: WallTime(1),
        kind,
        payload,
    }))
}

/// Asserts that the batches continue the log from `start`.
fn end_of(start: Zxid, batches: &[Batch]) -> Zxid {
    batches.iter().fold(start, |end, batch| {
        assert!(batch.prev == end && batch.last > end, "{batch:?} does not follow {end}");
        batch.last
    })
}
