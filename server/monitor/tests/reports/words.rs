use zabra_config::{Config, Words};
use zabra_monitor::{Mode, Word};

use crate::support::*;

#[tokio::test]
async fn stat_is_srvr_with_the_clients() {
    let scene = Scene::new();
    let srvr = scene.word("srvr").await;
    let (version, rest) = srvr.split_once('\n').unwrap();
    assert!(version.starts_with("Zookeeper version: 3.9.5-zabra-") && version.ends_with(" UTC"), "{version}");
    assert_eq!(
        rest,
        "Latency min/avg/max: 1/2.0/3\nReceived: 4\nSent: 3\nConnections: 1\nOutstanding: 1\n\
         Zxid: 0x100000084\nMode: leader\nNode count: 6\nProposal sizes last/min/max: -1/-1/-1\n"
    );
    let clients = "Clients:\n /127.0.0.1:4000[1](queued=1,recved=4,sent=3)\n\n";
    assert_eq!(scene.word("stat").await, format!("{version}\n{clients}{rest}"));
}

#[tokio::test]
async fn short_answers_are_exact_and_paths_cannot_forge_lines() {
    let scene = Scene::new();
    for (word, answer) in [
        ("ruok", "imok"),
        ("isro", "rw"),
        ("gtmk", "306"),
        ("dirs", "datadir_size: 10\nlogdir_size: 20\n"),
        ("hash", "100000084: 6391499568\n"),
        ("wchs", "2 connections watching 2 paths\nTotal watches:3\n"),
        ("wchc", "0xa1\n\t/e\n\t/a\"b\\c\\n\\u{1b}\n0xffffffffffffffff\n\t/e\n\n"),
        ("wchp", "/a\"b\\c\\n\\u{1b}\n\t0xa1\n/e\n\t0xa1\n\t0xffffffffffffffff\n\n"),
    ] {
        assert_eq!(scene.word(word).await, answer);
    }
    assert_eq!(Word::parse(*b"\0\0\0\x2c"), None);
}

#[tokio::test]
async fn conf_shows_the_membership_only_in_an_ensemble() {
    let common = "clientPort=3\nsecureClientPort=-1\ndataDir=/data/zabra\ndataDirSize=10\ndataLogDir=/data/zabra\n\
        dataLogSize=20\ntickTime=2000\nmaxClientCnxns=60\nminSessionTimeout=4000\nmaxSessionTimeout=40000\n\
        clientPortListenBacklog=-1\nserverId=2\n";
    let ensemble = "initLimit=10\nsyncLimit=5\nelectionAlg=3\nelectionPort=2\nquorumPort=1\npeerType=0\nmembership: \n\
        server.1=a:1:2:participant;0.0.0.0:3\nserver.2=b:1:2:participant;0.0.0.0:3\nserver.3=c:1:2:observer\nversion=0";
    assert_eq!(Scene::new().word("conf").await, format!("{common}{ensemble}"));
    let standalone = Scene::configured(|config| config.topology = Config::standalone("").topology);
    assert_eq!(standalone.word("conf").await, common.replace("serverId=2", "serverId=0"));
}

#[tokio::test]
async fn connections_are_listed_while_they_live_and_can_be_reset() {
    let scene = Scene::new();
    let cons = scene.word("cons").await;
    assert!(
        cons.starts_with(" /127.0.0.1:4000[1](queued=1,recved=4,sent=3,sid=0xa1,lop=GETD,est="),
        "{cons}"
    );
    assert!(cons.contains(",to=30000,lcxid=0x2,lzxid=0x100000084,lresp="), "{cons}");
    assert!(cons.ends_with(",llat=1,minlat=1,avglat=2,maxlat=3)\n\n"), "{cons}");
    assert_eq!(scene.word("crst").await, "Connection stats reset.\n");
    assert!(scene.word("cons").await.contains("(queued=1,recved=0,sent=0,sid=0xa1,lop=NA,"));
    assert_eq!(scene.word("srst").await, "Server stats reset.\n");
    assert_has_lines(&scene.word("srvr").await, &["Latency min/avg/max: 0/0.0/0", "Received: 0"]);
    drop(scene.client);
    assert_eq!(scene.metrics.connection_count(), 0);
}

#[tokio::test]
async fn dump_shows_expiry_on_the_leader_and_timeouts_elsewhere() {
    let scene = Scene::new();
    let rest = ["Sessions with Ephemerals (1):", "0xa1:", "\t/e", "\tip: /127.0.0.1:4000 sessionId: 0xa1"];
    assert_has_lines(&scene.word("dump").await, &[&["Session Sets (1)/(1):", "\t0xa1"], &rest[..]].concat());
    scene.set_mode(Some(Mode::Follower));
    assert_has_lines(
        &scene.word("dump").await,
        &[&["Global Sessions(1):", "0xa1\t30000ms"], &rest[..]].concat(),
    );
}

#[tokio::test]
async fn mntr_has_the_leaders_figures_only_on_the_leader() {
    let scene = Scene::new();
    let lines = [
        "zk_server_state\tleader",
        "zk_peer_state\tleading - broadcast",
        "zk_avg_latency\t2.0",
        "zk_znode_count\t6",
        "zk_quorum_size\t2",
        "zk_synced_followers\t1",
        "zk_synced_observers\t1",
        "zk_synced_non_voting_followers\t0",
        "zk_max_client_response_size\t120",
        "zk_cnt_updatelatency\t1",
        "zk_p99_updatelatency\t3",
        "zk_sum_readlatency\t1",
    ];
    assert_has_lines(&scene.word("mntr").await, &lines);
    scene.set_mode(Some(Mode::Follower));
    assert!(!scene.word("mntr").await.contains("synced_followers"));
}

#[tokio::test]
async fn the_whitelist_always_has_srvr_and_has_isro_in_read_only_mode() {
    let scene = Scene::configured(|config| {
        config.monitoring.words = Words::Only(["wchs".into()].into());
        config.clients.read_only_mode = true;
    });
    scene.set_mode(Some(Mode::ReadOnly));
    assert_eq!(scene.word("ruok").await, "ruok is not executed because it is not in the whitelist.\n");
    assert_eq!(scene.word("isro").await, "ro");
    assert_has_lines(&scene.word("wchs").await, &["Total watches:3"]);
    assert_has_lines(
        &scene.word("srvr").await,
        &["READ-ONLY mode; serving only read-only clients", "Mode: read-only"],
    );
    assert_eq!(scene.monitor.argument_length(Word::parse(*b"stmk").unwrap()), 0);
}

#[tokio::test]
async fn a_member_that_does_not_serve_answers_only_some_words() {
    let scene = Scene::new();
    scene.set_mode(None);
    for word in
        ["conf", "cons", "crst", "dirs", "dump", "mntr", "srst", "srvr", "stat", "wchc", "wchp", "wchs"]
    {
        assert_eq!(scene.word(word).await, format!("{NOT_SERVING}\n"));
    }
    for (word, answer) in [("hash", NOT_SERVING), ("isro", "null"), ("ruok", "imok")] {
        assert_eq!(scene.word(word).await, answer);
    }
    assert!(scene.word("envi").await.starts_with("Environment:\nzookeeper.version=3.9.5-"));
    let stmk = Word::parse(*b"stmk").unwrap();
    assert_eq!(scene.monitor.argument_length(stmk), 8);
    assert_eq!(scene.monitor.answer(stmk, &5_i64.to_be_bytes()).await, "5");
    assert_eq!(scene.word("gtmk").await, "5");
}
