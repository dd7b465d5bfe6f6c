//! Chooses the files to read, and checks that they make up a whole history.

use std::path::PathBuf;

use zabra_base::{Epoch, Zxid};
use zabra_tree::Tree;

use crate::{
    Damage, Error, Fault, LogReader, Progress, Source, convert,
    files::Numbered,
    snapshot::{self, Snapshot},
    state::{Digest, State},
};

pub struct Imported {
    /// Its zxid is that of the last entry.
    pub tree: Tree,
    pub report: Report,
}

#[derive(Debug)]
pub struct Report {
    /// The highest that the server has accepted or logged.
    pub epoch: Epoch,
    pub snapshot: Option<PathBuf>,
    pub replayed_entries: u64,
    pub digest: DigestCheck,
    /// Ephemerals that were left out because their sessions had ended.
    pub orphans: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DigestCheck {
    Matches,
    /// The server is older than 3.6, or has digests turned off.
    Absent,
    Differs {
        recorded: u64,
        computed: u64,
    },
}

impl Source {
    pub fn read(&self, progress: &dyn Progress) -> Result<Imported, Error> {
        let (snapshots, logs) = (self.snapshot_files()?, self.log_files()?);
        if snapshots.is_empty() && logs.is_empty() {
            return Err(Error::NoData { snapshots: self.snapshots.clone(), logs: self.logs.clone() });
        }
        let (file, snapshot) = newest_intact(&snapshots, progress)?.unzip();
        let Snapshot { state, digest } = snapshot.unwrap_or(Snapshot { state: State::fresh(), digest: None });
        // Release 3.4 may not have taken a snapshot yet. Its log must then be the very first.
        if let Some(log) = logs.first().filter(|log| file.is_none() && log.zxid.epoch() > Epoch(1)) {
            let fault = Fault::Gap { after: Zxid::ZERO, found: log.zxid };
            return Err(Damage { file: log.path.clone(), offset: 0, fault }.into());
        }
        let start = file.map_or(Zxid::ZERO, |file| file.zxid);
        let mut replay = Replay { state, digest, last: start, entries: 0 };
        for log in &logs[logs.iter().rposition(|log| log.zxid <= start).unwrap_or(0)..] {
            replay.run(LogReader::open(&log.path, progress)?)?;
        }

        // A snapshot holds changes up to its digest's zxid, and a skipped one up to its name's at least.
        let skipped =
            snapshots.last().filter(|newest| newest.zxid.counter() > 0).map(|newest| (newest, newest.zxid));
        let mut marks = skipped.into_iter().chain(file.zip(digest.map(|digest| digest.zxid)));
        if let Some((file, needed)) = marks.find(|&(_, needed)| needed > replay.last) {
            let (snapshot, logs) = (file.path.clone(), self.logs.clone());
            return Err(Error::LogTooShort { snapshot, logs, needed, reached: replay.last });
        }

        let digest = match replay.digest.map(|recorded| (recorded.value, replay.state.digest())) {
            None => DigestCheck::Absent,
            Some((recorded, computed)) if recorded == computed => DigestCheck::Matches,
            Some((recorded, computed)) => DigestCheck::Differs { recorded, computed },
        };
        let epoch = self.accepted_epoch()?.max(replay.last.epoch());
        let (tree, orphans) = convert::into_tree(replay.state, replay.last)?;
        let (snapshot, replayed_entries) = (file.map(|file| file.path.clone()), replay.entries);
        Ok(Imported { tree, report: Report { epoch, snapshot, replayed_entries, digest, orphans } })
    }
}

/// It finds none only if there are none.
fn newest_intact<'a>(
    files: &'a [Numbered],
    progress: &dyn Progress,
) -> Result<Option<(&'a Numbered, Snapshot)>, Error> {
    for (older, file) in files.iter().enumerate().rev() {
        match snapshot::read(&file.path, progress) {
            Err(Error::Damaged(damage)) if older > 0 => progress.pass_over(&damage),
            snapshot => return Ok(Some((file, snapshot?))),
        }
    }
    Ok(None)
}

struct Replay {
    state: State,
    /// The latest that is known, unless the tree has changed since.
    digest: Option<Digest>,
    last: Zxid,
    entries: u64,
}

impl Replay {
    fn run(&mut self, mut log: LogReader<'_>) -> Result<(), Damage> {
        while let Some(txn) = log.next_txn()? {
            let (after, found) = (self.last, txn.zxid);
            if found <= after {
                continue;
            }
            // A standalone server's counter carries into the epoch.
            let follows = found.to_bits() == after.to_bits() + 1
                || (found.epoch() > after.epoch() && found.counter() == 1);
            if !follows {
                return Err(log.damage(Fault::Gap { after, found }));
            }
            let changes_digest = self.state.replay(&txn);
            if self.digest.is_none_or(|known| known.zxid < found) && (changes_digest || txn.digest.is_some())
            {
                self.digest = txn.digest.map(|value| Digest { zxid: found, value });
            }
            (self.last, self.entries) = (found, self.entries + 1);
        }
        Ok(())
    }
}
