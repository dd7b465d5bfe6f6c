//! Wrap tokens (RFC 4121, section 4.2). An exchange has one in each direction.

use subtle::ConstantTimeEq;

use super::crypto::{Key, Usage};
use crate::SaslError;

const SENT_BY_ACCEPTOR: u8 = 1;
const SEALED: u8 = 2;
const ACCEPTOR_SUBKEY: u8 = 4;

type Header = [u8; 16];

pub(super) struct Wrapper {
    pub key: Key,
    pub is_acceptor_subkey: bool,
    /// The number of both tokens.
    pub sequence: u32,
}

impl Wrapper {
    pub fn wrap(&self, payload: &[u8]) -> Vec<u8> {
        let checksum = self.key.checksum(Usage::AcceptorWrap, &[payload, &self.header(SENT_BY_ACCEPTOR, 0)]);
        [&self.header(SENT_BY_ACCEPTOR, checksum.len() as u16), payload, &checksum].concat()
    }

    /// The header that the client must have protected is rebuilt, which checks its direction and number.
    pub fn unwrap(&self, token: &[u8]) -> Result<Vec<u8>, SaslError> {
        let (header, body): (&Header, _) = token.split_first_chunk().ok_or(SaslError::Malformed)?;
        let filler = u16::from_be_bytes([header[4], header[5]]);
        let rotation = usize::from(u16::from_be_bytes([header[6], header[7]]));
        let mut body = body.to_vec();
        let rotation = rotation.checked_rem(body.len()).ok_or(SaslError::Malformed)?;
        body.rotate_left(rotation);

        if header[2] & SEALED != 0 {
            let plain = self.key.decrypt(Usage::InitiatorWrap, &body)?;
            let padded = plain.strip_suffix(&self.header(SEALED, filler)).ok_or(SaslError::Integrity)?;
            return split_tail(padded, filler.into()).map(|(payload, _)| payload.to_vec());
        }
        let (payload, checksum) = split_tail(&body, self.key.checksum_length())?;
        let is_intact =
            self.key.checksum(Usage::InitiatorWrap, &[payload, &self.header(0, 0)]).ct_eq(checksum);
        if is_intact.into() { Ok(payload.to_vec()) } else { Err(SaslError::Integrity) }
    }

    fn header(&self, flags: u8, extra_count: u16) -> Header {
        let flags = if self.is_acceptor_subkey { flags | ACCEPTOR_SUBKEY } else { flags };
        let mut header = Header::default();
        header[..4].copy_from_slice(&[5, 4, flags, 0xff]);
        header[4..6].copy_from_slice(&extra_count.to_be_bytes());
        header[8..].copy_from_slice(&u64::from(self.sequence).to_be_bytes());
        header
    }
}

fn split_tail(bytes: &[u8], length: usize) -> Result<(&[u8], &[u8]), SaslError> {
    bytes.len().checked_sub(length).map(|head| bytes.split_at(head)).ok_or(SaslError::Malformed)
}
