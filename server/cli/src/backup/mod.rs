//! `zabra backup` and `zabra restore`.
//!
//! A backup is one gzip stream, whose checksum and length cover all of it: a mark, and then the tree
//! in the format of a snapshot.

mod location;
mod restore;

use std::io::Write;

use anyhow::Context;
use clap::Args;
use flate2::{Compression, write::GzEncoder};
use serde_json::json;
use zabra_api::admin as pb;
use zabra_base::{MyId, Zxid};

use crate::{admin::Outcome, members::Members, peer::Peer, target::EnsembleFlags};
use location::{Location, Upload};
pub use restore::Restore;

const MARK: &[u8; 8] = b"ZABRA-BK";

/// Save the tree of a running ensemble, as it is at one zxid
#[derive(Args)]
pub struct Backup {
    /// A file or an object that does not exist yet. S3 is set up by the usual AWS_* variables
    #[arg(value_name = "FILE|s3://BUCKET/KEY")]
    destination: Location,
    /// Take it from this member and not from the leader. That needs no quorum, and may lack the last writes
    #[arg(long, value_name = "MYID")]
    from: Option<u64>,
    #[command(flatten)]
    flags: EnsembleFlags,
}

impl Backup {
    pub async fn run(self) -> anyhow::Result<()> {
        let members = Members::find(&self.flags).await?.with_admin_api()?;
        let source = self.from.map_or_else(|| members.leader(), |myid| members.peer(MyId(myid)))?;
        let failure = || format!("cannot back up to {}", self.destination);
        let mut upload = self.destination.create().await.with_context(failure)?;
        let (zxid, bytes) = match copy(source, &mut upload).await {
            Ok(copied) => upload.publish().await.map(|()| copied),
            Err(error) => {
                upload.abandon().await;
                Err(error)
            }
        }
        .with_context(failure)?;
        let outcome = Outcome {
            text: format!("Saved the tree at zxid {zxid} to {} ({bytes} bytes).", self.destination),
            json: json!({ "zxid": zxid.to_string(), "bytes": bytes, "destination": self.destination.to_string() }),
        };
        Ok(outcome.print(self.flags.client.json)?)
    }
}

/// Returns the zxid, and the size of the backup.
async fn copy(source: &Peer, upload: &mut Upload) -> anyhow::Result<(Zxid, usize)> {
    let mut chunks =
        source.ask(source.api().backup(pb::BackupRequest { ensemble: source.ensemble() })).await?;
    let (mut gzip, mut bytes) = (GzEncoder::new(Vec::new(), Compression::fast()), 0);
    gzip.write_all(MARK)?;
    loop {
        let chunk = source.in_time(chunks.message()).await?.context("the member did not send all of it")?;
        gzip.write_all(&chunk.data)?;
        if chunk.is_last {
            gzip.try_finish()?;
        }
        let compressed = std::mem::take(gzip.get_mut());
        bytes += compressed.len();
        upload.write(&compressed).await?;
        if chunk.is_last {
            return Ok((Zxid::from_bits(chunk.zxid), bytes));
        }
    }
}
