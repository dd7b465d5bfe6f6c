use std::{borrow::Cow, io::Write};

use zabra_wire::{Create, CreateForm, CreateMode, ErrorCode, Perms, Record, path};

use super::{Body, Txn, check_path, split};
use crate::{ChangeKind, Lifetime, Meta, Totals, acl, quota};

const MAX_TTL_MS: i64 = (1 << 40) - 1;

impl Txn<'_> {
    pub(super) fn create(&mut self, create: Create<'_>, mut body: Body<'_>) -> Result<(), ErrorCode> {
        let mode = create.mode().ok_or(ErrorCode::BadArguments)?;
        let lifetime = self.lifetime(create.form, mode)?;
        let (parent_path, _) = split(create.path)?;
        let acl = acl::normalize(create.acl, self.caller)?;
        let parent = self.find(parent_path, Perms::CREATE)?;

        let Meta { counter, lifetime: parent_lifetime, .. } = self.tree.store.get(parent).meta();
        let path = if mode.is_sequential() {
            with_suffix(create.path, counter).into()
        } else {
            Cow::from(create.path)
        };
        check_path(&path)?;
        let name = &path[parent_path.len() + 1..];
        if *path == *path::ROOT || self.tree.store.child(parent, name).is_some() {
            return Err(ErrorCode::NodeExists);
        }
        if matches!(parent_lifetime, Lifetime::Ephemeral(_)) {
            return Err(ErrorCode::NoChildrenForEphemerals);
        }
        let totals = Totals::of_one(create.data.map_or(0, <[u8]>::len));
        let account = self.check_quota(&path, totals)?;

        let store = &mut self.tree.store;
        let slot =
            store.insert(parent, name, create.data, &acl, Meta::created(self.zxid, self.time, lifetime));
        store.update(parent, |parent| (parent.pzxid, parent.counter) = (self.zxid, counter.wrapping_add(1)));
        self.record(ChangeKind::Created(mode), slot, &path);
        if let Some(body) = &mut body {
            (&*path).put(body);
        }
        self.put_stat(slot, body.filter(|_| create.form != CreateForm::Plain));
        quota::start_counting(&mut self.tree.store, slot, &path);
        self.charge(account, totals);
        Ok(())
    }

    fn lifetime(&self, form: CreateForm, mode: CreateMode) -> Result<Lifetime, ErrorCode> {
        match (form, mode.has_ttl()) {
            (_, true) if !self.caller.policy().extended_types => Err(ErrorCode::Unimplemented),
            (CreateForm::Ttl { millis: millis @ 1..=MAX_TTL_MS }, true) => {
                Ok(Lifetime::Ttl { millis: millis as u64 })
            }
            (_, true) | (CreateForm::Ttl { millis: 0.. }, false) => Err(ErrorCode::BadArguments),
            (CreateForm::Container, false) => Ok(Lifetime::Container),
            _ if mode.is_ephemeral() => Ok(Lifetime::Ephemeral(self.session)),
            _ => Ok(Lifetime::Persistent),
        }
    }
}

fn with_suffix(prefix: &[u8], counter: i32) -> Vec<u8> {
    let mut path = Vec::with_capacity(prefix.len() + "-2147483648".len());
    path.extend_from_slice(prefix);
    write!(path, "{counter:010}").expect("a vector takes any write");
    path
}
