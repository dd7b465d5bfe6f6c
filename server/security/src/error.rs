use std::path::{Path, PathBuf};

/// A setting, or the file that it names, cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{key}: {message}", file.as_ref().map(|file| format!("{}: ", file.display())).unwrap_or_default())]
pub struct SetupError {
    pub file: Option<PathBuf>,
    pub key: String,
    /// What is wrong, and what to do about it.
    pub message: String,
}

impl SetupError {
    pub(crate) fn in_file(file: &Path, key: &str, message: impl Into<String>) -> Self {
        Self { file: Some(file.to_owned()), ..Self::in_setting(key, message) }
    }

    pub(crate) fn in_setting(key: &str, message: impl Into<String>) -> Self {
        Self { file: None, key: key.to_owned(), message: message.into() }
    }
}
