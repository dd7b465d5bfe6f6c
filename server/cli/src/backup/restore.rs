use std::{
    io::{self, BufRead, BufReader, Read},
    path::PathBuf,
};

use anyhow::{Context, ensure};
use clap::Args;
use flate2::bufread::GzDecoder;
use tokio::runtime::Runtime;
use zabra_base::{Epoch, WallTime, Zxid};
use zabra_tree::Tree;

use super::{MARK, location::Location};
use crate::{directories::Directories, numbers::parse_zxid, output::say, peer::now_ms, target::load};

/// 2026-01-01, from which epochs last until 2094.
const EPOCH_ORIGIN_SECONDS: i64 = 1_767_225_600;

/// Found an ensemble from a backup. All sessions have expired in it
#[derive(Args)]
pub struct Restore {
    #[arg(value_name = "FILE|s3://BUCKET/KEY")]
    backup: Location,
    /// That of the member which takes the data. The others fill from it when they start
    #[arg(env = "ZABRA_CONFIG", required_unless_present = "check")]
    zoo_cfg: Option<PathBuf>,
    /// Only check that the backup is whole
    #[arg(long)]
    check: bool,
    /// Begin above this zxid, should this machine's clock be behind
    #[arg(long, value_name = "ZXID", value_parser = parse_zxid)]
    above: Option<Zxid>,
}

impl Restore {
    pub fn run(self, runtime: &Runtime) -> anyhow::Result<()> {
        let config = self.zoo_cfg.as_deref().filter(|_| !self.check).map(load).transpose()?;
        let directories = config.map(Directories::of);
        directories.iter().try_for_each(Directories::expect_unused)?;
        let source =
            runtime.block_on(self.backup.open()).with_context(|| format!("cannot read {}", self.backup))?;
        let mut tree = read(source).with_context(|| format!("{} is refused", self.backup))?;
        let zxid = tree.zxid();
        let Some(directories) = directories else {
            return Ok(say(format!(
                "The backup is whole, with {} znodes at zxid {zxid}.",
                tree.counts().znodes
            ))?);
        };
        let now = WallTime(now_ms());
        let epoch =
            unseen_epoch(zxid.max(self.above.unwrap_or_default()), now).context("the epochs are used up")?;
        tree.advance(Zxid::new(epoch, 1));
        tree.close_all_sessions(now);
        let znodes = tree.counts().znodes;
        directories.found(tree, epoch)?;
        Ok(say(format!("Restored {znodes} znodes as of zxid {zxid} into member {}.", directories.myid()))?)
    }
}

fn read(source: impl Read) -> anyhow::Result<Tree> {
    let (mut gzip, mut mark) = (GzDecoder::new(BufReader::new(source)), [0; MARK.len()]);
    gzip.read_exact(&mut mark).context("it is no backup, or is damaged")?;
    ensure!(&mark == MARK, "it is no backup of Zabra");
    let tree =
        Tree::load(&mut gzip).map_err(|error| anyhow::anyhow!("it is truncated or damaged: {error}"))?;
    // The checksum is compared at the very end.
    let surplus = io::copy(&mut gzip, &mut io::sink()).context("it is truncated or damaged")?;
    ensure!(surplus == 0 && gzip.into_inner().fill_buf()?.is_empty(), "it has bytes after its end");
    Ok(tree)
}

/// Clients may have seen any epoch that the lost ensemble reached after the backup, also through an
/// earlier restore. One epoch for each second outruns any ensemble's elections.
fn unseen_epoch(seen: Zxid, now: WallTime) -> Option<Epoch> {
    let seconds = u32::try_from((now.0 / 1000 - EPOCH_ORIGIN_SECONDS).max(0)).ok()?;
    seen.epoch().max(Epoch(seconds)).next()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_epoch_is_above_both_the_backup_and_the_clock() {
        let at = |seconds| WallTime((EPOCH_ORIGIN_SECONDS + seconds) * 1000);
        assert_eq!(unseen_epoch(Zxid::new(Epoch(7), 9), at(500)), Some(Epoch(501)));
        assert_eq!(unseen_epoch(Zxid::new(Epoch(7), 9), WallTime(0)), Some(Epoch(8)));
        assert_eq!(unseen_epoch(Zxid::ZERO, at(1 << 31)), None);
    }
}
