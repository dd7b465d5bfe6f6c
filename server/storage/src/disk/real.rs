use std::{
    fs::{self, File},
    io,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use super::{Disk, DiskFile};

/// The operating system's files.
#[derive(Clone, Copy, Debug, Default)]
pub struct RealDisk;

impl Disk for RealDisk {
    type File = File;
    type Lock = File;

    fn create_dir(&self, dir: &Path) -> io::Result<PathBuf> {
        let dir = std::path::absolute(dir)?;
        // An earlier process may have made `dir` and died before it synced the parent.
        let new = dir.ancestors().take_while(|dir| !dir.exists()).count().max(1);
        fs::create_dir_all(&dir)?;
        dir.ancestors().skip(1).take(new).try_for_each(|parent| self.sync_dir(parent))?;
        dir.canonicalize()
    }

    fn lock(&self, dir: &Path) -> io::Result<File> {
        let file = File::options().append(true).create(true).open(dir.join("lock"))?;
        file.try_lock()?;
        Ok(file)
    }

    fn list(&self, dir: &Path) -> io::Result<Vec<String>> {
        let entries = match fs::read_dir(dir) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries?,
        };
        let names = entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
        let mut names = names.collect::<io::Result<Vec<_>>>()?;
        names.sort();
        Ok(names)
    }

    fn sync_dir(&self, dir: &Path) -> io::Result<()> {
        File::open(dir)?.sync_all()
    }

    fn create(&self, path: &Path) -> io::Result<File> {
        File::options().read(true).write(true).create(true).truncate(true).open(path)
    }

    fn open(&self, path: &Path) -> io::Result<File> {
        File::options().read(true).write(true).open(path)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::rename(from, to)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        fs::remove_file(path)
    }
}

impl DiskFile for File {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        FileExt::read_at(self, buffer, offset)
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.write_all_at(bytes, offset)
    }

    fn size(&self) -> io::Result<u64> {
        Ok(self.metadata()?.len())
    }

    fn set_size(&self, size: u64) -> io::Result<()> {
        self.set_len(size)
    }

    fn sync(&self) -> io::Result<()> {
        self.sync_data()
    }

    /// The next writes then reuse the same few pages, which costs far less than taking fresh ones,
    /// and a container's memory does not fill with cache.
    #[cfg(target_os = "linux")]
    fn uncache(&self, end: u64) {
        if let Some(length) = std::num::NonZero::new(end) {
            let _ = rustix::fs::fadvise(self, 0, Some(length), rustix::fs::Advice::DontNeed);
        }
    }
}
