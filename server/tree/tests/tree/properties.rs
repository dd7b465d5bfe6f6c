//! Seeded random histories.

use std::{collections::BTreeSet, fmt::Debug};

use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use zabra_base::WallTime;
use zabra_tree::{Changes, Entry, Outcome, Tree};
use zabra_wire::*;

use crate::fixture::*;

const SEEDS: u64 = 10;
const STEPS: usize = 400;
const PATHS: [&str; 12] = [
    "/a",
    "/a",
    "/b",
    "/a/a",
    "/a/b",
    "/a/a/a",
    "/a/a/b",
    "/b/a",
    "/zookeeper/quota/a",
    "/zookeeper/quota/a/zookeeper_limits",
    "/zookeeper/quota/a/zookeeper_stats",
    "/a/",
];
const DATA: [Option<&[u8]>; 4] = [None, Some(b""), Some(b"data"), Some(b"countHardLimit=4")];
const LOCAL: List<'_, Acl<'_>> =
    List::new(&[Acl { perms: Perms::ALL, id: Id { scheme: b"ip", id: b"127.0.0.1" } }]);

fn pick<T: Copy>(rng: &mut StdRng, choices: &[T]) -> T {
    *choices.choose(rng).unwrap()
}

fn op(rng: &mut StdRng) -> Op<'static> {
    let (path, data) = (pick(rng, &PATHS).as_bytes(), pick(rng, &DATA));
    let (flags, form) = match pick(rng, &[0, 0, 0, 0, 1, 3, 4, 5]) {
        4 => (4, CreateForm::Container),
        5 => (5, CreateForm::Ttl { millis: 10 }),
        flags => (flags, CreateForm::WithStat),
    };
    let create = Op::Create(Create { path, data, acl: pick(rng, &[Acl::OPEN, LOCAL]), flags, form });
    pick(rng, &[create, create, Op::Delete { path, version: -1 }, Op::SetData { path, data, version: -1 }])
}

fn request(rng: &mut StdRng) -> Vec<u8> {
    let ops: Vec<_> = (0..rng.random_range(1..5)).map(|_| op(rng)).collect();
    frame(Request::Write(match rng.random_range(0..50) {
        0 => Write::CloseSession,
        1..4 => Write::SetAcl { path: ops[0].path(), acl: LOCAL, version: -1 },
        4..25 => Write::Multi(List::new(&ops)),
        _ => Write::Op(ops[0]),
    }))
}

fn step(f: &mut Fixture, request: &[u8]) -> Outcome {
    f.time.0 += 1;
    let outcome = f.send(request);
    if outcome == Outcome::SessionClosed {
        f.apply(&Entry::OpenSession(claim(ANN)));
    }
    outcome
}

/// All that the tree answers from an index, sorted where it has no set order.
fn derived(f: &mut Fixture) -> impl PartialEq + Debug + use<> {
    let mut lists =
        [f.tree.ephemerals(ANN).collect::<Vec<_>>(), f.tree.reap_candidates(f.time, Some(20)).collect()];
    lists.iter_mut().for_each(|list| list.sort());
    let paths: Vec<_> =
        contents(&f.tree).into_iter().map(|znode| String::from_utf8(znode.path).unwrap()).collect();
    (f.tree.counts(), lists, paths.iter().map(|path| f.children(path)).collect::<Vec<_>>())
}

fn reloaded(f: &Fixture) -> Fixture {
    Fixture { tree: Tree::load(&snapshot(f.tree.freeze())[..]).unwrap(), time: f.time, ..Fixture::new() }
}

