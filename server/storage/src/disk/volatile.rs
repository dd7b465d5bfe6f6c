//! Files and directories that know which of their changes a power cut may undo.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::Mutex;

const SECTOR: usize = 512;

pub type SharedContent = Arc<Mutex<Content>>;

/// The bytes of one file.
#[derive(Default)]
pub struct Content {
    pub visible: Vec<u8>,
    durable: Vec<u8>,
    unsynced: Vec<Change>,
}

enum Change {
    /// Lies within one sector.
    Write(usize, Vec<u8>),
    Resize(usize),
}

impl Change {
    fn apply(&self, file: &mut Vec<u8>) {
        match self {
            Self::Write(offset, bytes) => {
                let end = offset + bytes.len();
                file.resize(file.len().max(end), 0);
                file[*offset..end].copy_from_slice(bytes);
            }
            Self::Resize(size) => file.resize(*size, 0),
        }
    }
}

impl Content {
    pub fn durable(bytes: Vec<u8>) -> SharedContent {
        Arc::new(Mutex::new(Self { visible: bytes.clone(), durable: bytes, unsynced: Vec::new() }))
    }

    pub fn write(&mut self, mut offset: usize, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let (sector, rest) = bytes.split_at(bytes.len().min(SECTOR - offset % SECTOR));
            self.change(Change::Write(offset, sector.to_vec()));
            (offset, bytes) = (offset + sector.len(), rest);
        }
    }

    pub fn resize(&mut self, size: usize) {
        // As on ext4, the rest of the last sector is zeroed apart from the change of size.
        let rest = size.next_multiple_of(SECTOR).min(self.visible.len()).saturating_sub(size);
        self.write(size, &[0; SECTOR][..rest]);
        self.change(Change::Resize(size));
    }

    pub fn sync(&mut self) {
        self.unsynced.drain(..).for_each(|change| change.apply(&mut self.durable));
    }

    pub fn flip(&mut self, offset: usize, mask: u8) {
        for copy in [&mut self.visible, &mut self.durable] {
            copy.get_mut(offset).into_iter().for_each(|byte| *byte ^= mask);
        }
    }

    fn change(&mut self, change: Change) {
        change.apply(&mut self.visible);
        self.unsynced.push(change);
    }

    fn after_power_cut(&self, survives: &mut impl FnMut() -> bool) -> SharedContent {
        let mut bytes = self.durable.clone();
        self.unsynced.iter().filter(|_| survives()).for_each(|change| change.apply(&mut bytes));
        Self::durable(bytes)
    }
}

/// Which file each path names.
#[derive(Default)]
pub struct Paths {
    pub visible: BTreeMap<PathBuf, SharedContent>,
    durable: BTreeMap<PathBuf, SharedContent>,
    unsynced: Vec<Move>,
}

/// A creation has no `from` and a removal no `to`.
pub struct Move {
    pub from: Option<PathBuf>,
    pub to: Option<PathBuf>,
    pub content: SharedContent,
}

impl Move {
    fn apply(&self, paths: &mut BTreeMap<PathBuf, SharedContent>) {
        if let Some(from) = &self.from {
            paths.remove(from);
        }
        paths.extend(self.to.clone().map(|to| (to, self.content.clone())));
    }

    fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.from.iter().chain(&self.to)
    }
}

impl Paths {
    pub fn change(&mut self, change: Move) {
        change.apply(&mut self.visible);
        self.unsynced.push(change);
    }

    pub fn sync(&mut self, dir: &Path) {
        self.unsynced
            .extract_if(.., |change| change.paths().any(|path| path.parent() == Some(dir)))
            .for_each(|change| change.apply(&mut self.durable));
    }

    /// Durably puts `files` in the place of everything under `dir`.
    pub fn replace(&mut self, dir: &Path, files: &[(PathBuf, SharedContent)]) {
        self.unsynced.retain(|change| !change.paths().any(|path| path.starts_with(dir)));
        for paths in [&mut self.visible, &mut self.durable] {
            paths.retain(|path, _| !path.starts_with(dir));
            paths.extend(files.iter().cloned());
        }
    }

    pub fn power_cut(&mut self, mut survives: impl FnMut() -> bool) {
        self.unsynced.drain(..).filter(|_| survives()).for_each(|change| change.apply(&mut self.durable));
        for content in self.durable.values_mut() {
            let settled = content.lock().after_power_cut(&mut survives);
            *content = settled;
        }
        self.visible = self.durable.clone();
    }
}
