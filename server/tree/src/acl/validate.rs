//! What becomes of the ACL in a create or setACL.

use foldhash::HashSet;
use zabra_wire::{Acl, ErrorCode, Id, List, Record};

use super::Network;
use crate::{Caller, Identity};

/// How much the `auth` entries of one ACL may expand to, since each repeats every identity.
const MAX_EXPANSION: usize = 64 * 1024;

/// The encoding of the list to store: without duplicates, and with `auth` replaced by the caller.
pub(crate) fn normalize(acl: List<'_, Acl<'_>>, caller: Caller<'_>) -> Result<Vec<u8>, ErrorCode> {
    let mut encoded = Vec::with_capacity(64);
    0_u32.put(&mut encoded);
    let (mut count, mut expansion) = (0_u32, 0);
    let mut seen = HashSet::default();
    for entry in acl.iter().filter(|entry| acl.len() == 1 || seen.insert(*entry)) {
        let before = encoded.len();
        if entry.id.scheme == b"auth" {
            for id in caller.identities().filter_map(authenticated_id) {
                Acl { perms: entry.perms, id }.put(&mut encoded);
                count += 1;
            }
            expansion += encoded.len() - before;
        } else if is_valid(entry.id, caller) {
            entry.put(&mut encoded);
            count += 1;
        }
        if encoded.len() == before || expansion > MAX_EXPANSION {
            return Err(ErrorCode::InvalidAcl);
        }
    }
    encoded[..size_of::<u32>()].copy_from_slice(&count.to_be_bytes());
    if count == 0 { Err(ErrorCode::InvalidAcl) } else { Ok(encoded) }
}

fn authenticated_id(identity: Identity<'_>) -> Option<Id<'_>> {
    match identity {
        Identity::Digest(id) | Identity::Sasl(id) | Identity::X509(id) => {
            Some(Id { scheme: identity.scheme().as_bytes(), id })
        }
        Identity::Ip(_) | Identity::Super => None,
    }
}

fn is_valid(id: Id<'_>, caller: Caller<'_>) -> bool {
    let text = || String::from_utf8_lossy(id.id);
    match id.scheme {
        b"world" => id == Id::ANYONE,
        // Java's `split` drops empty parts at the end.
        b"digest" => text().trim_end_matches(':').split(':').count() == 2,
        b"ip" => Network::parse(id.id).is_some(),
        b"sasl" => caller.policy().sasl_scheme && is_principal(&text()),
        b"x509" => caller.policy().x509_scheme && is_distinguished_name(&text()),
        _ => false,
    }
}

/// Any name without `@`, or `name[/host]@REALM`.
fn is_principal(text: &str) -> bool {
    text.split_once('@')
        .is_none_or(|(name, realm)| name.matches('/').count() < 2 && !realm.contains(['/', '@']))
}

/// Whether each part, between separators that are not escaped or quoted, is `attribute=value`.
fn is_distinguished_name(text: &str) -> bool {
    let (mut escaped, mut quoted) = (false, false);
    let is_separator = |c| {
        let is_literal = escaped;
        escaped = !is_literal && c == '\\';
        quoted ^= !is_literal && c == '"';
        !is_literal && !quoted && matches!(c, ',' | ';' | '+')
    };
    let mut parts = text.split(is_separator);
    text.is_empty()
        || parts.all(|part| part.split_once('=').is_some_and(|(attribute, _)| is_attribute(attribute.trim())))
}

/// The keywords that Java's `X500Principal` knows, or an object identifier.
fn is_attribute(name: &str) -> bool {
    const KEYWORDS: &str = "CN C L S ST O OU T IP STREET DC DNQUALIFIER DNQ SURNAME GIVENNAME INITIALS GENERATION EMAIL \
         EMAILADDRESS UID SERIALNUMBER";
    let name = name.to_ascii_uppercase();
    let oid = name.strip_prefix("OID.").unwrap_or(&name);
    KEYWORDS.split(' ').any(|keyword| keyword == name)
        || oid.contains('.')
            && oid.split('.').all(|arc| !arc.is_empty() && arc.bytes().all(|b| b.is_ascii_digit()))
}
