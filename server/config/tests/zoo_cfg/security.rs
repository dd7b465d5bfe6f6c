use zabra_config::{ClientAuth, DigestAlgorithm, Password, Scheme, TlsVersion};

use crate::{Site, THREE_SERVERS, alone};

#[test]
fn protection_that_zabra_lacks_stops_the_start() {
    for (key, value) in [
        ("quorum.auth.enableSasl", "true"),
        ("ssl.quorum.ocsp", "true"),
        ("ssl.crl", "TRUE"),
        ("ssl.authProvider", "custom"),
        ("admin.forceHttps", "true"),
        ("group.1", "1:2:3"),
        ("oraclePath", "/oracle"),
        ("authProvider.1", "com.example.Ldap"),
    ] {
        let error = Site::new().error(&alone(&format!("{key}={value}")));
        assert!(error.starts_with(&format!("zoo.cfg:1: {key}: not supported: ")), "{error}");
    }
    Site::new().config(&alone("quorum.auth.enableSasl=False\nssl.crl=false\nssl.authProvider=x509"));
}

#[test]
fn clients_and_peers_have_their_own_tls_keys() {
    let config = Site::with_myid("1").config(&format!(
        "{THREE_SERVERS}secureClientPort=2281\nssl.keyStore.location=c.p12\nssl.keyStore.passwordPath=pw\n\
         ssl.clientAuth=NONE\nssl.enabledProtocols=TLSv1.1, TLSv1.2\nsslQuorum=true\n\
         ssl.quorum.keyStore.location=tls.crt\nssl.quorum.keyStore.keyLocation=tls.key\n\
         ssl.quorum.trustStore.location=ca.crt\nssl.quorum.hostnameVerification=false"
    ));
    let (clients, peers) = (config.client_tls.unwrap(), config.peer_tls.unwrap());
    assert_eq!(clients.key_store.password, Some(Password::File("pw".into())));
    assert_eq!((clients.client_auth, clients.versions), (ClientAuth::None, vec![TlsVersion::V1_2]));
    assert_eq!((peers.client_auth, peers.verify_host_names), (ClientAuth::Need, false));
    assert_eq!(peers.key_file, Some("tls.key".into()));
    assert!(config.auth.provides(Scheme::X509));
}

#[test]
fn protection_that_cannot_work_as_configured_stops_the_start() {
    for (lines, key) in [
        ("secureClientPort=2281", "ssl.keyStore.location"),
        ("secureClientPort=2181", "secureClientPort"),
        ("client.portUnification=true\nssl.keyStore.location=k", "ssl.trustStore.location"),
        ("secureClientPort=2281\nssl.keyStore.type=BCFKS", "ssl.keyStore.type"),
        ("sslQuorum=true", "ssl.quorum.keyStore.location"),
        ("sslQuorum=ture", "sslQuorum"),
        ("sessionRequireClientSASLAuth=true", "sessionRequireClientSASLAuth"),
        ("enforce.auth.enabled=true", "enforce.auth.schemes"),
        ("enforce.auth.enabled=true\nenforce.auth.schemes=x509", "enforce.auth.schemes"),
    ] {
        let error = Site::with_myid("1").load(&format!("{THREE_SERVERS}{lines}")).unwrap_err();
        assert_eq!(error.key.as_deref(), Some(key), "{error}");
    }
}

#[test]
fn authentication_comes_from_keys_and_flags() {
    let site = Site::with_flags(
        "-Djava.security.auth.login.config=/jaas.conf -Dzookeeper.DigestAuthenticationProvider.superDigest=super:AA==",
    );
    let auth = site
        .config(&alone(
            "authProvider.1=org.apache.zookeeper.server.auth.SASLAuthenticationProvider\nsuperUser=a\nsuperUser.1=b\n\
             DigestAuthenticationProvider.digestAlg=sha-256\nenforce.auth.enabled=true\nenforce.auth.schemes=sasl, digest",
        ))
        .auth;
    assert_eq!(auth.super_digests[0].expose(), "super:AA==");
    assert_eq!(auth.digest, Some(DigestAlgorithm::Sha256));
    assert_eq!(auth.required, [Scheme::Sasl, Scheme::Digest]);
    assert_eq!(auth.sasl.super_users, ["a", "b"]);
    assert_eq!(auth.sasl.jaas_file, Some("/jaas.conf".into()));
    assert_eq!(Scheme::ALL.map(|scheme| auth.provides(scheme)), [true, true, true, false]);
}
