//! What the store needs from a file system.

mod memory;
mod real;
mod volatile;

use std::{
    io,
    path::{Path, PathBuf},
};

pub use memory::{DiskImage, MemoryDisk};
pub use real::RealDisk;

/// A file system. Clones see the same files.
///
/// A power cut may undo any change to a directory since its last [`Disk::sync_dir`].
pub trait Disk: Clone + Send + 'static {
    type File: DiskFile;
    type Lock: Send + Sync + 'static;

    /// Creates `dir` and its parents durably, and returns its canonical path.
    fn create_dir(&self, dir: &Path) -> io::Result<PathBuf>;
    /// Keeps others out of `dir` until the lock is dropped, or fails with `WouldBlock`.
    fn lock(&self, dir: &Path) -> io::Result<Self::Lock>;
    /// The names in `dir`, sorted. A directory that does not exist has none.
    fn list(&self, dir: &Path) -> io::Result<Vec<String>>;
    fn sync_dir(&self, dir: &Path) -> io::Result<()>;
    /// Opens an empty file, in place of any other at `path`.
    fn create(&self, path: &Path) -> io::Result<Self::File>;
    fn open(&self, path: &Path) -> io::Result<Self::File>;
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;
    fn remove(&self, path: &Path) -> io::Result<()>;
}

/// An open file.
///
/// A power cut may undo any changes since the last [`DiskFile::sync`], but each 512-byte sector of
/// a write takes effect whole or not at all.
pub trait DiskFile: Send + 'static {
    /// Reads some bytes; none means the end of the file.
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize>;
    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()>;
    fn size(&self) -> io::Result<u64>;
    fn set_size(&self, size: u64) -> io::Result<()>;
    fn sync(&self) -> io::Result<()>;
    /// A hint that the synced bytes before `end` are unlikely to be read.
    fn uncache(&self, _end: u64) {}
}
