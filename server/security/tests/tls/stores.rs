use std::{fs, path::Path};

use zabra_config::{Password, Secret, Store, Tls, TlsVersion};
use zabra_security::ClientTls;

use crate::{Ca, assert_refused, handshake};

const JKS_PASSWORD: &str = "größe€";

fn store(name: &str, password: &str) -> Store {
    Store {
        path: Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stores").join(name),
        password: (!password.is_empty()).then(|| Password::Text(Secret::new(password))),
    }
}

/// A certificate and a key in PEM files of their own, trusting rsa.crt.
fn pem(certificate: &str, key: &str, password: &str) -> Tls {
    let settings = Tls::new(store(certificate, password), Some(store("rsa.crt", "")));
    Tls { key_file: Some(store(key, "").path), ..settings }
}

fn rsa() -> Tls {
    pem("rsa.crt", "rsa-pkcs1.key", "")
}

#[tokio::test]
async fn self_signed_members_trust_each_other_from_stores_of_every_kind() {
    let pair = |key, trust| Tls::new(key, Some(trust));
    for settings in [
        pair(store("keytool.jks", JKS_PASSWORD), store("keytool-trust.jks", JKS_PASSWORD)),
        pair(store("keytool.jks", JKS_PASSWORD), store("keytool-trust.jks", "")),
        pair(store("keytool.jks", JKS_PASSWORD), store("keytool.jks", JKS_PASSWORD)),
        pair(store("keytool.pkcs12", "changeit"), store("keytool-trust.pkcs12", "changeit")),
        pair(store("keytool.pkcs12", "changeit"), store("keytool.pkcs12", "changeit")),
        pair(store("rsa-legacy.p12", "changeit"), store("rsa-trust.p12", "")),
        pem("rsa.crt", "rsa-aes.key", "changeit"),
        pem("rsa.crt", "rsa-des3.key", "changeit"),
        rsa(),
    ] {
        let subject = handshake(&settings, &settings, "localhost").await;
        assert_eq!(subject.unwrap().as_deref(), Some("CN=localhost"), "{settings:?}");
    }
    assert_refused(handshake(&rsa(), &rsa(), "elsewhere").await, "NotValidForName");
}

#[tokio::test]
async fn keys_may_be_on_other_curves() {
    for algorithm in [&rcgen::PKCS_ECDSA_P384_SHA384, &rcgen::PKCS_ED25519] {
        let (ca, key) = (Ca::new(), rcgen::KeyPair::generate_for(algorithm).unwrap());
        let certificate =
            rcgen::CertificateParams::new(["zk".to_owned()]).unwrap().self_signed(&key).unwrap();
        let store = Store::new(ca.write("own", &(certificate.pem() + &key.serialize_pem())));
        let settings = Tls::new(store.clone(), Some(store));
        assert!(handshake(&settings, &settings, "zk").await.unwrap().is_some());
    }
}

#[tokio::test]
async fn version_1_certificates_are_checked_like_others() {
    for version in [TlsVersion::V1_2, TlsVersion::V1_3] {
        let holder = |certificate| Tls { versions: vec![version], ..pem(certificate, "version1.key", "") };
        let server = holder("version1.crt");
        assert_eq!(
            handshake(&server, &server, "client").await.unwrap().as_deref(),
            Some("CN=client,O=Zabra")
        );
        assert_refused(handshake(&holder("version1-expired.crt"), &server, "client").await, "Expired");
        assert_refused(handshake(&holder("version1-forged.crt"), &server, "client").await, "UnknownIssuer");
    }
}

#[tokio::test]
async fn subjects_read_as_in_java() {
    let server = Tls { trust_store: Some(store("odd-subject.crt", "")), ..rsa() };
    assert_eq!(
        handshake(&server, &pem("odd-subject.crt", "version1.key", ""), "localhost").await.unwrap().unwrap(),
        concat!(
            r"CN=日本,1.2.840.113549.1.9.1=#16056140622e63,2.5.4.5=#130137,OU=a\+b+UID=\#1,",
            r#"O=Foo\, \"Inc\"\\,STREET=\<1\>,L=a\=b\;c,ST=\ Süd\ ,C=DE,DC=org"#
        )
    );
}

#[test]
fn a_password_file_may_end_its_line() {
    let ca = Ca::new();
    let password = Some(Password::File(ca.write("password", "changeit\r\n")));
    let key_store = Store { password, ..store("keytool.pkcs12", "") };
    assert!(ClientTls::new(&Tls { key_store, key_file: None, ..rsa() }).is_ok());
}

#[test]
fn a_bad_store_names_its_file_its_key_and_the_fix() {
    let own = |name, password| Tls { key_store: store(name, password), key_file: None, ..rsa() };
    let wrong_password =
        "ssl.keyStore.location: the password does not open the store; correct ssl.keyStore.password";
    for (settings, file, expected) in [
        (own("keytool.jks", "wrong"), "keytool.jks", wrong_password),
        (own("keytool.pkcs12", "wrong"), "keytool.pkcs12", wrong_password),
        (own("keytool.jks", ""), "keytool.jks", "does not open the key"),
        (own("absent.pem", ""), "absent.pem", "ssl.keyStore.location: cannot be read"),
        (own("rsa.crt", ""), "rsa.crt", "name its file in ssl.keyStore.keyLocation"),
        (own("rsa-pkcs1.key", ""), "rsa-pkcs1.key", "there is no certificate"),
        (
            pem("rsa.crt", "rsa-aes.key", "wrong"),
            "rsa-aes.key",
            "keyLocation: the password does not open the key",
        ),
        (pem("rsa.crt", "rsa-obsolete.key", "changeit"), "rsa-obsolete.key", "openssl pkcs8 -topk8"),
        (pem("rsa.crt", "version1.key", ""), "rsa.crt", "not the first certificate's"),
        (
            Tls { trust_store: Some(store("make", "")), ..rsa() },
            "make",
            "ssl.trustStore.location: there is no cert",
        ),
    ] {
        let error = ClientTls::new(&settings).err().unwrap().to_string();
        assert!(error.contains(&format!("/{file}: ")) && error.contains(expected), "{error}");
    }
}

#[test]
fn a_half_written_or_damaged_jks_store_is_an_error() {
    let whole = store("keytool.jks", JKS_PASSWORD);
    let bytes = fs::read(&whole.path).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    let settings =
        Tls { key_store: Store { path: file.path().to_owned(), ..whole }, key_file: None, ..rsa() };
    for offset in 0..bytes.len() {
        let mut damaged = bytes.clone();
        damaged[offset] ^= 0xff;
        for content in [&bytes[..offset], &damaged] {
            fs::write(&file, content).unwrap();
            assert!(ClientTls::new(&settings).is_err(), "at {offset}");
        }
    }
}
