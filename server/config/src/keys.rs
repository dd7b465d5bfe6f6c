//! Every key that Zabra knows, and what becomes of it.
//!
//! A name that ends in `*` stands for every key with that beginning. Each `ssl.*` key also exists
//! as `ssl.quorum.*`.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Treatment {
    /// It takes effect. As a flag it is `-Dzookeeper.KEY`, and zoo.cfg overrides that.
    Setting,
    /// It takes effect. As a flag it is `-DKEY`, and that overrides zoo.cfg, where Apache ignores it.
    Property,
    /// It tunes the JVM or Apache's internals, and is accepted in silence.
    Moot,
    /// It is ignored, with a warning that gives the reason unless it has the `usual` value.
    Ignored { usual: Option<&'static str>, reason: &'static str },
    /// It asks for something that Zabra lacks. Any value but the `harmless` one stops the start.
    Refused { harmless: Option<&'static str>, fix: &'static str },
}

use Treatment::{Moot, Property, Setting};

const fn ignored(usual: Option<&'static str>, reason: &'static str) -> Treatment {
    Treatment::Ignored { usual, reason }
}

const fn refused(harmless: Option<&'static str>, fix: &'static str) -> Treatment {
    Treatment::Refused { harmless, fix }
}

const OFF: Option<&str> = Some("false");

/// Makes the table, and a constant for each key that is read.
macro_rules! keys {
    ($($treatment:expr => { $($($constant:ident =)? $name:literal),+ $(,)? })+) => {
        $($($(pub const $constant: &str = $name;)?)+)+
        pub const TABLE: &[(&str, Treatment)] = &[$($(($name, $treatment)),+),+];
    };
}

