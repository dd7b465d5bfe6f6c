//! The two directories, and the changes that span both.

use std::iter;

use crate::{
    Disk, Error, Options, Result,
    dir::{Dir, failed},
    envelope::Envelope,
    identity::Identity,
    log::Log,
    name::{Lineage, Name},
};

const OURS: &str = "zabra";
const APACHES: &str = "version-2";
const SET_ASIDE: &str = "damaged";

pub struct Layout<D: Disk> {
    pub log: Dir<D>,
    pub snapshots: Dir<D>,
}

impl<D: Disk> Layout<D> {
    /// Creates and locks the directories, and makes the names in them durable.
    pub fn claim(disk: &D, options: &Options) -> Result<Self> {
        if !options.ignore_apache_data {
            refuse_apache_data(disk, options)?;
        }
        let log = Dir::create(disk, &options.log_dir.join(OURS))?.lock()?;
        let snapshots = Dir::create(disk, &options.snapshot_dir.join(OURS))?;
        let snapshots = if snapshots.path() == log.path() { log.clone() } else { snapshots.lock()? };
        let layout = Self { log, snapshots };
        layout.dirs().try_for_each(Dir::sync)?;
        layout.refuse_misplaced_files()?;
        Ok(layout)
    }

    /// The log directory, then the snapshot directory if that is another.
    pub fn dirs(&self) -> impl Iterator<Item = &Dir<D>> {
        iter::once(&self.log).chain(Some(&self.snapshots).filter(|dir| dir.path() != self.log.path()))
    }

    pub fn is_unused(&self) -> Result<bool> {
        Ok(self.log.list()?.into_iter().chain(self.snapshots.list()?).all(Name::is_temporary))
    }

    pub fn save_identity(&self, identity: &Identity) -> Result<()> {
        self.dirs().try_for_each(|dir| dir.write(Name::Identity, &identity.encode()))
    }

    /// Makes an empty store in unused directories.
    pub fn create(&self, identity: &Identity) -> Result<()> {
        self.log.write(Name::Creating, &identity.encode())?;
        self.finish_creating(identity)
    }

    /// Sets all files aside, in place of those set aside before, and makes an empty store.
    pub fn recreate(&self, identity: &Identity) -> Result<()> {
        for dir in self.dirs() {
            let aside = dir.create_subdir(SET_ASIDE)?;
            aside.remove_if(|_| true)?;
            aside.sync()?;
        }
        self.log.write(Name::Clearing, &identity.encode())?;
        self.finish_clearing(identity)
    }

    /// May be repeated after a crash.
    pub fn finish_clearing(&self, identity: &Identity) -> Result<()> {
        for dir in self.dirs() {
            let aside = dir.create_subdir(SET_ASIDE)?;
            // A temporary file may be a snapshot that another thread is still writing.
            for name in dir.list()?.into_iter().filter(|name| *name != Name::Clearing && !name.is_temporary())
            {
                dir.move_file(name, &aside.path_of(name))?;
            }
            aside.sync()?;
            dir.sync()?;
        }
        self.log.rename(Name::Clearing, Name::Creating)?;
        self.finish_creating(identity)
    }

    /// May be repeated after a crash. The last step gives the log directory its identity, so a
    /// store that has one is complete, and whatever it lacks was lost.
    pub fn finish_creating(&self, identity: &Identity) -> Result<()> {
        Log::create(&self.log, Lineage::first(identity.disk))?;
        self.dirs().skip(1).try_for_each(|dir| dir.write(Name::Identity, &identity.encode()))?;
        self.log.rename(Name::Creating, Name::Identity)
    }

    /// Swapped or newly parted directories would otherwise pass for a loss of data.
    fn refuse_misplaced_files(&self) -> Result<()> {
        let Some(snapshots) = self.dirs().nth(1) else { return Ok(()) };
        let refuse = |dir: &Dir<D>, misplaced: fn(&Name) -> bool| {
            dir.list()?
                .into_iter()
                .find(misplaced)
                .map_or(Ok(()), |name| Err(Error::Misplaced(dir.path_of(name))))
        };
        refuse(snapshots, |name| matches!(name, Name::Segment(_)))?;
        refuse(&self.log, |name| matches!(name, Name::Snapshot(..)))
    }
}

fn refuse_apache_data(disk: &impl Disk, options: &Options) -> Result<()> {
    let find = |subdir: &str, wanted: fn(&str) -> bool| {
        for dir in [&options.snapshot_dir, &options.log_dir].map(|dir| dir.join(subdir)) {
            if disk.list(&dir).map_err(failed("list", &dir))?.iter().any(|name| wanted(name)) {
                return Ok::<_, Error>(Some(dir));
            }
        }
        Ok(None)
    };
    if find(OURS, |name| Name::parse(name).is_some_and(|name| !name.is_temporary()))?.is_some() {
        return Ok(());
    }
    let apaches = find(APACHES, |name| name.starts_with("log.") || name.starts_with("snapshot."))?;
    apaches.map_or(Ok(()), |dir| Err(Error::ApacheData(dir)))
}
