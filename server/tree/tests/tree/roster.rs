use zabra_base::{MyId, Zxid};
use zabra_tree::{Ignored::*, Outcome::*, *};
use zabra_wire::{ErrorCode::*, Reconfig, Write};

use crate::fixture::*;

const CONFIG: &str = "/zookeeper/config";

fn set_roster(f: &mut Fixture, ids: &[u64], basis: RosterBasis) -> Outcome {
    f.apply(&Entry::SetRoster { roster: roster(ids), basis, token: Token(1) })
}

#[test]
fn a_standalone_server_shows_no_roster_until_it_changes() {
    let mut f = Fixture::with(Tree::new(roster(&[1]), true));
    assert_eq!(f.data(CONFIG), "");
    assert_eq!(set_roster(&mut f, &[1, 2], RosterBasis::Listed), RosterChanged);
    assert_eq!(
        f.data(CONFIG),
        "server.1=h1:1:2:participant;0.0.0.0:3\nserver.2=h2:1:2:participant;0.0.0.0:3\nversion=2"
    );
    assert_eq!((f.stat(CONFIG).version, f.stat(CONFIG).mzxid), (-1, f.tree.roster_version()));
}

#[test]
fn an_unedited_zoo_cfg_does_not_undo_a_change_made_online() {
    let mut f = Fixture::new();
    assert_eq!(set_roster(&mut f, &[], RosterBasis::Version(Zxid::ZERO)), Ignored(RosterWithoutVoters));
    assert_eq!(set_roster(&mut f, &[1, 2, 4], RosterBasis::Version(Zxid::ZERO)), RosterChanged);
    assert_eq!(set_roster(&mut f, &[1, 2, 5], RosterBasis::Version(Zxid::ZERO)), Ignored(RosterVersion));
    assert_eq!(set_roster(&mut f, &[1, 2, 3], RosterBasis::Listed), Ignored(RosterUnchanged));
    assert_eq!(*f.tree.roster(), roster(&[1, 2, 4]));
    assert_eq!(set_roster(&mut f, &[1, 2, 6], RosterBasis::Listed), RosterChanged);
}

#[test]
fn a_reconfig_is_judged_by_the_facts_in_its_entry() {
    let mut f = Fixture::new();
    let sound =
        ReconfigFacts { enabled: true, min_voters: 2, in_sync: vec![MyId(1), MyId(2)], ..Default::default() };
    let edit = |joining: &'static str, leaving: &'static str| Reconfig {
        joining: Some(joining.as_bytes()),
        leaving: Some(leaving.as_bytes()),
        new_members: None,
        from_config: 0,
    };
    let swap = edit("server.4=h4:1:2;3", "3");
    for (facts, request, error) in [
        (ReconfigFacts { enabled: false, ..sound.clone() }, swap, ReconfigDisabled),
        (ReconfigFacts { standalone: true, ..sound.clone() }, swap, Unimplemented),
        (ReconfigFacts { pending: true, ..sound.clone() }, swap, ReconfigInProgress),
        (sound.clone(), Reconfig { from_config: 1, ..swap }, BadVersion),
        (sound.clone(), edit("server.4=h4:1:2", ""), BadArguments),
        (sound.clone(), edit("server.4=h1:1:5;3", ""), BadArguments),
        (sound.clone(), edit("", "2, 3"), BadArguments),
        (sound.clone(), edit("", "2"), NewConfigNoQuorum),
        (sound.clone(), swap, NoAuth),
    ] {
        f.facts = Some(facts);
        assert_eq!(f.write(Write::Reconfig(request)), Err(error));
    }
    f.credentials = credentials(&[Identity::Super]);
    f.write(Write::Reconfig(swap)).unwrap();
    assert_eq!(*f.tree.roster(), roster(&[1, 2, 4]));
    let new_members = Some(&b"server.1=h1:1:2;3,server.2=h2:1:2;3"[..]);
    f.write(Write::Reconfig(Reconfig { new_members, from_config: -1, ..swap })).unwrap();
    assert_eq!(*f.tree.roster(), roster(&[1, 2]));
}
