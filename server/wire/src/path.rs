//! The rules for the paths of znodes.

pub const ROOT: &[u8] = b"/";

/// The longest path that a znode can have, in bytes. It also bounds the depth of the tree.
pub const MAX_LEN: usize = 64 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PathError {
    #[error("a path must start with /")]
    Relative,
    #[error("a path must not end in / or hold //")]
    EmptyName,
    #[error("a path must not hold . or .. as a name")]
    Dots,
    #[error("a path must not hold the character {0:?}")]
    Character(char),
    #[error("a path must be UTF-8")]
    Encoding,
    #[error("a path must not be longer than {MAX_LEN} bytes")]
    TooLong,
}

pub fn validate(path: &[u8]) -> Result<(), PathError> {
    if path.len() > MAX_LEN {
        return Err(PathError::TooLong);
    }
    names(path).ok_or(PathError::Relative)?.try_for_each(validate_name)
}

/// Checks one of the names between a path's slashes.
pub fn validate_name(name: &[u8]) -> Result<(), PathError> {
    match name {
        b"" => Err(PathError::EmptyName),
        b"." | b".." => Err(PathError::Dots),
        _ if name.iter().all(|byte| matches!(byte, b' '..=b'.' | b'0'..=b'~')) => Ok(()),
        _ => {
            let name = str::from_utf8(name).map_err(|_| PathError::Encoding)?;
            name.chars().find(|c| is_forbidden(*c)).map_or(Ok(()), |c| Err(PathError::Character(c)))
        }
    }
}

/// Apache tests UTF-16 units and forbids surrogates, which rules out everything above U+FFFF.
fn is_forbidden(c: char) -> bool {
    matches!(c, '/' | '\0'..='\x1f' | '\x7f'..='\u{9f}' | '\u{e000}'..='\u{f8ff}' | '\u{fff0}'..)
}

/// The names from the root down, unless the path is relative.
#[inline]
pub fn names(path: &[u8]) -> Option<impl Iterator<Item = &[u8]>> {
    let below_root = path.strip_prefix(ROOT)?;
    Some(below_root.split(|byte| *byte == b'/').skip(usize::from(below_root.is_empty())))
}

/// What stands before and after the last slash. For a child of the root, the first is empty.
#[inline]
pub fn split(path: &[u8]) -> Option<(&[u8], &[u8])> {
    let slash = path.iter().rposition(|byte| *byte == b'/')?;
    Some((&path[..slash], &path[slash + 1..]))
}

/// The parent of a valid path other than the root.
#[inline]
pub fn parent(path: &[u8]) -> &[u8] {
    split(path).map(|(parent, _)| parent).filter(|parent| !parent.is_empty()).unwrap_or(ROOT)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_follow_apaches_rules() {
        for path in ["/", "/a", "/a/b c", "/...", "/.a", "/é/\u{f900}/\u{ffef}"] {
            assert_eq!(validate(path.as_bytes()), Ok(()), "{path}");
        }
        for (path, error) in [
            ("", PathError::Relative),
            ("a/b", PathError::Relative),
            ("/a/", PathError::EmptyName),
            ("//", PathError::EmptyName),
            ("/a/../b", PathError::Dots),
            ("/a\0", PathError::Character('\0')),
            ("/\u{85}", PathError::Character('\u{85}')),
            ("/\u{1f600}", PathError::Character('\u{1f600}')),
        ] {
            assert_eq!(validate(path.as_bytes()), Err(error), "{path}");
        }
        assert_eq!(validate(b"/\xff"), Err(PathError::Encoding));
        assert_eq!(validate("/a".repeat(MAX_LEN).as_bytes()), Err(PathError::TooLong));
    }
}
