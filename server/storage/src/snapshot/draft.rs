use zabra_base::Zxid;

use crate::{
    Disk, Result,
    dir::{Dir, File},
    name::{Lineage, Name},
};

/// A sync of the log may have to wait for this much of a snapshot.
const SYNC_EVERY: u64 = 1 << 20;

/// A snapshot file under a temporary name. It is removed unless it gets published.
pub struct Draft<D: Disk> {
    pub zxid: Zxid,
    pub file: File<D>,
    pub size: u64,
    dir: Dir<D>,
    name: Name,
    synced: u64,
}

impl<D: Disk> Draft<D> {
    pub fn create(dir: &Dir<D>, name: Name, zxid: Zxid) -> Result<Self> {
        Ok(Self { zxid, file: dir.create_file(name)?, size: 0, dir: dir.clone(), name, synced: 0 })
    }

    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write(self.size, bytes)?;
        self.size += bytes.len() as u64;
        if self.size - self.synced >= SYNC_EVERY {
            self.file.sync()?;
            self.file.uncache(self.size);
            self.synced = self.size;
        }
        Ok(())
    }

    pub fn publish(self, lineage: Lineage) -> Result<()> {
        self.file.sync()?;
        self.dir.rename(self.name, Name::Snapshot(lineage, self.zxid))
    }
}

impl<D: Disk> Drop for Draft<D> {
    fn drop(&mut self) {
        // Should this fail, the next start removes the file.
        self.dir.remove([self.name]).ok();
    }
}
