//! Who asks, and under which settings of their member.

use std::net::IpAddr;

use zabra_wire::{Malformed, Reader, Record};

/// The settings of a connection's member that decide what its requests do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Policy {
    pub skip_acl: bool,
    /// Whether an ACL may name the `sasl` scheme.
    pub sasl_scheme: bool,
    /// Whether an ACL may name the `x509` scheme.
    pub x509_scheme: bool,
    pub enforce_quota: bool,
    /// Whether TTL znodes may be created.
    pub extended_types: bool,
}

const SUPER: u8 = 1;
const SKIP_ACL: u8 = 1 << 1;
const SASL_SCHEME: u8 = 1 << 2;
const X509_SCHEME: u8 = 1 << 3;
const ENFORCE_QUOTA: u8 = 1 << 4;
const EXTENDED_TYPES: u8 = 1 << 5;

/// Something that a connection has proved about itself. It has no `Debug`, because of the digest.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Identity<'a> {
    Ip(IpAddr),
    /// `user:base64(SHA1("user:password"))`.
    Digest(&'a [u8]),
    Sasl(&'a [u8]),
    /// The certificate's subject, in the form of RFC 2253.
    X509(&'a [u8]),
    Super,
}

impl Identity<'_> {
    pub fn scheme(&self) -> &'static str {
        match self {
            Self::Ip(_) => "ip",
            Self::Digest(_) => "digest",
            Self::Sasl(_) => "sasl",
            Self::X509(_) => "x509",
            Self::Super => "super",
        }
    }

    /// What whoAmI and the audit log call this identity. It holds no secret.
    pub fn user(&self) -> Vec<u8> {
        match *self {
            Self::Ip(IpAddr::V4(ip)) => ip.to_string().into_bytes(),
            // Java writes out all eight groups.
            Self::Ip(IpAddr::V6(ip)) => {
                ip.segments().map(|group| format!("{group:x}")).join(":").into_bytes()
            }
            Self::Digest(id) => digest_user(id).to_vec(),
            Self::Sasl(name) | Self::X509(name) => name.to_vec(),
            Self::Super => Vec::new(),
        }
    }
}

pub(crate) fn digest_user(id: &[u8]) -> &[u8] {
    id.split(|byte| *byte == b':').next().unwrap_or_default()
}

impl<'a> Record<'a> for Identity<'a> {
    fn read(reader: &mut Reader<'a>) -> Result<Self, Malformed> {
        Ok(match reader.read::<u8>()? {
            0 => Self::Ip(reader.read::<[u8; 4]>()?.into()),
            1 => Self::Ip(reader.read::<[u8; 16]>()?.into()),
            2 => Self::Digest(reader.read()?),
            3 => Self::Sasl(reader.read()?),
            4 => Self::X509(reader.read()?),
            5 => Self::Super,
            _ => return Err(Malformed),
        })
    }

    fn put(&self, out: &mut Vec<u8>) {
        match *self {
            Self::Ip(IpAddr::V4(ip)) => (0_u8, ip.octets()).put(out),
            Self::Ip(IpAddr::V6(ip)) => (1_u8, ip.octets()).put(out),
            Self::Digest(id) => (2_u8, id).put(out),
            Self::Sasl(name) => (3_u8, name).put(out),
            Self::X509(name) => (4_u8, name).put(out),
            Self::Super => 5_u8.put(out),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the identities of one connection may take at most {} bytes", Credentials::MAX_LEN)]
pub struct TooManyIdentities;

/// A connection's identities and policy, kept in the form that each of its writes carries.
#[derive(Clone)]
pub struct Credentials {
    flags: u8,
    identities: Vec<u8>,
}

impl Credentials {
    pub const MAX_LEN: usize = 16 * 1024;

    pub fn new(policy: Policy, peer: IpAddr) -> Self {
        let flag = |is_set: bool, flag: u8| if is_set { flag } else { 0 };
        let flags = flag(policy.skip_acl, SKIP_ACL)
            | flag(policy.sasl_scheme, SASL_SCHEME)
            | flag(policy.x509_scheme, X509_SCHEME)
            | flag(policy.enforce_quota, ENFORCE_QUOTA)
            | flag(policy.extended_types, EXTENDED_TYPES);
        let mut identities = Vec::new();
        Identity::Ip(peer.to_canonical()).put(&mut identities);
        Self { flags, identities }
    }

    /// Adds an identity, unless the connection has it already.
    pub fn add(&mut self, identity: Identity<'_>) -> Result<(), TooManyIdentities> {
        if self.caller().identities().any(|known| known == identity) {
            return Ok(());
        }
        let mut encoded = Vec::new();
        identity.put(&mut encoded);
        if self.identities.len() + encoded.len() > Self::MAX_LEN {
            return Err(TooManyIdentities);
        }
        self.identities.extend(encoded);
        if identity == Identity::Super {
            self.flags |= SUPER;
        }
        Ok(())
    }

    #[inline]
    pub fn caller(&self) -> Caller<'_> {
        Caller { flags: self.flags, identities: &self.identities }
    }
}

/// A view of [`Credentials`], on their connection or in an entry.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Caller<'a> {
    flags: u8,
    identities: &'a [u8],
}

impl<'a> Caller<'a> {
    pub fn identities(self) -> impl Iterator<Item = Identity<'a>> {
        let mut reader = Reader::new(self.identities);
        std::iter::from_fn(move || reader.read().ok())
    }

    pub(crate) fn bypasses_acls(self) -> bool {
        self.flags & (SUPER | SKIP_ACL) != 0
    }

    pub(crate) fn policy(self) -> Policy {
        let has = |flag: u8| self.flags & flag != 0;
        Policy {
            skip_acl: has(SKIP_ACL),
            sasl_scheme: has(SASL_SCHEME),
            x509_scheme: has(X509_SCHEME),
            enforce_quota: has(ENFORCE_QUOTA),
            extended_types: has(EXTENDED_TYPES),
        }
    }
}

impl<'a> Record<'a> for Caller<'a> {
    #[inline]
    fn read(reader: &mut Reader<'a>) -> Result<Self, Malformed> {
        let (flags, len): (_, u16) = reader.read()?;
        Ok(Self { flags, identities: reader.take(len.into())? })
    }

    #[inline]
    fn put(&self, out: &mut Vec<u8>) {
        (self.flags, self.identities.len() as u16).put(out);
        out.extend_from_slice(self.identities);
    }
}
