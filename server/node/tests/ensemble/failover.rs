use zabra_node::Member;
use zabra_wire::{ANY_VERSION, CreateMode, OpCode, Request, Response};

use crate::{raw::Raw, support::*};

/// Ends the leader with writes in flight. Each must be answered on the same connection, and applied once.
fn ride_through(end: impl FnOnce(Member)) {
    let mut ensemble = three_voters();
    let (leader, follower) = leader_and_follower(&ensemble);
    let mut client = Raw::connect(&address(&ensemble, follower));
    client.call(Request::create(b"/counter", b"", CreateMode::Persistent));
    let burst = [Request::set_data(b"/counter", b"", ANY_VERSION); 500];
    client.send(&burst);
    end(ensemble.take(leader).unwrap());
    client.send(&burst);
    for version in 1..=1000 {
        let (_, body) = client.receive().expect("the connection stays");
        let reply = Response::decode(OpCode::SetData, &body).unwrap();
        assert!(matches!(reply, Response::Stat(stat) if stat.version == version), "{reply:?}");
    }
}

#[test]
fn clients_ride_through_a_leaders_crash() {
    ride_through(drop);
}

#[test]
fn clients_ride_through_a_handover() {
    ride_through(|leader| leader.stop().unwrap());
}

#[tokio::test]
async fn a_client_of_the_lost_member_moves_with_its_session_and_its_watch() {
    let mut ensemble = three_voters();
    let (first, _) = leader_and_follower(&ensemble);
    let others: Vec<_> = ensemble.members().map(Member::myid).filter(|&id| id != first).collect();
    ensemble.take(others[0]);
    // Of its two addresses, only the leader's works for now.
    let servers = format!("{},{}", address(&ensemble, first), address(&ensemble, others[0]));
    let client =
        zookeeper_client::Client::connector().with_session_timeout(PATIENCE).connect(&servers).await.unwrap();
    client.create("/mine", b"", EPHEMERAL).await.unwrap();
    let (_, _, watch) = client.get_and_watch_data("/mine").await.unwrap();

    ensemble.restart(others[0]).unwrap();
    ensemble.wait_until_ready().unwrap();
    ensemble.take(first);
    connect(&ensemble, others[1]).await.set_data("/mine", b"changed", None).await.unwrap();
    assert_eq!(watch.changed().await.event_type, zookeeper_client::EventType::NodeDataChanged);
}
