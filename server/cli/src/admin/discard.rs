use std::path::PathBuf;

use anyhow::ensure;
use clap::Args;
use serde_json::json;
use zabra_base::DiskId;
use zabra_config::Topology;
use zabra_storage::{RealDisk, Store};

use super::Outcome;
use crate::{directories::Directories, target::load};

/// Make a stopped member count as empty, after its disk was rolled back to an earlier state
///
/// Such a member has forgotten what it acknowledged, and its vote could lose those writes. Once it is
/// discarded, it fills from the leader before it votes again.
#[derive(Args)]
pub struct Discard {
    #[arg(env = "ZABRA_CONFIG")]
    zoo_cfg: PathBuf,
    /// Confirm that most voters still have their own data
    #[arg(long)]
    yes: bool,
}

impl Discard {
    pub fn run(self) -> anyhow::Result<Outcome> {
        let config = load(&self.zoo_cfg)?;
        let has_peers = match &config.topology {
            Topology::Standalone => false,
            Topology::Listed(listed) => listed.roster.voters().any(|voter| voter != listed.myid),
            Topology::Managed(_) => true,
        };
        ensure!(has_peers, "there is no other voter for this member to fill from");
        let directories = Directories::of(config);
        let (mut store, _) = Store::open(RealDisk, directories.existing()?, &mut ())?;
        let (myid, last) = (directories.myid(), store.last_zxid());
        ensure!(
            self.yes,
            "member {myid} would give up its data, which ends at {last}; add --yes if most voters have their own"
        );
        store.discard(DiskId(rand::random()))?;
        Ok(Outcome {
            text: format!(
                "Member {myid} now counts as empty, and fills from the leader when it starts. \
                 Its files were moved to zabra/damaged."
            ),
            json: json!({ "myid": myid.0, "discardedZxid": last.to_string() }),
        })
    }
}
