//! The certificate that an ensemble's members and the operator show each other, and its rotation.
//!
//! Each certificate comes with a CA of its own, whose key is thrown away. So renewing it also
//! rotates the CA, and nobody who reads the Secret can mint another.

use std::collections::BTreeMap;

use k8s_openapi::{
    ByteString,
    jiff::{SignedDuration, Timestamp},
};
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose, PublicKeyData,
};
use time::OffsetDateTime;

use crate::names::fingerprint;

const DAY: SignedDuration = SignedDuration::from_hours(24);
/// Far longer than a certificate is used, so that an ensemble outlives its operator.
const VALID_DAYS: i32 = 3650;
const ROTATE_AFTER_DAYS: i32 = 90;

const TRUSTED: &str = "ca.crt";
const CURRENT: [&str; 3] = ["tls.crt", "tls.key", "issuer.crt"];
const NEXT: [&str; 3] = ["next.crt", "next.key", "next-issuer.crt"];
const REQUEST: &str = "rotated-at";
/// What members see of the Secret.
pub const MOUNTED_KEYS: [&str; 3] = [TRUSTED, CURRENT[0], CURRENT[1]];

pub type SecretData = BTreeMap<String, ByteString>;

/// In PEM.
#[derive(Clone, PartialEq)]
pub struct Identity {
    pub certificate: String,
    pub key: String,
    issuer: String,
}

#[derive(Clone, PartialEq)]
pub struct Certificates {
    current: Identity,
    next: Option<Identity>,
    trusted: String,
    /// The value of the user's annotation when the last rotation began.
    request: String,
}

/// Whom to be and whom to trust in a call to a member.
#[derive(Clone, Copy)]
pub struct Credentials<'a> {
    pub identity: &'a Identity,
    pub trusted: &'a str,
}

impl Certificates {
    pub fn issue(peer_domain: &str, now: Timestamp, request: &str) -> anyhow::Result<Self> {
        let current = Identity::issue(peer_domain, now)?;
        Ok(Self { trusted: current.issuer.clone(), current, next: None, request: request.to_owned() })
    }

    /// Returns nothing if the Secret is incomplete, damaged or expired.
    pub fn read(data: &SecretData, now: Timestamp) -> Option<Self> {
        let text = |key: &str| String::from_utf8(data.get(key)?.0.clone()).ok();
        let identity = |[certificate, key, issuer]: [&str; 3]| {
            let identity =
                Identity { certificate: text(certificate)?, key: text(key)?, issuer: text(issuer)? };
            identity.validity().is_some_and(|(_, until)| now < until).then_some(identity)
        };
        let current = identity(CURRENT)?;
        let trusted = text(TRUSTED).filter(|trusted| trusted.contains(&current.issuer))?;
        Some(Self { current, next: identity(NEXT), trusted, request: text(REQUEST).unwrap_or_default() })
    }

    pub fn data(&self) -> SecretData {
        let mut entries = vec![(TRUSTED, &self.trusted), (REQUEST, &self.request)];
        for (keys, identity) in [(CURRENT, Some(&self.current)), (NEXT, self.next.as_ref())] {
            entries.extend(
                identity
                    .into_iter()
                    .flat_map(|it| keys.into_iter().zip([&it.certificate, &it.key, &it.issuer])),
            );
        }
        entries
            .into_iter()
            .map(|(key, text)| (key.to_owned(), ByteString(text.clone().into_bytes())))
            .collect()
    }

    pub fn credentials(&self) -> Credentials<'_> {
        Credentials { identity: &self.current, trusted: &self.trusted }
    }

    /// During a rotation: credentials that work with a member only once it has loaded this stage.
    pub fn proof(&self) -> Option<Credentials<'_>> {
        match &self.next {
            Some(next) => Some(Credentials { identity: next, trusted: &self.trusted }),
            None => (self.trusted != self.current.issuer)
                .then_some(Credentials { identity: &self.current, trusted: &self.current.issuer }),
        }
    }

    /// The next stage, if there is one, and what it does. Call it only once every member has passed [`Self::proof`].
    pub fn advance(
        &self,
        peer_domain: &str,
        now: Timestamp,
        request: &str,
    ) -> anyhow::Result<Option<(Self, &'static str)>> {
        let mut advanced = self.clone();
        let is_old = self.current.validity().is_none_or(|(from, _)| now > from + DAY * ROTATE_AFTER_DAYS);
        let stage = if let Some(next) = advanced.next.take() {
            advanced.current = next;
            "all members trust the new CA; switching to its certificate"
        } else if self.trusted != self.current.issuer {
            advanced.trusted = self.current.issuer.clone();
            "all members show the new certificate; withdrawing the old CA"
        } else if is_old || request != self.request {
            let next = Identity::issue(peer_domain, now)?;
            advanced.trusted.push_str(&next.issuer);
            advanced.next = Some(next);
            advanced.request = request.to_owned();
            "introducing a new CA"
        } else {
            return Ok(None);
        };
        Ok(Some((advanced, stage)))
    }
}

