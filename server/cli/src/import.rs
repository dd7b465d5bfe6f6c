use std::{
    fs::File,
    path::{Path, PathBuf},
};

use anyhow::{Context, bail};
use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use zabra_import::{Damage, DigestCheck, Imported, Progress, Report, Source};

use crate::{
    directories::Directories,
    output::{say, warn},
    target::load,
};

/// Found an ensemble from the data of a stopped Apache ZooKeeper server
#[derive(Args)]
pub struct Import {
    /// Apache's zoo.cfg, or its dataDir
    #[arg(long, value_name = "APACHE_ZOO_CFG|DIR")]
    from: PathBuf,
    /// Apache's dataLogDir, if --from does not lead to it
    #[arg(long, value_name = "DIR")]
    from_logs: Option<PathBuf>,
    /// Go on even if the tree differs from the digest that Apache recorded
    #[arg(long)]
    ignore_digest: bool,
    /// That of the member which takes the data. The others fill from it when they start
    #[arg(env = "ZABRA_CONFIG")]
    zoo_cfg: PathBuf,
}

impl Import {
    pub fn run(self) -> anyhow::Result<()> {
        let directories = Directories::of(load(&self.zoo_cfg)?);
        directories.expect_unused()?;
        let bar = Bar(ProgressBar::no_length()
            .with_style(ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes}")?));
        let imported = self.source()?.read(&bar);
        bar.0.finish_and_clear();
        let Imported { tree, report } = imported?;
        self.review(&report)?;
        let (counts, zxid) = (tree.counts(), tree.zxid());
        directories.found(tree, report.epoch.next().context("Apache has used up the epochs")?)?;
        Ok(say(format!(
            "Imported {} znodes and {} sessions with {} ephemerals, up to zxid {zxid}, into member {}.",
            counts.znodes,
            counts.sessions,
            counts.ephemerals,
            directories.myid()
        ))?)
    }

    fn review(&self, report: &Report) -> anyhow::Result<()> {
        let base = report.snapshot.as_ref().map_or("an empty tree".into(), |file| format!("{file:?}"));
        say(format!("Replayed {} entries over {base}.", report.replayed_entries))?;
        if report.orphans > 0 {
            say(format!("Left out {} ephemerals whose sessions had ended.", report.orphans))?;
        }
        Ok(say(match report.digest {
            DigestCheck::Matches => "The tree matches Apache's digest.",
            DigestCheck::Absent => "Apache recorded no digest, so only the checksums could be checked.",
            DigestCheck::Differs { .. } if self.ignore_digest => "The tree DIFFERS from Apache's digest.",
            DigestCheck::Differs { recorded, computed } => bail!(
                "the tree has the digest {computed}, but Apache recorded {recorded}; nothing was imported. \
                 Take another member's data, or add --ignore-digest"
            ),
        })?)
    }

    /// Only two keys of Apache's file are read, so that one with settings unknown here will do.
    fn source(&self) -> anyhow::Result<Source> {
        let (data_dir, log_dir) = if self.from.is_dir() {
            (self.from.clone(), None)
        } else {
            let unreadable = || format!("cannot read {:?} as a zoo.cfg", self.from);
            let keys = java_properties::read(File::open(&self.from).with_context(unreadable)?)
                .with_context(unreadable)?;
            let dir = |key| keys.get(key).map(|dir| PathBuf::from(dir.trim()));
            (dir("dataDir").with_context(|| format!("{:?} has no dataDir", self.from))?, dir("dataLogDir"))
        };
        Ok(Source::new(&data_dir, self.from_logs.as_ref().or(log_dir.as_ref()).unwrap_or(&data_dir)))
    }
}

/// Names each file, and on a terminal draws how far it is read.
struct Bar(ProgressBar);

impl Progress for Bar {
    fn begin(&self, file: &Path, bytes: u64) {
        self.0.suspend(|| warn(format!("Reading {file:?}")));
        self.0.set_length(bytes);
        self.0.set_position(0);
    }

    fn pass_over(&self, snapshot: &Damage) {
        self.0.suspend(|| warn(format!("Passing over a damaged snapshot: {snapshot}")));
    }

    fn advance(&self, bytes: u64) {
        self.0.inc(bytes);
    }
}
