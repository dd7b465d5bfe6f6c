use std::time::{Duration, Instant};

use zabra_base::Zxid;
use zabra_node::{Ensemble, MyId};
use zabra_wire::{ConnectRequest, CreateMode, ErrorCode, Password, Request, Write};
use zookeeper_client::EventType;

use crate::{raw::Raw, support::*};

#[test]
fn the_timeout_is_held_between_two_and_twenty_ticks() {
    let ensemble = Ensemble::builder().voters(1).start().unwrap();
    for (timeout_ms, granted) in [(-1, 4000), (5000, 5000), (i32::MAX, 40_000)] {
        let client =
            Raw::handshake(&ensemble.connect_string(), ConnectRequest { timeout_ms, ..Default::default() });
        assert_eq!(client.unwrap().session.timeout_ms, granted);
    }
}

#[test]
fn a_session_moves_with_its_ephemerals_and_its_old_connection_is_closed() {
    let ensemble = three_voters();
    let mut first = Raw::connect(&address(&ensemble, MyId(1)));
    first.call(Request::create(b"/mine", b"", CreateMode::Ephemeral));
    let mut second = Raw::handshake(&address(&ensemble, MyId(2)), first.resumption()).unwrap();
    assert_eq!(second.session, first.session);
    assert_eq!(first.receive(), None);
    assert_eq!(second.call(Request::exists(b"/mine", false)).0.error, None);

    second.call(Request::Write(Write::CloseSession));
    let mut other = Raw::connect(&address(&ensemble, MyId(3)));
    assert_eq!(other.call(Request::exists(b"/mine", false)).0.error, Some(ErrorCode::NoNode));
}

#[test]
fn a_wrong_password_is_told_that_it_expired_and_disturbs_nobody() {
    let ensemble = three_voters();
    let mut owner = Raw::connect(&address(&ensemble, MyId(1)));
    let guess = ConnectRequest { password: Password([1; 16]), ..owner.resumption() };
    assert!(Raw::handshake(&address(&ensemble, MyId(1)), guess).unwrap().session.is_expired());
    assert_eq!(owner.call(Request::Ping).0.error, None);
}

#[test]
fn a_client_that_has_seen_a_later_zxid_is_turned_away() {
    let ensemble = Ensemble::builder().voters(1).start().unwrap();
    let request = ConnectRequest { last_zxid_seen: Zxid::from_bits(9 << 32), ..Default::default() };
    assert!(Raw::handshake(&ensemble.connect_string(), request).is_none());
}

#[tokio::test]
async fn a_silent_session_expires_after_its_timeout_and_takes_its_ephemerals() {
    let timeout = Duration::from_secs(3);
    let ensemble = Ensemble::builder().configure(move |config| config.timing.min_session_timeout = timeout);
    let ensemble = ensemble.start().unwrap();
    let watcher = connect(&ensemble, MyId(2)).await;
    let mut silent = Raw::handshake(&address(&ensemble, MyId(1)), ConnectRequest::default()).unwrap();
    let last_request = Instant::now();
    silent.call(Request::create(b"/lock", b"", CreateMode::Ephemeral));
    watcher.sync("/").await.unwrap();
    let (_, _, watch) = watcher.get_and_watch_data("/lock").await.unwrap();
    assert_eq!(watch.changed().await.event_type, EventType::NodeDeleted);
    assert!(last_request.elapsed() >= timeout);
    assert_eq!(silent.receive(), None);
    assert!(Raw::handshake(&address(&ensemble, MyId(3)), silent.resumption()).unwrap().session.is_expired());
}

#[test]
fn without_a_quorum_only_read_only_clients_are_served() {
    let mut ensemble =
        Ensemble::builder().configure(|config| config.clients.read_only_mode = true).start().unwrap();
    let survivor = address(&ensemble, MyId(1));
    let mut writer = Raw::connect(&survivor);
    writer.call(Request::create(b"/a", b"", CreateMode::Persistent));
    drop((ensemble.take(MyId(2)), ensemble.take(MyId(3))));
    assert_eq!(writer.receive(), None);
    assert!(Raw::handshake(&survivor, ConnectRequest::default()).is_none());

    let mut reader =
        Raw::handshake(&survivor, ConnectRequest { read_only: Some(true), ..writer.resumption() }).unwrap();
    assert_eq!(reader.session.read_only, Some(true));
    assert_eq!(reader.call(Request::exists(b"/a", false)).0.error, None);
    assert_eq!(reader.call(Request::delete(b"/a", 0)).0.error, Some(ErrorCode::NotReadOnly));
    ensemble.restart(MyId(2)).unwrap();
    assert_eq!(reader.receive(), None);
}