impl Identity {
    fn issue(peer_domain: &str, now: Timestamp) -> anyhow::Result<Self> {
        let params = |name: String, hosts: Vec<String>| -> anyhow::Result<_> {
            let mut params = CertificateParams::new(hosts)?;
            params.distinguished_name.push(DnType::CommonName, name);
            // A day early, for clocks that are behind.
            params.not_before = OffsetDateTime::from_unix_timestamp((now - DAY).as_second())?;
            params.not_after = OffsetDateTime::from_unix_timestamp((now + DAY * VALID_DAYS).as_second())?;
            Ok(params)
        };
        let ca_key = KeyPair::generate()?;
        let mut ca = params(format!("Zabra CA {}", fingerprint(&ca_key.public_key_pem())), Vec::new())?;
        ca.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        ca.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let ca = CertifiedIssuer::self_signed(ca, ca_key)?;

        let key = KeyPair::generate()?;
        let mut leaf = params("Zabra member".into(), vec![format!("*.{peer_domain}")])?;
        leaf.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        leaf.extended_key_usages =
            vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
        leaf.use_authority_key_identifier_extension = true;
        Ok(Self { certificate: leaf.signed_by(&key, &ca)?.pem(), key: key.serialize_pem(), issuer: ca.pem() })
    }

    /// Nothing, unless the certificate is readable and belongs to the key.
    fn validity(&self) -> Option<(Timestamp, Timestamp)> {
        let (_, pem) = x509_parser::pem::parse_x509_pem(self.certificate.as_bytes()).ok()?;
        let certificate = pem.parse_x509().ok()?;
        if KeyPair::from_pem(&self.key).ok()?.subject_public_key_info() != certificate.public_key().raw {
            return None;
        }
        let validity = certificate.validity();
        let [from, until] =
            [validity.not_before, validity.not_after].map(|at| Timestamp::from_second(at.timestamp()));
        from.ok().zip(until.ok())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DOMAIN: &str = "zk-peers.ns.svc";

    fn day(number: i32) -> Timestamp {
        Timestamp::UNIX_EPOCH + DAY * (20_000 + number)
    }

    fn connects(one: Credentials, other: Credentials) -> bool {
        one.trusted.contains(&other.identity.issuer) && other.trusted.contains(&one.identity.issuer)
    }

    #[test]
    fn members_one_stage_apart_connect_and_the_proof_tells_them_apart() {
        let first = Certificates::issue(DOMAIN, day(0), "").unwrap();
        let mut stage = first.clone();
        let mut stages = 0;
        while let Some((next, _)) = stage.advance(DOMAIN, day(100), "").unwrap() {
            let next = Certificates::read(&next.data(), day(100)).unwrap();
            assert!(connects(stage.credentials(), next.credentials()));
            if let Some(proof) = next.proof() {
                assert!(connects(proof, next.credentials()));
                assert!(!connects(proof, stage.credentials()));
            }
            (stage, stages) = (next, stages + 1);
        }
        assert_eq!(stages, 3);
        assert!(!stage.trusted.contains(&first.current.issuer));
    }

    #[test]
    fn a_young_certificate_is_rotated_only_on_request() {
        let young = Certificates::issue(DOMAIN, day(0), "a").unwrap();
        assert!(young.advance(DOMAIN, day(80), "a").unwrap().is_none());
        assert!(young.advance(DOMAIN, day(80), "b").unwrap().is_some());
    }

    #[test]
    fn an_expired_or_mismatched_secret_is_not_used() {
        let mut data = Certificates::issue(DOMAIN, day(0), "").unwrap().data();
        assert!(Certificates::read(&data, day(VALID_DAYS - 1)).is_some());
        assert!(Certificates::read(&data, day(VALID_DAYS)).is_none());
        data.insert("tls.key".into(), ByteString(KeyPair::generate().unwrap().serialize_pem().into()));
        assert!(Certificates::read(&data, day(1)).is_none());
    }
}
