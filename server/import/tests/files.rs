//! Files made by hand, for the cases that a real server cannot be made to write at will.

use std::fs;

use adler2::adler32_slice;
use tempfile::TempDir;
use zabra_base::{Epoch, Zxid};
use zabra_import::{Damage, DigestCheck, Error, Fault, Imported, Source};
use zabra_tree::Lifetime;
use zabra_wire::{Acl, Record, SessionId};

const SESSION: u64 = 0x0100_0012_3456_0001;
const OPEN: i64 = -1;
const HEADER_BYTES: usize = 16;

fn encoded<'a>(record: impl Record<'a>) -> Vec<u8> {
    let mut bytes = Vec::new();
    record.put(&mut bytes);
    bytes
}

/// As release 3.4 writes it, with one session. Each znode is a path, a key of an ACL and an owner.
fn snapshot(znodes: &[(&str, i64, u64)]) -> Vec<u8> {
    let mut bytes = encoded(((*b"ZKSN", 2, -1_i64), (1, SESSION, 30_000), 0));
    for (path, acl, owner) in [("", OPEN, 0), ("/zookeeper", OPEN, 0)].iter().chain(znodes) {
        ((path.as_bytes(), &b"old"[..], *acl), [0; 44], *owner, 0_u64).put(&mut bytes);
    }
    b"/".as_slice().put(&mut bytes);
    (u64::from(adler32_slice(&bytes)), b"/".as_slice()).put(&mut bytes);
    bytes
}

fn entry<'a>(zxid: u64, kind: i32, body: impl Record<'a>) -> Vec<u8> {
    let payload = encoded(((SESSION, 0, zxid, 0_u64), kind, body));
    encoded((u64::from(adler32_slice(&payload)), payload.as_slice(), 0x42_u8))
}

fn create(zxid: u64, path: &str) -> Vec<u8> {
    entry(zxid, 1, ((path.as_bytes(), &b"new"[..], Acl::OPEN), false, -1))
}

fn delete(zxid: u64, path: &str) -> Vec<u8> {
    entry(zxid, 2, path.as_bytes())
}

fn log(entries: &[Vec<u8>]) -> Vec<u8> {
    [encoded((*b"ZKLG", 2, 0_u64)), entries.concat(), vec![0; 4096]].concat()
}

fn read(files: &[(&str, Vec<u8>)]) -> Result<Imported, Error> {
    let dir = TempDir::new().unwrap();
    fs::create_dir(dir.path().join("version-2")).unwrap();
    files.iter().for_each(|(name, bytes)| fs::write(dir.path().join("version-2").join(name), bytes).unwrap());
    Source::new(dir.path(), dir.path()).read(&())
}

fn paths(imported: &Imported) -> Vec<String> {
    let all = imported.tree.znodes().map(|znode| String::from_utf8(znode.path).unwrap());
    let mut paths: Vec<_> = all.filter(|path| path != "/" && !path.starts_with("/zookeeper")).collect();
    paths.sort();
    paths
}

