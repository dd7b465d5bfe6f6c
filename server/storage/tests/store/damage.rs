use std::{io::Write, path::Path};

use zabra_base::{Epochs, Zxid};
use zabra_storage::{Damage, Disk, DiskFile, Error, Fault, LogRead, MemoryDisk, Opened};

use crate::support::*;

/// Checks all that damage implies, and returns it.
fn damage(disk: &MemoryDisk) -> Damage {
    let before = disk.image();
    let (mut store, opened, restored) = reopen(disk);
    let Opened { disk: FRESH_DISK, damage: Some(damage), .. } = opened else { panic!("{opened:?}") };
    assert_eq!((opened.charter, opened.epochs), (Some(charter(7)), Epochs::default()));
    assert_eq!(restored, Restored::default());
    assert_eq!(read_to_end(&mut store, Zxid::ZERO, 1).unwrap(), []);
    store.seal().unwrap();
    assert_eq!(disk.image(), before);
    damage
}

#[test]
fn no_flipped_bit_in_a_sealed_store_goes_unnoticed() {
    let (disk, mut store) = filled(15);
    install(&mut store, zxid(10), &snapshot_file(zxid(10))).unwrap();
    batches(15)[1..].iter().for_each(|batch| store.append(batch).unwrap());
    take_snapshot(&mut store, zxid(70)).unwrap();
    store.seal().unwrap();
    drop(store);
    let (image, mut damaged) = (disk.image(), 0);
    for seed in 0..2000 {
        disk.roll_back(Path::new("/"), &image);
        let (file, offset) = disk.rot(seed).unwrap();
        let (_, opened, restored) = reopen(&disk);
        if let Some(damage) = opened.damage {
            assert!(damage.file == file && damage.offset <= offset, "{damage} for {file:?} at {offset}");
            assert_eq!(opened.charter, Some(charter(7)));
            damaged += 1;
        } else {
            let (at, bytes) = restored.snapshot.unwrap();
            assert_eq!(bytes, body(at));
            assert_eq!(restored.batches, batches(15)[at.counter() as usize / 10..], "{file:?} at {offset}");
        }
    }
    assert!(damaged > 500, "only {damaged} flips hit something that matters");
}

#[test]
fn without_a_seal_a_later_record_tells_damage_from_a_torn_tail() {
    let (disk, _) = filled(3);
    edit(&disk, segment(1), |bytes| bytes[410..600].fill(0));
    assert_eq!(damage(&disk), Damage { file: segment(1), offset: 408, fault: Fault::BadBytes });
}

#[test]
fn a_sealed_log_that_was_cut_short_is_damaged() {
    let (disk, mut store) = filled(3);
    store.seal().unwrap();
    drop(store);
    edit(&disk, segment(1), |bytes| bytes.truncate(408));
    assert_eq!(damage(&disk).offset, 408);
}

#[test]
fn a_missing_segment_is_named() {
    for sequence in [2, 3] {
        let (disk, _) = filled(15);
        disk.remove(&segment(sequence)).unwrap();
        assert_eq!(damage(&disk), Damage { file: segment(sequence), offset: 0, fault: Fault::Missing });
    }
    let (disk, _) = filled(15);
    disk.remove(&segment(1)).unwrap();
    assert_eq!(damage(&disk).fault, Fault::NoSnapshot(zxid(60)));
}

#[test]
fn either_directory_emptied_is_damage() {
    for dir in ["/log", "/snapshots"].map(Path::new) {
        let (disk, _) = filled(2);
        disk.wipe(dir);
        assert_eq!(
            damage(&disk),
            Damage { file: dir.join("zabra/identity"), offset: 0, fault: Fault::Missing }
        );
    }
}

#[test]
fn a_log_directory_that_is_behind_its_snapshots_is_damaged() {
    let (disk, mut store) = filled(2);
    let earlier = disk.image();
    store.append(&batches(3)[2]).unwrap();
    take_snapshot(&mut store, zxid(30)).unwrap();
    drop(store);
    disk.roll_back(Path::new("/log"), &earlier);
    assert_eq!(damage(&disk).fault, Fault::SnapshotOutsideLog(zxid(30)));
}

