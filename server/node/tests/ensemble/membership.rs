//! Growing and shrinking by editing each member's server list, and restarting one at a time.

use std::{collections::BTreeMap, net::TcpListener};

use tempfile::TempDir;
use zabra_base::{Role, Roster};
use zabra_node::{Config, Member, MyId};
use zabra_wire::{CreateMode, Request};

use crate::{
    raw::{Raw, four_letter_word},
    support::*,
};

struct Fleet {
    members: BTreeMap<MyId, Member>,
    all: Roster,
    dir: TempDir,
}

impl Fleet {
    fn new() -> Self {
        // An address of its own, so that no other test is given these ports while a member is down.
        let host = if cfg!(target_os = "linux") { "127.0.0.77" } else { "127.0.0.1" };
        let listeners: Vec<_> = (0..15).map(|_| TcpListener::bind((host, 0)).unwrap()).collect();
        let ports: Vec<_> = listeners.iter().map(|listener| listener.local_addr().unwrap().port()).collect();
        let line = |(ports, id): (&[u16], u8)| {
            format!("server.{id}={host}:{}:{};{host}:{}\n", ports[0], ports[1], ports[2])
        };
        let all = ports.chunks(3).zip(1..).map(line).collect::<String>().parse().unwrap();
        Self { members: BTreeMap::new(), all, dir: TempDir::new().unwrap() }
    }

    fn address(&self, id: u64) -> String {
        self.all.0[&MyId(id)].client.as_ref().unwrap().to_string()
    }

    /// Restarts a member with servers 1 to `servers` in its list, of which the first `voters` vote.
    fn restart(&mut self, id: u64, servers: u64, voters: u64) {
        if let Some(member) = self.members.remove(&MyId(id)) {
            member.stop().unwrap();
        }
        let mut listed = self.all.clone();
        listed.0.retain(|other, _| other.0 <= servers);
        listed.0.range_mut(MyId(voters + 1)..).for_each(|(_, server)| server.role = Role::Observer);
        let config = Config::member(self.dir.path().join(id.to_string()), MyId(id), listed);
        let member = Member::start(config).unwrap();
        member.wait_until_ready(PATIENCE).unwrap();
        self.members.insert(MyId(id), member);
    }

    fn await_voters(&self, voters: u64) {
        let votes = |id| {
            let srvr = four_letter_word(&self.address(id), "srvr");
            srvr.contains("Mode: ").then(|| !srvr.contains("Mode: observer"))
        };
        eventually("the votes to move", || {
            self.members.keys().all(|id| votes(id.0) == Some(id.0 <= voters)).then_some(())
        });
    }
}

#[test]
fn a_newcomer_that_has_never_heard_of_its_zones_relay_is_filled_by_it() {
    let mut fleet = Fleet::new();
    fleet.restart(1, 1, 1);
    let observers = [2, 3].map(|id| {
        let mut listed = fleet.all.clone();
        listed.0.retain(|other, _| [1, id].contains(&other.0));
        listed.0.get_mut(&MyId(id)).unwrap().role = Role::Observer;
        let mut config = Config::member(fleet.dir.path().join(id.to_string()), MyId(id), listed);
        (config.zone, config.monitoring.words) = (Some("east".into()), zabra_config::Words::All);
        let member = Member::start(config).unwrap();
        member.wait_until_ready(PATIENCE).unwrap();
        member
    });
    eventually("the relay to feed it", || {
        four_letter_word(&fleet.address(2), "mntr").contains("zk_diff_count\t1").then_some(())
    });
    drop(observers);
}

#[test]
fn one_voter_grows_to_three_and_five_and_shrinks_again_with_its_data() {
    let mut fleet = Fleet::new();
    fleet.restart(1, 1, 1);
    Raw::connect(&fleet.address(1)).call(Request::create(b"/kept", b"", CreateMode::Persistent));
    for (running, voters) in [(3, 3), (5, 5), (5, 3), (3, 1)] {
        (1..=running).for_each(|id| fleet.restart(id, running, voters));
        fleet.await_voters(voters);
        fleet.members.retain(|id, _| id.0 <= voters);
        assert_eq!(Raw::connect(&fleet.address(voters)).call(Request::exists(b"/kept", false)).0.error, None);
    }
}
