//! Pairs a private key with its certificate.

use der::{
    AnyRef, Decode, Encode, Sequence,
    asn1::{BitStringRef, ObjectIdentifier, OctetStringRef},
};
use pkcs8::PrivateKeyInfoRef;
use rustls::{crypto::ring, pki_types::PrivateKeyDer, sign::CertifiedKey};

use super::{stores::Certificates, trust};

const ELLIPTIC_CURVE: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.10045.2.1");

/// RFC 5915.
#[derive(Sequence)]
struct EllipticCurveKey<'a> {
    version: u8,
    private_key: &'a OctetStringRef,
    #[asn1(context_specific = "0", optional = "true")]
    curve: Option<AnyRef<'a>>,
    #[asn1(context_specific = "1", optional = "true")]
    public_key: Option<BitStringRef<'a>>,
}

pub(super) fn certify(
    key: PrivateKeyDer<'static>,
    chain: Certificates,
) -> Result<CertifiedKey, &'static str> {
    let own = chain.first().ok_or("there is no certificate; add the member's, followed by its chain")?;
    let own = trust::parse(own).map_err(|_| "the certificate is damaged; export it again")?;
    let key = with_public_half(&key, &own.public_key().subject_public_key.data).unwrap_or(key);
    let key = ring::sign::any_supported_type(&key).map_err(|_| {
        "the key is unusable or not the certificate's; use RSA of 2048 to 4096 bits, P-256, P-384 or Ed25519"
    })?;
    if key.public_key().is_some_and(|public| *public != *own.public_key().raw) {
        return Err("the key is not the first certificate's; put the member's own certificate first");
    }
    Ok(CertifiedKey::new(chain, key))
}

/// Java saves an elliptic curve key without its public half, and ring needs that. ring checks that the halves fit.
fn with_public_half(key: &PrivateKeyDer<'_>, public_key: &[u8]) -> Option<PrivateKeyDer<'static>> {
    let info = PrivateKeyInfoRef::from_der(key.secret_der())
        .ok()
        .filter(|info| info.algorithm.oid == ELLIPTIC_CURVE)?;
    let mut key = EllipticCurveKey::from_der(info.private_key.as_bytes()).ok()?;
    key.public_key.get_or_insert(BitStringRef::from_bytes(public_key).ok()?);
    Some(PrivateKeyDer::Sec1(key.to_der().ok()?.into()))
}
