use zabra_base::{Epoch, Epochs, MyId, Zxid};
use zabra_storage::{Error, LogRead, Options, RealDisk, Store};

use crate::support::*;

#[test]
fn real_files_give_back_large_and_small_batches() {
    let dir = tempfile::tempdir().unwrap();
    let options = Options::new(dir.path().join("a/log"), dir.path().join("b"), MyId(1), FIRST_DISK);
    let mut written = batches(250);
    written[100].payload = vec![9; 5 << 20].into();
    let (mut store, _) = Store::open(RealDisk, options.clone(), &mut ()).unwrap();
    written.iter().for_each(|batch| store.append(batch).unwrap());
    take_snapshot(&mut store, zxid(50)).unwrap();
    assert_eq!(read_to_end(&mut store, zxid(2000), 1000).unwrap(), written[200..]);
    drop(store);

    let mut restored = Restored::default();
    let (mut store, _) = Store::open(RealDisk, options, &mut restored).unwrap();
    assert_eq!(
        restored,
        Restored { snapshot: Some((zxid(50), body(zxid(50)))), batches: written[5..].to_vec() }
    );
    assert_eq!(read_to_end(&mut store, Zxid::ZERO, 10_000).unwrap(), written);
}

#[test]
fn a_group_of_batches_and_a_change_of_epochs_each_take_one_write_and_one_sync() {
    let (disk, mut store) = filled(0);
    let before = disk.operations();
    batches(4).iter().for_each(|batch| store.append(batch).unwrap());
    store.sync().unwrap();
    assert_eq!(disk.operations() - before, 2);
    store.save_epochs(Epochs { accepted: Epoch(2), current: Epoch(1) }).unwrap();
    store.seal().unwrap();
    assert_eq!(disk.operations() - before, 4);
}

#[test]
fn small_syncs_overwrite_zeros_and_do_not_grow_the_file() {
    assert_eq!(filled(1).0.image()[&segment(1)].len(), filled(5).0.image()[&segment(1)].len());
}

#[test]
fn a_batch_that_does_not_continue_the_log_is_refused() {
    let (_, mut store) = filled(2);
    for (prev, last) in [(10, 30), (30, 40), (20, 20)] {
        let appended = store.append(&batch(zxid(prev), zxid(last), Vec::new()));
        assert!(matches!(appended, Err(Error::OutOfOrder { end, .. }) if end == zxid(20)));
    }
}

#[test]
fn a_reader_learns_where_its_history_parts_from_the_log() {
    let (_, mut store) = filled(20);
    assert_eq!(store.read_log(zxid(75), 1).unwrap(), LogRead::Unknown { before: zxid(70) });
    assert_eq!(store.read_log(zxid(999), 1).unwrap(), LogRead::Unknown { before: zxid(200) });
    assert_eq!(store.read_log(zxid(70), 1).unwrap(), LogRead::Batches(batches(8)[7..].to_vec()));
    assert_eq!(store.read_log(zxid(200), 1).unwrap(), LogRead::Batches(Vec::new()));
}

#[test]
fn truncation_neither_splits_a_batch_nor_undoes_a_snapshot() {
    let (disk, mut store) = filled(20);
    take_snapshot(&mut store, zxid(30)).unwrap();
    for after in [20, 45, 210] {
        assert!(matches!(store.truncate(zxid(after)), Err(Error::CannotTruncate(_))));
    }
    store.truncate(zxid(40)).unwrap();
    assert_eq!(files(&disk, "/log/zabra/log."), [segment(1)]);
}

#[test]
fn an_intact_record_behind_a_torn_one_never_comes_back() {
    let (disk, mut store) = filled(1);
    batches(3)[1..].iter().for_each(|batch| store.append(batch).unwrap());
    store.sync().unwrap();
    drop(store);
    edit(&disk, segment(1), |bytes| bytes[512..600].fill(0));

    let (mut store, opened, restored) = reopen(&disk);
    assert_eq!((opened.damage, restored.batches), (None, batches(1)));
    store.append(&batches(2)[1]).unwrap();
    store.sync().unwrap();
    drop(store);
    assert_eq!(reopen(&disk).2.batches, batches(2));
}

#[test]
fn a_failed_sync_names_the_file() {
    let (disk, mut store) = filled(0);
    store.append(&batches(1)[0]).unwrap();
    disk.fail_after(1);
    let expected = format!("cannot sync {:?}: the simulated disk failed", segment(1));
    assert_eq!(store.sync().unwrap_err().to_string(), expected);
}
