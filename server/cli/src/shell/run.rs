//! Carries out a verb.

use std::io::{self, IsTerminal, Write as _};

use anyhow::{Context, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use zabra_client::{Answer, Client};
use zabra_wire::{Read, Request, Stat, WatchRequest};

use super::{
    acl,
    verbs::{Get, Look, OnePath, Verb, WatchMode},
};
use crate::{
    members::{CONFIG_PATH, parse_roster},
    output::{joined, say, say_json, stat_json, time, znode_json},
    target::on_host,
    walk::{Depth, Walk},
};

pub struct Runner<'a> {
    pub client: &'a Client,
    pub as_json: bool,
}

impl Runner<'_> {
    pub async fn run(&self, verb: &Verb) -> anyhow::Result<()> {
        match verb {
            Verb::Ls { look, recursive: false, path } => self.ls(path, *look).await.context(path.clone()),
            Verb::Ls { look, recursive: true, path } => {
                self.ls_subtree(path, look.watch).await.context(path.clone())
            }
            Verb::Get(get) => self.get(get).await.context(get.path.clone()),
            Verb::Stat { watch, path } => {
                let stat = self.client.stat(path, *watch).await.context(path.clone())?;
                self.show("", Some(&stat), json!({ "path": path, "stat": stat_json(&stat) }))
            }
            Verb::Create(create) => self.create(create).await.context(create.path.clone()),
            Verb::Set { terms, path, data, file } => {
                self.set(path, data, file, *terms).await.context(path.clone())
            }
            Verb::Delete { version, path } => {
                self.quietly(Request::delete(path.as_bytes(), *version), path).await
            }
            Verb::Deleteall { path, batch } => self.delete_subtree(path, *batch).await.context(path.clone()),
            Verb::GetAcl { stat: with_stat, path } => {
                let answer = self.client.acl(path).await.context(path.clone())?;
                let (entries, stat) = (answer.acl()?, answer.stat()?);
                let json = json!({ "path": path, "acl": acl::to_json(&entries), "stat": stat_json(&stat) });
                self.show(acl::to_text(&entries), with_stat.then_some(&stat), json)
            }
            Verb::SetAcl { terms, recursive, path, acl } => self.set_acl(path, acl, *recursive, *terms).await,
            Verb::GetAllChildrenNumber(OnePath { path }) => {
                let read = Request::Read(Read::GetAllChildrenNumber { path: path.as_bytes() });
                let count = self.client.call(read).await.context(path.clone())?.number()?;
                self.show(count.to_string(), None, json!({ "path": path, "descendants": count }))
            }
            Verb::GetEphemerals { prefix } => {
                let read = Request::Read(Read::GetEphemerals { prefix: prefix.as_bytes() });
                let paths = self.client.call(read).await?.names()?;
                self.show(format!("[{}]", paths.join(", ")), None, json!({ "ephemerals": paths }))
            }
            Verb::Sync(OnePath { path }) => {
                self.client.call(Request::Sync { path: path.as_bytes() }).await.context(path.clone())?;
                self.show("Sync is OK", None, json!({ "path": path }))
            }
            Verb::AddWatch { mode, path } => {
                let recursive = *mode == WatchMode::PersistentRecursive;
                self.quietly(Request::Watch(WatchRequest::Add { path: path.as_bytes(), recursive }), path)
                    .await
            }
            Verb::Setquota { limits, path } => self.set_quota(path, limits).await.context(path.clone()),
            Verb::Listquota(OnePath { path }) => self.list_quota(path).await.context(path.clone()),
            Verb::Delquota { which, path } => self.delete_quota(path, which).await.context(path.clone()),
            Verb::Config { look, clients } => {
                self.show_config(&self.client.get(CONFIG_PATH, look.watch).await?, look.stat, *clients)
            }
            Verb::Reconfig(reconfig) => self.reconfig(reconfig).await,
            Verb::Whoami => {
                let identities = self.client.call(Request::Read(Read::WhoAmI)).await?.identities()?;
                let lines = identities.iter().map(|(scheme, user)| format!("{scheme}: {user}"));
                let json = identities.iter().map(|(scheme, user)| json!({ "scheme": scheme, "user": user }));
                self.show(format!("Auth scheme: User\n{}", joined(lines, "\n")), None, json.collect())
            }
        }
    }

    /// Makes a request whose success needs no words.
    pub async fn quietly(&self, request: Request<'_>, path: &str) -> anyhow::Result<()> {
        self.client.call(request).await.context(path.to_owned())?;
        self.show("", None, json!({ "path": path }))
    }

    pub(super) fn show(
        &self,
        text: impl AsRef<[u8]>,
        stat: Option<&Stat>,
        json: Value,
    ) -> anyhow::Result<()> {
        if self.as_json {
            return Ok(say_json(&json)?);
        }
        if !text.as_ref().is_empty() {
            say(text)?;
        }
        Ok(stat.map(stat_text).into_iter().try_for_each(say)?)
    }

    pub(super) fn show_config(
        &self,
        answer: &Answer,
        with_stat: bool,
        only_clients: bool,
    ) -> anyhow::Result<()> {
        let (data, stat) = (answer.data()?, answer.stat()?);
        let mut text = String::from_utf8_lossy(data.unwrap_or_default()).into_owned();
        if only_clients {
            let servers = parse_roster(&text).0.into_values();
            let clients = servers.filter_map(|server| Some(on_host(server.client?, &server.host)));
            let version = text.lines().find_map(|line| line.strip_prefix("version=")).unwrap_or_default();
            text = format!("{version} {}", joined(clients, ","));
        }
        self.show(text, with_stat.then_some(&stat), znode_json(CONFIG_PATH, data, &stat))
    }

    async fn ls(&self, path: &str, look: Look) -> anyhow::Result<()> {
        let children = self.client.children(path, look.watch).await?;
        let json = json!({ "path": path, "children": children.names, "stat": stat_json(&children.stat) });
        self.show(format!("[{}]", children.names.join(", ")), look.stat.then_some(&children.stat), json)
    }

    async fn ls_subtree(&self, root: &str, watch: bool) -> anyhow::Result<()> {
        let mut walk = Walk::new(self.client, root, if watch { Depth::WatchedStats } else { Depth::Stats });
        let mut hidden = 0;
        while let Some(visit) = walk.next().await? {
            hidden += usize::from(visit.znode.is_none());
            self.show(&visit.path, None, json!({ "path": visit.path }))?;
        }
        ensure!(hidden == 0, "the list is incomplete: ACLs hide {hidden} subtrees");
        Ok(())
    }

    async fn get(&self, get: &Get) -> anyhow::Result<()> {
        ensure!(!get.raw || !io::stdout().is_terminal(), "--raw does not write to a terminal; redirect it");
        let answer = self.client.get(&get.path, get.look.watch).await?;
        let (data, stat) = (answer.data()?, answer.stat()?);
        let text = match data {
            _ if get.raw => {
                return Ok(io::stdout()
                    .write_all(data.unwrap_or_default())
                    .and_then(|()| io::stdout().flush())?);
            }
            None => b"null".into(),
            Some(data) if get.base64 => BASE64_STANDARD.encode(data).into_bytes(),
            Some(data) if get.hex => hex::encode(data).into_bytes(),
            Some(data) => data.to_vec(),
        };
        self.show(text, get.look.stat.then_some(&stat), znode_json(&get.path, data, &stat))
    }
}

/// With zkCli's names.
fn stat_text(stat: &Stat) -> String {
    let Stat {
        czxid,
        mzxid,
        pzxid,
        version,
        cversion,
        aversion,
        ephemeral_owner,
        data_length,
        num_children,
        ..
    } = stat;
    let (ctime, mtime) = (time(stat.ctime), time(stat.mtime));
    format!(
        "cZxid = {czxid}\nctime = {ctime}\nmZxid = {mzxid}\nmtime = {mtime}\npZxid = {pzxid}\ncversion = {cversion}\n\
         dataVersion = {version}\naclVersion = {aversion}\nephemeralOwner = {ephemeral_owner}\n\
         dataLength = {data_length}\nnumChildren = {num_children}"
    )
}
