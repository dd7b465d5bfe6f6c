//! `zabra serve` and `zabra dev`, and the settings that show only in a running server.

use std::{
    fs::{self, File},
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    process::Stdio,
};

use crate::support::{Cluster, Process, command, eventually, zabra};

#[test]
fn dev_prints_an_address_that_serves() {
    let mut dev = Process(command("dev --port 0 --observers 1").stdout(Stdio::piped()).spawn().unwrap());
    let lines = BufReader::new(dev.0.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
    let servers = lines.filter_map(|line| Some(line.split_once("client to ")?.1.to_owned())).next().unwrap();
    assert_eq!(servers.split(',').count(), 4);
    zabra(format!("create /a hello --server {servers}")).ok();
    assert_eq!(zabra(format!("get /a --server {servers}")).ok(), "hello\n");
    std::process::Command::new("sh").args(["-c", &format!("kill {}", dev.0.id())]).status().unwrap();
    assert!(dev.0.wait().unwrap().success());
}

#[test]
fn members_on_one_host_start_although_they_share_the_admin_port() {
    let subnet = crate::support::subnet();
    let settings = format!("admin.enableServer=true\nadmin.serverAddress={subnet}.1\nadmin.serverPort=28080");
    let mut cluster = Cluster::configured_at(subnet, 3, &settings);
    cluster.start_all(3);
    cluster.run_on(3, "create /a").ok();
}

#[test]
fn jute_maxbuffer_limits_a_request() {
    let cluster = Cluster::started(1, "jute.maxbuffer=2000");
    cluster.run(&format!("create /fits {}", "x".repeat(1900))).ok();
    assert_ne!(cluster.run(&format!("create /large {}", "x".repeat(2000))).code, 0);
    assert_eq!(cluster.run("get /large").code, 1);
}

#[test]
fn max_client_cnxns_limits_one_address() {
    let cluster = Cluster::started(1, "maxClientCnxns=2");
    let is_served = || {
        let (mut stream, mut answer) = (TcpStream::connect(cluster.client(1)).unwrap(), String::new());
        stream.write_all(b"srvr").and_then(|()| stream.read_to_string(&mut answer)).is_ok_and(|read| read > 0)
    };
    let mut idle = Vec::new();
    eventually("a refusal", || {
        idle.push(TcpStream::connect(cluster.client(1)).unwrap());
        (idle.len() >= 2 && !is_served()).then_some(())
    });
    assert!(idle.len() < 10);
    drop(idle);
    eventually("room", || is_served().then_some(()));
}

#[test]
fn the_audit_log_names_who_wrote_what() {
    let mut cluster = Cluster::configured(1, "audit.enable=true");
    let mut serve = command(&format!("serve {} --log audit=info", cluster.zoo_cfg(1)));
    cluster.start_as(1, serve.stderr(File::create(cluster.path("log")).unwrap()));
    cluster.await_voters(1);
    cluster.run("create /a --auth digest:ann:secret").ok();
    assert_eq!(cluster.run("delete /absent").code, 1);
    let log = fs::read_to_string(cluster.path("log")).unwrap();
    let has_line = |parts: [&str; 3]| log.lines().any(|line| parts.iter().all(|part| line.contains(part)));
    assert!(has_line([r#"user="ann""#, r#"operation="create" znode="/a""#, "success"]), "{log}");
    assert!(has_line([r#"operation="delete""#, r#"znode="/absent""#, "failure"]), "{log}");
    assert!(!log.contains("secret"));
}

#[test]
fn autopurge_keeps_as_many_snapshots_as_it_is_told_to() {
    let snapshots = |cluster: &Cluster| {
        let names =
            fs::read_dir(cluster.data_dir(1).join("zabra")).unwrap().map(|entry| entry.unwrap().file_name());
        names
            .filter_map(|name| Some(name.to_str()?.strip_prefix("snapshot.")?.to_owned()))
            .collect::<Vec<_>>()
    };
    for (setting, kept) in [("autopurge.snapRetainCount=4", 4), ("autopurge.purgeInterval=0", usize::MAX)] {
        let cluster = Cluster::started(1, &format!("snapCount=2\n{setting}"));
        let mut seen = std::collections::BTreeSet::new();
        eventually("eight snapshots", || {
            cluster.run("set / x").ok();
            seen.extend(snapshots(&cluster));
            (seen.len() >= 8).then_some(())
        });
        if kept == usize::MAX {
            assert!(seen.iter().all(|name| snapshots(&cluster).contains(name)));
        } else {
            eventually("a purge", || (snapshots(&cluster).len() == kept).then_some(()));
        }
    }
}
