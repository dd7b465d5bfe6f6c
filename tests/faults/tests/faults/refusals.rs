use std::fs;

use anyhow::{Result, ensure};
use zabra_faults::{
    client::Client,
    ensemble::{Disks, Ensemble, roster},
    member::Member,
    workload::Workload,
};

/// Another process with the same myid as the member at `index`, which lists its own host under that myid.
fn start_double(ensemble: &Ensemble, index: usize, shares_directory: bool) -> Result<Member> {
    let number = 10 + index as u8;
    let mut hosts: Vec<_> = ensemble.members.iter().map(|member| member.host.ip).collect();
    hosts[index] = ensemble.network.address(number);
    let mut data_dir = ensemble.members[index].data_dir.clone();
    if !shares_directory {
        data_dir.set_extension("double");
        fs::create_dir(&data_dir)?;
        fs::write(data_dir.join("myid"), (index + 1).to_string())?;
    }
    let mut double = ensemble.new_member(number, &data_dir, &roster(hosts))?;
    double.start()?;
    Ok(double)
}

/// Runs `intrude` for the leader and the followers, none of which may notice.
fn undisturbed(intrude: impl Fn(&Ensemble, usize) -> Result<()>) -> Result<()> {
    Ensemble::test(3, Disks::Shared, |ensemble| {
        Workload::check(ensemble, |ensemble, workload| {
            let before = ensemble.elections()?;
            (0..3).try_for_each(|index| intrude(ensemble, index))?;
            workload.wait_for_writes()?;
            ensure!(ensemble.elections()? == before, "a member lost its leader");
            Ok(())
        })
    })
}

#[test]
fn a_duplicate_myid_is_refused_by_name() -> Result<()> {
    undisturbed(|ensemble, index| {
        let double = start_double(ensemble, index, false)?;
        double.wait_for_log(&format!("another running member has myid {}", index + 1))?;
        ensure!(Client::connect(double.address()).is_err(), "the duplicate serves");
        Ok(())
    })
}

#[test]
fn a_second_process_on_a_directory_is_refused_by_name() -> Result<()> {
    undisturbed(|ensemble, index| {
        let mut double = start_double(ensemble, index, true)?;
        ensure!(!double.wait_for_exit()?.success());
        double.wait_for_log(&format!("another process is using {:?}", double.data_dir.join("zabra")))
    })
}