keys! {
    Setting => {
        SERVERS = "server.*",
        DYNAMIC_CONFIG_FILE = "dynamicConfigFile",
        STANDALONE_ENABLED = "standaloneEnabled",
        PEER_TYPE = "peerType",
        LISTEN_ON_ALL_IPS = "quorumListenOnAllIPs",
        MANAGED = "zabra.managed",
        PEER_DOMAIN = "zabra.peerDomain",
        FIRST_MYID = "zabra.firstMyid",

        DATA_DIR = "dataDir",
        DATA_LOG_DIR = "dataLogDir",
        AUTOCREATE = "datadir.autocreate",
        PURGE_INTERVAL = "autopurge.purgeInterval",
        RETAIN_COUNT = "autopurge.snapRetainCount",
        SNAP_COUNT = "snapCount",
        SNAP_SIZE_LIMIT = "snapSizeLimitInKb",

        TICK_TIME = "tickTime",
        INIT_LIMIT = "initLimit",
        SYNC_LIMIT = "syncLimit",
        ELECTION_TIMEOUT = "electionTimeout",
        MIN_SESSION_TIMEOUT = "minSessionTimeout",
        MAX_SESSION_TIMEOUT = "maxSessionTimeout",
        ZONE = "zabra.zone",
        DRAIN_TIME = "zabra.drainTime",

        CLIENT_PORT = "clientPort",
        CLIENT_ADDRESS = "clientPortAddress",
        SECURE_PORT = "secureClientPort",
        SECURE_ADDRESS = "secureClientPortAddress",
        PORT_UNIFICATION = "client.portUnification",
        LISTEN_BACKLOG = "clientPortListenBacklog",
        TCP_KEEPALIVE = "clientTcpKeepAlive",
        MAX_CLIENT_CNXNS = "maxClientCnxns",
        MAX_CNXNS = "maxCnxns",

        EXTENDED_TYPES = "extendedTypesEnabled",
        ENFORCE_QUOTA = "enforceQuota",
        SKIP_ACL = "skipACL",
        RECONFIG_ENABLED = "reconfigEnabled",
        AUDIT = "audit.enable",

        WHITELIST = "4lw.commands.whitelist",
        ADMIN_ENABLE = "admin.enableServer",
        ADMIN_ADDRESS = "admin.serverAddress",
        ADMIN_PORT = "admin.serverPort",
        ADMIN_URL = "admin.commandURL",
        ADMIN_SNAPSHOT = "admin.snapshot.enabled",
        ADMIN_RESTORE = "admin.restore.enabled",
        ADMIN_RATE_LIMIT = "admin.rateLimiterIntervalInMS",
        METRICS_CLASS = "metricsProvider.className",
        METRICS_HOST = "metricsProvider.httpHost",
        METRICS_PORT = "metricsProvider.httpPort",

        SSL_QUORUM = "sslQuorum",
        KEY_STORE = "ssl.keyStore.location",
        KEY_FILE = "ssl.keyStore.keyLocation",
        KEY_STORE_PASSWORD = "ssl.keyStore.password",
        KEY_STORE_PASSWORD_PATH = "ssl.keyStore.passwordPath",
        KEY_STORE_TYPE = "ssl.keyStore.type",
        TRUST_STORE = "ssl.trustStore.location",
        TRUST_STORE_PASSWORD = "ssl.trustStore.password",
        TRUST_STORE_PASSWORD_PATH = "ssl.trustStore.passwordPath",
        TRUST_STORE_TYPE = "ssl.trustStore.type",
        CLIENT_AUTH = "ssl.clientAuth",
        PROTOCOL = "ssl.protocol",
        ENABLED_PROTOCOLS = "ssl.enabledProtocols",
        CIPHER_SUITES = "ssl.ciphersuites",
        HOSTNAME_VERIFICATION = "ssl.hostnameVerification",

        AUTH_PROVIDERS = "authProvider.*",
        DIGEST_ENABLED = "DigestAuthenticationProvider.enabled",
        DIGEST_ALGORITHM = "DigestAuthenticationProvider.digestAlg",
        SUPER_DIGEST = "DigestAuthenticationProvider.superDigest",
        X509_SUPER_USER = "X509AuthenticationProvider.superUser",
        SUPER_USER = "superUser",
        MORE_SUPER_USERS = "superUser.*",
        SUPER_USER_DIR = "zabra.superUserDir",
        USERS_DIR = "zabra.usersDir",
        JAAS_SECTION = "sasl.serverconfig",
        REQUIRE_SASL = "sessionRequireClientSASLAuth",
        ALLOW_SASL_FAILED = "allowSaslFailedClients",
        ENFORCE_AUTH = "enforce.auth.enabled",
        ENFORCE_SCHEMES = "enforce.auth.schemes",
        AUTH_TO_LOCAL = "security.auth_to_local",
        REMOVE_HOST = "kerberos.removeHostFromPrincipal",
        REMOVE_REALM = "kerberos.removeRealmFromPrincipal",
    }
    Property => {
        MAX_BUFFER = "jute.maxbuffer",
        READ_ONLY_MODE = "readonlymode.enabled",
        CONTAINER_INTERVAL = "znode.container.checkIntervalMs",
        CONTAINERS_PER_MINUTE = "znode.container.maxPerMinute",
        CONTAINER_NEVER_USED = "znode.container.maxNeverUsedIntervalMs",
        JAAS_FILE = "java.security.auth.login.config",
        KERBEROS_REALM = "java.security.krb5.realm",
    }
    Moot => {
        // The JVM and its libraries.
        "serverCnxnFactory", "clientCnxnSocket", "nio.*", "netty.*", "jvm.pause.*", "jmx.*", "log.*", "root.logger",
        "log4j.*", "fips-mode", "metricsProvider.exportJvmInfo", "metricsProvider.numWorkerThreads",
        "metricsProvider.maxQueueSize", "metricsProvider.workerShutdownTimeoutMs", "ssl.sslProvider",
        "ssl.handshakeDetectionTimeoutMillis", "admin.idleTimeout", "jaasLoginRenew", "kerberos.minReLoginTime",
        "audit.impl.class", "sasl.client*", "client.secure",
        // Apache's request pipeline and caches.
        "commitProcessor.*", "watchManagerName", "watcherClean*", "maxInProcessingDeadWatchers", "bitHashCacheSize",
        "maxResponseCacheSize", "maxGetChildrenResponseCacheSize", "globalOutstandingLimit", "flushDelay",
        "maxWriteQueuePollTime", "maxBatchSize", "commitLogCount", "closeSessionTxn.enabled", "digest.enabled",
        "intBufferStartingSizeBytes", "jute.maxbuffer.extrasize", "localSessionsEnabled",
        "localSessionsUpgradingEnabled",
        // Apache's files.
        "preAllocSize", "txnLogSizeLimitInKb", "snapshot.compression.method", "snapshot.trust.empty",
        "snapshotSizeFactor", "db.autocreate", "serializeLastProcessedZxid.enabled", "fsync.warningthresholdms",
        // Apache's peer protocol.
        "electionAlg", "cnxTimeout", "connectToLearnerMasterLimit", "electionPortBindRetry", "quorumCnxnTimeoutMs",
        "quorum.cnxn.threads.size", "observerMasterPort", "observer.*", "leader.*", "learner.*", "follower.*",
        "fastleader.*", "tcpKeepAlive", "multiAddress.*", "quorum.auth.learner.saslLoginContext",
        "quorum.auth.server.saslLoginContext", "quorum.auth.kerberos.servicePrincipal",
        // Stores are always reloaded.
        "sslQuorumReloadCertFiles", "client.certReload",
    }
    ignored(Some("yes"), "Zabra always syncs a write before it acknowledges it") => { "forceSync" }
    ignored(Some("true"), "Observers always keep a log") => { "syncEnabled" }
    ignored(Some("yes"), "the leader always serves clients") => { "leaderServes" }
    ignored(OFF, "a peer port speaks either TLS or plain text") => { "portUnification" }
    ignored(None, "Apache ignores it too; to require SASL, set sessionRequireClientSASLAuth=true") => {
        "requireClientAuthScheme",
    }
    ignored(None, "Zabra bounds the requests of each connection by itself") => {
        "connection_throttle_*", "request_throttle*", "request_stale_*", "throttled_op_wait_time", "largeRequest*",
    }
    refused(None, "a quorum is always a majority of the voters; remove it, or make the lesser members Observers") => {
        "group.*", "weight.*", "oraclePath",
    }
    refused(OFF, "peers prove themselves with certificates, not with SASL; remove it and set sslQuorum=true") => {
        "quorum.auth.enableSasl", "quorum.auth.learnerRequireSasl", "quorum.auth.serverRequireSasl",
    }
    refused(OFF, "the HTTP ports have no TLS; remove it and keep the port on 127.0.0.1, behind a TLS proxy") => {
        "admin.forceHttps", "admin.portUnification", "admin.needClientAuth", "metricsProvider.httpsPort",
        "metricsProvider.ssl.*",
    }
    refused(OFF, "certificates are not checked for revocation; remove it and issue short-lived ones") => {
        "ssl.crl", "ssl.ocsp",
    }
    refused(OFF, "a caller's certificate is not matched with its address; remove it and trust a CA of your own") => {
        "ssl.clientHostnameVerification",
    }
    refused(Some("x509"), "Java classes cannot be loaded; remove it") => {
        "ssl.authProvider", "ssl.context.supplier.class",
    }
    refused(None, "clients cannot ask for an ensemble by name; remove it") => { "ensembleAuthName" }
}

