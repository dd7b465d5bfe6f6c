use zabra_node::{Ensemble, MyId};
use zabra_wire::{ANY_VERSION, CreateMode, ErrorCode, OpCode, Request, Response, Xid};
use zookeeper_client::{Error, EventType};

use crate::{
    raw::{Raw, four_letter_word},
    support::*,
};

#[tokio::test]
async fn a_write_through_an_observer_is_seen_everywhere_with_its_stat() {
    let ensemble = Ensemble::builder().observers(1).start().unwrap();
    let writer = connect(&ensemble, MyId(4)).await;
    let (created, _) = writer.create("/a", b"one", PERSISTENT).await.unwrap();
    let changed = writer.set_data("/a", b"two", Some(0)).await.unwrap();
    assert_eq!((changed.version, changed.czxid, changed.mzxid), (1, created.czxid, created.czxid + 1));
    assert_eq!(writer.set_data("/a", b"three", Some(0)).await, Err(Error::BadVersion));
    for myid in (1..=3).map(MyId) {
        let reader = connect(&ensemble, myid).await;
        assert_eq!(reader.get_data("/a").await.unwrap(), (b"two".to_vec(), changed));
    }
    assert!(four_letter_word(&address(&ensemble, MyId(4)), "srvr").contains("Mode: observer\n"));
}

#[tokio::test]
async fn sync_then_read_sees_what_another_member_has_acknowledged() {
    let ensemble = three_voters();
    let (leader, follower) = leader_and_follower(&ensemble);
    let (writer, reader) = (connect(&ensemble, leader).await, connect(&ensemble, follower).await);
    writer.create("/a", b"", PERSISTENT).await.unwrap();
    for version in 1..=100 {
        writer.set_data("/a", b"", None).await.unwrap();
        reader.sync("/").await.unwrap();
        assert_eq!(reader.check_stat("/a").await.unwrap().unwrap().version, version);
    }
}

#[tokio::test]
async fn a_watch_hears_of_a_change_made_on_another_member() {
    let ensemble = three_voters();
    let (watcher, writer) = (connect(&ensemble, MyId(1)).await, connect(&ensemble, MyId(2)).await);
    let (_, watch) = watcher.check_and_watch_stat("/a").await.unwrap();
    writer.create("/a", b"", PERSISTENT).await.unwrap();
    assert_eq!(watch.changed().await.event_type, EventType::NodeCreated);
}

#[test]
fn pipelined_reads_see_the_writes_before_them_and_none_after() {
    let ensemble = three_voters();
    let mut client = Raw::connect(&address(&ensemble, MyId(1)));
    client.call(Request::create(b"/a", b"", CreateMode::Persistent));
    client.send(&[Request::set_data(b"/a", b"", ANY_VERSION), Request::get_data(b"/a", false)].repeat(300));
    for version in 1..=300 {
        assert_eq!(client.receive().unwrap().0.xid, Xid(2 * version));
        let (_, body) = client.receive().unwrap();
        let read = Response::decode(OpCode::GetData, &body).unwrap();
        assert!(matches!(read, Response::Data { stat, .. } if stat.version == version), "{read:?}");
    }
}

#[test]
fn a_one_shot_event_comes_once_and_before_the_reply_to_its_write() {
    let ensemble = three_voters();
    let mut client = Raw::connect(&address(&ensemble, MyId(1)));
    let set = Request::set_data(b"/a", b"", ANY_VERSION);
    client.send(&[
        Request::create(b"/a", b"", CreateMode::Persistent),
        Request::get_data(b"/a", true),
        set,
        set,
    ]);
    let xids: Vec<_> = (0..5).map(|_| client.receive().unwrap().0.xid.0).collect();
    assert_eq!(xids, [1, 2, -1, 3, 4]);
}

#[test]
fn large_replies_wait_for_a_client_that_reads_late() {
    let ensemble = Ensemble::builder().voters(1).start().unwrap();
    let mut slow = Raw::connect(&ensemble.connect_string());
    slow.call(Request::create(b"/big", &[7; 1_000_000], CreateMode::Persistent));
    slow.send(&[Request::get_data(b"/big", false); 200]);
    assert_eq!(Raw::connect(&ensemble.connect_string()).call(Request::exists(b"/big", false)).0.error, None);
    assert!((0..200).all(|_| slow.receive().unwrap().1.len() > 1_000_000));
}

#[test]
fn bad_input_costs_only_its_own_connection() {
    let ensemble = Ensemble::builder().voters(1).start().unwrap();
    let mut client = Raw::connect(&ensemble.connect_string());
    client.send_bytes(b"\0\0\0\x09\0\0\0\x07\0\0\0\x04x");
    assert_eq!(client.receive().unwrap().0.error, Some(ErrorCode::MarshallingError));
    client.send_bytes(b"\0\0\0\x08\0\0\0\x08\0\0\x03\xe7");
    assert_eq!(client.receive().unwrap().0.error, Some(ErrorCode::Unimplemented));
    assert_eq!(client.receive(), None);

    let mut oversized = Raw::connect(&ensemble.connect_string());
    oversized.send_bytes(&0x10_0000_u32.to_be_bytes());
    assert_eq!(oversized.receive(), None);
    assert_eq!(four_letter_word(&ensemble.connect_string(), "ruok"), "imok");
}