#[test]
fn a_member_that_restarts_from_snapshots_agrees_with_one_that_does_not() {
    for seed in 0..SEEDS {
        let (rng, mut steady, mut restarted) =
            (&mut StdRng::seed_from_u64(seed), Fixture::new(), Fixture::new());
        for _ in 0..STEPS {
            let request = request(rng);
            assert_eq!(step(&mut steady, &request), step(&mut restarted, &request), "seed {seed}");
            assert_eq!(
                (&steady.reply, steady.tree.digest()),
                (&restarted.reply, restarted.tree.digest()),
                "seed {seed}"
            );
            if rng.random_bool(0.1) {
                restarted = reloaded(&restarted);
                assert_eq!(contents(&steady.tree), contents(&restarted.tree), "seed {seed}");
                assert_eq!(derived(&mut steady), derived(&mut restarted), "seed {seed}");
            }
        }
        let size =
            |znode: zabra_tree::ZnodeView<'_>| znode.path.len() as u64 + u64::from(znode.stat.data_length);
        assert_eq!(
            steady.tree.counts().data_size + "/".len() as u64,
            steady.tree.znodes().map(size).sum::<u64>()
        );
    }
}

#[test]
fn a_failed_write_leaves_no_trace_and_a_frozen_image_never_changes() {
    let mut undone = 0;
    for seed in 0..SEEDS {
        let (rng, mut f) = (&mut StdRng::seed_from_u64(seed), Fixture::new());
        for _ in 0..STEPS / 4 {
            let (frozen, mut before) = (f.tree.freeze(), reloaded(&f));
            if let Outcome::Written(Err(_)) = step(&mut f, &request(rng)) {
                before.time = f.time;
                let (header, body) = ReplyHeader::decode(&f.reply[LENGTH_PREFIX..]).unwrap();
                let results = header.error.is_none().then(|| Response::decode(OpCode::Multi, body).unwrap());
                undone +=
                    usize::from(matches!(results, Some(Response::Multi(all)) if all[0] == OpResult::Undone));
                assert!(f.changes.is_empty(), "seed {seed}");
                assert_eq!(contents(&f.tree), contents(&before.tree), "seed {seed}");
                assert_eq!(derived(&mut f), derived(&mut before), "seed {seed}");
            }
            assert_eq!(
                contents(&Tree::load(&snapshot(frozen)[..]).unwrap()),
                contents(&before.tree),
                "seed {seed}"
            );
        }
    }
    assert!(undone > 25, "only {undone} multis had anything to undo");
}

#[test]
fn the_digest_tells_apart_what_a_client_can() {
    let digest = |change: fn(&mut Fixture) -> Result<(), ErrorCode>| {
        let mut f = Fixture::new();
        change(&mut f).unwrap();
        f.tree.digest()
    };
    let digests = BTreeSet::from([
        digest(|f| f.create("/a", CreateMode::Persistent)),
        digest(|f| f.create("/b", CreateMode::Persistent)),
        digest(|f| f.create("/a", CreateMode::Ephemeral)),
        digest(|f| f.create("/zookeeper/a", CreateMode::Persistent)),
        digest(|f| f.set("/", "1")),
        digest(|f| f.set("/", "2")),
        digest(|f| f.set_acl("/", &[entry_of(Perms::READ, "world", "anyone")])),
        digest(|f| f.set_acl("/", &[entry_of(Perms::WRITE, "world", "anyone")])),
    ]);
    assert_eq!(digests.len(), 8);
}

#[test]
fn no_bytes_break_the_tree() {
    for seed in 0..SEEDS {
        let (rng, mut f) = (&mut StdRng::seed_from_u64(seed), Fixture::new());
        for _ in 0..STEPS {
            let mut bytes = request(rng);
            for _ in 0..rng.random_range(0..3) {
                let at = rng.random_range(0..bytes.len());
                bytes[at] = pick(rng, &[0, 1, 2, 4, 5, 6, 7, 8, b'/', 0x7f, 0xff]);
            }
            step(&mut f, &bytes);
            if let Ok(entry) = Entry::decode(&bytes[rng.random_range(0..bytes.len())..]) {
                f.tree.apply(f.tree.zxid(), WallTime(i64::MIN), &entry, &mut Changes::default(), None);
                f.apply(&Entry::OpenSession(claim(ANN)));
            }
        }
        assert_eq!(contents(&reloaded(&f).tree), contents(&f.tree), "seed {seed}");
    }
}
