//! Lets a store be opened beside the member that runs on it.

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
};

use zabra_storage::{Disk, DiskFile, RealDisk};

/// Reads the real files, takes no lock, and drops the repairs that opening a store makes.
#[derive(Clone, Copy)]
pub struct Untouched;

/// Without a file it reads as empty.
pub struct UntouchedFile(Option<File>);

impl Disk for Untouched {
    type File = UntouchedFile;
    type Lock = ();

    fn create_dir(&self, dir: &Path) -> io::Result<PathBuf> {
        dir.canonicalize()
    }

    fn lock(&self, _: &Path) -> io::Result<()> {
        Ok(())
    }

    fn list(&self, dir: &Path) -> io::Result<Vec<String>> {
        RealDisk.list(dir)
    }

    fn sync_dir(&self, _: &Path) -> io::Result<()> {
        Ok(())
    }

    fn create(&self, _: &Path) -> io::Result<UntouchedFile> {
        Ok(UntouchedFile(None))
    }

    fn open(&self, path: &Path) -> io::Result<UntouchedFile> {
        File::open(path).map(|file| UntouchedFile(Some(file)))
    }

    fn rename(&self, _: &Path, _: &Path) -> io::Result<()> {
        Ok(())
    }

    fn remove(&self, _: &Path) -> io::Result<()> {
        Ok(())
    }
}

impl DiskFile for UntouchedFile {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.as_ref().map_or(Ok(0), |file| file.read_at(offset, buffer))
    }

    fn write_at(&self, _: u64, _: &[u8]) -> io::Result<()> {
        Ok(())
    }

    fn size(&self) -> io::Result<u64> {
        self.0.as_ref().map_or(Ok(0), DiskFile::size)
    }

    fn set_size(&self, _: u64) -> io::Result<()> {
        Ok(())
    }

    fn sync(&self) -> io::Result<()> {
        Ok(())
    }
}
