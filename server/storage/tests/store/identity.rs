use std::{fs, path::Path};

use zabra_base::MyId;
use zabra_storage::{Disk, Error, MemoryDisk, Options, RealDisk, Store};

use crate::support::*;

fn refusal(disk: impl Disk, options: Options) -> Error {
    Store::open(disk, options, &mut ()).map(|(_, opened)| opened).unwrap_err()
}

#[test]
fn a_second_store_on_either_directory_is_refused() {
    let root = tempfile::tempdir().unwrap();
    let options = |log, snapshots| {
        Options::new(root.path().join(log), root.path().join(snapshots), MyId(1), FIRST_DISK)
    };
    let (mut store, _) = Store::open(RealDisk, options("a", "b"), &mut ()).unwrap();
    assert!(matches!(refusal(RealDisk, options("a", "c")), Error::Locked(dir) if dir.ends_with("a/zabra")));
    let writer = store.begin_import(zxid(1)).unwrap();
    drop(store);
    assert!(matches!(refusal(RealDisk, options("a", "b")), Error::Locked(dir) if dir.ends_with("b/zabra")));
    drop(writer);
    Store::open(RealDisk, options("a", "b"), &mut ()).unwrap();
}

#[test]
fn one_directory_may_go_by_two_names_and_hold_foreign_files() {
    let root = tempfile::tempdir().unwrap();
    fs::create_dir_all(root.path().join("data/zabra/lost+found")).unwrap();
    fs::write(root.path().join("data/zabra/log.1"), "notes").unwrap();
    std::os::unix::fs::symlink("data", root.path().join("link")).unwrap();
    let options = Options::new(root.path().join("data"), root.path().join("link"), MyId(1), FIRST_DISK);
    let (mut store, opened) = Store::open(RealDisk, options, &mut ()).unwrap();
    assert_eq!(opened.damage, None);
    store.discard(FRESH_DISK).unwrap();
    assert!(root.path().join("data/zabra/log.1").exists());
}

#[test]
fn another_members_directories_are_refused() {
    let (disk, _) = filled(1);
    let error = refusal(disk, Options { myid: MyId(3), ..options(FRESH_DISK) });
    assert_eq!(error.to_string(), r#""/log/zabra" holds the data of myid 1, but this member is myid 3"#);
}

#[test]
fn directories_that_do_not_belong_together_are_refused() {
    let mixed_with = |ensemble| {
        let (disk, other) = (filled(1).0, MemoryDisk::default());
        reopen(&other).0.save_charter(&charter(ensemble)).unwrap();
        disk.roll_back(Path::new("/snapshots"), &other.image());
        refusal(disk, options(FRESH_DISK))
    };
    assert!(matches!(mixed_with(7), Error::MixedDisks { ids: [FIRST_DISK, FRESH_DISK], .. }));
    assert!(matches!(mixed_with(8), Error::MixedEnsembles { .. }));

    let (disk, _) = filled(1);
    let swapped = Options::new("/snapshots", "/log", MyId(1), FRESH_DISK);
    assert!(matches!(refusal(disk, swapped), Error::Misplaced(file) if file == segment(1)));
}

#[test]
fn every_file_of_a_later_format_is_refused() {
    let (disk, mut store) = filled(1);
    take_snapshot(&mut store, zxid(10)).unwrap();
    drop(store);
    let image = disk.image();
    for path in image.keys() {
        disk.roll_back(Path::new("/"), &image);
        edit(&disk, path, |bytes| {
            bytes[8] = 2;
            let end = 16 + usize::from(bytes[12]);
            let checksum = crc32fast::hash(&bytes[..end]);
            bytes[end..end + 4].copy_from_slice(&checksum.to_le_bytes());
        });
        let error = refusal(disk.clone(), options(FRESH_DISK));
        assert!(matches!(error, Error::NewerFormat { file, version: 2 } if file == *path));
    }
}

#[test]
fn apaches_data_is_refused_until_it_has_been_imported() {
    for file in ["/log/version-2/log.1", "/snapshots/version-2/snapshot.0"] {
        let disk = MemoryDisk::default();
        edit(&disk, file, |bytes| bytes.push(1));
        let error = refusal(disk.clone(), options(FIRST_DISK));
        assert!(matches!(error, Error::ApacheData(dir) if Path::new(file).parent() == Some(&dir)));
        Store::open(disk.clone(), Options { ignore_apache_data: true, ..options(FIRST_DISK) }, &mut ())
            .unwrap();
        assert_eq!(reopen(&disk).1.disk, FIRST_DISK);
    }
}
