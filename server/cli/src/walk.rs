//! Visits a subtree in order, with many requests in flight and without holding it in memory.

use futures::{
    StreamExt,
    stream::{self, LocalBoxStream},
};
use zabra_client::{Answer, Client, Result};
use zabra_wire::{ErrorCode, Stat};

const LOOK_AHEAD: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    Stats,
    /// Sets a watch on each list of children.
    WatchedStats,
    DataAndAcls,
}

pub struct Visit {
    pub path: String,
    /// How far below the start it is.
    pub level: usize,
    /// Absent if its ACL hides it, and with it all that is below.
    pub znode: Option<Znode>,
}

pub struct Znode {
    pub stat: Stat,
    /// The answers to getData and getACL.
    pub details: Option<(Answer, Answer)>,
}

type Fetched = Result<(Znode, Vec<String>)>;

/// It is no snapshot: znodes that come and go meanwhile may or may not be visited.
pub struct Walk<'a> {
    client: &'a Client,
    depth: Depth,
    levels: Vec<LocalBoxStream<'a, (String, Fetched)>>,
}

impl<'a> Walk<'a> {
    pub fn new(client: &'a Client, root: &str, depth: Depth) -> Self {
        let mut walk = Self { client, depth, levels: Vec::new() };
        walk.descend([root.to_owned()].into_iter());
        walk
    }

    /// Each znode comes before its children, and those in the order of their names.
    pub async fn next(&mut self) -> Result<Option<Visit>> {
        while let Some(siblings) = self.levels.last_mut() {
            let Some((path, fetched)) = siblings.next().await else {
                self.levels.pop();
                continue;
            };
            let level = self.levels.len() - 1;
            match fetched {
                Ok((znode, names)) => {
                    let parent = path.clone();
                    self.descend(names.into_iter().map(move |name| child(&parent, &name)));
                    return Ok(Some(Visit { path, level, znode: Some(znode) }));
                }
                Err(error) => match error.code().filter(|_| level > 0) {
                    Some(ErrorCode::NoNode) => {}
                    Some(ErrorCode::NoAuth) => return Ok(Some(Visit { path, level, znode: None })),
                    _ => return Err(error),
                },
            }
        }
        Ok(None)
    }

    fn descend(&mut self, paths: impl Iterator<Item = String> + 'a) {
        let (client, depth) = (self.client, self.depth);
        let fetches = stream::iter(paths).map(move |path| async move {
            let fetched = fetch(client, &path, depth).await;
            (path, fetched)
        });
        self.levels.push(fetches.buffered(LOOK_AHEAD).boxed_local());
    }
}

pub fn child(parent: &str, name: &str) -> String {
    format!("{}/{name}", parent.trim_end_matches('/'))
}

async fn fetch(client: &Client, path: &str, depth: Depth) -> Fetched {
    let children = client.children(path, depth == Depth::WatchedStats);
    if depth != Depth::DataAndAcls {
        return children.await.map(|it| (Znode { stat: it.stat, details: None }, it.names));
    }
    let (children, data, acl) = futures::try_join!(children, client.get(path, false), client.acl(path))?;
    Ok((Znode { stat: data.stat()?, details: Some((data, acl)) }, children.names))
}
