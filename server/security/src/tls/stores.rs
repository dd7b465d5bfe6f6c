//! Keys and certificates from PEM, PKCS12 and JKS files.

use std::path::PathBuf;

use p12_keystore::{KeyStore, Pkcs12Archive, Pkcs12ImportPolicy};
use pkcs8::EncryptedPrivateKeyInfoRef;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use zabra_config::{Password, Store};

use super::jks::{self, Jks};
use crate::{SetupError, watched::Files};

const DER_SEQUENCE: u8 = 0x30;

pub(super) type Certificates = Vec<CertificateDer<'static>>;
pub(super) type KeyAndChain = (Option<PrivateKeyDer<'static>>, Certificates);

pub(super) struct OpenStore {
    path: PathBuf,
    /// The setting that names it.
    key: String,
    bytes: Vec<u8>,
    password: Option<String>,
}

enum Format {
    Jks,
    Pkcs12,
    Pem,
}

impl OpenStore {
    pub fn read(files: &mut Files, store: &Store, key: String) -> Result<Self, SetupError> {
        let password = store.password.as_ref().map(|password| match password {
            Password::Text(text) => Ok(text.expose().to_owned()),
            Password::File(path) => files.read_line(path, &sibling(&key, "passwordPath")),
        });
        let password = password.transpose()?;
        Ok(Self { path: store.path.clone(), bytes: files.read(&store.path, &key)?, key, password })
    }

    pub fn fault(&self, message: impl Into<String>) -> SetupError {
        SetupError::in_file(&self.path, &self.key, message)
    }

    /// The first private key and its certificates, the member's own first.
    pub fn key_and_chain(&self) -> Result<KeyAndChain, SetupError> {
        match self.format() {
            Format::Jks => self.jks()?.key_and_chain(self.password()).ok_or_else(|| self.locked("the key")),
            Format::Pkcs12 => {
                let store = KeyStore::from_pkcs12(&self.bytes, self.password(), Pkcs12ImportPolicy::Strict);
                let store = store.map_err(|error| self.bad_pkcs12(&error))?;
                Ok(store.private_key_chain().map_or((None, Vec::new()), |(_, entry)| {
                    let chain = entry.certs().iter().map(|certificate| certificate.as_der().to_vec().into());
                    (Some(PrivateKeyDer::Pkcs8(entry.key().as_der().to_vec().into())), chain.collect())
                }))
            }
            Format::Pem => {
                let sections = self.pem()?;
                let key = sections.iter().find(|section| section.tag().ends_with("PRIVATE KEY"));
                Ok((key.map(|key| self.pem_key(key)).transpose()?, pem_certificates(&sections)))
            }
        }
    }

    /// As in Java, a key's own certificate is trusted, but not the rest of its chain.
    pub fn trusted(&self) -> Result<Certificates, SetupError> {
        let certificates = match self.format() {
            Format::Jks => self.jks()?.trusted(),
            Format::Pkcs12 => {
                let archive = Pkcs12Archive::from_pkcs12(&self.bytes, self.password());
                let Pkcs12Archive { keys, certs, .. } = archive.map_err(|error| self.bad_pkcs12(&error))?;
                let trusted =
                    certs.iter().filter(|bag| keys.is_empty() || bag.trusted || bag.local_key_id.is_some());
                trusted.map(|bag| bag.cert.as_der().to_vec().into()).collect()
            }
            Format::Pem => pem_certificates(&self.pem()?),
        };
        if certificates.is_empty() {
            return Err(
                self.fault("there is no certificate; put the trusted CAs in it as PEM, PKCS12 or JKS")
            );
        }
        Ok(certificates)
    }

    /// The name cannot tell: keytool writes PKCS12 to a .jks file, and Java reads it from there.
    fn format(&self) -> Format {
        match self.bytes[..] {
            _ if self.bytes.starts_with(&jks::MAGIC) => Format::Jks,
            [DER_SEQUENCE, 0x80..=0x84, ..] => Format::Pkcs12,
            _ => Format::Pem,
        }
    }

    fn password(&self) -> &str {
        self.password.as_deref().unwrap_or_default()
    }

    fn locked(&self, what: &str) -> SetupError {
        self.fault(format!("the password does not open {what}; correct {}", sibling(&self.key, "password")))
    }

    /// Without a password a JKS store's certificates can be read, as in Java, but not checked.
    fn jks(&self) -> Result<Jks<'_>, SetupError> {
        let store =
            Jks::parse(&self.bytes).ok_or_else(|| self.fault("the JKS store is damaged; export it again"))?;
        match &self.password {
            Some(password) if !store.is_sealed_with(password) => Err(self.locked("the store")),
            _ => Ok(store),
        }
    }

    fn bad_pkcs12(&self, error: &p12_keystore::error::Error) -> SetupError {
        match error {
            p12_keystore::error::Error::MacError(_) => self.locked("the store"),
            _ => self.fault(format!("it cannot be read as PKCS12 ({error}); export it again, or as PEM")),
        }
    }

    fn pem(&self) -> Result<Vec<pem::Pem>, SetupError> {
        pem::parse_many(&self.bytes).map_err(|_| self.fault("a PEM section is damaged; export it again"))
    }

    fn pem_key(&self, section: &pem::Pem) -> Result<PrivateKeyDer<'static>, SetupError> {
        let unreadable = || {
            self.fault(
                "the key's format or cipher is obsolete; convert it with openssl pkcs8 -topk8 -v2 aes256",
            )
        };
        let der = section.contents();
        match section.tag() {
            _ if section.headers().get("DEK-Info").is_some() => Err(unreadable()),
            "PRIVATE KEY" => Ok(PrivateKeyDer::Pkcs8(der.to_vec().into())),
            "RSA PRIVATE KEY" => Ok(PrivateKeyDer::Pkcs1(der.to_vec().into())),
            "EC PRIVATE KEY" => Ok(PrivateKeyDer::Sec1(der.to_vec().into())),
            "ENCRYPTED PRIVATE KEY" => {
                let encrypted = EncryptedPrivateKeyInfoRef::try_from(der).map_err(|_| unreadable())?;
                let key = encrypted.decrypt(self.password()).map_err(|_| self.locked("the key"))?;
                Ok(PrivateKeyDer::Pkcs8(key.as_bytes().to_vec().into()))
            }
            _ => Err(unreadable()),
        }
    }
}

fn pem_certificates(sections: &[pem::Pem]) -> Certificates {
    let certificates = sections.iter().filter(|section| section.tag() == "CERTIFICATE");
    certificates.map(|section| section.contents().to_vec().into()).collect()
}

/// Another key of the same store: `ssl.keyStore.password` for `ssl.keyStore.location`.
fn sibling(key: &str, name: &str) -> String {
    format!("{}.{name}", key.rsplit_once('.').map_or(key, |(store, _)| store))
}
