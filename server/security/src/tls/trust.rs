//! Decides whether to believe the other side's certificate.
//!
//! webpki does so, except in three cases that Java accepts, that ZooKeeper setups rely on, and that
//! the web has left behind: a certificate that is itself in the trust store, one of version 1, and
//! one that names its host only as its common name.

use std::sync::Arc;

use rustls::{
    CertificateError, DigitallySignedStruct, DistinguishedName, Error, OtherError, PeerMisbehaved,
    SignatureScheme,
    client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key},
    pki_types::{
        CertificateDer, ServerName, SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer, TrustAnchor,
        UnixTime,
    },
    server::danger::{ClientCertVerified, ClientCertVerifier},
};
use webpki::{EndEntityCert, KeyUsage, RawPublicKeyEntity};
use x509_parser::{certificate::X509Certificate, x509::X509Version};
use zabra_config::{ClientAuth, Tls};

/// A longer list of CAs does not fit into a handshake, and an empty one lets the client choose.
const MAX_HINT_BYTES: usize = 16 << 10;

#[derive(Debug)]
pub(super) struct Trust {
    certificates: Vec<CertificateDer<'static>>,
    anchors: Vec<TrustAnchor<'static>>,
    hints: Vec<DistinguishedName>,
    algorithms: WebPkiSupportedAlgorithms,
    client_auth: ClientAuth,
    verify_host_names: bool,
}

impl Trust {
    /// Trusts nobody yet.
    pub fn new(settings: &Tls, algorithms: WebPkiSupportedAlgorithms) -> Self {
        let Tls { client_auth, verify_host_names, .. } = *settings;
        let (certificates, anchors, hints) = Default::default();
        Self { certificates, anchors, hints, algorithms, client_auth, verify_host_names }
    }

    pub fn add(&mut self, certificate: CertificateDer<'static>) -> Result<(), Error> {
        let anchor = webpki::anchor_from_trusted_cert(&certificate).map_err(rejection)?.to_owned();
        self.hints.push(DistinguishedName::in_sequence(&anchor.subject));
        self.anchors.push(anchor);
        self.certificates.push(certificate);
        Ok(())
    }

    fn verify(
        &self,
        der: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        now: UnixTime,
        usage: KeyUsage,
    ) -> Result<(), Error> {
        let certificate = parse(der)?;
        let is_pinned = self.certificates.iter().any(|trusted| trusted[..] == der[..]);
        if !is_pinned && certificate.version() != X509Version::V1 {
            let certificate = EndEntityCert::try_from(der).map_err(rejection)?;
            let path = certificate.verify_for_usage(
                self.algorithms.all,
                &self.anchors,
                intermediates,
                now,
                usage,
                None,
                None,
            );
            return path.map(drop).map_err(rejection);
        }
        let (now, validity) = (now.as_secs().cast_signed(), certificate.validity());
        if now < validity.not_before.timestamp() {
            Err(CertificateError::NotValidYet.into())
        } else if now > validity.not_after.timestamp() {
            Err(CertificateError::Expired.into())
        } else if is_pinned || self.signed_directly(&certificate) {
            Ok(())
        } else {
            Err(CertificateError::UnknownIssuer.into())
        }
    }

    /// A CA with name constraints does not count, since they would go unchecked.
    fn signed_directly(&self, certificate: &X509Certificate<'_>) -> bool {
        let (signed, signature) = (certificate.tbs_certificate.as_ref(), &certificate.signature_value.data);
        (self.certificates.iter().zip(&self.anchors))
            .filter(|(_, anchor)| anchor.name_constraints.is_none())
            .filter_map(|(issuer, _)| parse(issuer).ok())
            .filter(|issuer| issuer.subject().as_raw() == certificate.issuer().as_raw())
            .any(|issuer| has_signed(&issuer, self.algorithms.all, signed, signature))
    }
}

