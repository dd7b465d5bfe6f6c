//! Random specs, faults, stale views and operator crashes. Set PROPTEST_CASES for a longer search.

use proptest::{prelude::*, sample::select, test_runner::RngSeed};
use zabra_base::MyId;

use super::{Harness, PROGRESS, cluster::Spec, operator::Pass};
use crate::{
    crd::VolumeKind,
    plan::Reason,
    world::{Member, Role},
};

#[derive(Clone, Debug)]
enum Event {
    /// One kind of progress, for the members whose bit is set.
    Progress(usize, u16),
    Round,
    Settle,
    Wait(i64),
    /// A pass that dies after so many writes.
    Pass(usize),
    /// A pass that stalls between looking and acting, while the cluster and another operator go on.
    Stall,
    Resume,
    Edit(Edit),
    Fault(Fault, MyId),
}

#[derive(Clone, Debug)]
enum Edit {
    Voters(u32),
    Observers(Option<u32>),
    Template(&'static str),
    Class(&'static str),
}

#[derive(Clone, Copy, Debug)]
enum Fault {
    Crash,
    DeletePod,
    DeleteClaim,
    EraseDisks,
    Silence,
}

fn voters() -> impl Strategy<Value = u32> {
    select(&[1, 3, 3, 5, 7][..])
}

fn event() -> impl Strategy<Value = Event> {
    use Fault::*;
    let edit = prop_oneof![
        voters().prop_map(Edit::Voters),
        proptest::option::of(0..=3u32).prop_map(Edit::Observers),
        select(&["good", "better", "bad"][..]).prop_map(Edit::Template),
        select(&["a", "b"][..]).prop_map(Edit::Class),
    ];
    let fault = select(&[Crash, DeletePod, DeleteClaim, EraseDisks, Silence][..]);
    prop_oneof![
        30 => (0..PROGRESS.len(), any::<u16>()).prop_map(|(action, members)| Event::Progress(action, members)),
        12 => Just(Event::Round),
        1 => Just(Event::Settle),
        2 => (1..400i64).prop_map(Event::Wait),
        20 => (0..8usize).prop_map(Event::Pass),
        2 => Just(Event::Stall),
        3 => Just(Event::Resume),
        6 => edit.prop_map(Event::Edit),
        4 => (fault, select(&[1, 1, 2, 2, 3, 3, 4, 5, 101][..])).prop_map(|(fault, myid)| Event::Fault(fault, MyId(myid))),
    ]
}

fn edit(spec: &mut Spec, edit: Edit) {
    match edit {
        Edit::Voters(voters) => spec.voters = voters,
        Edit::Observers(observers) => spec.observers = observers,
        Edit::Template(template) => spec.template = template.into(),
        Edit::Class(class) => spec.class = class.into(),
    }
}

fn inflict(harness: &mut Harness, fault: Fault, myid: MyId) {
    let cluster = &mut harness.cluster;
    harness.excused |= !matches!(fault, Fault::Silence);
    match fault {
        Fault::Crash => cluster.stop(myid),
        Fault::DeletePod => cluster.terminate(myid),
        Fault::DeleteClaim => cluster
            .slot(myid)
            .member
            .claims
            .get_mut(&VolumeKind::Log)
            .into_iter()
            .for_each(|it| it.deleting = true),
        Fault::EraseDisks => cluster.erase(myid),
        Fault::Silence => cluster.silent = Some(myid),
    }
}

fn run(harness: &mut Harness, events: Vec<Event>) {
    let mut stalled = None;
    for event in events {
        match event {
            Event::Progress(action, members) => {
                let chosen =
                    harness.cluster.slots.keys().enumerate().filter(|(bit, _)| members >> bit & 1 == 1);
                Vec::from_iter(chosen.map(|(_, myid)| *myid))
                    .into_iter()
                    .for_each(|myid| harness.progress(action, myid));
            }
            Event::Round => drop(harness.round()),
            Event::Settle => {
                harness.cluster.silent = None;
                harness.settle();
            }
            Event::Wait(seconds) => harness.cluster.pass_time(seconds),
            Event::Pass(writes_left) => {
                let mut pass = Pass::begin(&harness.cluster);
                pass.writes_left = writes_left;
                harness.finish(pass);
            }
            Event::Stall => stalled = Some(Pass::begin(&harness.cluster)),
            Event::Resume => drop(stalled.take().map(|pass| harness.finish(pass))),
            Event::Edit(change) => {
                edit(&mut harness.cluster.spec, change);
                harness.cluster.version += 1;
            }
            Event::Fault(fault, myid) => {
                // No operator can foresee a fault that strikes between its look and its step.
                stalled = None;
                inflict(harness, fault, myid);
            }
        }
    }
}

/// Does what the status asks of the user, and nothing else. Returns false if no data is left to go on with.
fn converge(harness: &mut Harness) -> bool {
    harness.cluster.silent = None;
    harness.cluster.spec.template = "final".into();
    for _ in 0..10 {
        let verdict = harness.settle();
        match verdict.reason {
            Reason::Ready => return true,
            Reason::Blocked if verdict.message.contains("scale to 3") => harness.cluster.spec.voters = 3,
            Reason::DisksLost => {
                assert!(!harness.cluster.is_majority(|_| true), "{verdict:?}");
                let offered =
                    |member: &&Member| verdict.message.contains(&member.name) && member.role() != Role::Blank;
                let world = harness.cluster.observe();
                let Some(survivor) = world.voters.members.iter().find(offered) else { return false };
                harness.cluster.spec.recover_from = Some(survivor.name.clone());
            }
            // Without a quorum, only the user may let go of a claim that is being deleted.
            _ if harness.cluster.leader().is_none()
                && verdict.message.contains("claim is lost or deleted") =>
            {
                let doomed =
                    harness.cluster.slots.values().find(|slot| verdict.message.contains(&slot.member.name));
                let myid = doomed.unwrap().member.myid;
                inflict(harness, Fault::DeletePod, myid);
            }
            _ => panic!("stuck at {verdict:?} after {:#?}", harness.steps),
        }
    }
    panic!("the user's help did not suffice: {:#?}", harness.steps)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_planner_keeps_quorum_and_data_and_converges(
        voters in voters(),
        founded in proptest::bool::weighted(0.8),
        events in proptest::collection::vec(event(), 0..150),
    ) {
        let mut harness = Harness::new(voters);
        if founded {
            harness.settle();
        }
        run(&mut harness, events);
        if converge(&mut harness) {
            harness.assert_as_specified();
        }
    }
}
