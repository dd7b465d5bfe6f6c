//! The requests that are about watches alone.

use zabra_base::Zxid;
use zabra_wire::{ErrorCode, EventType, Notification, Reply, SetWatches, WatchKind, WatchRequest, Xid};

use super::{Kinds, Watches};
use crate::Tree;

impl<W: Copy + Ord> Watches<W> {
    /// Appends the reply frame, after the notifications that a setWatches finds to be due.
    pub fn serve(&mut self, watcher: W, xid: Xid, request: WatchRequest<'_>, tree: &Tree, out: &mut Vec<u8>) {
        let reply = Reply { xid, zxid: tree.zxid() };
        match request {
            WatchRequest::Add { path, recursive } => {
                self.add(watcher, if recursive { WatchKind::Recursive } else { WatchKind::Persistent }, path);
                reply.ok(0_i32, out);
            }
            WatchRequest::Check { path, selector } | WatchRequest::Remove { path, selector } => {
                let kinds = Kinds::selected_by(selector);
                let is_held = |slot: &_| {
                    self.paths[*slot].watchers.get(&watcher).is_some_and(|held| held.intersects(kinds))
                };
                let Some(slot) = self.find(path).filter(is_held) else {
                    return reply.error(ErrorCode::NoWatcher, out);
                };
                if matches!(request, WatchRequest::Remove { .. }) {
                    self.remove(watcher, kinds, slot);
                }
                reply.ok((), out);
            }
            WatchRequest::Set(set) => {
                self.catch_up(watcher, set, tree, out);
                reply.ok((), out);
            }
        }
    }

    /// Sets each watch, unless it is a one-shot watch that would have fired while the client was away.
    fn catch_up(&mut self, watcher: W, set: SetWatches<'_>, tree: &Tree, out: &mut Vec<u8>) {
        let meta = |path| tree.store.find(path).ok().map(|slot| tree.store.get(slot).meta());
        let missed_since = |changed: Option<Zxid>, event| match changed {
            Some(zxid) => (zxid.to_bits() as i64 > set.relative_zxid).then_some(event),
            None => Some(EventType::Deleted),
        };
        let mut restore = |kind, path, missed| match missed {
            Some(event) => Notification { zxid: None, event, path }.encode(out),
            None => self.add(watcher, kind, path),
        };
        for path in set.data {
            restore(
                WatchKind::Data,
                path,
                missed_since(meta(path).map(|meta| meta.mzxid), EventType::DataChanged),
            );
        }
        for path in set.exist {
            restore(WatchKind::Data, path, meta(path).map(|_| EventType::Created));
        }
        for path in set.children {
            let missed = missed_since(meta(path).map(|meta| meta.pzxid), EventType::ChildrenChanged);
            restore(WatchKind::Children, path, missed);
        }
        set.persistent.iter().for_each(|path| restore(WatchKind::Persistent, path, None));
        set.recursive.iter().for_each(|path| restore(WatchKind::Recursive, path, None));
    }
}
