//! What needs a mount or a terminal.

use std::{
    fs,
    io::{Read, Write},
    process::{Command, Stdio},
};

use crate::support::{Cluster, Process, ZABRA};

#[test]
fn the_doctor_finds_a_filling_disk_of_its_own() {
    let mut cluster = Cluster::configured(1, "");
    let logs = cluster.path("logs");
    fs::create_dir(&logs).unwrap();
    cluster.configure(1, 1, &format!("dataLogDir={logs}"));
    let script = r#"mount -t tmpfs -o size=400m tmpfs "$1" && fallocate -l 350m "$1/filler" && exec "$2" serve "$3" --log error"#;
    let mut serve = Command::new("unshare");
    cluster.start_as(
        1,
        serve.args([
            "--map-root-user",
            "--mount",
            "sh",
            "-c",
            script,
            "sh",
            &logs,
            ZABRA,
            &cluster.zoo_cfg(1),
        ]),
    );
    cluster.await_voters(1);
    let report = cluster.run("doctor").out;
    assert!(report.contains("FAULT    disk-space") && report.contains("ok       shared-disk"), "{report}");
}

#[test]
fn the_shell_completes_and_remembers_all_but_passwords() {
    let cluster = Cluster::started(1, "");
    cluster.script("create /apple\ncreate /apple/core seeds").ok();
    let mut script = Command::new("script");
    script.args(["-qec", &format!("{ZABRA} shell --server {}", cluster.client(1)), "/dev/null"]);
    script.env("HOME", cluster.dir.path()).env("TERM", "xterm").stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut terminal = Process(script.spawn().unwrap());
    let (mut keys, mut screen) = (terminal.0.stdin.take().unwrap(), terminal.0.stdout.take().unwrap());
    let mut type_and_await = |typed: &str, shown: &[&str]| {
        keys.write_all(typed.as_bytes()).unwrap();
        for text in shown {
            let mut seen = Vec::new();
            while !seen.ends_with(text.as_bytes()) {
                let mut byte = [0];
                screen.read_exact(&mut byte).unwrap();
                seen.extend(byte);
            }
        }
    };
    type_and_await("", &["> "]);
    type_and_await("get /ap\t/c\t\r", &["seeds", "> "]);
    type_and_await("addauth digest ann:secret\r", &["\n", "> "]);
    type_and_await("whoa\t\r", &["digest: ann", "> "]);
    type_and_await("quit\r", &["\n"]);
    assert!(terminal.0.wait().unwrap().success());
    let history = fs::read_to_string(cluster.path(".zabra_history")).unwrap();
    assert!(history.contains("get /apple/core\n") && !history.contains("secret"), "{history}");
}
