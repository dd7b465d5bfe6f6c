use std::{fs, os::unix::fs::symlink, sync::Arc, time::Duration};

use rcgen::{DnType, ExtendedKeyUsagePurpose, date_time_ymd};
use rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    sign::{CertifiedKey, SingleCertAndKey},
};
use tokio_rustls::TlsConnector;
use zabra_config::{ClientAuth, Store, Tls, TlsVersion};
use zabra_security::{ClientTls, PeerTls, starts_tls};

use crate::{Ca, assert_refused, dial, handshake};

/// A plain rustls client, which shows no certificate or, given two members, the first's with the second's key.
#[allow(deprecated, reason = "the server uses ring too")]
async fn dial_plainly(
    ca: &Ca,
    server: &Tls,
    stolen: Option<(&Tls, &Tls)>,
) -> std::io::Result<Option<String>> {
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let mut roots = RootCertStore::empty();
    roots.add(ca.issuer.der().clone()).unwrap();
    let builder = ClientConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions();
    let builder = builder.unwrap().with_root_certificates(roots);
    let config = match stolen {
        None => builder.with_no_client_auth(),
        Some((victim, thief)) => {
            let certificate = CertificateDer::from_pem_file(&victim.key_store.path).unwrap();
            let key = PrivateKeyDer::from_pem_file(&thief.key_store.path).unwrap();
            let identity =
                CertifiedKey::new(vec![certificate], provider.key_provider.load_private_key(key).unwrap());
            builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity)))
        }
    };
    let (near, far) = tokio::io::duplex(1 << 16);
    let server = ClientTls::new(server).unwrap();
    let connect = TlsConnector::from(Arc::new(config)).connect("zk".try_into().unwrap(), near);
    Ok(tokio::join!(connect, server.accept(far)).1?.1)
}

#[tokio::test]
async fn client_auth_decides_who_must_show_a_certificate() {
    let ca = Ca::new();
    let (ann, stranger) = (ca.issue("ann"), Ca::new());
    let stranger = Tls { trust_store: ann.trust_store.clone(), ..stranger.issue("ann") };
    let server = |client_auth| Tls { client_auth, ..ca.issue("zk") };

    for asks in [ClientAuth::Need, ClientAuth::Want] {
        assert_eq!(handshake(&server(asks), &ann, "zk").await.unwrap().as_deref(), Some("CN=ann"));
        assert_refused(handshake(&server(asks), &stranger, "zk").await, "UnknownIssuer");
    }
    assert_refused(dial_plainly(&ca, &server(ClientAuth::Need), None).await, "no certificates");
    assert_eq!(dial_plainly(&ca, &server(ClientAuth::Want), None).await.unwrap(), None);
    assert_eq!(handshake(&server(ClientAuth::None), &ann, "zk").await.unwrap(), None);
}

#[tokio::test]
async fn a_certificate_is_useless_without_its_key() {
    let ca = Ca::new();
    let (ann, bob) = (ca.issue("ann"), ca.issue("bob"));
    for version in [TlsVersion::V1_2, TlsVersion::V1_3] {
        let server = Tls { versions: vec![version], ..ca.issue("zk") };
        assert_eq!(dial_plainly(&ca, &server, Some((&ann, &ann))).await.unwrap().as_deref(), Some("CN=ann"));
        assert_refused(dial_plainly(&ca, &server, Some((&ann, &bob))).await, "BadSignature");
    }
}

#[tokio::test]
async fn expired_and_misused_certificates_are_refused() {
    let ca = Ca::new();
    let expired = ca.issue_with("old", |params| params.not_after = date_time_ymd(2001, 1, 1));
    assert_refused(handshake(&ca.issue("zk"), &expired, "zk").await, "expired");
    let for_servers =
        ca.issue_with("web", |params| params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth]);
    assert_refused(handshake(&ca.issue("zk"), &for_servers, "zk").await, "RequiredEku");
}

#[tokio::test]
async fn a_dialled_peer_must_bear_its_name() {
    let ca = Ca::new();
    let server = ca
        .issue_with("zk-0.peers", |params| params.distinguished_name.push(DnType::CommonName, "zk-1.peers"));
    let client = ca.issue("zk-2.peers");
    handshake(&server, &client, "zk-0.peers").await.unwrap();
    assert_refused(handshake(&server, &client, "zk-1.peers").await, "not valid for name");
    handshake(&server, &Tls { verify_host_names: false, ..client.clone() }, "zk-1.peers").await.unwrap();
    handshake(&ca.issue("127.0.0.1"), &client, "127.0.0.1").await.unwrap();
}

#[tokio::test]
async fn peers_agree_on_http2_and_the_listed_suite() {
    let ca = Ca::new();
    let suite = "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256";
    let settings =
        Tls { cipher_suites: vec!["TLS_RSA_WITH_RC4_128_MD5".into(), suite.into()], ..ca.issue("zk") };
    let (server, client) = (PeerTls::new(&settings).unwrap(), PeerTls::new(&ca.issue("other")).unwrap());
    let (near, far) = tokio::io::duplex(1 << 16);
    let (_connected, accepted) = tokio::join!(client.connect("zk", near), server.accept(far));
    let (_, connection) = accepted.unwrap().into_inner();
    assert_eq!(connection.alpn_protocol(), Some(&b"h2"[..]));
    assert_eq!(connection.negotiated_cipher_suite().unwrap().suite().as_str(), Some(suite));

    let error = PeerTls::new(&Tls { versions: vec![TlsVersion::V1_3], ..settings }).err().unwrap();
    assert_eq!(error.key, "ssl.quorum.ciphersuites");
    assert!(error.message.contains("among TLS_AES_"), "{error}");
}

#[tokio::test]
async fn a_swapped_secret_volume_takes_effect() {
    let (old, new) = (Ca::new(), Ca::new());
    let (old_client, new_client) = (old.issue("ann"), new.issue("ann"));
    let volume = tempfile::tempdir().unwrap();
    let mount = |ca: &Ca| {
        ca.issue("zk");
        symlink(ca.dir.path(), volume.path().join("..data_tmp")).unwrap();
        fs::rename(volume.path().join("..data_tmp"), volume.path().join("..data")).unwrap();
    };
    let [key_store, trust_store] = ["zk", "ca.crt"].map(|name| {
        symlink(format!("..data/{name}"), volume.path().join(name)).unwrap();
        Store::new(volume.path().join(name))
    });
    mount(&old);
    let server = ClientTls::new(&Tls::new(key_store, Some(trust_store))).unwrap();
    dial(&server, &old_client, "zk").await.unwrap();

    mount(&new);
    tokio::time::sleep(Duration::from_secs(1)).await;
    dial(&server, &new_client, "zk").await.unwrap();
    assert_refused(
        dial(&server, &Tls { trust_store: new_client.trust_store, ..old_client }, "zk").await,
        "UnknownIssuer",
    );
}

#[test]
fn neither_a_connect_request_nor_a_word_is_taken_for_tls() {
    assert_eq!([0x16, 0, b'r'].map(starts_tls), [true, false, false]);
}
