//! Other implementations as clients. The script `run` beside this file provides them and the KDC.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Duration,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use tokio::{io::AsyncReadExt, net::TcpListener, time::timeout};
use zabra_config::{Config, Store, Tls};
use zabra_security::{Authenticator, ClientTls, SaslError, SaslExchange, SaslStep};

/// Each has keys and sessions of the encryption type that it is named after.
const SERVICES: [&str; 4] = ["aes128-sha1", "aes256-sha1", "aes128-sha2", "aes256-sha2"];

fn kdc_dir() -> PathBuf {
    std::env::var_os("KDC_DIR").expect("start these tests with tests/interop/run").into()
}

fn server(module: &str) -> (Authenticator, tempfile::NamedTempFile) {
    let jaas = tempfile::NamedTempFile::new().unwrap();
    fs::write(&jaas, format!("Server {{ {module}; }};")).unwrap();
    let mut config = Config::standalone("unused");
    config.auth.sasl.jaas_file = Some(jaas.path().to_owned());
    (Authenticator::new(&config).unwrap(), jaas)
}

fn kerberos(service: &str) -> String {
    format!(
        "Krb5LoginModule required keyTab={:?} principal=\"{service}/localhost\"",
        kdc_dir().join("server.keytab")
    )
}

fn java() -> Command {
    let mut java = Command::new("java");
    java.env("LC_ALL", "C.UTF-8").args(["-XX:TieredStopAtLevel=1", "-cp"]).arg(kdc_dir());
    java
}

fn java_gssapi(service: &str, mutual: bool) -> Command {
    let mut java = java();
    java.arg(format!("-Djava.security.krb5.conf={}", kdc_dir().join("krb5.conf").display()));
    java.args([
        "-Djavax.security.auth.useSubjectCredsOnly=false",
        "SaslPeer",
        "GSSAPI",
        service,
        "localhost",
    ]);
    java.args([&mutual.to_string(), "someone-else", ""]);
    java
}

fn java_digest_md5(user: &str, password: &str) -> Command {
    let mut java = java();
    java.args(["SaslPeer", "DIGEST-MD5", "zookeeper", "zk-sasl-md5", "false", user, password]);
    java
}

/// Relays tokens until the client is satisfied, and gives the server's verdict. Cyrus's client
/// first wants an `offer` of mechanisms, and puts its choice and a NUL before its first token.
fn converse(module: &str, mut client: Command, offer: Option<&str>) -> Result<String, SaslError> {
    let (server, _jaas) = server(module);
    let mut client = client.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, output) = (client.stdin.take().unwrap(), BufReader::new(client.stdout.take().unwrap()));
    let mut send = |token: &[u8]| writeln!(input, "S: {}", BASE64_STANDARD.encode(token)).unwrap();
    offer.inspect(|offer| send(offer.as_bytes()));

    let (mut exchange, mut skip) = (SaslExchange::default(), offer.map_or(0, |offer| offer.len() + 1));
    let (mut id, mut verdict) = (None, None);
    for line in output.lines().map(Result::unwrap) {
        if line == "Negotiation complete" {
            verdict = id.map(Ok);
            break;
        }
        let Some(token) = line.strip_prefix("C: ").filter(|_| id.is_none()) else { continue };
        match server.sasl(&mut exchange, &BASE64_STANDARD.decode(token).unwrap()[std::mem::take(&mut skip)..])
        {
            SaslStep::Continue(token) => send(&token),
            SaslStep::Done { token, grant } => {
                token.inspect(|token| send(token));
                id = Some(grant.identity.id);
            }
            SaslStep::Failed(error) | SaslStep::Tolerated(error) => {
                verdict = Some(Err(error));
                break;
            }
        }
    }
    client.kill().unwrap();
    client.wait().unwrap();
    verdict.expect("the client gave up")
}

#[test]
fn java_logs_in_with_kerberos() {
    for (service, mutual) in SERVICES.into_iter().flat_map(|service| [(service, false), (service, true)]) {
        let verdict = converse(&kerberos(service), java_gssapi(service, mutual), None);
        assert_eq!(verdict.as_deref(), Ok("ann@ZABRA.TEST"), "{service}, mutual: {mutual}");
    }
}

#[test]
fn cyrus_logs_in_with_kerberos() {
    for service in SERVICES {
        let mut cyrus = Command::new("stdbuf");
        cyrus.args([
            "-oL",
            "sasl-sample-client",
            "-m",
            "GSSAPI",
            "-n",
            "localhost",
            "-u",
            "ann",
            "-s",
            service,
        ]);
        assert_eq!(
            converse(&kerberos(service), cyrus, Some("GSSAPI")).as_deref(),
            Ok("ann@ZABRA.TEST"),
            "{service}"
        );
    }
}

#[test]
fn a_ticket_for_another_service_in_the_keytab_is_refused() {
    assert_eq!(
        converse(&kerberos(SERVICES[0]), java_gssapi(SERVICES[1], false), None),
        Err(SaslError::NoKey)
    );
}

#[test]
fn both_mechanisms_can_be_offered_together() {
    let modules = format!("{}; DigestLoginModule required user_bob=b", kerberos(SERVICES[0]));
    assert_eq!(converse(&modules, java_gssapi(SERVICES[0], false), None).as_deref(), Ok("ann@ZABRA.TEST"));
    assert_eq!(converse(&modules, java_digest_md5("bob", "b"), None).as_deref(), Ok("bob"));
}

#[test]
fn java_logs_in_with_digest_md5() {
    let module = r#"DigestLoginModule required user_ann="a\"b" "user_jörg"="größe" user_li="密码""#;
    for (user, password, expected) in [
        ("ann", "a\"b", Ok("ann")),
        ("jörg", "größe", Ok("jörg")),
        ("li", "密码", Ok("li")),
        ("ann", "wrong", Err(&SaslError::Password)),
    ] {
        assert_eq!(converse(module, java_digest_md5(user, password), None).as_deref(), expected);
    }
}

#[tokio::test]
async fn java_connects_with_a_certificate() {
    let stores = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stores");
    let mut settings =
        Tls::new(Store::new(stores.join("rsa.crt")), Some(Store::new(stores.join("odd-subject.crt"))));
    settings.key_file = Some(stores.join("rsa-pkcs1.key"));
    let tls = ClientTls::new(&settings).unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();

    for protocol in ["TLSv1.2", "TLSv1.3"] {
        let mut java = java();
        for (kind, file) in [("keyStore", "odd-subject.p12"), ("trustStore", "rsa-legacy.p12")] {
            java.arg(format!("-Djavax.net.ssl.{kind}={}", stores.join(file).display()));
            java.arg(format!("-Djavax.net.ssl.{kind}Password=changeit"));
        }
        let port = listener.local_addr().unwrap().port().to_string();
        let mut java = java.args(["TlsPeer", &port, protocol]).spawn().unwrap();
        let (stream, _) = timeout(Duration::from_secs(60), listener.accept()).await.unwrap().unwrap();
        let (mut stream, subject) = tls.accept(stream).await.unwrap();
        let mut printed_by_java = String::new();
        stream.read_to_string(&mut printed_by_java).await.unwrap();
        drop(stream);
        assert_eq!(subject, Some(printed_by_java));
        assert!(java.wait().unwrap().success());
    }
}
