//! The process and its host.

use std::{
    env, fs,
    path::Path,
    time::{Duration, UNIX_EPOCH},
};

use rustix::process::{Resource, getrlimit};

use crate::text::date;

const UNKNOWN: &str = "<NA>";

/// Begins with the release of ZooKeeper that Zabra stands in for, since clients choose features by it.
pub fn version() -> String {
    let built = UNIX_EPOCH + Duration::from_secs(env!("ZABRA_BUILD_TIME").parse().unwrap_or_default());
    format!("3.9.5-zabra-{}, built on {}", env!("CARGO_PKG_VERSION"), date(built, "%Y-%m-%d %H:%M UTC"))
}

pub fn properties() -> [(&'static str, String); 9] {
    let system = rustix::system::uname();
    let variable = |name| env::var(name).unwrap_or_else(|_| UNKNOWN.into());
    [
        ("zookeeper.version", version()),
        ("zabra.version", env!("CARGO_PKG_VERSION").into()),
        ("host.name", system.nodename().to_string_lossy().into()),
        ("os.name", system.sysname().to_string_lossy().into()),
        ("os.arch", system.machine().to_string_lossy().into()),
        ("os.version", system.release().to_string_lossy().into()),
        ("user.name", variable("USER")),
        ("user.home", variable("HOME")),
        ("user.dir", env::current_dir().map_or_else(|_| UNKNOWN.into(), |dir| dir.display().to_string())),
    ]
}

pub fn open_files() -> Option<u64> {
    fs::read_dir("/proc/self/fd").ok().map(|entries| entries.count() as u64)
}

pub fn max_open_files() -> Option<u64> {
    getrlimit(Resource::Nofile).current
}

/// The bytes of a file system.
pub struct Space {
    /// Without what is reserved for root.
    pub free: u64,
    pub size: u64,
}

pub fn space(dir: &Path) -> Option<Space> {
    let system = rustix::fs::statvfs(dir).ok()?;
    let bytes = |blocks: u64| blocks.saturating_mul(system.f_frsize);
    Some(Space { free: bytes(system.f_bavail), size: bytes(system.f_blocks) })
}
