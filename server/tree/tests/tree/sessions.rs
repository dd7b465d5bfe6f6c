use zabra_tree::{Ignored::*, Outcome::*, *};
use zabra_wire::*;

use crate::fixture::*;

#[test]
fn a_resent_write_takes_effect_once_and_in_order() {
    let mut f = Fixture::new();
    let (attachment, request) = (f.tree.zxid(), frame(Request::set_data(b"/", b"", ANY_VERSION)));
    let outcomes = [1, 0, 0, 1].map(|sequence| f.send_as(attachment, Sequence(sequence), &request));
    assert_eq!(outcomes, [Ignored(Gap), Written(Ok(())), Ignored(Duplicate), Written(Ok(()))]);
    assert_eq!(f.stat("/").version, 2);
}

#[test]
fn an_attach_fences_the_old_connection_and_restarts_the_sequence() {
    let mut f = Fixture::new();
    let (old, request) = (f.tree.zxid(), frame(Request::set_data(b"/", b"", ANY_VERSION)));
    f.send(&request);
    assert_eq!(f.apply(&Entry::Attach(Attachment { timeout_ms: 9000, ..claim(ANN) })), Attached);
    let new = f.tree.zxid();
    assert_eq!(f.send_as(old, Sequence::FIRST, &request), Ignored(Fenced));
    assert!(f.reply.is_empty());
    assert_eq!(f.send_as(new, Sequence::FIRST, &request), Written(Ok(())));
    assert_eq!(f.tree.session(ANN).unwrap().timeout_ms, 9000);
}

#[test]
fn a_refused_claim_changes_nothing() {
    let mut f = Fixture::new();
    let digest = f.tree.digest();
    let ahead = Attachment { last_zxid_seen: f.tree.zxid().checked_add(1).unwrap(), ..claim(ANN) };
    for (entry, refusal) in [
        (Entry::Attach(ahead), Refusal::ClientIsAhead),
        (Entry::OpenSession(claim(ANN)), Refusal::IdTaken),
        (Entry::OpenSession(claim(SessionId::NONE)), Refusal::IdTaken),
        (Entry::Attach(claim(SessionId(2))), Refusal::Expired),
        (Entry::Attach(Attachment { password: Password::default(), ..claim(ANN) }), Refusal::Expired),
    ] {
        assert_eq!((f.apply(&entry), f.tree.digest()), (Refused(refusal), digest));
    }
}

#[test]
fn expiry_deletes_the_sessions_own_ephemerals() {
    let mut f = Fixture::new();
    f.create("/b", CreateMode::Ephemeral).unwrap();
    f.create("/a", CreateMode::Ephemeral).unwrap();
    f.session = SessionId(2);
    f.apply(&Entry::OpenSession(claim(f.session)));
    f.create("/c", CreateMode::Ephemeral).unwrap();

    assert_eq!(f.apply(&Entry::Expire { session: ANN }), SessionClosed);
    assert!(f.changes.iter().map(|change| change.path).eq([b"/b", b"/a"]));
    assert_eq!(f.children("/"), ["c", "zookeeper"]);
    assert_eq!(f.apply(&Entry::Expire { session: ANN }), Ignored(NoSession));

    f.tree.close_all_sessions(f.time);
    assert_eq!((f.tree.counts().sessions, f.tree.counts().ephemerals), (0, 0));
}
