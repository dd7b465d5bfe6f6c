use zabra_base::WallTime;
use zabra_tree::{Entry, Ignored, Outcome};
use zabra_wire::*;

use crate::fixture::*;

/// Checks that the index and the entry agree on whether `/a` is due, and reaps it if so.
fn reap(f: &mut Fixture, time: i64, never_used_ms: Option<u64>) -> bool {
    f.time = WallTime(time);
    let is_candidate = f.tree.reap_candidates(f.time, never_used_ms).eq([b"/a"]);
    let expected = if is_candidate { Outcome::Reaped } else { Outcome::Ignored(Ignored::NotDue) };
    assert_eq!(f.apply(&Entry::Reap { path: b"/a", never_used_ms }), expected);
    is_candidate
}

#[test]
fn a_container_goes_after_its_last_child() {
    let mut f = Fixture::new();
    f.create("/a", CreateMode::Container).unwrap();
    assert!(!reap(&mut f, 5000, None));
    f.make(&["/a/b"]);
    assert!(!reap(&mut f, 5000, Some(1)));
    f.delete("/a/b").unwrap();
    assert!(reap(&mut f, 5000, None));
}

#[test]
fn an_unused_container_goes_only_after_the_set_interval() {
    let mut f = Fixture::new();
    f.create("/a", CreateMode::Container).unwrap();
    assert!(!reap(&mut f, 1100, Some(100)));
    assert!(reap(&mut f, 1101, Some(100)));
}

#[test]
fn a_write_renews_a_ttl() {
    let mut f = Fixture::new();
    let create = Create { form: CreateForm::Ttl { millis: 100 }, ..Create::new(b"/a", b"", CreateMode::Ttl) };
    f.write(Write::Op(Op::Create(create))).unwrap();
    assert!(!reap(&mut f, 1100, None));
    f.set("/a", "").unwrap();
    assert!(!reap(&mut f, 1200, None));
    assert!(reap(&mut f, 1201, None));
}

#[test]
fn a_late_reap_spares_a_persistent_successor() {
    let mut f = Fixture::new();
    f.make(&["/a"]);
    assert!(!reap(&mut f, i64::MAX, Some(0)));
}
