use std::{
    net::SocketAddr,
    thread::sleep,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use zabra_faults::{
    delay,
    ensemble::{Disks, Ensemble},
    network::{ELECTION_PORT, QUORUM_PORT},
    workload::Workload,
};
use zabra_wire::ANY_VERSION;

const EACH_WAY: Duration = Duration::from_millis(150);
const WATCHED: Duration = Duration::from_secs(20);

#[test]
fn a_delay_of_150_ms_each_way_causes_no_election() -> Result<()> {
    Ensemble::test(3, Disks::Shared, |ensemble| {
        delay_peers(ensemble)?;
        let mut client = ensemble.members[ensemble.leader()?].wait_until_serving()?;
        let began = Instant::now();
        client.set("/", b"", ANY_VERSION)?;
        ensure!(began.elapsed() >= 2 * EACH_WAY, "the members have found a way around the delay");

        let before = ensemble.elections()?;
        Workload::check(ensemble, |_, workload| {
            sleep(WATCHED);
            workload.wait_for_writes()
        })?;
        ensure!(ensemble.elections()? == before, "a member lost its leader");
        Ok(())
    })
}

/// Only new connections are diverted, so the members restart, and elect a leader under the delay.
fn delay_peers(ensemble: &mut Ensemble) -> Result<()> {
    for target in &ensemble.members {
        for port in [QUORUM_PORT, ELECTION_PORT] {
            let address = SocketAddr::from((target.host.ip, port));
            let proxy = delay::proxy(ensemble.network.bridge(), address, EACH_WAY)?;
            ensemble.members.iter().try_for_each(|member| member.host.divert(address, proxy))?;
        }
    }
    for member in &mut ensemble.members {
        member.signal("KILL")?;
        member.wait_for_exit()?;
    }
    ensemble.heal()
}
