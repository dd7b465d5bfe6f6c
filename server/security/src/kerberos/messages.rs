//! The messages of RFC 4120 that an acceptor meets, in the framing of RFC 4121.

use std::time::SystemTime;

use der::{
    AnyRef, Decode, Encode, Sequence, Tag, TagNumber, Tagged,
    asn1::{BitStringRef, GeneralStringRef, GeneralizedTime, OctetStringRef},
};

use super::{
    crypto::{Key, Usage},
    names::Principal,
};
use crate::SaslError;

/// The object identifier 1.2.840.113554.1.2.2, which follows a context token's first tag.
const MECHANISM: &[u8] = b"\x06\x09\x2a\x86\x48\x86\xf7\x12\x01\x02\x02";
const REQUEST_TOKEN: &[u8] = &[1, 0];
const REPLY_TOKEN: &[u8] = &[2, 0];
const GSS_CHECKSUM: i32 = 0x8003;
const VERSION: u8 = 5;

/// The application tag around each kind of message.
#[derive(Clone, Copy)]
enum Kind {
    ContextToken = 0,
    Ticket = 1,
    Authenticator = 2,
    TicketBody = 3,
    ApRequest = 14,
    ApReply = 15,
    ApReplyBody = 27,
}

impl Kind {
    fn tag(self) -> Tag {
        Tag::Application { constructed: true, number: TagNumber(self as u32) }
    }

    fn content(self, message: AnyRef<'_>) -> Result<&[u8], SaslError> {
        if message.tag() == self.tag() { Ok(message.value()) } else { Err(SaslError::Malformed) }
    }

    fn decode<'a, T: Decode<'a, Error = der::Error>>(self, message: &'a [u8]) -> Result<T, SaslError> {
        Ok(T::from_der(self.content(AnyRef::from_der(message)?)?)?)
    }

    fn encode(self, content: &[u8]) -> der::Result<Vec<u8>> {
        AnyRef::new(self.tag(), content)?.to_der()
    }
}

impl From<der::Error> for SaslError {
    fn from(_: der::Error) -> Self {
        Self::Malformed
    }
}

#[derive(Sequence)]
pub(super) struct ApRequest<'a> {
    #[asn1(context_specific = "0")]
    version: u8,
    #[asn1(context_specific = "1")]
    message_type: u8,
    #[asn1(context_specific = "2")]
    options: BitStringRef<'a>,
    #[asn1(context_specific = "3")]
    ticket: AnyRef<'a>,
    #[asn1(context_specific = "4")]
    authenticator: Encrypted<'a>,
}

impl<'a> ApRequest<'a> {
    pub fn from_token(token: &'a [u8]) -> Result<Self, SaslError> {
        let content = Kind::ContextToken.content(AnyRef::from_der(token)?)?;
        let content = content.strip_prefix(MECHANISM).ok_or(SaslError::Mechanism)?;
        Kind::ApRequest.decode(content.strip_prefix(REQUEST_TOKEN).ok_or(SaslError::Malformed)?)
    }

    pub fn ticket(&self) -> Result<Encrypted<'a>, SaslError> {
        Ok(Ticket::from_der(Kind::Ticket.content(self.ticket)?)?.body)
    }

    pub fn authenticator(&self) -> &[u8] {
        self.authenticator.cipher.as_bytes()
    }

    pub fn wants_mutual(&self) -> bool {
        const MUTUAL_REQUIRED: usize = 2;
        is_set(self.options, MUTUAL_REQUIRED)
    }
}

#[derive(Sequence)]
struct Ticket<'a> {
    #[asn1(context_specific = "0")]
    version: u8,
    #[asn1(context_specific = "1")]
    realm: GeneralStringRef<'a>,
    #[asn1(context_specific = "2")]
    service: Name<'a>,
    #[asn1(context_specific = "3")]
    body: Encrypted<'a>,
}

#[derive(Sequence)]
pub(super) struct TicketBody<'a> {
    #[asn1(context_specific = "0")]
    flags: BitStringRef<'a>,
    #[asn1(context_specific = "1")]
    key: TypedBytes<'a>,
    #[asn1(context_specific = "2")]
    realm: GeneralStringRef<'a>,
    #[asn1(context_specific = "3")]
    client: Name<'a>,
    #[asn1(context_specific = "4")]
    transited: TypedBytes<'a>,
    #[asn1(context_specific = "5")]
    authenticated: GeneralizedTime,
    #[asn1(context_specific = "6", optional = "true")]
    start: Option<GeneralizedTime>,
    #[asn1(context_specific = "7")]
    end: GeneralizedTime,
    #[asn1(context_specific = "8", optional = "true")]
    renewable_until: Option<GeneralizedTime>,
    #[asn1(context_specific = "9", optional = "true")]
    addresses: Option<AnyRef<'a>>,
    #[asn1(context_specific = "10", optional = "true")]
    authorization: Option<AnyRef<'a>>,
}

impl<'a> TicketBody<'a> {
    pub fn parse(plain: &'a [u8]) -> Result<Self, SaslError> {
        Kind::TicketBody.decode(plain)
    }

    pub fn lifetime(&self) -> (SystemTime, SystemTime) {
        (self.start.unwrap_or(self.authenticated).to_system_time(), self.end.to_system_time())
    }

    /// Realms that the ticket passed through count only if the KDC vouches for them.
    pub fn is_usable(&self) -> bool {
        const INVALID: usize = 7;
        const TRANSIT_CHECKED: usize = 12;
        const ANONYMOUS: usize = 16;
        let has = |flag| is_set(self.flags, flag);
        !has(INVALID) && !has(ANONYMOUS) && (self.transited.bytes.is_empty() || has(TRANSIT_CHECKED))
    }

