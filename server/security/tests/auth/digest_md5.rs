use std::{fs, thread, time::Duration};

use md5::{Digest, Md5};
use zabra_security::{Authenticator, SaslError, SaslExchange, SaslStep, Scheme};

use crate::Setup;

const JAAS: &str = r#"Server { a.DigestLoginModule required user_ann="größe" user_root="r"; };"#;

fn with_jaas() -> Setup {
    let mut setup = Setup::new();
    setup.auth.sasl.jaas_file = Some(setup.write("jaas", JAAS));
    setup
}

/// An exchange that awaits its response, the right response, and the proof to expect in return.
fn begin(server: &Authenticator, user: &str, password: &str) -> (SaslExchange, String, String) {
    let mut exchange = SaslExchange::default();
    let SaslStep::Continue(challenge) = server.sasl(&mut exchange, b"") else { panic!("no challenge") };
    let nonce = str::from_utf8(&challenge).unwrap().split('"').nth(3).unwrap();

    let hash = |bytes: &[u8]| hex::encode(Md5::digest(bytes));
    let secret = Md5::digest(format!("{user}:zk-sasl-md5:{password}"));
    let session = hash(&[&secret[..], format!(":{nonce}:c,\"n:root").as_bytes()].concat());
    let [response, proof] = ["AUTHENTICATE", ""].map(|method| {
        let request = hash(format!("{method}:zookeeper/zk-sasl-md5").as_bytes());
        hash(format!("{session}:{nonce}:00000001:c,\"n:auth:{request}").as_bytes())
    });
    let token = format!(
        "username=\"{user}\", realm=\"zk-sasl-md5\",nonce=\"{nonce}\",nc=00000001,cnonce=\"c,\\\"n\",qop=auth,\
         authzid=\"root\",digest-uri=\"zookeeper/zk-sasl-md5\",response={response}"
    );
    (exchange, token, format!("rspauth={proof}"))
}

/// Whether the user is super. Every login here also asks, in vain, to act as root.
fn log_in(server: &Authenticator, user: &str, password: &str) -> Result<bool, SaslStep> {
    let (mut exchange, response, proof) = begin(server, user, password);
    match server.sasl(&mut exchange, response.as_bytes()) {
        SaslStep::Done { token, grant } => {
            assert_eq!(token, Some(proof.into_bytes()));
            assert_eq!((grant.identity.scheme, grant.identity.id.as_str()), (Scheme::Sasl, user));
            Ok(grant.is_super)
        }
        other => Err(other),
    }
}

const WRONG: Result<bool, SaslStep> = Err(SaslStep::Failed(SaslError::Password));

#[test]
fn the_right_password_gives_the_identity() {
    let mut setup = with_jaas();
    setup.auth.sasl.super_users = vec!["root".into()];
    let server = setup.start().unwrap();
    assert_eq!(log_in(&server, "ann", "größe"), Ok(false));
    assert_eq!(log_in(&server, "root", "r"), Ok(true));
    assert_eq!(log_in(&server, "ann", "r"), WRONG);
    assert_eq!(log_in(&server, "nobody", ""), WRONG);
}

#[test]
fn a_response_counts_once_and_only_for_its_own_challenge() {
    let setup = with_jaas();
    let server = setup.start().unwrap();
    let (mut first, response, _) = begin(&server, "root", "r");
    let (mut second, ..) = begin(&server, "root", "r");
    assert_eq!(server.sasl(&mut second, response.as_bytes()), SaslStep::Failed(SaslError::Malformed));
    assert!(matches!(server.sasl(&mut first, response.as_bytes()), SaslStep::Done { .. }));
    assert_eq!(server.sasl(&mut first, response.as_bytes()), SaslStep::Failed(SaslError::Malformed));
}

#[test]
fn a_bent_response_fails() {
    let setup = with_jaas();
    let server = setup.start().unwrap();
    for (from, to, error) in [
        ("qop=auth", "qop=auth-conf", SaslError::SecurityLayer),
        ("qop=auth", "username=\"ann\"", SaslError::Malformed),
        ("nc=00000001", "nc=00000002", SaslError::Malformed),
        ("zookeeper/", "imap/", SaslError::Malformed),
        ("response=", "response=\"", SaslError::Malformed),
        ("response=", "other=", SaslError::Password),
        ("qop=auth", &format!("padding={}", "x".repeat(4096)), SaslError::Malformed),
    ] {
        let (mut exchange, response, _) = begin(&server, "root", "r");
        assert_eq!(
            server.sasl(&mut exchange, response.replace(from, to).as_bytes()),
            SaslStep::Failed(error)
        );
    }
}

#[test]
fn failure_is_tolerated_only_where_sasl_is_not_required() {
    let mut setup = with_jaas();
    setup.auth.sasl.allow_failed = true;
    assert_eq!(log_in(&setup.start().unwrap(), "ann", "x"), Err(SaslStep::Tolerated(SaslError::Password)));
    setup.auth.required = vec![Scheme::Sasl];
    assert_eq!(log_in(&setup.start().unwrap(), "ann", "x"), WRONG);

    let mut setup = Setup::new();
    setup.auth.sasl.jaas_file = Some(setup.write("jaas", ""));
    let step = setup.start().unwrap().sasl(&mut SaslExchange::default(), b"");
    assert_eq!(step, SaslStep::Tolerated(SaslError::NotConfigured));
}

#[test]
fn users_follow_their_files() {
    let mut setup = with_jaas();
    let bob = setup.write("users/bob", "one\n");
    setup.write("users/admin", "lesser");
    setup.write("users/..data/bob", "one\n");
    setup.auth.sasl.users_dir = bob.parent().map(Into::into);
    setup.mount_super_user("admin", "old");
    let server = setup.start().unwrap();
    assert_eq!(log_in(&server, "bob", "one"), Ok(false));
    assert_eq!(log_in(&server, "admin", "old"), Ok(true));
    assert_eq!(log_in(&server, "admin", "lesser"), WRONG);

    fs::remove_file(bob).unwrap();
    setup.write("users/cy", "two");
    setup.write("users/blank", "");
    setup.write("jaas", "Server { broken");
    setup.mount_super_user("admin", "new");
    thread::sleep(Duration::from_secs(1));
    for (user, password, expected) in [
        ("bob", "one", WRONG),
        ("cy", "two", Ok(false)),
        ("blank", "", WRONG),
        ("ann", "größe", Ok(false)),
        ("admin", "old", WRONG),
        ("admin", "new", Ok(true)),
    ] {
        assert_eq!(log_in(&server, user, password), expected, "{user}");
    }
}
