//! The four AES encryption types: with SHA-1 (RFC 3961 and 3962) and with SHA-2 (RFC 8009).

use aes::{
    Aes128, Aes256, Block,
    cipher::{BlockCipherDecrypt, BlockCipherEncrypt, BlockSizeUser, InnerIvInit, KeyInit, consts::U16},
};
use cts::{CbcCs3, Decrypt, Encrypt};
use hmac::{EagerHash, Hmac, Mac};
use sha1::Sha1;
use sha2::{Sha256, Sha384};
use subtle::ConstantTimeEq;

use crate::SaslError;

const BLOCK: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum EncryptionType {
    Aes128Sha1 = 17,
    Aes256Sha1 = 18,
    Aes128Sha256 = 19,
    Aes256Sha384 = 20,
}

use EncryptionType::{Aes128Sha1, Aes128Sha256, Aes256Sha1, Aes256Sha384};

impl EncryptionType {
    fn key_length(self) -> usize {
        match self {
            Aes128Sha1 | Aes128Sha256 => 16,
            Aes256Sha1 | Aes256Sha384 => 32,
        }
    }

    fn mac_length(self) -> usize {
        match self {
            Aes128Sha1 | Aes256Sha1 => 12,
            Aes128Sha256 => 16,
            Aes256Sha384 => 24,
        }
    }

    fn uses_sha1(self) -> bool {
        matches!(self, Aes128Sha1 | Aes256Sha1)
    }

    fn hmac(self, key: &[u8], parts: &[&[u8]], length: usize) -> Vec<u8> {
        let mut mac = match self {
            Aes128Sha1 | Aes256Sha1 => hmac::<Sha1>(key, parts),
            Aes128Sha256 => hmac::<Sha256>(key, parts),
            Aes256Sha384 => hmac::<Sha384>(key, parts),
        };
        mac.truncate(length);
        mac
    }
}

/// What a message is for. Each use has keys of its own.
#[derive(Clone, Copy)]
pub(super) enum Usage {
    Ticket = 2,
    Authenticator = 11,
    ApReply = 12,
    AcceptorWrap = 22,
    InitiatorWrap = 24,
}

#[derive(Clone, Copy)]
enum Purpose {
    Checksum = 0x99,
    Encryption = 0xaa,
    Integrity = 0x55,
}

#[derive(Clone)]
pub(super) struct Key {
    kind: EncryptionType,
    bytes: Vec<u8>,
}

impl Key {
    /// `None` unless it is an AES key of the right length.
    pub fn new(encryption_type: i32, bytes: &[u8]) -> Option<Self> {
        let kind = [Aes128Sha1, Aes256Sha1, Aes128Sha256, Aes256Sha384]
            .into_iter()
            .find(|kind| *kind as i32 == encryption_type && kind.key_length() == bytes.len())?;
        Some(Self { kind, bytes: bytes.to_vec() })
    }

    /// A random key of the same type.
    pub fn fresh(&self) -> Self {
        Self { kind: self.kind, bytes: rand::random::<[u8; 32]>()[..self.bytes.len()].to_vec() }
    }

