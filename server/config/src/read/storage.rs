use std::time::Duration;

use crate::{Problem, Storage, keys, settings::Settings, value};

pub(super) fn read(settings: &mut Settings) -> Result<Storage, Problem> {
    let data_dir = settings.get(keys::DATA_DIR, value::path)?.ok_or_else(|| {
        settings.problem(keys::DATA_DIR, "missing; add a line such as dataDir=/var/lib/zookeeper")
    })?;
    let mut storage = Storage::new(data_dir);
    settings.set(&mut storage.log_dir, keys::DATA_LOG_DIR, value::path)?;
    if settings.get(keys::AUTOCREATE, value::flag)? == Some(false) {
        let dirs = [(keys::DATA_DIR, &storage.data_dir), (keys::DATA_LOG_DIR, &storage.log_dir)];
        if let Some((key, dir)) = dirs.into_iter().find(|(_, dir)| !dir.is_dir()) {
            let message = format!("{dir:?} is not a directory and {} is off; create it", keys::AUTOCREATE);
            return Err(settings.problem(key, message));
        }
    }

    settings.set(&mut storage.purge_interval, keys::PURGE_INTERVAL, |hours| {
        Ok(value::limit(hours)?.map(|hours| Duration::from_secs(3600) * hours.get()))
    })?;
    if storage.purge_interval.is_none() {
        settings.warn(
            keys::PURGE_INTERVAL,
            "purging is off, so the disk will fill; remove the line to turn it on",
        );
    }
    if let Some(count) = settings.get(keys::RETAIN_COUNT, |count| value::at_least(0, count))? {
        let least = storage.retained_snapshots;
        storage.retained_snapshots = least.max(count as usize);
        if (count as usize) < least {
            settings.warn(keys::RETAIN_COUNT, format!("raised to {least}, the least that is kept"));
        }
    }

    storage.snapshot_after_entries = settings.get(keys::SNAP_COUNT, value::positive)?.map(u64::from);
    let kibibytes = settings.get(keys::SNAP_SIZE_LIMIT, value::limit)?.flatten();
    storage.snapshot_after_bytes = kibibytes.map(|size| u64::from(size.get()) * 1024);
    Ok(storage)
}
