use zabra_base::Zxid;
use zabra_tree::{ImportError, Importer, Lifetime, Meta, SnapshotError, Tree};
use zabra_wire::*;

use crate::fixture::*;

fn varied() -> Fixture {
    let mut f = Fixture::new();
    f.make(&["/gone", "/a", "/a/b"]);
    f.create("/a/c", CreateMode::Container).unwrap();
    f.create("/a/e", CreateMode::Ephemeral).unwrap();
    f.set("/a", "data").unwrap();
    f.set_acl("/a/b", &[entry_of(Perms::READ, "digest", "ann:hash")]).unwrap();
    f.delete("/gone").unwrap();
    f
}

#[test]
fn the_tree_is_shared_between_threads_and_its_image_moves_to_one() {
    let f = varied();
    let frozen = std::thread::scope(|scope| scope.spawn(|| f.tree.freeze()).join().unwrap());
    assert_eq!(contents(&Tree::load(&snapshot(frozen)[..]).unwrap()), contents(&f.tree));
}

/// Members of different releases compare digests, and load each other's snapshots.
#[test]
fn the_digest_and_the_format_stay_as_released() {
    let f = varied();
    assert_eq!((f.tree.digest(), snapshot(f.tree.freeze()).len()), (11544898037747713903, 1187));
}

#[test]
fn a_cut_or_lengthened_snapshot_is_refused() {
    let bytes = snapshot(varied().tree.freeze());
    assert!((0..bytes.len()).all(|len| matches!(Tree::load(&bytes[..len]), Err(SnapshotError::Io(_)))));
    assert!(matches!(Tree::load(&[&bytes[..], &[0]].concat()[..]), Err(SnapshotError::Damaged(_))));
    assert!(matches!(Tree::load(&[0, 0, 0, 2][..]), Err(SnapshotError::Format(2))));
}

#[test]
fn a_damaged_snapshot_is_refused_or_gives_a_sound_tree() {
    let original = varied();
    let bytes = snapshot(original.tree.freeze());
    for (at, flipped) in (0..bytes.len()).flat_map(|at| [1, 2, 4, 0x80].map(|bit| (at, bytes[at] ^ bit))) {
        let mut damaged = bytes.clone();
        damaged[at] = flipped;
        if let Ok(mut tree) = Tree::load(&damaged[..]) {
            assert_eq!(tree.znodes().count() as u64, original.tree.counts().znodes);
            tree.close_all_sessions(original.time);
            assert_eq!(tree.counts().ephemerals, 0);
        }
    }
}

#[test]
fn an_import_of_every_znode_gives_the_same_tree() {
    let original = varied().tree;
    let mut importer = Importer::default();
    importer.add_session(ANN, PASSWORD, 4000).unwrap();
    for znode in original.znodes() {
        importer.add_znode(&znode.path, znode.data, znode.acl, znode.meta).unwrap();
    }
    let orphan = Meta { lifetime: Lifetime::Ephemeral(SessionId(9)), ..Meta::default() };
    for (path, error) in [
        ("/a", ImportError::Duplicate),
        ("/a/e/x", ImportError::Parent),
        ("/x", ImportError::Owner(SessionId(9))),
    ] {
        assert_eq!(importer.add_znode(path.as_bytes(), None, Acl::OPEN, orphan), Err(error));
    }
    let imported = importer.finish(Zxid::from_bits(99), roster(&[1, 2, 3]), false).unwrap();
    assert_eq!((contents(&imported), imported.counts()), (contents(&original), original.counts()));
}
