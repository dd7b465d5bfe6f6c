use std::{thread::sleep, time::Duration};

use anyhow::{Context, Result, ensure};
use zabra_faults::{
    ensemble::{Disks, Ensemble},
    network::Host,
    workload::Workload,
};

/// Long enough for an election.
const FAULT_TIME: Duration = Duration::from_millis(1500);

#[derive(Clone, Copy, Debug)]
enum Fault {
    Kill,
    Terminate,
    Pause,
    Isolate,
    /// No peer's packets reach the member, but its own reach them.
    Deafen,
    /// The other way round.
    Mute,
    /// The member can connect to its peers, but they cannot connect to it.
    BlockIncoming,
    /// The other way round.
    BlockOutgoing,
}

use Fault::*;

const FAULTS: [Fault; 8] = [Kill, Terminate, Pause, Isolate, Deafen, Mute, BlockIncoming, BlockOutgoing];

impl Fault {
    fn strike(self, ensemble: &mut Ensemble, victim: usize) -> Result<()> {
        println!("{self:?} member {}", victim + 1);
        let member = &ensemble.members[victim];
        let each_peer = |cut: fn(&Host, &Host) -> Result<()>| {
            let mut peers = ensemble.members.iter().filter(|peer| peer.host.ip != member.host.ip);
            peers.try_for_each(|peer| cut(&member.host, &peer.host))
        };
        match self {
            Kill => member.signal("KILL").and_then(|()| ensemble.members[victim].wait_for_exit()).map(drop),
            Terminate => {
                member.signal("TERM")?;
                let status = ensemble.members[victim].wait_for_exit()?;
                ensure!(status.success(), "SIGTERM ended the member with {status}");
                Ok(())
            }
            Pause => member.signal("STOP"),
            Isolate => each_peer(|own, peer| own.drop_packets_from(peer).and(peer.drop_packets_from(own))),
            Deafen => each_peer(|own, peer| own.drop_packets_from(peer)),
            Mute => each_peer(|own, peer| peer.drop_packets_from(own)),
            BlockIncoming => each_peer(|own, peer| own.drop_connections_from(peer)),
            BlockOutgoing => each_peer(|own, peer| peer.drop_connections_from(own)),
        }
    }
}

fn shuffled() -> [Fault; 8] {
    let mut faults = FAULTS;
    fastrand::shuffle(&mut faults);
    faults
}

/// The majority must take writes while the faults last, and then every member must come back.
fn outlast(ensemble: &mut Ensemble, workload: &Workload) -> Result<()> {
    sleep(FAULT_TIME);
    workload.wait_for_writes().context("during the fault")?;
    ensemble.heal()?;
    workload.wait_for_writes().context("after the fault")
}

#[test]
fn three_voters_outlast_each_fault_of_their_leader() -> Result<()> {
    Ensemble::test(3, Disks::Shared, |ensemble| {
        Workload::check(ensemble, |ensemble, workload| {
            shuffled().into_iter().try_for_each(|fault| {
                fault.strike(ensemble, ensemble.leader()?)?;
                outlast(ensemble, workload)
            })
        })
    })
}

#[test]
fn five_voters_outlast_two_faults_at_once() -> Result<()> {
    Ensemble::test(5, Disks::Shared, |ensemble| {
        Workload::check(ensemble, |ensemble, workload| {
            shuffled().into_iter().zip(shuffled()).try_for_each(|(first, second)| {
                let leader = ensemble.leader()?;
                first.strike(ensemble, leader)?;
                // The second may fall within the election that the first causes.
                sleep(FAULT_TIME.mul_f64(fastrand::f64()));
                second.strike(ensemble, (leader + fastrand::usize(1..5)) % 5)?;
                outlast(ensemble, workload)
            })
        })
    })
}

#[test]
fn nothing_is_lost_when_every_voter_fails() -> Result<()> {
    Ensemble::test(3, Disks::Shared, |ensemble| {
        Workload::check(ensemble, |ensemble, workload| {
            [Kill, Isolate, Pause, Kill].into_iter().try_for_each(|fault| {
                (0..3).try_for_each(|victim| fault.strike(ensemble, victim))?;
                sleep(FAULT_TIME);
                ensemble.heal()?;
                workload.wait_for_writes()
            })
        })
    })
}
