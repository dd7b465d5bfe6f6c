use zabra_tree::Watches;
use zabra_wire::{WatchKind::*, *};

use crate::fixture::*;

/// What the last entry tells watchers that have no identities.
fn fired(watches: &mut Watches<u8>, f: &Fixture) -> Vec<String> {
    let mut heard = Vec::new();
    watches.trigger(&f.changes, |watcher, notice| {
        let Notification { event, path, .. } = notice.notification;
        if notice.is_visible_to(credentials(&[]).caller()) {
            heard.push(format!("{watcher} {event:?} {}", path.escape_ascii()));
        }
    });
    heard
}

#[test]
fn a_watcher_hears_of_an_event_once_however_many_watches_match() {
    let (mut f, mut watches) = (Fixture::new(), Watches::default());
    f.make(&["/a", "/a/b"]);
    for (kind, path) in
        [(Data, "/a/b"), (Children, "/a/b"), (Recursive, "/"), (Recursive, "/a"), (Persistent, "/a")]
    {
        watches.add(1, kind, path.as_bytes());
    }
    watches.add(2, Children, b"/a");
    watches.add(3, Recursive, b"/a/");
    f.delete("/a/b").unwrap();
    assert_eq!(fired(&mut watches, &f), ["1 Deleted /a/b", "1 ChildrenChanged /a", "2 ChildrenChanged /a"]);
    assert_eq!([1, 2, 3].map(|watcher| watches.count_of(watcher)), [3, 0, 1]);
}

#[test]
fn a_recursive_watch_covers_descendants_and_not_namesakes() {
    let (mut f, mut watches) = (Fixture::new(), Watches::default());
    watches.add(1, Recursive, b"/a");
    for (path, heard) in [("/ab", 0), ("/a", 1), ("/a/b", 1), ("/a/b/c", 1)] {
        f.make(&[path]);
        assert_eq!(fired(&mut watches, &f).len(), heard, "{path}");
    }
}

#[test]
fn a_withheld_event_uses_up_the_watch() {
    let (mut f, mut watches) = (Fixture::new(), Watches::default());
    f.make(&["/a"]);
    watches.add(1, Data, b"/a");
    watches.add(1, Children, b"/");
    f.set_acl("/a", &[entry_of(Perms::WRITE, "world", "anyone")]).unwrap();
    assert!(fired(&mut watches, &f).is_empty());
    f.delete("/a").unwrap();
    assert_eq!(fired(&mut watches, &f), ["1 ChildrenChanged /"]);
    assert!(watches.is_empty());
}

#[test]
fn set_watches_reports_what_was_missed_and_sets_the_rest() {
    let (mut f, mut watches) = (Fixture::new(), Watches::default());
    f.make(&["/old", "/new"]);
    let paths = List::<&[u8]>::new(&[b"/old", b"/new", b"/none"]);
    let relative_zxid = f.stat("/old").mzxid.to_bits() as i64;
    let set = SetWatches { relative_zxid, data: paths, exist: paths, children: paths, ..Default::default() };
    let mut out = Vec::new();
    watches.serve(1, Xid::SET_WATCHES, WatchRequest::Set(set), &f.tree, &mut out);

    let mut frames = out.as_slice();
    let mut next = || ReplyHeader::decode(split_frame(&mut frames, 100).unwrap().unwrap()).unwrap();
    for missed in [
        "DataChanged /new",
        "Deleted /none",
        "Created /old",
        "Created /new",
        "ChildrenChanged /new",
        "Deleted /none",
    ] {
        let (header, body) = next();
        let Notification { event, path, .. } = Notification::decode(header.zxid, body).unwrap();
        assert_eq!(format!("{event:?} {}", path.escape_ascii()), missed);
    }
    assert_eq!(next().0.xid, Xid::SET_WATCHES);
    assert!(watches.iter().eq([(&b"/old"[..], 1, Data), (b"/old", 1, Children), (b"/none", 1, Data)]));
}

#[test]
fn removing_a_watcher_leaves_the_others() {
    let mut watches = Watches::default();
    for path in [b"/a", b"/b", b"/c"] {
        watches.add(1, Recursive, path);
        watches.add(1, Data, path);
    }
    watches.add(2, Recursive, b"/b");
    assert_eq!((watches.len(), watches.path_bytes_of(1)), (7, 6));
    assert!(watches.remove_some(1, 2));
    watches.remove_watcher(1);
    assert_eq!((watches.len(), watches.path_count(), watches.watcher_count()), (1, 1, 1));

    let mut f = Fixture::new();
    f.make(&["/b", "/b/c"]);
    assert_eq!(fired(&mut watches, &f), ["2 Created /b/c"]);
}