    pub fn session_key(&self) -> Result<Key, SaslError> {
        self.key.to_key()
    }

    pub fn client(&self) -> Result<Principal, SaslError> {
        self.client.in_realm(self.realm)
    }
}

#[derive(Sequence)]
pub(super) struct Authenticator<'a> {
    #[asn1(context_specific = "0")]
    version: u8,
    #[asn1(context_specific = "1")]
    realm: GeneralStringRef<'a>,
    #[asn1(context_specific = "2")]
    client: Name<'a>,
    #[asn1(context_specific = "3")]
    checksum: TypedBytes<'a>,
    #[asn1(context_specific = "4")]
    microseconds: u32,
    #[asn1(context_specific = "5")]
    time: GeneralizedTime,
    #[asn1(context_specific = "6", optional = "true")]
    subkey: Option<TypedBytes<'a>>,
    /// Unsigned, but some clients send the upper half of the range as negative numbers.
    #[asn1(context_specific = "7", optional = "true")]
    sequence: Option<i64>,
    #[asn1(context_specific = "8", optional = "true")]
    authorization: Option<AnyRef<'a>>,
}

impl<'a> Authenticator<'a> {
    pub fn parse(plain: &'a [u8]) -> Result<Self, SaslError> {
        let authenticator: Self = Kind::Authenticator.decode(plain)?;
        if authenticator.checksum.kind == GSS_CHECKSUM {
            Ok(authenticator)
        } else {
            Err(SaslError::Malformed)
        }
    }

    pub fn client(&self) -> Result<Principal, SaslError> {
        self.client.in_realm(self.realm)
    }

    pub fn time(&self) -> SystemTime {
        self.time.to_system_time()
    }

    pub fn subkey(&self) -> Result<Option<Key>, SaslError> {
        self.subkey.as_ref().map(TypedBytes::to_key).transpose()
    }

    pub fn sequence(&self) -> u32 {
        self.sequence.unwrap_or(0) as u32
    }

    pub fn wants_mutual(&self) -> bool {
        const FLAGS_OFFSET: usize = 20;
        const MUTUAL: u8 = 2;
        self.checksum.bytes.as_bytes().get(FLAGS_OFFSET).is_some_and(|flags| flags & MUTUAL != 0)
    }

    /// The token that proves the server to the client. Both sides then count from the client's sequence number.
    pub fn reply(&self, session_key: &Key, subkey: &Key) -> der::Result<Vec<u8>> {
        let body = ApReplyBody {
            time: self.time,
            microseconds: self.microseconds,
            subkey: TypedBytes {
                kind: subkey.encryption_type(),
                bytes: OctetStringRef::new(subkey.bytes())?,
            },
            sequence: self.sequence(),
        };
        let cipher = session_key.encrypt(Usage::ApReply, &Kind::ApReplyBody.encode(&body.to_der()?)?);
        let body = Encrypted {
            encryption_type: session_key.encryption_type(),
            key_version: None,
            cipher: OctetStringRef::new(&cipher)?,
        };
        let reply = ApReply { version: VERSION, message_type: Kind::ApReply as u8, body };
        Kind::ContextToken
            .encode(&[MECHANISM, REPLY_TOKEN, &Kind::ApReply.encode(&reply.to_der()?)?].concat())
    }
}

#[derive(Sequence)]
struct ApReply<'a> {
    #[asn1(context_specific = "0")]
    version: u8,
    #[asn1(context_specific = "1")]
    message_type: u8,
    #[asn1(context_specific = "2")]
    body: Encrypted<'a>,
}

#[derive(Sequence)]
struct ApReplyBody<'a> {
    #[asn1(context_specific = "0")]
    time: GeneralizedTime,
    #[asn1(context_specific = "1")]
    microseconds: u32,
    #[asn1(context_specific = "2")]
    subkey: TypedBytes<'a>,
    #[asn1(context_specific = "3")]
    sequence: u32,
}

#[derive(Sequence)]
pub(super) struct Encrypted<'a> {
    #[asn1(context_specific = "0")]
    pub encryption_type: i32,
    #[asn1(context_specific = "1", optional = "true")]
    key_version: Option<i64>,
    #[asn1(context_specific = "2")]
    pub cipher: &'a OctetStringRef,
}

/// The shape of a key, a checksum and a list of realms.
#[derive(Sequence)]
struct TypedBytes<'a> {
    #[asn1(context_specific = "0")]
    kind: i32,
    #[asn1(context_specific = "1")]
    bytes: &'a OctetStringRef,
}

impl TypedBytes<'_> {
    fn to_key(&self) -> Result<Key, SaslError> {
        Key::new(self.kind, self.bytes.as_bytes()).ok_or(SaslError::EncryptionType)
    }
}

#[derive(Sequence)]
struct Name<'a> {
    #[asn1(context_specific = "0")]
    kind: i32,
    #[asn1(context_specific = "1")]
    parts: Vec<GeneralStringRef<'a>>,
}

impl Name<'_> {
    fn in_realm(&self, realm: GeneralStringRef<'_>) -> Result<Principal, SaslError> {
        let parts: Vec<_> = self.parts.iter().map(GeneralStringRef::as_bytes).collect();
        Principal::new(&parts, realm.as_bytes()).ok_or(SaslError::Malformed)
    }
}

fn is_set(flags: BitStringRef<'_>, bit: usize) -> bool {
    flags.bits().nth(bit).unwrap_or(false)
}
