//! Finds the files of a server.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use zabra_base::{Epoch, Zxid};

use crate::{Damage, Error, Fault, error::unreadable};

const SUBDIRECTORY: &str = "version-2";

/// The directories of a stopped server.
#[derive(Clone, Debug)]
pub struct Source {
    pub(crate) snapshots: PathBuf,
    pub(crate) logs: PathBuf,
}

pub(crate) struct Numbered {
    pub zxid: Zxid,
    pub path: PathBuf,
}

impl Source {
    /// Each directory is given as in zoo.cfg, or as its subdirectory `version-2`.
    pub fn new(data_dir: &Path, log_dir: &Path) -> Self {
        let inner =
            |dir: &Path| if dir.ends_with(SUBDIRECTORY) { dir.into() } else { dir.join(SUBDIRECTORY) };
        Self { snapshots: inner(data_dir), logs: inner(log_dir) }
    }

    /// Oldest first.
    pub(crate) fn snapshot_files(&self) -> Result<Vec<Numbered>, Error> {
        list(&self.snapshots, "snapshot.", &["", ".gz", ".snappy"])
    }

    /// Oldest first.
    pub(crate) fn log_files(&self) -> Result<Vec<Numbered>, Error> {
        list(&self.logs, "log.", &[""])
    }

    /// A standalone server has none.
    pub(crate) fn accepted_epoch(&self) -> Result<Epoch, Error> {
        let file = self.snapshots.join("acceptedEpoch");
        match fs::read_to_string(&file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Epoch(0)),
            text => {
                let epoch = text.map_err(unreadable(&file))?.trim().parse();
                epoch.map(Epoch).map_err(|_| Damage { file, offset: 0, fault: Fault::Malformed }.into())
            }
        }
    }
}

fn list(dir: &Path, prefix: &str, suffixes: &[&str]) -> Result<Vec<Numbered>, Error> {
    let zxid = |path: &Path| {
        let rest = path.file_name()?.to_str()?.strip_prefix(prefix)?;
        suffixes.iter().find_map(|suffix| u64::from_str_radix(rest.strip_suffix(suffix)?, 16).ok())
    };
    let mut files = Vec::new();
    for entry in fs::read_dir(dir).map_err(unreadable(dir))? {
        let path = entry.map_err(unreadable(dir))?.path();
        files.extend(zxid(&path).map(|zxid| Numbered { zxid: Zxid::from_bits(zxid), path }));
    }
    files.sort_by_key(|file| file.zxid);
    Ok(files)
}
