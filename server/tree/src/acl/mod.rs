//! Access control lists: which are valid, and whom they let in.

mod network;
mod validate;

use std::collections::BTreeMap;

use network::Network;
pub(crate) use validate::normalize;
use zabra_wire::{Acl, ErrorCode, Id, List, Perms, Reader, Record};

use crate::{Caller, Identity, caller::digest_user, digest::hash_bytes};

/// The SASL user whom every `sasl` entry matches.
const SASL_SUPER_USER: &[u8] = b"super";

/// The schemes whose ids match by being equal.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Scheme {
    Digest,
    Sasl,
    X509,
}

type Name = (Scheme, Box<[u8]>);

/// A stored ACL, arranged so that a check does not have to read all its entries.
pub(crate) struct AccessList {
    /// As getACL returns it.
    encoded: Box<[u8]>,
    hash: u64,
    anyone: Perms,
    any_sasl: Perms,
    names: Box<[(Name, Perms)]>,
    networks: Box<[(Network, Perms)]>,
}

impl AccessList {
    /// Entries that make no sense, as an import may bring, match nobody.
    pub fn new(encoded: &[u8]) -> Self {
        let (mut anyone, mut any_sasl) = (Perms::default(), Perms::default());
        let mut names = BTreeMap::new();
        let mut networks = BTreeMap::new();
        for Acl { perms, id } in entries(encoded) {
            let granted = match id.scheme {
                _ if id == Id::ANYONE => &mut anyone,
                b"digest" => names.entry((Scheme::Digest, id.id.into())).or_default(),
                b"x509" => names.entry((Scheme::X509, id.id.into())).or_default(),
                b"sasl" => {
                    any_sasl = any_sasl | perms;
                    names.entry((Scheme::Sasl, id.id.into())).or_default()
                }
                b"ip" if let Some(network) = Network::parse(id.id) => networks.entry(network).or_default(),
                _ => continue,
            };
            *granted = *granted | perms;
        }
        let (names, networks) = (names.into_iter().collect(), networks.into_iter().collect());
        Self { encoded: encoded.into(), hash: hash_bytes(encoded, 0), anyone, any_sasl, names, networks }
    }

    pub fn encoded(&self) -> &[u8] {
        &self.encoded
    }

    pub fn hash(&self) -> u64 {
        self.hash
    }

    pub fn entries(&self) -> List<'_, Acl<'_>> {
        entries(&self.encoded)
    }

    pub fn anyone_may(&self, perms: Perms) -> bool {
        self.anyone.intersects(perms)
    }

    /// Whether the caller has any of `perms`.
    #[inline]
    pub fn allows(&self, caller: Caller<'_>, perms: Perms) -> bool {
        self.anyone_may(perms)
            || caller.bypasses_acls()
            || caller.identities().any(|identity| self.granted_to(identity).intersects(perms))
    }

    #[inline]
    pub fn check(&self, caller: Caller<'_>, perms: Perms) -> Result<(), ErrorCode> {
        if self.allows(caller, perms) { Ok(()) } else { Err(ErrorCode::NoAuth) }
    }

    fn granted_to(&self, identity: Identity<'_>) -> Perms {
        let wanted = match identity {
            Identity::Ip(ip) => return network::granted_to(&self.networks, ip),
            Identity::Super => return Perms::ALL,
            Identity::Sasl(SASL_SUPER_USER) => return self.any_sasl,
            Identity::Digest(id) => (Scheme::Digest, id),
            Identity::Sasl(name) => (Scheme::Sasl, name),
            Identity::X509(name) => (Scheme::X509, name),
        };
        let found = self.names.binary_search_by(|((scheme, name), _)| (*scheme, &**name).cmp(&wanted));
        found.map_or(Perms::default(), |at| self.names[at].1)
    }

    /// Appends the list with each password digest replaced by `x`.
    pub fn put_masked(&self, out: &mut Vec<u8>) {
        let entries = self.entries();
        (entries.len() as u32).put(out);
        for entry in entries {
            if entry.id.scheme == b"digest" {
                let masked = [digest_user(entry.id.id), b":x"].concat();
                (entry.perms, Id { id: &masked, ..entry.id }).put(out);
            } else {
                entry.put(out);
            }
        }
    }
}

fn entries(encoded: &[u8]) -> List<'_, Acl<'_>> {
    Reader::new(encoded).read().unwrap_or_default()
}

pub(crate) fn encode(acl: List<'_, Acl<'_>>) -> Vec<u8> {
    let mut encoded = Vec::new();
    acl.put(&mut encoded);
    encoded
}
