use std::io::{self, Write};

use zabra_base::{Batch, Zxid};
use zabra_storage::{Error, LogRead, Restore, Store};

use crate::support::*;

#[test]
fn purging_keeps_the_retained_snapshots_and_the_log_after_them() {
    let (disk, mut store) = filled(30);
    [70, 130, 250].into_iter().for_each(|at| take_snapshot(&mut store, zxid(at)).unwrap());
    assert_eq!(files(&disk, "/log/zabra/log."), [3, 4, 5].map(segment));
    assert_eq!(store.read_log(zxid(110), 1).unwrap(), LogRead::Purged);
    assert_eq!(store.read_snapshot(zxid(70), 0, 1).unwrap(), None);

    let (image, usage) = (disk.image(), store.usage());
    let size = |prefix| files(&disk, prefix).iter().map(|path| image[path].len() as u64).sum::<u64>();
    assert_eq!((usage.log, usage.snapshots), (size("/log/zabra/log."), size("/snapshots/zabra/snapshot.")));
    assert_eq!(usage.log_since_snapshot, 0);
    drop(store);
    assert_eq!(reopen(&disk).0.usage().log_since_snapshot, 5 * (64 + 304));
}

#[test]
fn a_snapshot_that_is_being_sent_outlasts_purges() {
    let (_, mut store) = filled(30);
    take_snapshot(&mut store, zxid(10)).unwrap();
    let mut file = Vec::new();
    for at in (100..).step_by(10) {
        let chunk = store.read_snapshot(zxid(10), file.len() as u64, 200).unwrap().unwrap();
        file.extend(chunk.bytes);
        take_snapshot(&mut store, zxid(at)).unwrap();
        if chunk.is_last {
            break;
        }
    }
    assert_eq!(file, snapshot_file(zxid(10)));
    assert_eq!(read_to_end(&mut store, zxid(10), 1).unwrap(), batches(30)[1..]);
    take_snapshot(&mut store, zxid(300)).unwrap();
    assert_eq!(store.read_log(zxid(10), 1).unwrap(), LogRead::Purged);
}

#[test]
fn a_corrupt_or_incomplete_transfer_changes_nothing_and_can_be_repeated() {
    let (disk, mut store) = filled(3);
    let (before, file) = (disk.image(), snapshot_file(zxid(500)));
    for at in 0..file.len() {
        let mut flipped = file.clone();
        flipped[at] ^= 1;
        for bad in [&flipped, &file[..at]] {
            assert!(matches!(install(&mut store, zxid(500), bad), Err(Error::Transfer(_))), "at {at}");
        }
    }
    assert!(matches!(install(&mut store, zxid(501), &file), Err(Error::Transfer(_))));
    assert!(matches!(store.receive_snapshot(zxid(500), 5, b"late"), Err(Error::Transfer(_))));
    assert_eq!(disk.image(), before);
    assert_eq!(install(&mut store, zxid(500), &file).unwrap().snapshot, Some((zxid(500), body(zxid(500)))));
}

#[test]
fn a_snapshot_that_an_install_or_a_discard_overtook_is_dropped() {
    for discard in [false, true] {
        let (disk, mut store) = filled(9);
        let writer = store.begin_snapshot(zxid(90)).unwrap();
        if discard {
            store.discard(FRESH_DISK).unwrap();
        } else {
            install(&mut store, zxid(20), &snapshot_file(zxid(20))).unwrap();
        }
        let before = (store.newest_snapshot(), files(&disk, "/snapshots/zabra/snapshot."));
        store.record_snapshot(writer.finish().unwrap()).unwrap();
        assert_eq!((store.newest_snapshot(), files(&disk, "/snapshots/zabra/snapshot.")), before);
    }
}

#[test]
fn an_import_of_many_blocks_is_read_back_and_never_shows_a_bad_one() {
    let (disk, mut store) = filled(2);
    let body: Vec<u8> = (0..100_000_u32).flat_map(u32::to_le_bytes).collect();
    let mut writer = store.begin_import(zxid(77)).unwrap();
    writer.write_all(&body).unwrap();
    store.install_import(writer).unwrap();
    drop(store);
    assert_eq!(reopen(&disk).2, Restored { snapshot: Some((zxid(77), body.clone())), batches: Vec::new() });

    struct Seen(Vec<u8>);
    impl Restore for Seen {
        fn snapshot(&mut self, _: Zxid, body: &mut dyn io::Read) -> io::Result<()> {
            body.read_to_end(&mut self.0).unwrap_err();
            Ok(())
        }
        fn batch(&mut self, _: Batch) {}
        fn forget(&mut self) {}
    }
    edit(&disk, &files(&disk, "/snapshots/zabra/snapshot.")[0], |bytes| bytes[200_000] ^= 1);
    let mut seen = Seen(Vec::new());
    assert!(Store::open(disk, options(FRESH_DISK), &mut seen).unwrap().1.damage.is_some());
    assert_eq!(seen.0, body[..3 << 16]);
}
