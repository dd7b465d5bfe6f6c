//! Java's old store format: a list of entries, sealed with a SHA-1 hash.

use der::{AnyRef, Decode, Sequence, asn1::OctetStringRef};
use rustls::pki_types::PrivateKeyDer;
use sha1::{Digest, Sha1};

use super::stores::{Certificates, KeyAndChain};
use crate::cursor::Cursor;

pub(super) const MAGIC: [u8; 4] = [0xfe, 0xed, 0xfe, 0xed];
const VERSION: u32 = 2;
const KEY_ENTRY: u32 = 1;
const CERTIFICATE_ENTRY: u32 = 2;
const SEAL_SALT: &[u8] = b"Mighty Aphrodite";

type Hash = [u8; 20];

pub(super) struct Jks<'a> {
    content: &'a [u8],
    seal: &'a Hash,
    entries: Vec<Entry<'a>>,
}

struct Entry<'a> {
    protected_key: Option<&'a [u8]>,
    chain: Certificates,
}

#[derive(Sequence)]
struct ProtectedKey<'a> {
    algorithm: AnyRef<'a>,
    data: &'a OctetStringRef,
}

impl<'a> Jks<'a> {
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (content, seal) = bytes.split_last_chunk()?;
        let mut cursor = Cursor(content.strip_prefix(&MAGIC)?);
        cursor.u32().filter(|version| *version == VERSION)?;
        let entries = (0..cursor.u32()?).map(|_| entry(&mut cursor)).collect::<Option<_>>()?;
        Some(Self { content, seal, entries })
    }

    pub fn is_sealed_with(&self, password: &str) -> bool {
        hash(password, &[SEAL_SALT, self.content]) == *self.seal
    }

    /// `None` if the first key does not open with `password`.
    pub fn key_and_chain(&self, password: &str) -> Option<KeyAndChain> {
        let Some((key, chain)) =
            self.entries.iter().find_map(|entry| Some((entry.protected_key?, &entry.chain)))
        else {
            return Some((None, Vec::new()));
        };
        Some((Some(PrivateKeyDer::Pkcs8(recover(key, password)?.into())), chain.clone()))
    }

    pub fn trusted(&self) -> Certificates {
        self.entries.iter().filter_map(|entry| entry.chain.first().cloned()).collect()
    }
}

fn entry<'a>(cursor: &mut Cursor<'a>) -> Option<Entry<'a>> {
    let kind = cursor.u32()?;
    let _alias = cursor.short_field()?;
    let _created = cursor.take(8)?;
    let (protected_key, length) = match kind {
        KEY_ENTRY => (Some(cursor.long_field()?), cursor.u32()?),
        CERTIFICATE_ENTRY => (None, 1),
        _ => return None,
    };
    let certificate = |_| {
        let _format = cursor.short_field()?;
        Some(cursor.long_field()?.to_vec().into())
    };
    Some(Entry { protected_key, chain: (0..length).map(certificate).collect::<Option<_>>()? })
}

/// A key lies between a salt and its own hash, masked with a chain of hashes that starts at the salt.
fn recover(protected: &[u8], password: &str) -> Option<Vec<u8>> {
    let (salt, rest): (&Hash, _) =
        ProtectedKey::from_der(protected).ok()?.data.as_bytes().split_first_chunk()?;
    let (masked, check): (_, &Hash) = rest.split_last_chunk()?;
    let mask = std::iter::successors(Some(*salt), |last| Some(hash(password, &[last]))).skip(1).flatten();
    let key: Vec<u8> = masked.iter().zip(mask).map(|(byte, mask)| byte ^ mask).collect();
    (hash(password, &[&key]) == *check).then_some(key)
}

fn hash(password: &str, parts: &[&[u8]]) -> Hash {
    let password: Vec<u8> = password.encode_utf16().flat_map(u16::to_be_bytes).collect();
    parts.iter().fold(Sha1::new_with_prefix(password), Sha1::chain_update).finalize().into()
}
