//! Replies, as a server writes them.

use zabra_base::Zxid;

use crate::{ErrorCode, Malformed, Reader, Record, Xid, put_frame};

/// The address of a reply. Each method appends one whole frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reply {
    pub xid: Xid,
    /// The last zxid that the member has applied; zero for auth and SASL.
    pub zxid: Zxid,
}

impl Reply {
    /// What clients read as -1.
    pub const NO_ZXID: Zxid = Zxid::from_bits(u64::MAX);

    /// A success. The body is `()` for a ping or auth, the path for a sync, and the token for SASL.
    #[inline]
    pub fn ok<'a>(self, body: impl Record<'a>, out: &mut Vec<u8>) {
        put_frame(out, |out| (self.xid, self.zxid, 0_i32, body).put(out));
    }

    pub fn error(self, error: ErrorCode, out: &mut Vec<u8>) {
        put_frame(out, |out| (self.xid, self.zxid, error).put(out));
    }

    /// A failed SASL exchange, which is the only failure with a body: a null token.
    pub fn sasl_error(self, error: ErrorCode, out: &mut Vec<u8>) {
        put_frame(out, |out| (self.xid, self.zxid, error, None::<&[u8]>).put(out));
    }

    /// A success with the body that `body` appends, or else the error that it returns.
    #[inline]
    pub fn with<T>(
        self,
        out: &mut Vec<u8>,
        body: impl FnOnce(&mut Vec<u8>) -> Result<T, ErrorCode>,
    ) -> Result<T, ErrorCode> {
        let start = out.len();
        let result = put_frame(out, |out| {
            (self.xid, self.zxid, 0_i32).put(out);
            let value = body(out)?;
            i32::try_from(out.len() - start).map(|_| value).map_err(|_| ErrorCode::MarshallingError)
        });
        result.inspect_err(|error| {
            out.truncate(start);
            self.error(*error, out);
        })
    }
}

/// The start of every frame that a client receives after the handshake.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReplyHeader {
    pub xid: Xid,
    pub zxid: Zxid,
    pub error: Option<ErrorCode>,
}

impl ReplyHeader {
    /// Splits a frame into its header and its body.
    #[inline]
    pub fn decode(frame: &[u8]) -> Result<(Self, &[u8]), Malformed> {
        let mut reader = Reader::new(frame);
        let (xid, zxid) = reader.read()?;
        Ok((Self { xid, zxid, error: read_error(&mut reader)? }, reader.rest()))
    }
}

pub(crate) fn read_error(reader: &mut Reader<'_>) -> Result<Option<ErrorCode>, Malformed> {
    match reader.read()? {
        0 => Ok(None),
        code => ErrorCode::from_code(code).map(Some).ok_or(Malformed),
    }
}
