use zabra_base::{MyId, Role};
use zabra_config::Topology;

use crate::{Site, THREE_SERVERS};

#[test]
fn myid_picks_the_line_that_gives_the_client_port() {
    for myid in ["2", "2\n", "2\r\n", " 2 \n\n", "\u{feff}2", "\n02\n# the second\n"] {
        let config = Site::with_myid(myid).config(THREE_SERVERS);
        assert_eq!(config.topology.myid(), Some(MyId(2)), "{myid:?}");
        assert_eq!(config.clients.plain.unwrap().to_string(), "0.0.0.0:2182");
    }
}

#[test]
fn a_wrong_myid_is_explained() {
    let fix = "; write the number of this member's server line in it, one of 1, 2, 3";
    assert_eq!(Site::with_myid("4").error(THREE_SERVERS), format!("myid: there is no line server.4{fix}"));
    assert_eq!(Site::with_myid("zk1").error(THREE_SERVERS), format!("myid: \"zk1\" is not a number{fix}"));
    assert!(Site::new().error(THREE_SERVERS).ends_with(fix));
}

#[test]
fn one_line_stands_alone_unless_told_otherwise() {
    let line = "server.1=[::1]:2888:3888;[::1]:2181";
    let config = Site::new().config(line);
    assert_eq!(config.topology, Topology::Standalone);
    assert_eq!(config.clients.plain.unwrap().host, "::1");

    let config = Site::with_myid("1").config(&format!("{line}\nstandaloneEnabled=False"));
    assert_eq!(config.topology.myid(), Some(MyId(1)));
}

#[test]
fn the_client_keys_narrow_the_server_line_or_contradict_it() {
    let site = Site::with_myid("1");
    let config = site.config(&format!("clientPort=2181\nclientPortAddress=127.0.0.1\n{THREE_SERVERS}"));
    assert_eq!(config.clients.plain.unwrap().to_string(), "127.0.0.1:2181");
    assert!(
        site.error(&format!("clientPort=1\n{THREE_SERVERS}"))
            .starts_with("zoo.cfg:1: clientPort: contradicts")
    );
    assert!(
        site.error("clientPortAddress=::1\nserver.1=a:1:2;127.0.0.1:3")
            .contains("clientPortAddress: contradicts")
    );
}

#[test]
fn a_dynamic_file_holds_the_server_lines_and_nothing_else() {
    let site = Site::with_myid("3");
    let key =
        |content: &str| format!("dynamicConfigFile={}", site.write("zoo.cfg.dynamic.1a", content).display());
    assert_eq!(site.config(&key(THREE_SERVERS)).topology, site.config(THREE_SERVERS).topology);
    assert!(
        site.error(&key("tickTime=1")).starts_with("zoo.cfg.dynamic.1a:1: tickTime: this file holds only")
    );
    assert!(site.error(&key("weight.1=0")).starts_with("zoo.cfg.dynamic.1a:1: weight.1: not supported"));
    assert!(site.error(&key("")).contains("is empty"));
    assert!(site.error(&format!("{}\n{THREE_SERVERS}", key(THREE_SERVERS))).contains("move this one there"));
}

#[test]
fn lists_that_cannot_work_are_refused() {
    for (lines, expected) in [
        ("server.1=a:1:2\nserver.2=a:2:3", "server.2: server.1 also uses port 2 of a"),
        ("server.1=a:1:2\nserver.01=b:1:2", "another line also has the number 1"),
        ("server.1=a:1:2:observer\nserver.2=b:1:2:observer", "all are observers"),
        ("server.1=a:1:2|b:1:2", "server.1: not supported"),
        ("server.1=a:2888", "a line looks like"),
        ("server.one=a:1:2", "with N a whole number"),
        ("standaloneEnabled=false", "there is no server line"),
    ] {
        let error = Site::with_myid("1").error(lines);
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn doubtful_lists_are_accepted_with_warnings() {
    assert_eq!(
        Site::with_myid("1").warnings("peerType=observer\nserver.1=a:1:2\nserver.2=b:1:2"),
        [
            "zoo.cfg: server.*: 2 voters survive no more failures than 1; list an odd number",
            "zoo.cfg:1: peerType: ignored: the line server.1 says participant",
            "zoo.cfg: clientPort: missing, so this member serves no client",
        ]
    );
}

#[test]
fn a_managed_member_takes_its_identity_from_its_pod() {
    let lines =
        "zabra.managed=true\nzabra.peerDomain=zk-peers.ns.svc\nzabra.firstMyid=100\npeerType=observer";
    let mut site = Site::new();
    assert!(site.error(lines).starts_with("$ZABRA_POD_NAME: "));
    site.environment.pod_name = Some("zk-east-2".to_owned());
    assert!(site.error(lines).starts_with("$ZABRA_POD_IP: "));
    site.environment.pod_ip = Some("fd00::7".to_owned());

    let config = site.config(lines);
    let Topology::Managed(managed) = config.topology else { panic!("{:?}", config.topology) };
    assert_eq!((managed.myid, managed.server.role), (MyId(102), Role::Observer));
    assert_eq!(managed.server.quorum_endpoint().to_string(), "zk-east-2.zk-peers.ns.svc:2888");
    assert_eq!(config.clients.plain.unwrap().port, 2181);
    assert!(site.error(&format!("{lines}\n{THREE_SERVERS}")).contains("server.1: the operator lists"));
}
