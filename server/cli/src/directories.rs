//! A member's directories, for the commands that work on them and not through a server.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use zabra_base::{DiskId, EnsembleId, Epoch, MyId, Role};
use zabra_config::Config;
use zabra_replica::{DiskWorker, Settings};
use zabra_storage::{Disk, Options, RealDisk};
use zabra_tree::Tree;

/// The subdirectory that the store keeps to.
const STORE: &str = "zabra";
const STAGING: &str = "zabra-staging";

pub struct Directories(Settings);

impl Directories {
    pub fn of(config: Config) -> Self {
        Self(Settings::new(config, rand::random()))
    }

    pub fn myid(&self) -> MyId {
        self.0.myid()
    }

    /// For opening the store, which must be there.
    pub fn existing(&self) -> anyhow::Result<Options> {
        let log_dir = self.0.config.storage.log_dir.join(STORE);
        ensure!(!RealDisk.list(&log_dir)?.is_empty(), "there is no data in {log_dir:?}");
        Ok(self.options())
    }

    /// Fails unless an ensemble can be founded here.
    pub fn expect_unused(&self) -> anyhow::Result<()> {
        ensure!(
            self.0.own_server().role == Role::Voter,
            "member {} is an Observer; choose a voter",
            self.myid()
        );
        for dir in self.dirs().into_iter().map(|dir| dir.join(STORE)) {
            let names = RealDisk.list(&dir).with_context(|| format!("cannot read {dir:?}"))?;
            ensure!(
                names.is_empty(),
                "{dir:?} is in use, and is never overwritten; stop the member and move it away"
            );
        }
        Ok(())
    }

    /// Makes this member the only voter of a new ensemble that holds `tree`.
    ///
    /// The store is built aside and then moved into place. A crash between the two moves leaves one
    /// without a log, which a member knows to be damaged.
    pub fn found(&self, tree: Tree, epoch: Epoch) -> anyhow::Result<EnsembleId> {
        let mut locks = Vec::new();
        for dir in self.dirs().into_iter().map(|dir| dir.join(STAGING)) {
            locks.push(stage(&dir).with_context(|| format!("cannot prepare {dir:?}"))?);
        }
        let (own, ensemble) = (self.options(), EnsembleId(rand::random()));
        let staged = Options {
            log_dir: own.log_dir.join(STAGING),
            snapshot_dir: own.snapshot_dir.join(STAGING),
            ..own
        };
        DiskWorker::seed(RealDisk, staged, self.0.own_server(), ensemble, tree, epoch)?;
        self.expect_unused()?;
        for dir in self.dirs() {
            publish(&dir).with_context(|| format!("cannot move the new data into {dir:?}"))?;
        }
        Ok(ensemble)
    }

    fn options(&self) -> Options {
        DiskWorker::<RealDisk>::options(&self.0, DiskId(rand::random()))
    }

    /// That of the snapshots, then that of the log if it is another.
    fn dirs(&self) -> Vec<PathBuf> {
        let storage = &self.0.config.storage;
        let mut dirs = vec![storage.data_dir.clone(), storage.log_dir.clone()];
        dirs.dedup_by_key(|dir| dir.canonicalize().unwrap_or_else(|_| dir.clone()));
        dirs
    }
}

/// Locks the staging directory, and clears what an interrupted attempt left there.
fn stage(dir: &Path) -> std::io::Result<File> {
    let lock = RealDisk.lock(&RealDisk.create_dir(dir)?)?;
    if dir.join(STORE).exists() {
        fs::remove_dir_all(dir.join(STORE))?;
    }
    Ok(lock)
}

fn publish(dir: &Path) -> std::io::Result<()> {
    // A rename replaces no directory that holds anything.
    fs::rename(dir.join(STAGING).join(STORE), dir.join(STORE))?;
    fs::remove_dir_all(dir.join(STAGING))?;
    RealDisk.sync_dir(dir)
}
