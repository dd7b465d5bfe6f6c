//! Start-up: decide whose data this is and whether it is whole, and load it.

use std::{io, path::PathBuf};

use zabra_base::{Batch, Charter, DiskId, Epochs, MyId, Zxid};

use crate::{
    Damage, Disk, Error, Fault, Result, Store, error::catch_damage, identity::Identity, layout::Layout,
    log::Log, name::Name, snapshot::Snapshots, store::Contents,
};

#[derive(Clone, Debug)]
pub struct Options {
    /// `dataLogDir`. The store keeps to its subdirectory `zabra`.
    pub log_dir: PathBuf,
    /// `dataDir`, likewise. It may be the log's directory.
    pub snapshot_dir: PathBuf,
    pub myid: MyId,
    /// A random id, used if the directories are empty or damaged.
    pub fresh_disk: DiskId,
    /// A segment takes no more batches once it holds this many bytes.
    pub segment_size: u64,
    /// How many snapshots to keep, with the log that follows them.
    pub retained_snapshots: usize,
    /// Lets an import create a store beside Apache's data.
    pub ignore_apache_data: bool,
}

impl Options {
    pub fn new(
        log_dir: impl Into<PathBuf>,
        snapshot_dir: impl Into<PathBuf>,
        myid: MyId,
        fresh_disk: DiskId,
    ) -> Self {
        Self {
            log_dir: log_dir.into(),
            snapshot_dir: snapshot_dir.into(),
            myid,
            fresh_disk,
            segment_size: 32 << 20,
            retained_snapshots: 3,
            ignore_apache_data: false,
        }
    }
}

/// Receives what a store holds: at most one snapshot, then each later batch in order.
pub trait Restore {
    /// `body` is buffered, and yields only bytes whose checksum has matched.
    fn snapshot(&mut self, zxid: Zxid, body: &mut dyn io::Read) -> io::Result<()>;
    fn batch(&mut self, batch: Batch);
    /// What was given so far has turned out to be damaged, and is void.
    fn forget(&mut self);
}

/// Ignores everything.
impl Restore for () {
    fn snapshot(&mut self, _: Zxid, _: &mut dyn io::Read) -> io::Result<()> {
        Ok(())
    }

    fn batch(&mut self, _: Batch) {}

    fn forget(&mut self) {}
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Opened {
    pub disk: DiskId,
    pub charter: Option<Charter>,
    pub epochs: Epochs,
    /// If set, the store is empty and has the fresh disk id. The files stay as they are until the first write.
    pub damage: Option<Damage>,
    /// Damaged snapshots, which an older one and the log made up for.
    pub skipped_snapshots: Vec<Damage>,
}

impl<D: Disk> Store<D> {
    /// Locks the directories and gives their contents to `restore`. All of it is durable by then.
    pub fn open(disk: D, options: Options, restore: &mut impl Restore) -> Result<(Self, Opened)> {
        let layout = Layout::claim(&disk, &options)?;
        let mut charter = None;
        let found = identify(&layout, &options, &mut charter).and_then(|(identity, in_step)| {
            let (contents, skipped) = Contents::load(&layout, &options, restore)?;
            if !in_step {
                layout.save_identity(&identity)?;
            }
            layout.dirs().try_for_each(|dir| dir.remove_if(Name::is_temporary).map(drop))?;
            Ok((identity, contents, skipped))
        });
        let (identity, contents, damage, skipped_snapshots) = match catch_damage(found)? {
            Ok((identity, contents, skipped)) => (identity, Some(contents), None, skipped),
            Err(damage) => {
                restore.forget();
                (Identity::new(options.myid, options.fresh_disk, charter), None, Some(damage), Vec::new())
            }
        };
        let epochs = contents.as_ref().map(|contents| contents.log.epochs()).unwrap_or_default();
        let opened = Opened {
            disk: identity.disk,
            charter: identity.charter.clone(),
            epochs,
            damage,
            skipped_snapshots,
        };
        Ok((Self::new(layout, options, identity, contents), opened))
    }
}

/// Reads the identity, first creating the store if that was not begun or not finished, and says
/// whether both copies agree. Sets `charter` if any copy is readable, even when it returns damage.
fn identify<D: Disk>(
    layout: &Layout<D>,
    options: &Options,
    charter: &mut Option<Charter>,
) -> Result<(Identity, bool)> {
    if layout.is_unused()? {
        layout.create(&Identity::new(options.myid, options.fresh_disk, None))?;
    }
    let names = layout.log.list()?;
    let name = [Name::Clearing, Name::Creating]
        .into_iter()
        .find(|name| names.contains(name))
        .unwrap_or(Name::Identity);
    let of_log = catch_damage(Identity::load(&layout.log, name, options.myid))?;
    let of_snapshots = catch_damage(Identity::load(&layout.snapshots, Name::Identity, options.myid))?;
    *charter = of_log.iter().chain(&of_snapshots).find_map(|identity| identity.charter.clone());

    let identity = of_log?;
    if let Some(other) = of_snapshots.as_ref().ok().filter(|other| other.disk != identity.disk) {
        let dirs = [layout.log.path().into(), layout.snapshots.path().into()];
        match (identity.ensemble(), other.ensemble()) {
            (Some(one), Some(another)) if one != another => {
                return Err(Error::MixedEnsembles { dirs, ids: [one, another] });
            }
            _ if name == Name::Clearing => {}
            _ => return Err(Error::MixedDisks { dirs, ids: [identity.disk, other.disk] }),
        }
    }
    match name {
        Name::Clearing => layout.finish_clearing(&identity)?,
        Name::Creating => layout.finish_creating(&identity)?,
        _ => {
            let other = of_snapshots?;
            if other.revision > identity.revision {
                return Err(Fault::RolledBack.at(layout.log.path_of(name), 0).into());
            }
            let in_step = other == identity;
            return Ok((identity, in_step));
        }
    }
    Ok((identity, true))
}

impl<D: Disk> Contents<D> {
    /// Changes no file unless everything that matters could be read.
    pub fn load(
        layout: &Layout<D>,
        options: &Options,
        restore: &mut impl Restore,
    ) -> Result<(Self, Vec<Damage>)> {
        let (mut log, gap) = Log::load(&layout.log, options.segment_size)?;
        let mut snapshots = Snapshots::find(&layout.snapshots, log.lineage(), log.start())?;
        let skipped = snapshots.restore_newest(restore)?;
        let from = match snapshots.newest() {
            Some(snapshot) => snapshot.zxid,
            None if log.is_whole_history() => Zxid::ZERO,
            None => return Err(skipped.into_iter().next().unwrap_or(gap).into()),
        };
        log.replay(from, restore)?;
        log.repair()?;
        snapshots.remove_unlisted()?;
        Ok((Self { log, snapshots, written_at_snapshot: 0, incoming: None }, skipped))
    }
}