/// Whether `key` is `name`, or begins as a `name` that ends in `*` does.
pub(crate) fn matches(name: &str, key: &str) -> bool {
    name.strip_suffix('*').map_or(name == key, |prefix| key.starts_with(prefix))
}

pub(crate) fn treatment(key: &str) -> Option<Treatment> {
    let key = key.strip_prefix("ssl.quorum.").map_or_else(|| key.to_owned(), |rest| format!("ssl.{rest}"));
    TABLE.iter().find(|(name, _)| matches(name, &key)).map(|(_, treatment)| *treatment)
}

/// The known key that takes the fewest edits to reach.
pub(crate) fn nearest(key: &str) -> String {
    const LONGEST_COMPARED: usize = 100;
    let key = key.strip_prefix("zookeeper.").unwrap_or(key);
    let last_part = key.rsplit('.').next().unwrap_or(key);
    let written: String = key.to_lowercase().chars().take(LONGEST_COMPARED).collect();
    TABLE
        .iter()
        .flat_map(|(name, _)| [(*name).to_owned(), crate::TlsScope::Peers.key(name)])
        .map(|name| name.replace('*', if last_part.parse::<u64>().is_ok() { last_part } else { "*" }))
        .min_by_key(|name| strsim::osa_distance(&written, &name.to_lowercase()))
        .unwrap_or_default()
}

/// Judged by the name alone, so that a misspelt key keeps its secret too.
pub(crate) fn is_secret(key: &str) -> bool {
    let key = key.to_lowercase();
    (key.contains("passw") && !key.ends_with("path")) || key.contains("superdigest")
}
