//! ZooKeeper's rules for writes. In each, the order of the checks is that of Apache's errors.
//!
//! A write makes all its checks before its first change. If it is given a buffer, it appends the
//! body of its reply.

mod create;
mod multi;
mod roster;

use zabra_base::{WallTime, Zxid};
use zabra_wire::{ANY_VERSION, Acl, ErrorCode, List, Op, Perms, Record, SessionId, path};

use crate::{Caller, ChangeKind, Changes, Totals, Tree, acl, collections::Slot, quota::Account};

/// The application of one entry.
pub(crate) struct Txn<'a> {
    pub tree: &'a mut Tree,
    pub changes: &'a mut Changes,
    pub zxid: Zxid,
    pub time: WallTime,
    pub session: SessionId,
    pub caller: Caller<'a>,
}

type Body<'a> = Option<&'a mut Vec<u8>>;

impl Txn<'_> {
    #[inline]
    pub fn run(&mut self, op: Op<'_>, body: Body<'_>) -> Result<(), ErrorCode> {
        match op {
            Op::Create(create) => self.create(create, body),
            Op::Delete { path, version } => self.delete(path, version),
            Op::SetData { path, data, version } => self.set_data(path, data, version, body),
            Op::Check { path, version } => {
                let slot = self.find_valid(path, Perms::READ)?;
                check_version(self.tree.store.get(slot).meta().version, version)
            }
        }
    }

    fn delete(&mut self, path: &[u8], version: i32) -> Result<(), ErrorCode> {
        let (parent_path, _) = split(path)?;
        let store = &self.tree.store;
        let found = store.find(path);
        if found.is_ok_and(|slot| self.tree.system.include(slot)) {
            return Err(ErrorCode::BadArguments);
        }
        let parent = found.map(|slot| store.get(slot).parent).or_else(|_| store.find(parent_path))?;
        store.acl(parent).check(self.caller, Perms::DELETE)?;
        let slot = found?;
        check_version(store.get(slot).meta().version, version)?;
        if store.has_children(slot) {
            return Err(ErrorCode::NotEmpty);
        }
        self.remove(slot, path);
        Ok(())
    }

    /// Deletes a childless znode, whoever asks.
    pub fn remove(&mut self, slot: Slot, path: &[u8]) {
        self.record(ChangeKind::Deleted, slot, path);
        let store = &mut self.tree.store;
        let (parent, totals) = (store.get(slot).parent, store.totals(slot));
        store.remove(slot);
        store.update(parent, |parent| parent.pzxid = self.zxid);
        self.charge(self.account(path), -totals);
    }

    fn set_data(
        &mut self,
        path: &[u8],
        data: Option<&[u8]>,
        version: i32,
        body: Body<'_>,
    ) -> Result<(), ErrorCode> {
        let slot = self.find_valid(path, Perms::WRITE)?;
        let znode = self.tree.store.get(slot);
        let (present, growth) =
            (znode.meta().version, Totals::of_growth(znode.data_len(), data.map_or(0, <[u8]>::len)));
        let account = self.check_quota(path, growth)?;
        check_version(present, version)?;

        self.write_data(slot, path, data, next_version(present));
        self.put_stat(slot, body);
        self.charge(account, growth);
        Ok(())
    }

    fn write_data(&mut self, slot: Slot, path: &[u8], data: Option<&[u8]>, version: i32) {
        self.tree.store.set_data(slot, data);
        self.tree
            .store
            .update(slot, |meta| (meta.version, meta.mzxid, meta.mtime) = (version, self.zxid, self.time));
        self.record(ChangeKind::DataChanged, slot, path);
    }

    pub fn set_acl(
        &mut self,
        path: &[u8],
        acl: List<'_, Acl<'_>>,
        version: i32,
        body: Body<'_>,
    ) -> Result<(), ErrorCode> {
        check_path(path)?;
        let acl = acl::normalize(acl, self.caller)?;
        let slot = self.find(path, Perms::ADMIN)?;
        check_version(self.tree.store.get(slot).meta().aversion, version)?;

        self.tree.store.set_acl(slot, &acl);
        self.tree.store.update(slot, |meta| meta.aversion = next_version(meta.aversion));
        self.record(ChangeKind::AclChanged, slot, path);
        self.put_stat(slot, body);
        Ok(())
    }

    fn find(&self, path: &[u8], perms: Perms) -> Result<Slot, ErrorCode> {
        self.tree.find_allowed(path, self.caller, perms)
    }

    /// A path that leads to a znode is valid, so only the others need checking.
    fn find_valid(&self, path: &[u8], perms: Perms) -> Result<Slot, ErrorCode> {
        let found = self.find(path, perms);
        if found.is_err() || path.is_empty() {
            check_path(path)?;
        }
        found
    }

    fn account(&self, path: &[u8]) -> Option<Account> {
        Account::of(&self.tree.store, self.tree.system.quota, path)
    }

    /// Returns the account to charge once the change is made.
    fn check_quota(&mut self, path: &[u8], change: Totals) -> Result<Option<Account>, ErrorCode> {
        let account = self.account(path);
        if let Some(account) = account.filter(|_| self.caller.policy().enforce_quota) {
            self.changes.over_soft_quota |= account.check(&self.tree.store, change)?;
        }
        Ok(account)
    }

    fn charge(&mut self, account: Option<Account>, change: Totals) {
        if let Some(account) = account {
            account.charge(&mut self.tree.store, change);
        }
    }

    fn record(&mut self, kind: ChangeKind, slot: Slot, path: &[u8]) {
        self.changes.push(&self.tree.store, self.zxid, kind, slot, path);
    }

    fn put_stat(&self, slot: Slot, body: Body<'_>) {
        if let Some(body) = body {
            self.tree.store.stat(slot).put(body);
        }
    }
}

fn check_path(path: &[u8]) -> Result<(), ErrorCode> {
    path::validate(path).map_err(|_| ErrorCode::BadArguments)
}

/// The parent's path and the name. Create and delete check no more than this before they look.
fn split(path: &[u8]) -> Result<(&[u8], &[u8]), ErrorCode> {
    path::split(path).filter(|_| !path.contains(&0)).ok_or(ErrorCode::BadArguments)
}

fn check_version(present: i32, expected: i32) -> Result<(), ErrorCode> {
    if expected == ANY_VERSION || expected == present { Ok(()) } else { Err(ErrorCode::BadVersion) }
}

/// Wraps, and skips the value that a client could not ask for.
fn next_version(version: i32) -> i32 {
    Some(version.wrapping_add(1)).filter(|next| *next != ANY_VERSION).unwrap_or(0)
}
