//! The verbs that change znodes.

use std::{ffi::OsString, fs, os::unix::ffi::OsStringExt, path::PathBuf};

use anyhow::{Context, bail, ensure};
use serde_json::json;
use zabra_client::AclEntry;
use zabra_wire::{ANY_VERSION, CreateForm, CreateMode, List, Op, OpResult, Request, Response, Write};

use super::{
    acl::AclText,
    run::Runner,
    verbs::{Create, Reconfig, Terms},
};
use crate::{
    members::parse_roster,
    output::stat_json,
    walk::{Depth, Walk},
};

/// Well below the default of `jute.maxbuffer`.
const MAX_BATCH_BYTES: usize = 256 << 10;
const DELETE_OVERHEAD: usize = 17;

impl Runner<'_> {
    pub(super) async fn create(&self, create: &Create) -> anyhow::Result<()> {
        let (mode, form) = match (create.ttl, create.ephemeral, create.sequential) {
            _ if create.container => (CreateMode::Container, CreateForm::Container),
            (Some(millis), _, false) => (CreateMode::Ttl, CreateForm::Ttl { millis }),
            (Some(millis), _, true) => (CreateMode::TtlSequential, CreateForm::Ttl { millis }),
            (None, true, false) => (CreateMode::Ephemeral, CreateForm::Plain),
            (None, true, true) => (CreateMode::EphemeralSequential, CreateForm::Plain),
            (None, false, false) => (CreateMode::Persistent, CreateForm::Plain),
            (None, false, true) => (CreateMode::PersistentSequential, CreateForm::Plain),
        };
        let (data, acl): (_, Vec<_>) =
            (data(&create.data, &create.file)?, create.acl.0.iter().map(AclEntry::as_wire).collect());
        let (path, data, acl) = (create.path.as_bytes(), data.as_deref(), List::new(&acl));
        let op = Op::Create(zabra_wire::Create { path, data, acl, flags: mode.code(), form });
        let created = self.client.call(Request::Write(Write::Op(op))).await?.path()?;
        self.show(format!("Created {created}"), None, json!({ "path": created }))
    }

    pub(super) async fn set(
        &self,
        path: &str,
        text: &Option<OsString>,
        file: &Option<PathBuf>,
        terms: Terms,
    ) -> anyhow::Result<()> {
        let data = data(text, file)?.unwrap_or_default();
        let stat =
            self.client.call(Request::set_data(path.as_bytes(), &data, terms.version)).await?.stat()?;
        self.show("", terms.stat.then_some(&stat), json!({ "path": path, "stat": stat_json(&stat) }))
    }

    pub(super) async fn set_acl(
        &self,
        root: &str,
        acl: &AclText,
        recursive: bool,
        terms: Terms,
    ) -> anyhow::Result<()> {
        let acl: Vec<_> = acl.0.iter().map(AclEntry::as_wire).collect();
        // The new ACL may hide the subtree, so that is listed first.
        let paths = if recursive {
            self.subtree(root).await.context(root.to_owned())?
        } else {
            vec![root.to_owned()]
        };
        for path in paths {
            let write = Write::SetAcl { path: path.as_bytes(), acl: List::new(&acl), version: terms.version };
            let stat = self.client.call(Request::Write(write)).await.context(path.clone())?.stat()?;
            self.show(
                "",
                (terms.stat && path == root).then_some(&stat),
                json!({ "path": path, "stat": stat_json(&stat) }),
            )?;
        }
        Ok(())
    }

    pub(super) async fn delete_subtree(&self, root: &str, batch: usize) -> anyhow::Result<()> {
        ensure!(!["/", "/zookeeper"].contains(&root), "it cannot be deleted; name its children");
        let paths = self.subtree(root).await?;
        let longest = paths.iter().map(String::len).max().unwrap_or_default() + DELETE_OVERHEAD;
        for paths in paths.rchunks(batch.min(MAX_BATCH_BYTES / longest).max(1)) {
            let ops: Vec<_> = paths
                .iter()
                .rev()
                .map(|path| Op::Delete { path: path.as_bytes(), version: ANY_VERSION })
                .collect();
            self.multi(&ops).await?;
        }
        self.show("", None, json!({ "path": root, "deleted": paths.len() }))
    }

    pub(super) async fn reconfig(&self, change: &Reconfig) -> anyhow::Result<()> {
        let file = change
            .file
            .as_ref()
            .map(|file| fs::read_to_string(file).with_context(|| format!("cannot read {file:?}")));
        let listed =
            file.transpose()?.map(|text| parse_roster(&text).to_string().trim_end().replace('\n', ","));
        let write = Write::Reconfig(zabra_wire::Reconfig {
            joining: change.add.as_deref().map(str::as_bytes),
            leaving: change.remove.as_deref().map(str::as_bytes),
            new_members: change.members.as_deref().or(listed.as_deref()).map(str::as_bytes),
            from_config: change.version.map_or(-1, u64::cast_signed),
        });
        self.show_config(&self.client.call(Request::Write(write)).await?, change.stat, false)
    }

    /// An error names the path that failed.
    pub(super) async fn multi(&self, ops: &[Op<'_>]) -> anyhow::Result<()> {
        let answer = self.client.call(Request::Write(Write::Multi(List::new(ops)))).await?;
        let Response::Multi(results) = answer.response()? else { bail!(zabra_client::Error::Protocol) };
        for (op, result) in ops.iter().zip(results) {
            if let OpResult::Failed(code) = result {
                return Err(code).context(String::from_utf8_lossy(op.path()).into_owned());
            }
        }
        Ok(())
    }

    /// Each path before those below it.
    pub(super) async fn subtree(&self, root: &str) -> anyhow::Result<Vec<String>> {
        let (mut walk, mut paths) = (Walk::new(self.client, root, Depth::Stats), Vec::new());
        while let Some(visit) = walk.next().await? {
            ensure!(visit.znode.is_some(), "its ACL hides {}; nothing was changed", visit.path);
            paths.push(visit.path);
        }
        Ok(paths)
    }
}

fn data(text: &Option<OsString>, file: &Option<PathBuf>) -> anyhow::Result<Option<Vec<u8>>> {
    match file {
        Some(file) => fs::read(file).map(Some).with_context(|| format!("cannot read {file:?}")),
        None => Ok(text.clone().map(OsString::into_vec)),
    }
}
