//! Sends a tree's snapshot to another store, damaged on the way, and serves from whatever loads.

#![no_main]

use std::io::Write;

use arbitrary::{Result, Unstructured};
use zabra_base::Zxid;
use zabra_fuzz::{
    disk::{self, Restored, options},
    member::{Member, image},
    mutate,
};
use zabra_storage::{MemoryDisk, Store};
use zabra_tree::{SnapshotError, Tree};

const ZXID: Zxid = Zxid::from_bits(1);
/// After the format, the header's length and the zxid.
const DIGEST: std::ops::Range<usize> = 16..24;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    run(&mut Unstructured::new(bytes)).ok();
});

fn run(input: &mut Unstructured) -> Result<()> {
    let mut member = Member::default();
    (0..input.int_in_range(0..=8)?).try_for_each(|_| member.step(input))?;
    let mut body = image(&member.tree);
    mutate(&mut body, 4, input)?;
    let body = if input.arbitrary()? { transfer(&body, input)? } else { Some(body) };
    // A member needs room in the zxid for more writes.
    let Some(tree) = body.and_then(load).filter(|tree| tree.zxid().checked_add(1 << 16).is_some()) else {
        return Ok(());
    };
    let mut member = Member::from(tree);
    while !input.is_empty() && member.step(input).is_ok() {}
    member.finish();
    Ok(())
}

/// The body that the receiver restores, if it accepts the file.
fn transfer(body: &[u8], input: &mut Unstructured) -> Result<Option<Vec<u8>>> {
    let disk = MemoryDisk::default();
    let (mut store, _) = Store::open(disk.clone(), options(), &mut ()).unwrap();
    let mut writer = store.begin_import(ZXID).unwrap();
    writer.write_all(body).unwrap();
    drop(store.install_import(writer).unwrap());
    let mut file = store.read_snapshot(ZXID, 0, 1 << 20).unwrap().unwrap().bytes.to_vec();

    mutate(&mut file, 3, input)?;
    let forged = input.arbitrary()?;
    if forged {
        disk::forge_checksums(&mut file);
    }
    let (mut installed, mut reopened) = (Restored::default(), Restored::default());
    store.receive_snapshot(ZXID, 0, &file).unwrap();
    if store.install_snapshot(ZXID, &mut installed).is_err() {
        assert_eq!(installed, Restored::default(), "part of a refused snapshot was restored");
        return Ok(None);
    }
    drop(store);
    Store::open(disk, options(), &mut reopened).unwrap();
    assert_eq!(installed, reopened);
    let (_, received) = installed.snapshot.unwrap();
    assert!(forged || received == body, "damage has passed the checksums");
    Ok(Some(received))
}

/// Loads the body, with its digest forged if that is all that is wrong.
fn load(mut body: Vec<u8>) -> Option<Tree> {
    match Tree::load(&body[..]) {
        Err(SnapshotError::Digest { actual, .. }) => {
            body[DIGEST].copy_from_slice(&actual.to_be_bytes());
            Some(Tree::load(&body[..]).unwrap())
        }
        loaded => loaded.ok(),
    }
}