#[track_caller]
fn damage(files: &[(&str, Vec<u8>)]) -> Damage {
    match read(files).err() {
        Some(Error::Damaged(damage)) => damage,
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_log_alone_will_do_only_if_it_is_the_first() {
    let imported = read(&[("log.1", log(&[create(1, "/a")])), ("acceptedEpoch", b"7".into())]).unwrap();
    assert_eq!((paths(&imported), imported.report.epoch), (vec!["/a".into()], Epoch(7)));
    for (name, zxid) in [("log.2", 2), ("log.500000001", 0x5_0000_0001)] {
        assert!(matches!(damage(&[(name, log(&[create(zxid, "/a")]))]).fault, Fault::Gap { .. }));
    }
}

#[test]
fn a_znode_whose_acl_came_after_the_table_needs_a_later_entry() {
    let fuzzy = || ("snapshot.4", snapshot(&[("/deleted", 8, 0), ("/made", 9, 0)]));
    let whole = [create(5, "/made"), delete(6, "/deleted")];
    assert_eq!(paths(&read(&[fuzzy(), ("log.5", log(&whole))]).unwrap()), ["/made"]);
    let error = read(&[fuzzy(), ("log.5", log(&whole[..1]))]).err().unwrap();
    assert!(matches!(error, Error::Znode { path, .. } if path == "/deleted"));
}

#[test]
fn the_children_of_a_later_incarnation_go_with_the_earlier_one() {
    let fuzzy =
        snapshot(&[("/a", OPEN, 0), ("/a/child", OPEN, SESSION), ("/a-b", OPEN, 0), ("/a0", OPEN, 0)]);
    let entries = [delete(5, "/a"), create(6, "/a"), create(7, "/a/child"), entry(8, -11, ())];
    let imported = read(&[("snapshot.4", fuzzy), ("log.5", log(&entries))]).unwrap();
    assert_eq!(paths(&imported), ["/a", "/a-b", "/a/child", "/a0"]);
    assert_eq!(imported.tree.znode(b"/a/child").unwrap().meta.czxid, Zxid::from_bits(7));
}

#[test]
fn owners_tell_the_lifetimes_apart() {
    let owners = [SESSION, 1 << 63, 0xff << 56 | 500, 1 << 63 | 600, SESSION + 1, 0xff00_0123_4567_0001];
    let names = ["/0", "/1", "/2", "/3", "/4", "/5"];
    let znodes: Vec<_> = names.into_iter().zip(owners).map(|(path, owner)| (path, OPEN, owner)).collect();
    let Imported { tree, report } = read(&[("snapshot.0", snapshot(&znodes))]).unwrap();
    let lifetimes: Vec<_> =
        names.iter().filter_map(|path| tree.znode(path.as_bytes())).map(|it| it.meta.lifetime).collect();
    let ttl = |millis| Lifetime::Ttl { millis };
    assert_eq!(lifetimes, [Lifetime::Ephemeral(SessionId(SESSION)), Lifetime::Container, ttl(500), ttl(600)]);
    assert_eq!(report.orphans, 2);
}

#[test]
fn an_entry_that_was_being_written_is_dropped() {
    let (first, second) = (create(1, "/a"), create(2, "/b"));
    for written in 0..second.len() {
        let padded = log(&[first.clone(), second[..written].to_vec()]);
        for file in [padded[..HEADER_BYTES + first.len() + written].to_vec(), padded] {
            assert_eq!(paths(&read(&[("log.1", file), ("log.3", Vec::new())]).unwrap()), ["/a"]);
        }
    }
}

#[test]
fn any_damage_before_the_last_entry_is_named_with_its_offset() {
    let entries = [create(1, "/a"), create(2, "/b"), create(3, "/c")];
    let start = HEADER_BYTES + entries[0].len();
    for (offset, mask) in (start..start + entries[1].len()).flat_map(|offset| [(offset, 1), (offset, 0x42)]) {
        let mut file = log(&entries);
        file[offset] ^= mask;
        let found = damage(&[("log.1", file)]);
        assert!(found.file.ends_with("log.1") && found.offset == start as u64, "{found}");
    }
    let zeroed = [entries[0].clone(), vec![0; entries[1].len()], entries[2].clone()];
    assert!(matches!(damage(&[("log.1", log(&zeroed))]).fault, Fault::Hole));
}

#[test]
fn any_damage_to_the_only_snapshot_is_refused() {
    let whole = snapshot(&[("/a", OPEN, SESSION)]);
    for offset in 0..whole.len() {
        let mut flipped = whole.clone();
        flipped[offset] ^= 0x40;
        for file in [flipped, whole[..offset].to_vec()] {
            assert!(damage(&[("snapshot.0", file)]).file.ends_with("snapshot.0"));
        }
    }
}

#[test]
fn an_older_snapshot_stands_in_only_if_the_log_reaches_the_newer() {
    let files = |entries: &[Vec<u8>]| {
        [("snapshot.0", snapshot(&[])), ("snapshot.2", b"ZKSN".into()), ("log.1", log(entries))]
    };
    let entries = [create(1, "/a"), create(2, "/b")];
    assert_eq!(paths(&read(&files(&entries)).unwrap()), ["/a", "/b"]);
    assert!(matches!(read(&files(&entries[..1])), Err(Error::LogTooShort { .. })));
}

#[test]
fn a_digest_counts_until_the_tree_changes() {
    let with_digest = entry(1, 2, (b"/absent".as_slice(), 2, 1234_u64));
    let verdict = |next| read(&[("log.1", log(&[with_digest.clone(), next]))]).unwrap().report.digest;
    assert!(matches!(verdict(entry(2, -1, -110)), DigestCheck::Differs { recorded: 1234, .. }));
    assert_eq!(verdict(create(2, "/a")), DigestCheck::Absent);
}
