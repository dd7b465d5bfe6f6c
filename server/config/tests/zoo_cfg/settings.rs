use std::time::Duration;

use zabra_config::{Timing, Words};

use crate::{Site, alone};

#[test]
fn the_defaults_are_apaches_but_for_purging() {
    let config = Site::new().config(&alone("serverCnxnFactory=x\nnio.numWorkerThreads=8\nforceSync=yes"));
    assert_eq!(config.timing, Timing::from_tick(Duration::from_secs(3)));
    assert_eq!(config.timing.max_session_timeout, Duration::from_secs(60));
    assert_eq!(config.storage.log_dir, config.storage.data_dir);
    assert_eq!(config.storage.purge_interval, Some(Duration::from_secs(3600)));
    assert_eq!(config.monitoring.admin.unwrap().listen.to_string(), "0.0.0.0:8080");
    assert_eq!(config.monitoring.metrics, None);
    assert_eq!(config.clients.max_per_address.unwrap().get(), 60);
}

#[test]
fn times_follow_the_tick() {
    let site = Site::new();
    let timing = site.config(&alone("tickTime=100\ninitLimit=7\nsyncLimit=4\nminSessionTimeout=-1")).timing;
    let times =
        [timing.init_limit, timing.election_timeout, timing.min_session_timeout, timing.max_session_timeout];
    assert_eq!(times.map(|time| time.as_millis()), [700, 400, 200, 2000]);

    let timing = site.config(&alone("tickTime=100\nsyncLimit=50")).timing;
    assert_eq!(timing.election_timeout, Duration::from_secs(1));
    let timing = site.config(&alone("tickTime=2147483647\ninitLimit=2147483647")).timing;
    assert_eq!(timing.max_session_timeout.as_millis(), 2147483647);

    assert!(site.error(&alone("tickTime=0")).contains("from 1 to"));
    assert!(site.error(&alone("maxSessionTimeout=5000")).starts_with("zoo.cfg:1: maxSessionTimeout: "));
}

#[test]
fn settings_that_do_not_hold_as_written_are_reported() {
    for (line, expected) in [
        ("forceSync=no", "forceSync: ignored: Zabra always syncs"),
        ("autopurge.purgeInterval=0", "the disk will fill"),
        ("autopurge.snapRetainCount=1", "raised to 3"),
        ("electionTimeout=16000", "lowered to syncLimit x tickTime, 15s"),
        ("skipACL=true", "only the exact value yes"),
        ("4lw.commands.whitelist=stat ruok", "\"stat ruok\" is ignored"),
        ("metricsProvider.className=com.example.Statsd", "the only provider"),
        ("enforce.auth.schemes=sasl", "nothing is enforced"),
    ] {
        let warnings = Site::new().warnings(&alone(line));
        assert!(matches!(&warnings[..], [warning] if warning.contains(expected)), "{warnings:?}");
    }
}

#[test]
fn only_yes_turns_acls_off() {
    let skips = |line| Site::new().load(&alone(line)).unwrap().config.tree.skip_acl;
    assert_eq!(["skipACL=yes", "skipACL=true", "skipACL=no"].map(skips), [true, false, false]);
}

#[test]
fn the_whitelist_gains_the_words_that_tools_depend_on() {
    let words = |lines| Site::new().config(&alone(lines)).monitoring.words;
    let only = |words: &[&str]| Words::Only(words.iter().map(|word| word.to_string()).collect());
    assert_eq!(words("4lw.commands.whitelist=stat, ruok,"), only(&["ruok", "srvr", "stat"]));
    assert_eq!(words("readonlymode.enabled=true"), only(&["isro", "srvr"]));
    assert_eq!(words("4lw.commands.whitelist=stat,*"), Words::All);
}

#[test]
fn http_ports_open_as_configured() {
    let monitoring = |lines| Site::new().config(&alone(lines)).monitoring;
    let prometheus = monitoring(
        "admin.enableServer=false\n\
         metricsProvider.className=org.apache.zookeeper.metrics.prometheus.PrometheusMetricsProvider",
    );
    assert_eq!((prometheus.admin, prometheus.metrics.unwrap().port), (None, 7000));
    assert_eq!(monitoring("metricsProvider.httpPort=9141").metrics.unwrap().port, 9141);
    assert_eq!(monitoring("admin.commandURL=/zk/").admin.unwrap().command_url, "/zk");
}

#[test]
fn a_missing_directory_is_refused_when_it_may_not_be_created() {
    let error = Site::new().error(&alone("dataLogDir=/no/such/dir\ndatadir.autocreate=false"));
    assert!(error.starts_with("zoo.cfg:1: dataLogDir: \"/no/such/dir\" is not a directory"), "{error}");
}
