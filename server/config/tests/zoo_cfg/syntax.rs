use std::time::Duration;

use zabra_config::{Config, Password, Secret};

use crate::{Site, alone};

#[test]
fn line_ends_byte_order_marks_and_spacing_change_nothing() {
    let plain = "tickTime=2000\ndataDir=/var/daten/größe\nclientPort=2181\n";
    let read = |bytes: &[u8]| {
        let loaded = Site::new().load_bytes(bytes).unwrap();
        assert_eq!(loaded.warnings, []);
        Config { text: String::new(), ..loaded.config }
    };
    let expected = read(plain.as_bytes());
    assert_eq!(expected.timing.tick, Duration::from_secs(2));
    assert_eq!(expected.storage.data_dir.to_str(), Some("/var/daten/größe"));

    for variant in [
        plain.replace('\n', "\r\n").into_bytes(),
        plain.replace('\n', "\r").into_bytes(),
        plain.replace('\n', " \t\n\n  ").replace('=', " = ").into_bytes(),
        plain.replace('=', ": ").into_bytes(),
        plain.replace('=', " ").into_bytes(),
        plain.replace("2000", "20\\\n  00").replace('ö', "\\u00f6").into_bytes(),
        plain.trim_end().into(),
        format!("{}\\", plain.trim_end()).into_bytes(),
        format!("\u{feff}{plain}").into_bytes(),
        format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        format!("# was C:\\users\\zk\\\ntickTime=1\n! note\ndataLogDir=\n{plain}").into_bytes(),
        [b"# caf\xe9\n", plain.as_bytes()].concat(),
    ] {
        assert_eq!(read(&variant), expected, "{:?}", String::from_utf8_lossy(&variant));
    }
}

#[test]
fn errors_name_the_file_the_key_and_the_fix() {
    let site = Site::new();
    assert_eq!(
        site.error("\nclientPort=2181 # the usual"),
        "zoo.cfg:2: clientPort: \"2181 # the usual\" is not valid; write a port from 0 to 65535 \
         (a comment needs a line of its own)"
    );
    assert_eq!(site.error(""), "zoo.cfg: clientPort: missing; add clientPort=2181");
    assert!(site.error("a=C:\\users").starts_with("zoo.cfg:1: \\u must be followed"));

    let error = |bytes: &[u8]| site.show(&site.load_bytes(bytes).unwrap_err());
    assert_eq!(error(b"datadir=/data"), "zoo.cfg:1: datadir: capitals matter; write dataDir");
    assert!(error(b"").starts_with("zoo.cfg: dataDir: missing"));
    assert_eq!(
        error(b"dataDir=/caf\xe9"),
        "zoo.cfg:1: dataDir: this is not UTF-8 text; save the file as UTF-8"
    );
    assert!(error(&vec![b'#'; 2 << 20]).contains("larger than 1 MiB"));
}

#[test]
fn an_unknown_key_is_reported_with_the_nearest() {
    for (written, nearest) in [
        ("ticktime", "tickTime"),
        ("maxClientConnections", "maxClientCnxns"),
        ("zookeeper.skipACL", "skipACL"),
        ("sever.2", "server.2"),
        ("ssl.quorum.keystore.location", "ssl.quorum.keyStore.location"),
    ] {
        assert_eq!(
            Site::new().warnings(&alone(&format!("{written}=1"))),
            [format!("zoo.cfg:1: {written}: unknown and ignored; the nearest key is {nearest}")]
        );
    }
}

#[test]
fn flags_rank_as_they_do_under_zk_server_sh() {
    let mut site =
        Site::with_flags("-Xmx1g  -Dzookeeper.maxCnxns=2 -Dfile.encoding=UTF-8\n-Djute.maxbuffer=0x200000");
    site.environment.server_jvm_flags =
        Some("-Dzookeeper.maxCnxns=1 -Dzookeeper.audit.enable=true".to_owned());

    let config = site.config(&alone(""));
    assert!(config.tree.audit);
    assert_eq!(config.clients.max_total.unwrap().get(), 2);

    let config = site.config(&alone("maxCnxns=3\njute.maxbuffer=5000"));
    assert_eq!(config.clients.max_total.unwrap().get(), 3);
    assert_eq!(config.clients.max_request_bytes, 2 << 20);
}

#[test]
fn a_bad_flag_is_traced_to_its_variable() {
    assert!(
        Site::with_flags("-Djute.maxbuffer=4m")
            .error(&alone(""))
            .starts_with("$JVMFLAGS: jute.maxbuffer: \"4m\"")
    );
    assert_eq!(
        Site::with_flags("-DenforceQuota=true").warnings(&alone("")),
        ["$JVMFLAGS: enforceQuota: ignored; did you mean -Dzookeeper.enforceQuota?"]
    );
}

#[test]
fn secrets_reach_no_output() {
    let site = Site::new();
    let config = site.config(
        "secureClientPort=2281\nssl.keyStore.password = hun\\\n  ter2\nssl.keyStore.location=k.jks\nssl.clientAuth=none",
    );
    assert!(
        config
            .text
            .starts_with("secureClientPort=2281\nssl.keyStore.password=<hidden>\nssl.keyStore.location=")
    );
    assert!(!format!("{config:?}").contains("ter2"));
    assert_eq!(config.client_tls.unwrap().key_store.password, Some(Password::Text(Secret::new("hunter2"))));
    assert!(!site.error(&alone("DigestAuthenticationProvider.superDigest=hunter2")).contains("hunter2"));
}