    pub fn encryption_type(&self) -> i32 {
        self.kind as i32
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn checksum_length(&self) -> usize {
        self.kind.mac_length()
    }

    pub fn checksum(&self, usage: Usage, parts: &[&[u8]]) -> Vec<u8> {
        self.kind.hmac(&self.derive(usage, Purpose::Checksum), parts, self.kind.mac_length())
    }

    pub fn encrypt(&self, usage: Usage, message: &[u8]) -> Vec<u8> {
        let plain = [&rand::random::<[u8; BLOCK]>(), message].concat();
        let mut sealed = plain.clone();
        aes(&self.derive(usage, Purpose::Encryption), Operation::Encrypt, &mut sealed);
        let mac = self.integrity(usage, &plain, &sealed);
        [sealed, mac].concat()
    }

    pub fn decrypt(&self, usage: Usage, message: &[u8]) -> Result<Vec<u8>, SaslError> {
        let length = message.len().checked_sub(self.kind.mac_length()).filter(|length| *length > BLOCK);
        let (sealed, mac) = message.split_at(length.ok_or(SaslError::Malformed)?);
        let mut plain = sealed.to_vec();
        aes(&self.derive(usage, Purpose::Encryption), Operation::Decrypt, &mut plain);
        let is_intact = self.integrity(usage, &plain, sealed).ct_eq(mac);
        if is_intact.into() { Ok(plain.split_off(BLOCK)) } else { Err(SaslError::Integrity) }
    }

    fn integrity(&self, usage: Usage, plain: &[u8], sealed: &[u8]) -> Vec<u8> {
        let covered: &[&[u8]] = if self.kind.uses_sha1() { &[plain] } else { &[&[0; BLOCK], sealed] };
        self.kind.hmac(&self.derive(usage, Purpose::Integrity), covered, self.kind.mac_length())
    }

    fn derive(&self, usage: Usage, purpose: Purpose) -> Vec<u8> {
        let label = [0, 0, 0, usage as u8, purpose as u8];
        if self.kind.uses_sha1() {
            let mut block = fold(&label);
            let next_block = |_| {
                aes(&self.bytes, Operation::EncryptBlock, &mut block);
                block
            };
            return (0..self.bytes.len() / BLOCK).flat_map(next_block).collect();
        }
        let length = match purpose {
            Purpose::Encryption => self.kind.key_length(),
            Purpose::Checksum | Purpose::Integrity => self.kind.mac_length(),
        };
        let bits = (length as u32 * 8).to_be_bytes();
        self.kind.hmac(&self.bytes, &[&1_u32.to_be_bytes(), &label, &[0], &bits], length)
    }
}

/// RFC 3961's n-fold to one block: the ones' complement sum of copies of `label`, each rotated 13 bits further.
fn fold(label: &[u8; 5]) -> [u8; BLOCK] {
    const BITS: usize = 40;
    let value = label.iter().fold(0, |value, byte| value << 8 | u64::from(*byte));
    let rotated = |copy: usize| {
        let shift = 13 * copy % BITS;
        (value >> shift | value << (BITS - shift)).to_be_bytes().into_iter().skip(3)
    };
    let copies: Vec<u8> = (0..BLOCK).flat_map(rotated).collect();
    let add = |sum: u128, block: &[u8; BLOCK]| {
        let (sum, carry) = sum.overflowing_add(u128::from_be_bytes(*block));
        sum + u128::from(carry)
    };
    copies.as_chunks().0.iter().fold(0, add).to_be_bytes()
}

enum Operation {
    EncryptBlock,
    Encrypt,
    Decrypt,
}

/// `data` is one block for `EncryptBlock`, and longer than that otherwise.
fn aes(key: &[u8], operation: Operation, data: &mut [u8]) {
    fn run<C>(key: &[u8], operation: Operation, data: &mut [u8])
    where
        C: KeyInit + BlockCipherEncrypt + BlockCipherDecrypt + BlockSizeUser<BlockSize = U16>,
    {
        let cipher = C::new_from_slice(key).expect("Key::new checks the length");
        let stealing = |cipher| CbcCs3::<C>::inner_iv_init(cipher, &Block::default());
        match operation {
            Operation::EncryptBlock => cipher.encrypt_block(data.try_into().expect("it is one block")),
            Operation::Encrypt => stealing(cipher).encrypt(data).expect("it is longer than a block"),
            Operation::Decrypt => stealing(cipher).decrypt(data).expect("it is longer than a block"),
        }
    }
    if key.len() == 16 { run::<Aes128>(key, operation, data) } else { run::<Aes256>(key, operation, data) }
}

fn hmac<D: EagerHash>(key: &[u8], parts: &[&[u8]]) -> Vec<u8> {
    let mut mac = Hmac::<D>::new_from_slice(key).expect("HMAC takes a key of any length");
    parts.iter().for_each(|part| mac.update(part));
    mac.finalize().into_bytes().to_vec()
}
