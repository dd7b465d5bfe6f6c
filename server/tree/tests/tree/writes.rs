use zabra_base::Zxid;
use zabra_tree::{Importer, Meta, Totals, Tree};
use zabra_wire::{CreateMode::*, ErrorCode::*, *};

use crate::fixture::*;

/// A tree in which `/a` has this metadata.
fn with_meta(meta: Meta) -> Fixture {
    let mut importer = Importer::default();
    importer.add_znode(b"/a", None, Acl::OPEN, meta).unwrap();
    Fixture::with(importer.finish(Zxid::ZERO, roster(&[1]), true).unwrap())
}

#[test]
fn the_suffix_counts_creates_and_cversion_counts_deletes_too() {
    let mut f = Fixture::new();
    assert_eq!((f.stat("/").cversion, f.stat("/zookeeper").cversion), (-1, -2));
    f.make(&["/a", "/a/x"]);
    f.delete("/a/x").unwrap();
    f.create("/a/", PersistentSequential).unwrap();
    assert_eq!(f.children("/a"), ["0000000001"]);
    assert_eq!((f.stat("/a").cversion, f.stat("/a").pzxid), (3, f.tree.zxid()));
}

#[test]
fn the_suffix_wraps_to_negative_numbers() {
    let mut f = with_meta(Meta { counter: i32::MAX, ..Meta::default() });
    (0..2).for_each(|_| f.create("/a/n", PersistentSequential).unwrap());
    assert_eq!(f.children("/a"), ["n-2147483648", "n2147483647"]);
}

#[test]
fn a_version_skips_the_value_that_means_any() {
    let mut f = with_meta(Meta { version: -2, ..Meta::default() });
    f.set("/a", "").unwrap();
    assert_eq!(f.stat("/a").version, 0);
}

#[test]
fn the_first_fault_in_apaches_order_is_reported() {
    let mut f = Fixture::new();
    f.make(&["/a"]);
    f.create("/a/e", Ephemeral).unwrap();
    for (path, error) in
        [("/", NodeExists), ("/a/", BadArguments), ("/x/", NoNode), ("/a/e/x", NoChildrenForEphemerals)]
    {
        assert_eq!(f.create(path, Persistent), Err(error), "{path}");
    }
    for (path, error) in
        [("/zookeeper/quota", BadArguments), ("//a", NoNode), ("/a", NotEmpty), ("a", BadArguments)]
    {
        assert_eq!(f.delete(path), Err(error), "{path}");
    }
    for (path, error) in
        [("", BadArguments), ("/x/", BadArguments), ("/x", NoNode), ("/zookeeper/config", NoAuth)]
    {
        assert_eq!(f.set(path, ""), Err(error), "{path}");
    }
}

#[test]
fn a_failed_multi_blames_one_item_in_a_successful_reply() {
    let mut f = Fixture::new();
    let ops = ["/a", "/a", "/b"].map(|path| create_op(path, Persistent));
    assert_eq!(f.write(Write::Multi(List::new(&ops))), Err(NodeExists));
    let results =
        vec![OpResult::Undone, OpResult::Failed(NodeExists), OpResult::Failed(RuntimeInconsistency)];
    assert_eq!(f.response(OpCode::Multi), Ok(Response::Multi(results)));
}

#[test]
fn the_length_of_a_path_is_limited() {
    let mut f = Fixture::new();
    let deepest = format!("/{}", "a".repeat(path::MAX_LEN - 21)) + &"/b".repeat(10);
    (0..=10).rev().for_each(|above| f.make(&[&deepest[..deepest.len() - 2 * above]]));
    assert_eq!(f.create(&format!("{deepest}b"), Persistent), Err(BadArguments));
    assert_eq!(f.read(Read::GetAllChildrenNumber { path: b"/" }), Ok(Response::Number(14)));
}

#[test]
fn depth_needs_no_stack() {
    let deep_tree = || {
        let mut f = Fixture::new();
        (1..=500).for_each(|depth| f.make(&[&"/a".repeat(depth)]));
        Tree::load(&snapshot(f.tree.freeze())[..]).unwrap().znodes().count()
    };
    let small_stack = std::thread::Builder::new().stack_size(96 * 1024);
    assert_eq!(small_stack.spawn(deep_tree).unwrap().join().unwrap(), 504);
}

#[test]
fn a_listing_follows_changes_across_the_split_of_a_large_parent() {
    let mut f = Fixture::new();
    f.make(&["/a"]);
    for thousands in 1..=16 {
        f.write(Write::Multi(List::new(&[create_op("/a/", PersistentSequential); 1000]))).unwrap();
        if thousands >= 13 {
            assert!(f.children("/a").into_iter().eq((0..thousands * 1000).map(|n| format!("{n:010}"))));
        }
    }
    f.delete("/a/0000000000").unwrap();
    assert_eq!(f.children("/a")[0], "0000000001");
}

#[test]
fn a_multi_read_cannot_ask_for_any_amount() {
    let mut f = Fixture::new();
    f.set("/", &"x".repeat(1 << 20)).unwrap();
    let ops = [ReadOp::GetData { path: b"/" }; 64];
    assert!(f.read(Read::Multi(List::new(&ops[1..]))).is_ok());
    assert_eq!(f.read(Read::Multi(List::new(&ops))), Err(MarshallingError));
}

#[test]
fn a_hard_quota_holds_within_a_multi_too() {
    const LIMITS: &str = "/zookeeper/quota/q/zookeeper_limits";
    const STATS: &str = "/zookeeper/quota/q/zookeeper_stats";
    let mut f = Fixture::new();
    f.make(&["/q", "/q/a", "/zookeeper/quota/q", LIMITS, STATS]);
    f.set(LIMITS, "count=-1,bytes=2=;countHardLimit=3").unwrap();
    f.set("/q/a", "123").unwrap();
    assert!(f.changes.over_soft_quota());
    assert_eq!((f.data(STATS), f.stat(STATS).version), ("count=2,bytes=3", 0));

    let ops = ["/q/b", "/q/c"].map(|path| create_op(path, Persistent));
    assert_eq!(f.write(Write::Multi(List::new(&ops))), Err(QuotaExceeded));
    let quotas: Vec<_> = f.tree.quotas().map(|(path, quota)| (path, quota.used)).collect();
    assert_eq!(quotas, [(b"/q".to_vec(), Totals { count: 2, bytes: 3 })]);
    f.delete(LIMITS).unwrap();
    assert_eq!(f.write(Write::Multi(List::new(&ops))), Ok(()));
}
