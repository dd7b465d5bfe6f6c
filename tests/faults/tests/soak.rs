use std::{env, fs, hint, process::Command, thread};

use anyhow::{Result, ensure};
use zabra_faults::{
    ensemble::{Disks, Ensemble},
    system::from_run,
};

/// The benchmark's rows, which share the ten minutes.
const ROWS: [&str; 3] = ["set", "mixed", "multi"];
const SECONDS: usize = 600;

#[test]
fn ten_minutes_of_full_load_on_oversubscribed_cores_cause_no_election() -> Result<()> {
    let bench = from_run("SOAK_BENCH")?;
    let spinners = env::var("SOAK_SPINNERS_PER_CORE").map_or(Ok(2), |number| number.parse())?;
    Ensemble::test(3, Disks::Shared, |ensemble| {
        let before = ensemble.elections()?;
        for _ in 0..spinners * thread::available_parallelism()?.get() {
            thread::spawn(|| {
                loop {
                    hint::spin_loop();
                }
            });
        }
        let servers: Vec<_> = ensemble.members.iter().map(|member| member.address().to_string()).collect();
        let load = Command::new(bench)
            .args([
                "--server",
                &servers.join(","),
                "--rounds",
                "1",
                "--seconds",
                &(SECONDS / ROWS.len()).to_string(),
            ])
            .args(ROWS)
            .envs(["BENCH_DIR", "BENCH_ZABRA", "BENCH_APACHE"].map(|name| (name, ensemble.dir.path())))
            .status()?;
        print!("Load average: {}", fs::read_to_string("/proc/loadavg")?);
        ensure!(ensemble.elections()? == before, "a member lost its leader");
        ensure!(load.success(), "the load ended with {load}");
        Ok(())
    })
}
