//! What a walk over the tree finds.

use std::collections::BTreeMap;

use anyhow::{anyhow, ensure};
use zabra_client::Client;
use zabra_wire::SessionId;

use crate::{
    target::Clients,
    walk::{Depth, Walk},
};

const LARGE_ZNODE_BYTES: u32 = 10 << 10;
/// With typical names, the list then nears the 1 MB that a Java client accepts.
const MANY_CHILDREN: u32 = 10_000;

#[derive(Default)]
pub struct Census {
    pub large: Vec<(u32, String)>,
    pub crowded: Vec<(u32, String)>,
    pub ephemerals: BTreeMap<SessionId, u64>,
    /// Why some of the tree was not seen.
    pub gap: Option<String>,
}

impl Census {
    pub async fn take(clients: &anyhow::Result<Clients>, max_znodes: u64) -> Self {
        let mut census = Self::default();
        let walk = async {
            let client = clients.as_ref().map_err(|error| anyhow!("{error:#}"))?.connect().await?;
            let outcome = census.count(&client, max_znodes).await;
            client.close().await;
            outcome
        };
        census.gap = walk.await.err().map(|error| format!("the tree was not read in full: {error:#}"));
        [&mut census.large, &mut census.crowded]
            .into_iter()
            .for_each(|found| found.sort_unstable_by(|a, b| b.cmp(a)));
        census
    }

    async fn count(&mut self, client: &Client, max_znodes: u64) -> anyhow::Result<()> {
        let (mut walk, mut seen, mut hidden) = (Walk::new(client, "/", Depth::Stats), 0, 0);
        while let Some(visit) = walk.next().await? {
            seen += 1;
            ensure!(seen <= max_znodes, "it has more than {max_znodes} znodes; see --max-znodes");
            let Some(stat) = visit.znode.map(|znode| znode.stat) else {
                hidden += 1;
                continue;
            };
            if stat.ephemeral_owner != SessionId::NONE {
                *self.ephemerals.entry(stat.ephemeral_owner).or_default() += 1;
            }
            if stat.data_length > LARGE_ZNODE_BYTES {
                self.large.push((stat.data_length, visit.path.clone()));
            }
            if stat.num_children > MANY_CHILDREN {
                self.crowded.push((stat.num_children, visit.path));
            }
        }
        ensure!(hidden == 0, "ACLs hide {hidden} subtrees; see --auth");
        Ok(())
    }
}
