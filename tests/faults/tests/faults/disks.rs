use std::{
    fs::{self, File},
    io::{self, ErrorKind},
};

use anyhow::{Result, ensure};
use zabra_faults::{
    client::Client,
    ensemble::{Disks, Ensemble},
    system::{command, eventually, run},
    workload::Workload,
};
use zabra_wire::ANY_VERSION;

const DISK_FAILED: Option<i32> = Some(3);

#[test]
fn a_leader_whose_disk_fills_drops_out_alone_and_returns_when_there_is_room() -> Result<()> {
    Ensemble::test(3, Disks::Separate, |ensemble| {
        Workload::check(ensemble, |ensemble, workload| {
            let leader = ensemble.leader()?;
            let mut client = ensemble.members[(leader + 1) % 3].wait_until_serving()?;
            let victim = &mut ensemble.members[leader];
            let ballast = victim.data_dir.join("ballast");
            let filled = io::copy(&mut io::repeat(1), &mut File::create(&ballast)?);
            ensure!(filled.is_err_and(|error| error.kind() == ErrorKind::StorageFull));
            // More than the log has set aside. The client's connection outlasts the election.
            (0..4).try_for_each(|_| client.set("/", &[1; 500_000], ANY_VERSION).map(drop))?;

            ensure!(victim.wait_for_exit()?.code() == DISK_FAILED);
            victim.wait_for_log("No space left on device")?;
            workload.wait_for_writes()?;
            victim.start()?;
            ensure!(victim.wait_for_exit()?.code() == DISK_FAILED, "there is still no room");

            fs::remove_file(ballast)?;
            ensemble.heal()?;
            prove_vote(ensemble, leader, workload)
        })
    })
}

#[test]
fn a_leader_whose_disk_is_stuck_drops_out_alone_and_returns_when_it_answers() -> Result<()> {
    Ensemble::test(3, Disks::Separate, |ensemble| {
        Workload::check(ensemble, |ensemble, workload| {
            let leader = ensemble.leader()?;
            let victim = &ensemble.members[leader];
            run(command("fsfreeze --freeze").arg(&victim.data_dir))?;
            eventually(|| {
                ensure!(ensemble.leader()? != leader, "the member with the stuck disk still leads");
                Ok(())
            })?;
            workload.wait_for_writes()?;
            ensure!(Client::connect(victim.address()).is_err(), "the member with the stuck disk serves");

            run(command("fsfreeze --unfreeze").arg(&victim.data_dir))?;
            ensemble.heal()?;
            prove_vote(ensemble, leader, workload)
        })
    })
}

/// Writes go on without one of the others only if the member is a voter again.
fn prove_vote(ensemble: &Ensemble, member: usize, workload: &Workload) -> Result<()> {
    ensemble.members[(member + 1) % 3].signal("STOP")?;
    workload.wait_for_writes()
}
