//! Values that follow the files they were made from.
//!
//! Contents are compared, not times or inodes, so a Kubernetes symlink swap is a change like any other.

use std::{
    ffi::OsString,
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::{Mutex, RwLock};

use crate::SetupError;

const CHECK_INTERVAL: Duration = Duration::from_secs(1);
const MAX_FILE_BYTES: u64 = 16 << 20;

type Loader<T> = Box<dyn Fn(&mut Files) -> Result<T, SetupError> + Send + Sync>;

pub(crate) struct Watched<T> {
    load: Loader<T>,
    value: RwLock<Arc<T>>,
    /// When the files were last checked, and what the last load saw, even if it failed.
    seen: Mutex<(Instant, Files)>,
}

impl<T> Watched<T> {
    /// `load` must reach the disk through its [`Files`] alone.
    pub fn new(
        load: impl Fn(&mut Files) -> Result<T, SetupError> + Send + Sync + 'static,
    ) -> Result<Self, SetupError> {
        let mut files = Files::default();
        let value = RwLock::new(Arc::new(load(&mut files)?));
        Ok(Self { load: Box::new(load), value, seen: Mutex::new((Instant::now(), files)) })
    }

    pub fn get(&self) -> Arc<T> {
        if let Err(error) = self.refresh(Instant::now()) {
            tracing::error!("keeping what was loaded before: {error}");
        }
        self.value.read().clone()
    }

    /// Fails once for each bad state of the files. Nobody waits for another caller's check.
    fn refresh(&self, now: Instant) -> Result<(), SetupError> {
        let Some(mut seen) = self.seen.try_lock() else { return Ok(()) };
        let (checked, files) = &mut *seen;
        if now.duration_since(*checked) < CHECK_INTERVAL {
            return Ok(());
        }
        *checked = now;
        let Some(changed) = files.first_changed().map(Path::to_owned) else { return Ok(()) };
        *files = Files::default();
        let value = Arc::new((self.load)(files)?);
        *self.value.write() = value;
        tracing::info!(file = ?changed, "reloaded after a change");
        Ok(())
    }
}

/// Reads files and remembers what it found, `None` being a failure.
#[derive(Default)]
pub(crate) struct Files {
    contents: Vec<(PathBuf, Option<Vec<u8>>)>,
    listings: Vec<(PathBuf, Option<Vec<OsString>>)>,
}

impl Files {
    /// `key` is the setting that names the file.
    pub fn read(&mut self, path: &Path, key: &str) -> Result<Vec<u8>, SetupError> {
        remember(&mut self.contents, path, key, read)
    }

    /// A file's one line, which an editor or `echo` may have ended.
    pub fn read_line(&mut self, path: &Path, key: &str) -> Result<String, SetupError> {
        Ok(self.read_text(path, key)?.trim_end_matches(['\r', '\n']).to_owned())
    }

    pub fn read_text(&mut self, path: &Path, key: &str) -> Result<String, SetupError> {
        let text = String::from_utf8(self.read(path, key)?)
            .map_err(|_| SetupError::in_file(path, key, "this is not UTF-8 text; save the file as UTF-8"))?;
        Ok(text.trim_start_matches('\u{feff}').to_owned())
    }

    /// The names of the files in `dir`.
    pub fn list(&mut self, dir: &Path, key: &str) -> Result<Vec<OsString>, SetupError> {
        remember(&mut self.listings, dir, key, list)
    }

    fn first_changed(&self) -> Option<&Path> {
        let dirs = self.listings.iter().filter(|(dir, seen)| list(dir).ok() != *seen).map(|(dir, _)| dir);
        let files =
            self.contents.iter().filter(|(file, seen)| read(file).ok() != *seen).map(|(file, _)| file);
        dirs.chain(files).next().map(PathBuf::as_path)
    }
}

fn remember<T: Clone>(
    seen: &mut Vec<(PathBuf, Option<T>)>,
    path: &Path,
    key: &str,
    look: fn(&Path) -> io::Result<T>,
) -> Result<T, SetupError> {
    let found = look(path);
    seen.push((path.to_owned(), found.as_ref().ok().cloned()));
    found.map_err(|error| {
        SetupError::in_file(
            path,
            key,
            format!("cannot be read: {error}; correct the path or its permissions"),
        )
    })
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, "it is larger than 16 MiB"));
    }
    Ok(bytes)
}

fn list(dir: &Path) -> io::Result<Vec<OsString>> {
    let mut names = fs::read_dir(dir)?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
    names.retain(|name| !name.as_encoded_bytes().starts_with(b".") && dir.join(name).is_file());
    names.sort();
    Ok(names)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_file_is_reported_once_and_changes_nothing() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("number");
        fs::write(&path, "1\n").unwrap();
        let watched = Watched::new({
            let path = path.clone();
            move |files| {
                files.read_line(&path, "key")?.parse().map_err(|_| SetupError::in_setting("key", "bad"))
            }
        })
        .unwrap();
        let start = watched.seen.lock().0;
        let after = |seconds| {
            let succeeded = watched.refresh(start + Duration::from_secs(seconds)).is_ok();
            (succeeded, **watched.value.read())
        };

        fs::write(&path, "2").unwrap();
        assert_eq!([after(0), after(1)], [(true, 1), (true, 2)]);
        fs::write(&path, "two").unwrap();
        assert_eq!([after(2), after(3)], [(false, 2), (true, 2)]);
        fs::remove_file(&path).unwrap();
        assert_eq!([after(4), after(5)], [(false, 2), (true, 2)]);
        fs::write(&path, "3").unwrap();
        assert_eq!(after(6), (true, 3_u8));
    }
}
