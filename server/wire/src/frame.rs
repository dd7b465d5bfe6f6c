//! Every message is a 32-bit length and then that many bytes.

pub const LENGTH_PREFIX: usize = 4;

/// The default of `jute.maxbuffer`.
pub const DEFAULT_FRAME_LIMIT: usize = 0xfffff;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a frame of {length} bytes is outside the range from 0 to {limit} (jute.maxbuffer)")]
pub struct BadFrameLength {
    pub length: i32,
    pub limit: usize,
}

/// The length of the frame behind this prefix.
#[inline]
pub fn frame_len(prefix: [u8; LENGTH_PREFIX], limit: usize) -> Result<usize, BadFrameLength> {
    let length = i32::from_be_bytes(prefix);
    usize::try_from(length).ok().filter(|len| *len <= limit).ok_or(BadFrameLength { length, limit })
}

/// Takes the first frame off `input`, if it is whole, and returns it without its prefix.
#[inline]
pub fn split_frame<'a>(input: &mut &'a [u8], limit: usize) -> Result<Option<&'a [u8]>, BadFrameLength> {
    let Some((prefix, rest)) = input.split_first_chunk() else { return Ok(None) };
    let Some((frame, rest)) = rest.split_at_checked(frame_len(*prefix, limit)?) else { return Ok(None) };
    *input = rest;
    Ok(Some(frame))
}

/// Makes a frame of what `body` appends.
#[inline]
pub fn put_frame<T>(out: &mut Vec<u8>, body: impl FnOnce(&mut Vec<u8>) -> T) -> T {
    out.extend_from_slice(&[0; LENGTH_PREFIX]);
    let start = out.len();
    let result = body(out);
    let length = (out.len() - start) as u32;
    out[start - LENGTH_PREFIX..start].copy_from_slice(&length.to_be_bytes());
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_frames_are_taken() {
        let mut input = &b"\0\0\0\x02ab\0\0\0\x02c"[..];
        assert_eq!(split_frame(&mut input, 2), Ok(Some(&b"ab"[..])));
        assert_eq!(split_frame(&mut input, 2), Ok(None));
        assert_eq!(input, b"\0\0\0\x02c");
    }

    #[test]
    fn a_bad_length_is_refused_before_its_body_arrives() {
        assert_eq!(split_frame(&mut &b"\0\0\0\x03"[..], 2), Err(BadFrameLength { length: 3, limit: 2 }));
        assert_eq!(split_frame(&mut &[0xff; 4][..], 2), Err(BadFrameLength { length: -1, limit: 2 }));
    }
}
