use std::{fmt, path::PathBuf};

/// Where a setting was written, or where a missing one belongs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    File(PathBuf),
    Line(PathBuf, usize),
    Variable(&'static str),
}

/// An error or a warning about one setting.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Problem {
    pub origin: Origin,
    /// `None` when the file as a whole is at fault.
    pub key: Option<String>,
    /// What is wrong, and what to do about it.
    pub message: String,
}

impl Problem {
    pub(crate) fn new(origin: Origin, key: &str, message: impl Into<String>) -> Self {
        Self { origin, key: Some(key.to_owned()), message: message.into() }
    }

    pub(crate) fn without_key(origin: Origin, message: impl Into<String>) -> Self {
        Self { origin, key: None, message: message.into() }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => write!(f, "{}", path.display()),
            Self::Line(path, line) => write!(f, "{}:{line}", path.display()),
            Self::Variable(name) => write!(f, "${name}"),
        }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: ", self.origin)?;
        self.key.iter().try_for_each(|key| write!(f, "{}: ", key.escape_debug()))?;
        f.write_str(&self.message)
    }
}