#[test]
fn an_older_snapshot_stands_in_for_a_damaged_one() {
    let (disk, mut store) = filled(15);
    [70, 130].into_iter().for_each(|at| take_snapshot(&mut store, zxid(at)).unwrap());
    drop(store);
    let [older, newer] = &files(&disk, "/snapshots/zabra/snapshot.")[..] else { panic!() };
    edit(&disk, newer, |bytes| bytes.truncate(bytes.len() - 8));
    let (_, opened, restored) = reopen(&disk);
    assert_eq!((opened.damage, &opened.skipped_snapshots[0].file), (None, newer));
    assert_eq!((restored.snapshot.unwrap().0, &restored.batches[..]), (zxid(70), &batches(15)[7..]));

    edit(&disk, older, |bytes| bytes[100] ^= 1);
    assert_eq!(&damage(&disk).file, older);
}

#[test]
fn the_first_write_sets_aside_the_latest_damaged_files() {
    let (disk, _) = filled(15);
    for _ in 0..2 {
        edit(&disk, segment(1), |bytes| bytes[0] ^= 1);
        let before = disk.image();
        let (mut store, ..) = reopen(&disk);
        store.append(&batches(1)[0]).unwrap();
        store.sync().unwrap();
        drop(store);

        let mut aside = disk.image();
        aside.retain(|path, _| path.parent().unwrap().ends_with("damaged"));
        let current = before.into_iter().filter(|(path, _)| path.parent().unwrap().ends_with("zabra"));
        let moved = |path: &Path| path.with_file_name("damaged").join(path.file_name().unwrap());
        assert_eq!(aside, current.map(|(path, bytes)| (moved(&path), bytes)).collect());
        let (_, opened, restored) = reopen(&disk);
        assert_eq!((opened.damage, opened.charter, restored.batches), (None, Some(charter(7)), batches(1)));
    }
}

#[test]
fn damage_met_by_a_reader_is_an_error_unless_a_snapshot_covers_it() {
    let (disk, mut store) = filled(15);
    take_snapshot(&mut store, zxid(70)).unwrap();
    for sequence in [1, 2] {
        disk.open(&segment(sequence)).unwrap().write_at(1000, b"rot").unwrap();
    }
    assert_eq!(store.read_log(zxid(10), 9999).unwrap(), LogRead::Purged);
    assert!(matches!(store.read_log(zxid(70), 9999), Err(Error::Damaged(_))));
}

#[test]
fn a_snapshot_that_has_rotted_is_not_sent() {
    for at in [10, 30, 70_000, 150_000, 150_058] {
        let (disk, mut store) = filled(3);
        take_snapshot(&mut store, zxid(10)).unwrap();
        let mut writer = store.begin_snapshot(zxid(30)).unwrap();
        writer.write_all(&[1; 150_000]).unwrap();
        store.record_snapshot(writer.finish().unwrap()).unwrap();
        let mut is_sent = || {
            let mut offsets = (0..store.newest_snapshot().unwrap().size).step_by(9000);
            offsets.all(|offset| store.read_snapshot(zxid(30), offset, 9000).unwrap().is_some())
        };
        assert!(is_sent());
        let [older, newer] = &files(&disk, "/snapshots/zabra/snapshot.")[..] else { panic!() };
        disk.open(newer).unwrap().write_at(at, b"x").unwrap();
        assert!(!is_sent(), "rot at {at}");
        assert_eq!(store.newest_snapshot().unwrap().zxid, zxid(10));

        disk.remove(older).unwrap();
        assert!(matches!(store.read_snapshot(zxid(10), 0, 1), Err(Error::Damaged(_))));
    }
}

#[test]
fn a_segment_that_starts_after_its_successor_is_not_part_of_the_log() {
    let (disk, mut store) = filled(15);
    take_snapshot(&mut store, zxid(130)).unwrap();
    drop(store);
    edit(&disk, segment(2), |bytes| {
        bytes[24..32].copy_from_slice(&zxid(1000).to_bits().to_le_bytes());
        let checksum = crc32fast::hash(&bytes[..32]);
        bytes[32..36].copy_from_slice(&checksum.to_le_bytes());
    });
    let (store, opened, restored) = reopen(&disk);
    assert_eq!((opened.damage, store.log_start()), (None, zxid(120)));
    assert_eq!(restored.batches, batches(15)[13..]);
}
