//! The watches that a client holds, and what it may expect of them.

use std::collections::BTreeMap;

use zabra_base::Zxid;
use zabra_wire::{List, Notification, Request, SetWatches, WatchRequest, Xid};

use crate::{
    oracle::Oracle,
    violation::{Checked, ensure, fail},
};

/// The root has a watch on its children, and any other znode one on its data.
pub const ROOT: &[u8] = b"/";

/// For each watched path, the zxid of the reply that set the watch.
#[derive(Default)]
pub struct Watches(BTreeMap<&'static [u8], Zxid>);

impl Watches {
    pub fn add(&mut self, path: &'static [u8], zxid: Zxid) {
        self.0.insert(path, zxid);
    }

    /// Appends the `setWatches` for a new connection, unless there are no watches.
    pub fn restore(&self, oracle: &Oracle, last_seen: Zxid, out: &mut Vec<u8>) -> bool {
        let (mut data, mut exist, mut children) = (Vec::new(), Vec::new(), Vec::new());
        for (&path, &since) in &self.0 {
            match oracle.stat_at(path, since) {
                _ if path == ROOT => children.push(path),
                Some(_) => data.push(path),
                None => exist.push(path),
            }
        }
        let set = SetWatches {
            relative_zxid: last_seen.to_bits().cast_signed(),
            data: List::new(&data),
            exist: List::new(&exist),
            children: List::new(&children),
            ..SetWatches::default()
        };
        if !self.0.is_empty() {
            Request::Watch(WatchRequest::Set(set)).encode(Xid::SET_WATCHES, out);
        }
        !self.0.is_empty()
    }

    /// As in ZooKeeper, a znode that came and went while the client was away goes unnoticed.
    pub fn on_restored(&mut self, oracle: &Oracle, zxid: Zxid) {
        for (path, since) in &mut self.0 {
            if oracle.stat_at(path, *since).is_none() && oracle.stat_at(path, zxid).is_none() {
                *since = zxid;
            }
        }
    }

    pub fn on_event(&mut self, oracle: &Oracle, event: Notification<'_>) -> Checked {
        let path = event.path.escape_ascii();
        let Some(since) = self.0.remove(event.path) else { fail!(Watches, "{path} has no watch") };
        let change = oracle.first_change_after(event.path, since);
        let is_due = change.is_some() && (event.zxid.is_none() || event.zxid == change);
        ensure!(is_due, Watches, "{path} fired at {:?}, but next changed at {change:?}", event.zxid);
        Ok(())
    }

    /// For a reply that shows the tree at `zxid`.
    pub fn check_none_is_late(&self, oracle: &Oracle, zxid: Zxid) -> Checked {
        for (path, &since) in &self.0 {
            let change = oracle.first_change_after(path, since).filter(|&change| change <= zxid);
            ensure!(change.is_none(), Watches, "{zxid:?} came before the event for {}", path.escape_ascii());
        }
        Ok(())
    }
}
