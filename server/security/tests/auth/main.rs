//! Identities from passwords and certificates.

mod digest_md5;

use std::{fs, path::PathBuf};

use tempfile::TempDir;
use zabra_config::{Auth, Config, DigestAlgorithm, Secret};
use zabra_security::{Authenticator, Refused, Scheme, SetupError};

/// Settings, and a directory for the files that they name.
struct Setup {
    auth: Auth,
    dir: TempDir,
}

impl Setup {
    fn new() -> Self {
        Self { auth: Auth::default(), dir: TempDir::new().unwrap() }
    }

    fn write(&self, name: &str, content: &str) -> PathBuf {
        let path = self.dir.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    fn mount_super_user(&mut self, name: &str, password: &str) {
        self.write("super/username", name);
        self.write("super/password", password);
        self.auth.super_user_dir = Some(self.dir.path().join("super"));
    }

    fn start(&self) -> Result<Authenticator, SetupError> {
        Authenticator::new(&Config { auth: self.auth.clone(), ..Config::standalone("unused") })
    }
}

fn digest(setup: &Setup, credential: &str) -> (String, bool) {
    let grant =
        setup.start().unwrap().authenticate(b"digest", credential.as_bytes(), false).unwrap().unwrap();
    assert_eq!(grant.identity.scheme, Scheme::Digest);
    (grant.identity.id, grant.is_super)
}

#[test]
fn a_digest_identity_is_the_user_and_a_hash() {
    let mut setup = Setup::new();
    assert_eq!(digest(&setup, "super:test"), ("super:D/InIHSb7yEEbrWz8b9l71RjZJU=".into(), false));
    setup.auth.digest = Some(DigestAlgorithm::Sha256);
    assert_eq!(digest(&setup, "a:b:c").0, "a:sO4E+IDE/0JhR54ueCK3QQruTHFZ9Bha1bDYijErSV4=");
    setup.auth.digest = Some(DigestAlgorithm::Sha3_256);
    assert_eq!(digest(&setup, "a:b:c").0, "a:k4gEhxdCX+VLaMBHp4pZwd4vvV9ioEGh9tJewcjyKik=");
}

#[test]
fn super_users_come_from_the_setting_and_the_directory() {
    let mut setup = Setup::new();
    setup.auth.super_digests = vec![Secret::new("super:D/InIHSb7yEEbrWz8b9l71RjZJU=")];
    setup.auth.x509_super_user = Some("CN=root".into());
    setup.mount_super_user("admin\n", "pass word\r\n");
    let credentials = ["super:test", "admin:pass word", "super:pass word", "admin:", "admin"];
    assert_eq!(credentials.map(|credential| digest(&setup, credential).1), [true, true, false, false, false]);

    let server = setup.start().unwrap();
    assert_eq!(
        ["CN=root", "CN=root,O=x"].map(|subject| server.certificate(subject.into()).is_super),
        [true, false]
    );

    setup.mount_super_user("admin", "\n");
    let error = setup.start().err().unwrap().to_string();
    assert!(error.ends_with("super/password: zabra.superUserDir: the file is empty; fill it in"), "{error}");
}

#[test]
fn other_schemes_add_nothing_or_are_refused() {
    let mut setup = Setup::new();
    setup.auth.digest = None;
    let server = setup.start().unwrap();
    assert_eq!(server.authenticate(b"ip", b"10.0.0.1", false), Ok(None));
    assert_eq!(server.authenticate(b"x509", b"CN=root", true), Ok(None));
    for scheme in ["digest", "x509", "sasl", "world", "super", ""] {
        assert_eq!(server.authenticate(scheme.as_bytes(), b"a:b", false), Err(Refused), "{scheme}");
    }
}

#[test]
fn one_of_the_required_schemes_admits_a_connection() {
    let mut setup = Setup::new();
    assert!(setup.start().unwrap().admits([]));
    setup.auth.required = vec![Scheme::Digest, Scheme::X509];
    let server = setup.start().unwrap();
    assert_eq!(Scheme::ALL.map(|held| server.admits([held])), [true, false, false, true]);

    setup.auth.required = vec![Scheme::Sasl];
    setup.auth.sasl.jaas_file = Some(setup.write("jaas", "Client { a.B required; };"));
    assert!(setup.start().err().unwrap().message.starts_with("SASL is required, but nobody can log in"));
}
