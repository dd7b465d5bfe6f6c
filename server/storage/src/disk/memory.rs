use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use fastrand::Rng;
use parking_lot::{Mutex, MutexGuard};

use super::{
    Disk, DiskFile,
    volatile::{Content, Move, Paths, SharedContent},
};

/// A disk for tests and the simulator. Each fault is a function of its seed.
#[derive(Clone, Default)]
pub struct MemoryDisk(Arc<Mutex<Device>>);

/// A copy of every file of a [`MemoryDisk`].
pub type DiskImage = BTreeMap<PathBuf, Vec<u8>>;

#[derive(Default)]
struct Device {
    paths: Paths,
    locked: BTreeSet<PathBuf>,
    operations: u64,
    fails_at: Option<u64>,
}

impl MemoryDisk {
    /// Undoes some of the unsynced sectors and directory changes, and ends [`Self::fail_after`].
    /// Drop the store and its snapshot writers first.
    pub fn power_cut(&self, seed: u64) {
        let mut rng = Rng::with_seed(seed);
        let survivors_in_eight = [0, 2, 4, 7, 8][rng.u32(..5) as usize];
        self.0.lock().paths.power_cut(|| rng.u32(..8) < survivors_in_eight);
        self.stop_failing();
    }

    /// Lets so many more changes and syncs succeed, and fails all later ones.
    pub fn fail_after(&self, operations: u64) {
        let mut device = self.0.lock();
        device.fails_at = Some(device.operations + operations);
    }

    pub fn stop_failing(&self) {
        self.0.lock().fails_at = None;
    }

    /// How many changes and syncs have succeeded.
    pub fn operations(&self) -> u64 {
        self.0.lock().operations
    }

    /// Flips one bit of some file, and says where.
    pub fn rot(&self, seed: u64) -> Option<(PathBuf, u64)> {
        let mut rng = Rng::with_seed(seed);
        let device = self.0.lock();
        let files = device.paths.visible.iter();
        let (path, content) =
            rng.choice(files.filter(|(_, content)| !content.lock().visible.is_empty()).collect::<Vec<_>>())?;
        let mut content = content.lock();
        let offset = rng.u64(..content.visible.len() as u64);
        content.flip(offset as usize, 1 << rng.u32(..8));
        Some((path.clone(), offset))
    }

    /// Removes everything under `dir`.
    pub fn wipe(&self, dir: &Path) {
        self.roll_back(dir, &DiskImage::new());
    }

    pub fn image(&self) -> DiskImage {
        let device = self.0.lock();
        device.paths.visible.iter().map(|(path, file)| (path.clone(), file.lock().visible.clone())).collect()
    }

    /// Makes everything under `dir` as it is in `image`.
    pub fn roll_back(&self, dir: &Path, image: &DiskImage) {
        let files = image.iter().filter(|(path, _)| path.starts_with(dir));
        let files: Vec<_> =
            files.map(|(path, bytes)| (path.clone(), Content::durable(bytes.clone()))).collect();
        self.0.lock().paths.replace(dir, &files);
    }

    fn operate(&self) -> io::Result<MutexGuard<'_, Device>> {
        let mut device = self.0.lock();
        if device.fails_at == Some(device.operations) {
            return Err(io::Error::other("the simulated disk failed"));
        }
        device.operations += 1;
        Ok(device)
    }

    fn content(&self, path: &Path) -> io::Result<SharedContent> {
        self.0.lock().paths.visible.get(path).cloned().ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    fn relink(&self, from: Option<&Path>, to: Option<&Path>) -> io::Result<()> {
        let content = from.map_or_else(|| Ok(SharedContent::default()), |from| self.content(from))?;
        self.operate()?.paths.change(Move { from: from.map(Into::into), to: to.map(Into::into), content });
        Ok(())
    }
}

impl Disk for MemoryDisk {
    type File = MemoryFile;
    type Lock = MemoryLock;

    fn create_dir(&self, dir: &Path) -> io::Result<PathBuf> {
        Ok(dir.into())
    }

    fn lock(&self, dir: &Path) -> io::Result<MemoryLock> {
        let free = self.0.lock().locked.insert(dir.into());
        free.then(|| MemoryLock { disk: self.clone(), dir: dir.into() })
            .ok_or(io::ErrorKind::WouldBlock.into())
    }

    fn list(&self, dir: &Path) -> io::Result<Vec<String>> {
        let device = self.0.lock();
        let paths = device.paths.visible.keys().filter(|path| path.parent() == Some(dir));
        Ok(paths.filter_map(|path| Some(path.file_name()?.to_str()?.to_owned())).collect())
    }

    fn sync_dir(&self, dir: &Path) -> io::Result<()> {
        self.operate().map(|mut device| device.paths.sync(dir))
    }

    fn create(&self, path: &Path) -> io::Result<MemoryFile> {
        self.relink(None, Some(path))?;
        self.open(path)
    }

    fn open(&self, path: &Path) -> io::Result<MemoryFile> {
        Ok(MemoryFile { disk: self.clone(), content: self.content(path)? })
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.relink(Some(from), Some(to))
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.relink(Some(path), None)
    }
}

pub struct MemoryLock {
    disk: MemoryDisk,
    dir: PathBuf,
}

impl Drop for MemoryLock {
    fn drop(&mut self) {
        self.disk.0.lock().locked.remove(&self.dir);
    }
}

pub struct MemoryFile {
    disk: MemoryDisk,
    content: SharedContent,
}

impl DiskFile for MemoryFile {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        io::Read::read(&mut self.content.lock().visible.get(offset as usize..).unwrap_or_default(), buffer)
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.disk.operate().map(|_| self.content.lock().write(offset as usize, bytes))
    }

    fn size(&self) -> io::Result<u64> {
        Ok(self.content.lock().visible.len() as u64)
    }

    fn set_size(&self, size: u64) -> io::Result<()> {
        self.disk.operate().map(|_| self.content.lock().resize(size as usize))
    }

    fn sync(&self) -> io::Result<()> {
        self.disk.operate().map(|_| self.content.lock().sync())
    }
}
