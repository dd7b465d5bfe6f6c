use anyhow::{Context, ensure};
use clap::Args;
use serde_json::json;
use zabra_client::Client;
use zabra_wire::{SessionId, Stat};

use crate::{
    output::{quoted, say, say_json, time, znode_json},
    shell::acl,
    target::ClientFlags,
    walk::{Depth, Visit, Walk, Znode},
};

const SHOWN_BYTES: usize = 60;

/// Print a subtree, with Stats and the owners of ephemerals
#[derive(Args)]
pub struct Dump {
    #[arg(default_value = "/")]
    path: String,
    #[command(flatten)]
    flags: ClientFlags,
}

impl Dump {
    pub async fn run(self) -> anyhow::Result<()> {
        let client = self.flags.clients()?.connect().await?;
        let outcome = self.print(&client).await;
        client.close().await;
        outcome
    }

    async fn print(&self, client: &Client) -> anyhow::Result<()> {
        let (mut walk, mut hidden) = (Walk::new(client, &self.path, Depth::DataAndAcls), 0);
        while let Some(Visit { path, level, znode }) = walk.next().await.with_context(|| self.path.clone())? {
            let name = path.rsplit('/').next().filter(|_| level > 0).unwrap_or(&path);
            let name = format!("{}{name}", "  ".repeat(level));
            match znode {
                Some(Znode { stat, details: Some((data, acl)) }) if self.flags.json => {
                    let mut znode = znode_json(&path, data.data()?, &stat);
                    znode["acl"] = acl::to_json(&acl.acl()?);
                    say_json(&znode)?;
                }
                Some(Znode { stat, details: Some((data, _)) }) => {
                    say(format!("{name}  {}", summary(data.data()?, &stat)))?
                }
                _ => {
                    hidden += 1;
                    if self.flags.json {
                        say_json(&json!({ "path": path, "hidden": true }))
                    } else {
                        say(format!("{name}  (hidden by its ACL)"))
                    }?;
                }
            }
        }
        ensure!(hidden == 0, "the dump is incomplete: ACLs hide {hidden} subtrees; see --auth");
        Ok(())
    }
}

fn summary(data: Option<&[u8]>, stat: &Stat) -> String {
    let mut text = format!("version={} mzxid={} mtime={}", stat.version, stat.mzxid, time(stat.mtime));
    if stat.num_children > 0 {
        text += &format!(" children={}", stat.num_children);
    }
    if stat.ephemeral_owner != SessionId::NONE {
        text += &format!(" owner={}", stat.ephemeral_owner);
    }
    if let Some(data) = data.filter(|data| !data.is_empty()) {
        text += &format!(" {}", quoted(data, SHOWN_BYTES));
    }
    text
}
