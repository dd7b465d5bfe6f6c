use std::{
    fs,
    io::{BufRead, BufReader},
    process::Stdio,
};

use serde_json::json;

use crate::support::{Cluster, Process, command, write_certificates, zabra};

#[test]
fn the_verbs_take_the_flags_of_zkcli() {
    let cluster = Cluster::started(1, "extendedTypesEnabled=true");
    let script = "
        create /app 'two words'
        create -s /app/job-
        create -e -s /app/lock- me
        create -c /app/box
        create -t 600000 /app/lease
        set -v 0 /app -5
        get /app
        get -b /app
        get /app/job-0000000000
        ls /app
        getEphemerals /app
        getAllChildrenNumber /app
        delete -v 0 /app/box
        sync /
        redo 6
        close
        connect
        ls -R /app
        deleteall /app -b 2
        ls /
        quit
        never read";
    let expected = "Created /app\nCreated /app/job-0000000000\nCreated /app/lock-0000000001\nCreated /app/box\n\
        Created /app/lease\n-5\nLTU=\nnull\n[box, job-0000000000, lease, lock-0000000001]\n[/app/lock-0000000001]\n4\n\
        Sync is OK\n-5\n/app\n/app/job-0000000000\n/app/lease\n[zookeeper]\n";
    assert_eq!(cluster.script(script).ok(), expected);
}

#[test]
fn exit_codes_tell_a_refusal_from_silence_and_from_misuse() {
    let mut cluster = Cluster::started(1, "");
    cluster.run("get /absent").fails(1, "/absent: the znode does not exist");
    cluster.run("get relative").fails(2, "invalid value");
    cluster.run("deleteall /").fails(1, "cannot be deleted");
    cluster.run("reconfig -remove 2").fails(1, "reconfig is disabled");
    cluster.script("create /a\nset -v 7 /a x\ncreate /b").fails(1, "line 2: /a: the version does not match");
    assert_eq!(cluster.run("ls / --json").json()["children"], json!(["a", "zookeeper"]));
    zabra(format!("ls / --server {},{}", cluster.client(2), cluster.client(1))).ok();
    cluster.kill(1);
    cluster.run_on(1, "ls /").fails(5, "cannot open a session");
}

#[test]
fn data_cannot_act_on_a_terminal_and_is_still_to_be_had_exactly() {
    let cluster = Cluster::started(1, "");
    let (text, binary) = ("\x1b]0;title\x07\r\u{9b}2J", b"\xff\x00\x1b");
    for (name, data) in [("text", text.as_bytes()), ("binary", binary)] {
        fs::write(cluster.path(name), data).unwrap();
        cluster.run(&format!("create /{name} --file {}", cluster.path(name))).ok();
        assert_eq!(
            command(&format!("get --raw /{name} --server {}", cluster.client(1))).output().unwrap().stdout,
            data
        );
    }
    for tool in ["get /text", "get /text --json", "get /binary", "dump", "dump --json", "log", "log --json"] {
        let printed = cluster.run(tool).ok();
        assert!(!printed.contains(|c: char| c.is_control() && c != '\n'), "{tool}: {printed:?}");
    }
    assert_eq!(cluster.run("get /text --json").json()["data"], text);
    assert_eq!(cluster.run("get /binary --json").json()["dataBase64"], "/wAb");
}

#[test]
fn acls_yield_to_digest_and_sasl() {
    let mut cluster = Cluster::configured(1, "");
    fs::create_dir(cluster.path("users")).unwrap();
    fs::write(cluster.path("users/bob"), "sésame").unwrap();
    cluster.configure(1, 1, &format!("zabra.usersDir={}", cluster.path("users")));
    cluster.start_all(1);
    cluster
        .script(
            "addauth digest ann:secret\ncreate /ann\ncreate /ann/a 1\nsetAcl -R /ann auth::cdrwa,sasl:bob:r",
        )
        .ok();
    cluster.run("get /ann/a").fails(1, "the ACL does not allow it");
    cluster.run("dump").fails(1, "ACLs hide 1 subtrees");
    assert_eq!(cluster.run("get /ann/a --auth digest:ann:secret").ok(), "1\n");
    assert!(cluster.run("getAcl /ann/a --sasl bob:sésame").ok().contains("'sasl,'bob\n: r\n"));
    assert!(cluster.run("whoami --sasl bob:sésame").ok().contains("sasl: bob"));
    assert!(!cluster.run("ls / --sasl bob:wrong").fails(1, "authentication failed").err.contains("wrong"));
}

#[test]
fn tls_works_with_and_without_a_certificate() {
    let mut cluster = Cluster::configured(1, "");
    write_certificates(&cluster);
    let (ca, cert, host) =
        (cluster.path("ca.pem"), cluster.path("member.pem"), format!("{}.1", cluster.subnet));
    let tls = format!("ssl.keyStore.location={cert}\nssl.trustStore.location={ca}\nssl.clientAuth=want");
    cluster.configure(1, 1, &format!("secureClientPort=22281\nsecureClientPortAddress={host}\n{tls}"));
    cluster.start_all(1);
    let whoami = format!("whoami --server {host}:22281");
    assert!(!zabra(format!("{whoami} --tls-ca {ca}")).ok().contains("x509"));
    assert!(zabra(format!("{whoami} --tls-ca {ca} --tls-cert {cert}")).ok().contains("x509: CN="));
    zabra(&whoami).fails(5, "cannot open a session");
    let stranger = Cluster::configured(0, "");
    write_certificates(&stranger);
    zabra(format!("{whoami} --tls-ca {}", stranger.path("ca.pem"))).fails(5, "certificate");
}

#[test]
fn quotas_are_set_enforced_and_removed() {
    let cluster = Cluster::started(1, "enforceQuota=true");
    cluster.script("create /a\ncreate /a/b xy\nsetquota -n 5 /a/b\nsetquota -N 1 /a/b").ok();
    let quota = cluster.run("listquota /a/b --json").json();
    assert_eq!(quota["limits"], json!({ "count": 5, "countHardLimit": 1 }));
    assert_eq!(quota["used"], json!({ "count": 1, "bytes": 2 }));
    cluster.run("create /a/b/c").fails(1, "quota is exceeded");
    cluster.run("setquota -n 9 /a").fails(1, "cannot nest");
    assert_eq!(
        cluster.script("delquota -N /a/b\ncreate /a/b/c\ndelquota /a/b\nls /zookeeper/quota").ok(),
        "Created /a/b/c\n[]\n"
    );
}

#[test]
fn a_single_command_waits_for_its_watch() {
    let cluster = Cluster::started(1, "");
    cluster.run("create /a old").ok();
    let mut watcher = Process(
        command(&format!("get -w /a --server {}", cluster.client(1))).stdout(Stdio::piped()).spawn().unwrap(),
    );
    let mut lines = BufReader::new(watcher.0.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(lines.next().unwrap(), "old");
    cluster.run("set /a new").ok();
    assert_eq!(lines.collect::<Vec<_>>(), ["WatchedEvent type:NodeDataChanged path:/a"]);
    assert!(watcher.0.wait().unwrap().success());
    cluster
        .script("addWatch /a\nremovewatches /a\nremovewatches /a")
        .fails(1, "line 3: /a: there is no such watch");
}
