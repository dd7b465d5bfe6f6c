//! Directories and files whose errors name them.

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use bytes::Bytes;

use crate::{Disk, DiskFile, Error, Fault, Result, name::Name};

/// The temporary file of [`Dir::write`]. Snapshots take higher numbers.
pub const SCRATCH: u64 = 0;

pub fn failed(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |cause| Error::Io { action, path: path.into(), cause }
}

#[derive(Clone)]
pub struct Dir<D: Disk> {
    disk: D,
    path: PathBuf,
    /// Shared, so that a snapshot writer that outlives its store still keeps the next one out.
    _lock: Option<Arc<dyn Send + Sync>>,
}

impl<D: Disk> Dir<D> {
    pub fn create(disk: &D, path: &Path) -> Result<Self> {
        let path = disk.create_dir(path).map_err(failed("create", path))?;
        Ok(Self { disk: disk.clone(), path, _lock: None })
    }

    pub fn create_subdir(&self, name: &str) -> Result<Self> {
        Self::create(&self.disk, &self.path.join(name))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn path_of(&self, name: Name) -> PathBuf {
        self.path.join(name.to_string())
    }

    pub fn lock(self) -> Result<Self> {
        let lock = self.disk.lock(&self.path).map_err(|cause| match cause.kind() {
            io::ErrorKind::WouldBlock => Error::Locked(self.path.clone()),
            _ => failed("lock", &self.path)(cause),
        })?;
        Ok(Self { _lock: Some(Arc::new(lock)), ..self })
    }

    pub fn list(&self) -> Result<Vec<Name>> {
        let names = self.disk.list(&self.path).map_err(failed("list", &self.path))?;
        Ok(names.iter().filter_map(|name| Name::parse(name)).collect())
    }

    pub fn sync(&self) -> Result<()> {
        self.disk.sync_dir(&self.path).map_err(failed("sync", &self.path))
    }

    pub fn create_file(&self, name: Name) -> Result<File<D>> {
        let path = self.path_of(name);
        Ok(File { file: self.disk.create(&path).map_err(failed("create", &path))?, path })
    }

    /// Opens a file that ought to exist: a missing one is damage.
    pub fn open(&self, name: Name) -> Result<File<D>> {
        let path = self.path_of(name);
        match self.disk.open(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Err(Fault::Missing.at(path, 0).into()),
            file => Ok(File { file: file.map_err(failed("open", &path))?, path }),
        }
    }

    /// Writes a whole file atomically and durably.
    pub fn write(&self, name: Name, bytes: &[u8]) -> Result<()> {
        let file = self.create_file(Name::Temporary(SCRATCH))?;
        file.write(0, bytes)?;
        file.sync()?;
        self.rename(Name::Temporary(SCRATCH), name)
    }

    /// Renames durably.
    pub fn rename(&self, from: Name, to: Name) -> Result<()> {
        self.move_file(from, &self.path_of(to))?;
        self.sync()
    }

    pub fn move_file(&self, name: Name, to: &Path) -> Result<()> {
        let from = self.path_of(name);
        self.disk.rename(&from, to).map_err(failed("rename", &from))
    }

    /// Removes those of `names` that exist.
    pub fn remove(&self, names: impl IntoIterator<Item = Name>) -> Result<Purged<D>> {
        let mut purged = Purged::default();
        for path in names.into_iter().map(|name| self.path_of(name)) {
            if purged.0.len() < Purged::<D>::MAX_FILES {
                purged.0.extend(self.disk.open(&path).ok());
            }
            match self.disk.remove(&path) {
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
                removed => removed.map_err(failed("remove", &path))?,
            }
        }
        Ok(purged)
    }

    pub fn remove_if(&self, unwanted: impl Fn(Name) -> bool) -> Result<Purged<D>> {
        self.remove(self.list()?.into_iter().filter(|name| unwanted(*name)))
    }
}

/// Removed files that are still open. The file system frees their space when this is dropped, which
/// takes milliseconds for each large file: drop it on a thread that no request waits for.
pub struct Purged<D: Disk>(Vec<D::File>);

impl<D: Disk> Purged<D> {
    const MAX_FILES: usize = 64;

    pub(crate) fn and(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }
}

impl<D: Disk> Default for Purged<D> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

pub struct File<D: Disk> {
    file: D::File,
    path: PathBuf,
}

impl<D: Disk> File<D> {
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Fills `buffer`, unless the file ends first, and says how far.
    pub fn read_into(&self, offset: u64, buffer: &mut [u8]) -> Result<usize> {
        let mut filled = 0;
        while filled < buffer.len() {
            match self.file.read_at(offset + filled as u64, &mut buffer[filled..]) {
                Ok(0) => break,
                read => filled += read.map_err(failed("read", &self.path))?,
            }
        }
        Ok(filled)
    }

    /// Reads `length` bytes, unless the file ends first.
    pub fn read(&self, offset: u64, length: usize) -> Result<Bytes> {
        let mut bytes = vec![0; length];
        let filled = self.read_into(offset, &mut bytes)?;
        bytes.truncate(filled);
        Ok(bytes.into())
    }

    pub fn write(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.file.write_at(offset, bytes).map_err(failed("write", &self.path))
    }

    pub fn size(&self) -> Result<u64> {
        self.file.size().map_err(failed("measure", &self.path))
    }

    pub fn set_size(&self, size: u64) -> Result<()> {
        self.file.set_size(size).map_err(failed("truncate", &self.path))
    }

    pub fn sync(&self) -> Result<()> {
        self.file.sync().map_err(failed("sync", &self.path))
    }

    pub fn uncache(&self, end: u64) {
        self.file.uncache(end);
    }
}