pub(super) fn parse<'a>(der: &'a CertificateDer<'_>) -> Result<X509Certificate<'a>, Error> {
    match x509_parser::parse_x509_certificate(der) {
        Ok(([], certificate)) => Ok(certificate),
        _ => Err(CertificateError::BadEncoding.into()),
    }
}

fn has_signed(
    signer: &X509Certificate<'_>,
    algorithms: &[&dyn SignatureVerificationAlgorithm],
    message: &[u8],
    signature: &[u8],
) -> bool {
    let key = SubjectPublicKeyInfoDer::from(signer.public_key().raw);
    RawPublicKeyEntity::try_from(&key).is_ok_and(|key| {
        algorithms.iter().any(|algorithm| key.verify_signature(*algorithm, message, signature).is_ok())
    })
}

fn verify_host(der: &CertificateDer<'_>, host: &ServerName<'_>) -> Result<(), Error> {
    let certificate = parse(der)?;
    if !matches!(certificate.subject_alternative_name(), Ok(None)) {
        let certificate = EndEntityCert::try_from(der).map_err(rejection)?;
        return certificate.verify_is_valid_for_subject_name(host).map_err(rejection);
    }
    match certificate.subject().iter_common_name().last().map(|name| name.as_str()) {
        Some(Ok(name)) if name.eq_ignore_ascii_case(&host.to_str()) => Ok(()),
        _ => Err(CertificateError::NotValidForName.into()),
    }
}

/// The kind decides which alert the other side gets.
fn rejection(error: webpki::Error) -> Error {
    Error::InvalidCertificate(match error {
        webpki::Error::UnknownIssuer => CertificateError::UnknownIssuer,
        webpki::Error::CertExpired { time, not_after } => {
            CertificateError::ExpiredContext { time, not_after }
        }
        webpki::Error::CertNotValidForName(names) => {
            CertificateError::NotValidForNameContext { expected: names.expected, presented: names.presented }
        }
        other => CertificateError::Other(OtherError(Arc::new(other))),
    })
}

/// The methods that rustls' two verifier traits have in common. rustls' own would refuse version 1.
macro_rules! handshake_signatures {
    () => {
        fn verify_tls12_signature(
            &self,
            message: &[u8],
            der: &CertificateDer<'_>,
            signed: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            let known = self.algorithms.mapping.iter().find(|(scheme, _)| *scheme == signed.scheme);
            let (_, algorithms) = known.ok_or(PeerMisbehaved::SignedHandshakeWithUnadvertisedSigScheme)?;
            if has_signed(&parse(der)?, algorithms, message, signed.signature()) {
                Ok(HandshakeSignatureValid::assertion())
            } else {
                Err(CertificateError::BadSignature.into())
            }
        }

        fn verify_tls13_signature(
            &self,
            message: &[u8],
            der: &CertificateDer<'_>,
            signed: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            verify_tls13_signature_with_raw_key(
                message,
                &parse(der)?.public_key().raw.into(),
                signed,
                &self.algorithms,
            )
        }

        fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
            self.algorithms.supported_schemes()
        }
    };
}

impl ClientCertVerifier for Trust {
    fn offer_client_auth(&self) -> bool {
        self.client_auth != ClientAuth::None
    }

    fn client_auth_mandatory(&self) -> bool {
        self.client_auth == ClientAuth::Need
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        let bytes: usize = self.hints.iter().map(|hint| hint.as_ref().len()).sum();
        if bytes <= MAX_HINT_BYTES { &self.hints } else { &[] }
    }

    fn verify_client_cert(
        &self,
        der: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        self.verify(der, intermediates, now, KeyUsage::client_auth())
            .map(|()| ClientCertVerified::assertion())
    }

    handshake_signatures!();
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        der: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        self.verify(der, intermediates, now, KeyUsage::server_auth())?;
        if self.verify_host_names {
            verify_host(der, host)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    handshake_signatures!();
}
