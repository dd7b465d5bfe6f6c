//! Certificates, client TLS and users.

use std::sync::Arc;

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use rcgen::{CertifiedKey, KeyPair};
use serde_json::json;
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::{
    TlsConnector,
    rustls::{
        ClientConfig, RootCertStore,
        crypto::ring,
        pki_types::{PrivateKeyDer, ServerName},
    },
};
use zabra_e2e::{Ensemble, PERSISTENT, Writer, check, connector, eventually, example, run, session};
use zabra_operator::certificates::Certificates;
use zookeeper_client::{Acls, CreateMode, Error, SaslOptions};

const HOST: &str = "zk";

#[tokio::test]
async fn certificates_are_rotated_and_recover_from_expiry_without_a_restart() {
    let zk = Ensemble::create("certificates", json!({})).await;
    let writer = Writer::start(&zk, "zk").await;
    let lives = zk.lives().await;
    let trusted = async || zk.get("secret/zk-peer-tls", r".data.ca\.crt").await;

    let first = trusted().await;
    zk.annotate("certificates-rotated-at=now").await;
    let withdrawn =
        |events: &Vec<String>| events.iter().any(|event| event.contains("withdrawing the old CA"));
    eventually("the rotation", async || check(zk.events("Certificates").await, withdrawn)).await;
    assert_ne!(trusted().await, first);
    zk.ready().await;

    zk.annotate("paused=true").await;
    zk.says("Paused", "").await;
    let long_ago = Timestamp::now() - SignedDuration::from_hours(11 * 365 * 24);
    let expired = Certificates::issue(&format!("zk-peers.{}.svc", zk.namespace), long_ago, "now").unwrap();
    zk.kubectl(&format!("patch secret/zk-peer-tls --patch={}", json!({"data": expired.data()}))).await;
    zk.until("the members to be out of reach", |status| status.leader.is_none()).await;
    zk.annotate("paused-").await;
    zk.ready().await;

    assert_eq!(zk.lives().await, lives);
    // The members must also accept each other's new certificates, which only a new connection shows.
    zk.replacing(&["zk-0"], zk.kubectl("delete pod zk-0")).await;
    writer.finish(&zk).await;
}

/// Returns a local address that leads to the TLS port. The client's own TLS would bring a second crypto library.
async fn tunnel(zk: &Ensemble, tls: &CertifiedKey<KeyPair>, show_certificate: bool) -> String {
    let mut roots = RootCertStore::empty();
    roots.add(tls.cert.der().clone()).unwrap();
    #[allow(deprecated)] // ring is the project's only crypto library.
    let config = ClientConfig::builder_with_provider(Arc::new(ring::default_provider()));
    let config = config.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots);
    let config = if show_certificate {
        let key = PrivateKeyDer::Pkcs8(tls.signing_key.serialize_der().into());
        config.with_client_auth_cert(vec![tls.cert.der().clone()], key).unwrap()
    } else {
        config.with_no_client_auth()
    };
    let (tls, service) = (TlsConnector::from(Arc::new(config)), zk.address("zk").await);
    let name = ServerName::try_from(HOST).unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    tokio::spawn(async move {
        while let Ok((mut plain, _)) = listener.accept().await {
            let (tls, name, service) = (tls.clone(), name.clone(), service.clone());
            tokio::spawn(async move {
                let mut secure = tls.connect(name, TcpStream::connect((service, 2281)).await?).await?;
                tokio::io::copy_bidirectional(&mut plain, &mut secure).await
            });
        }
    });
    address
}

#[tokio::test]
async fn clients_use_tls_and_the_users_of_the_secrets() {
    let zk = Ensemble::prepare("clients").await;
    let tls = rcgen::generate_simple_self_signed([HOST.into()]).unwrap();
    let (password, super_password) = ("app-hunter2", "super-hunter2");
    for (name, data) in [
        (
            "zk-client-tls",
            json!({"tls.crt": tls.cert.pem(), "ca.crt": tls.cert.pem(), "tls.key": tls.signing_key.serialize_pem()}),
        ),
        ("zk-users", json!({"app": password})),
        ("zk-super", json!({"username": "admin", "password": super_password})),
    ] {
        let secret =
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data});
        zk.apply(&secret.to_string()).await.unwrap();
    }
    zk.apply(&example("secure")).await.unwrap();
    zk.ready().await;

    let address = tunnel(&zk, &tls, false).await;
    let log_in = async |user, password| {
        connector().with_sasl(SaslOptions::digest_md5(user, password)).connect(&address).await
    };
    let app = eventually("a session over TLS", async || log_in("app", password).await).await;
    app.create("/private", b"mine", &CreateMode::Persistent.with_acls(Acls::creator_all())).await.unwrap();
    let anonymous = connector().connect(&address).await.unwrap();
    anonymous.create("/public", b"", &PERSISTENT).await.unwrap();
    assert_eq!(anonymous.get_data("/private").await.unwrap_err(), Error::NoAuth);
    let admin = log_in("admin", super_password).await.unwrap();
    admin.sync("/").await.unwrap();
    assert_eq!(admin.get_data("/private").await.unwrap().0, b"mine");
    for address in zk.pod_addresses().await.values() {
        assert!(TcpStream::connect((&**address, 2181)).await.is_err(), "the plain port is open");
    }

    assert!(zk.get("networkpolicy/zk", ".spec.ingress").await.contains("zookeeper-client"));
    let visible = [
        zk.kubectl("get zke,configmaps,statefulsets,pods,events --output=yaml").await,
        zk.kubectl("logs --selector=zabra.dev/ensemble=zk --tail=-1").await,
        run("kubectl logs --selector=app.kubernetes.io/name=zabra-operator --tail=-1").await,
    ];
    assert!(!visible.iter().any(|text| text.contains("hunter2") || text.contains("PRIVATE KEY")));

    let client_tls = json!({"mode": "Optional", "requireClientCertificate": true});
    zk.rolling(zk.patch(json!({"security": {"clientTls": client_tls, "networkPolicy": null}}))).await;
    assert_eq!(zk.kubectl("get networkpolicies --output=name").await, "");
    Writer::start(&zk, "zk").await.finish(&zk).await;
    session(&tunnel(&zk, &tls, true).await).await;
    assert!(connector().with_fail_eagerly().connect(&address).await.is_err());
}
