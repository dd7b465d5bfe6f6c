//! Groupings that the four-letter words and the AdminServer share.

use std::{
    collections::BTreeMap,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use zabra_wire::SessionId;

use crate::{Monitor, Session, text::unix_millis};

impl Monitor {
    pub(crate) fn watched_paths(&self) -> BTreeMap<SessionId, Vec<String>> {
        let watchers = self.member.watchers().into_iter();
        group(watchers.flat_map(|it| it.paths.into_iter().map(move |path| (it.session, path))))
    }

    pub(crate) fn watching_sessions(&self) -> BTreeMap<String, Vec<SessionId>> {
        let watchers = self.member.watchers().into_iter();
        group(watchers.flat_map(|it| it.paths.into_iter().map(move |path| (path, it.session))))
    }
}

pub fn ephemerals(sessions: &[Session]) -> impl Iterator<Item = (SessionId, &[String])> {
    sessions.iter().filter(|it| !it.ephemerals.is_empty()).map(|it| (it.id, &it.ephemerals[..]))
}

pub fn sessions_by_expiry(sessions: &[Session]) -> BTreeMap<SystemTime, Vec<SessionId>> {
    by_expiry(sessions.iter().filter_map(|session| Some((session.expires_in?, session.id))))
}

/// Groups items by the second in which their time runs out.
pub fn by_expiry<T>(items: impl Iterator<Item = (Duration, T)>) -> BTreeMap<SystemTime, Vec<T>> {
    let now = SystemTime::now();
    group(items.map(|(left, item)| (UNIX_EPOCH + Duration::from_secs(unix_millis(now + left) / 1000), item)))
}

fn group<K: Ord, V>(pairs: impl Iterator<Item = (K, V)>) -> BTreeMap<K, Vec<V>> {
    let mut groups = BTreeMap::<K, Vec<V>>::new();
    pairs.for_each(|(key, value)| groups.entry(key).or_default().push(value));
    groups
}
