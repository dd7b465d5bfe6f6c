//! Quotas, which a client keeps in znodes under `/zookeeper/quota`.

use std::fmt;

use anyhow::{Context, bail, ensure};
use serde_json::json;
use zabra_wire::{ANY_VERSION, Create, CreateMode, ErrorCode, Op, Request};

use super::{
    run::Runner,
    verbs::{Limits, WhichLimits},
};

const ROOT: &str = "/zookeeper/quota";
const LIMITS: &str = "zookeeper_limits";
const STATS: &str = "zookeeper_stats";
const KEYS: [&str; 4] = ["count", "bytes", "countHardLimit", "byteHardLimit"];

/// In the order of [`KEYS`].
#[derive(Clone, Copy, Default)]
struct Figures([Option<u64>; 4]);

impl Figures {
    fn parse(text: &str) -> Self {
        let value = |key| text.split([',', ';']).find_map(|pair| pair.strip_prefix(key)?.strip_prefix('='));
        Self(KEYS.map(|key| value(key)?.trim_end_matches('=').parse().ok()))
    }

    fn to_json(self) -> serde_json::Value {
        KEYS.into_iter().zip(self.0).filter_map(|(key, value)| Some((key, value?))).collect()
    }
}

impl fmt::Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [count, bytes, hard_count, hard_bytes] = self.0.map(|value| value.map_or(-1, i128::from));
        write!(f, "count={count},bytes={bytes}")?;
        if hard_count.max(hard_bytes) >= 0 {
            write!(f, "=;byteHardLimit={hard_bytes};countHardLimit={hard_count}")?;
        }
        Ok(())
    }
}

impl Runner<'_> {
    pub(super) async fn set_quota(&self, path: &str, limits: &Limits) -> anyhow::Result<()> {
        ensure!(path != "/" && !format!("{path}/").starts_with("/zookeeper/"), "it cannot have a quota");
        self.client.stat(path, false).await?;
        let wanted = [limits.count, limits.bytes, limits.hard_count, limits.hard_bytes];
        if let Some((old, version)) = self.figures(path, LIMITS).await? {
            return self
                .store_limits(path, std::array::from_fn(|index| wanted[index].or(old.0[index])), version)
                .await;
        }
        let existing = self.subtree(ROOT).await?;
        let is_below =
            |inner: &str, outer: &str| inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with('/'));
        let mut limited =
            existing.iter().filter_map(|it| it.strip_prefix(ROOT)?.strip_suffix(LIMITS)?.strip_suffix('/'));
        if let Some(other) = limited.find(|other| is_below(other, path) || is_below(path, other)) {
            bail!("{other} has a quota, and quotas cannot nest");
        }
        let mut znodes: Vec<_> =
            mirrors(path).filter(|it| !existing.contains(it)).map(|it| (it, String::new())).collect();
        znodes.push((format!("{ROOT}{path}/{LIMITS}"), Figures(wanted).to_string()));
        znodes.push((format!("{ROOT}{path}/{STATS}"), "count=0,bytes=0".into()));
        let ops = znodes.iter().map(|(path, data)| {
            Op::Create(Create::new(path.as_bytes(), data.as_bytes(), CreateMode::Persistent))
        });
        self.multi(&ops.collect::<Vec<_>>()).await?;
        self.show("", None, json!({ "path": path, "limits": Figures(wanted).to_json() }))
    }

    pub(super) async fn list_quota(&self, path: &str) -> anyhow::Result<()> {
        let (limits, _) = self.figures(path, LIMITS).await?.context("it has no quota")?;
        let (used, _) = self.figures(path, STATS).await?.unwrap_or_default();
        let text = format!("Output quota for {path} {limits}\nOutput stat for {path} {used}");
        self.show(text, None, json!({ "path": path, "limits": limits.to_json(), "used": used.to_json() }))
    }

    pub(super) async fn delete_quota(&self, path: &str, which: &WhichLimits) -> anyhow::Result<()> {
        let (old, version) = self.figures(path, LIMITS).await?.context("it has no quota")?;
        let dropped = [which.count, which.bytes, which.hard_count, which.hard_bytes];
        if dropped.contains(&true) {
            return self
                .store_limits(
                    path,
                    std::array::from_fn(|index| old.0[index].filter(|_| !dropped[index])),
                    version,
                )
                .await;
        }
        let own = [LIMITS, STATS].map(|name| format!("{ROOT}{path}/{name}"));
        for znode in own.into_iter().chain(mirrors(path).rev()) {
            match self.client.call(Request::delete(znode.as_bytes(), ANY_VERSION)).await {
                Err(error) if !matches!(error.code(), Some(ErrorCode::NotEmpty | ErrorCode::NoNode)) => {
                    bail!(error)
                }
                _ => {}
            }
        }
        self.show("", None, json!({ "path": path }))
    }

    async fn store_limits(&self, path: &str, limits: [Option<u64>; 4], version: i32) -> anyhow::Result<()> {
        let (znode, text) = (format!("{ROOT}{path}/{LIMITS}"), Figures(limits).to_string());
        self.client.call(Request::set_data(znode.as_bytes(), text.as_bytes(), version)).await?;
        self.show("", None, json!({ "path": path, "limits": Figures(limits).to_json() }))
    }

    /// With the version of their znode.
    async fn figures(&self, path: &str, name: &str) -> zabra_client::Result<Option<(Figures, i32)>> {
        match self.client.get(&format!("{ROOT}{}/{name}", path.trim_end_matches('/')), false).await {
            Err(error) if error.code() == Some(ErrorCode::NoNode) => Ok(None),
            answer => {
                let answer = answer?;
                let text = String::from_utf8_lossy(answer.data()?.unwrap_or_default());
                Ok(Some((Figures::parse(&text), answer.stat()?.version)))
            }
        }
    }
}

/// The znodes that stand for the ancestors of `path`, and for itself.
fn mirrors(path: &str) -> impl DoubleEndedIterator<Item = String> {
    let ends = path.match_indices('/').map(|(index, _)| index).filter(|&index| index > 0).chain([path.len()]);
    ends.map(move |end| format!("{ROOT}{}", &path[..end]))
}
