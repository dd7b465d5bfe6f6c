use zabra_tree::{Credentials, Identity, TooManyIdentities};
use zabra_wire::*;

use crate::fixture::*;

const GET: Read<'_> = Read::GetData { path: b"/a", watch: false };

#[test]
fn each_scheme_admits_its_own_identity() {
    for (scheme, id, identity) in [
        ("digest", "ann:hash", Identity::Digest(b"ann:hash")),
        ("sasl", "ann/host@REALM", Identity::Sasl(b"ann/host@REALM")),
        ("sasl", "ann", Identity::Sasl(b"super")),
        ("x509", r"CN=Smith\, Ann,O=Example", Identity::X509(br"CN=Smith\, Ann,O=Example")),
        ("ip", "10.0.0.0/8", Identity::Ip([10, 1, 2, 3].into())),
        ("ip", "10.0.0.0/8", Identity::Super),
    ] {
        let mut f = Fixture::new();
        f.make(&["/a"]);
        f.set_acl("/a", &[entry_of(Perms::READ, scheme, id)]).unwrap();
        f.credentials = credentials(&[Identity::Digest(b"ann:other"), Identity::X509(b"ann")]);
        assert_eq!(f.read(GET), Err(ErrorCode::NoAuth), "{scheme}:{id}");
        f.credentials.add(identity).unwrap();
        assert!(f.read(GET).is_ok(), "{scheme}:{id}");
        assert_eq!(f.set("/a", "").is_ok(), identity == Identity::Super);
    }
}

#[test]
fn invalid_ids_are_refused() {
    let mut f = Fixture::new();
    for (scheme, id) in [
        ("sasl", "a@b@c"),
        ("x509", "ann"),
        ("x509", "CN=a,b"),
        ("digest", "a:"),
        ("auth", ""),
        ("super", ""),
    ] {
        assert_eq!(
            f.set_acl("/", &[entry_of(Perms::ALL, scheme, id)]),
            Err(ErrorCode::InvalidAcl),
            "{scheme}:{id}"
        );
    }
    assert_eq!(f.set_acl("/", &[]), Err(ErrorCode::InvalidAcl));
}

#[test]
fn only_an_admin_sees_password_digests() {
    let mut f = Fixture::new();
    f.credentials = credentials(&[Identity::Digest(b"ann:hash")]);
    let readable = entry_of(Perms::READ, "world", "anyone");
    f.set_acl("/", &[entry_of(Perms::ADMIN, "auth", ""), readable, readable]).unwrap();
    for shown in ["ann:hash", "ann:x"] {
        let Ok(Response::Acl { acl, .. }) = f.read(Read::GetAcl { path: b"/" }) else { panic!("no ACL") };
        assert!(acl.iter().eq([entry_of(Perms::ADMIN, "digest", shown), readable]));
        f.credentials = credentials(&[]);
    }
}

#[test]
fn an_acl_is_stored_once_and_freed_with_its_last_znode() {
    let mut f = Fixture::new();
    let before = f.tree.counts().distinct_acls;
    f.make(&["/a", "/b"]);
    for path in ["/a", "/b"] {
        f.set_acl(path, &[entry_of(Perms::ALL, "ip", "127.0.0.1")]).unwrap();
    }
    for path in ["/a", "/b"] {
        assert_eq!(f.tree.counts().distinct_acls, before + 1);
        f.delete(path).unwrap();
    }
    assert_eq!(f.tree.counts().distinct_acls, before);
}

#[test]
fn identities_and_their_expansion_are_bounded() {
    let mut f = Fixture::new();
    let long = vec![b'a'; Credentials::MAX_LEN - 100];
    f.credentials.add(Identity::Digest(&long)).unwrap();
    assert_eq!(f.credentials.add(Identity::Digest(&long)), Ok(()));
    assert_eq!(f.credentials.add(Identity::Sasl(&long)), Err(TooManyIdentities));
    let acl = [1, 2, 4, 8, 16].map(|perms| entry_of(Perms(perms), "auth", ""));
    assert_eq!(f.set_acl("/", &acl), Err(ErrorCode::InvalidAcl));
    assert_eq!(f.set_acl("/", &acl[1..]), Ok(()));
}
