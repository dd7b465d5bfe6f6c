//! Files as people write them, and what they must mean.

mod ensemble;
mod security;
mod settings;
mod syntax;

use std::{fs, path::PathBuf};

use tempfile::TempDir;
use zabra_config::{Config, Environment, Loaded, Problem, load};

const THREE_SERVERS: &str =
    "server.1=a:2888:3888;2181\nserver.2=b:2888:3888;2182\nserver.3=c:2888:3888;2183\n";

/// A directory that serves as dataDir and holds zoo.cfg.
struct Site {
    dir: TempDir,
    environment: Environment,
}

impl Site {
    fn new() -> Self {
        Self { dir: TempDir::new().unwrap(), environment: Environment::default() }
    }

    fn with_myid(myid: &str) -> Self {
        let site = Self::new();
        site.write("myid", myid);
        site
    }

    fn with_flags(flags: &str) -> Self {
        Self {
            environment: Environment { jvm_flags: Some(flags.to_owned()), ..Environment::default() },
            ..Self::new()
        }
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.dir.path().join(name);
        fs::write(&path, content).unwrap();
        path
    }

    fn load_bytes(&self, bytes: impl AsRef<[u8]>) -> Result<Loaded, Problem> {
        load(&self.write("zoo.cfg", bytes), &self.environment)
    }

    /// Loads `lines`, followed by a dataDir line.
    fn load(&self, lines: &str) -> Result<Loaded, Problem> {
        self.load_bytes(format!("{lines}\ndataDir={}\n", self.dir.path().display()))
    }

    /// Loads `lines`, which must give no warning.
    #[track_caller]
    fn config(&self, lines: &str) -> Config {
        let loaded = self.load(lines).unwrap();
        assert_eq!(loaded.warnings, []);
        loaded.config
    }

    #[track_caller]
    fn error(&self, lines: &str) -> String {
        self.show(&self.load(lines).unwrap_err())
    }

    #[track_caller]
    fn warnings(&self, lines: &str) -> Vec<String> {
        self.load(lines).unwrap().warnings.iter().map(|warning| self.show(warning)).collect()
    }

    fn show(&self, problem: &Problem) -> String {
        problem.to_string().replace(&format!("{}/", self.dir.path().display()), "")
    }
}

/// `lines`, followed by what a standalone member needs.
fn alone(lines: &str) -> String {
    format!("{lines}\nclientPort=2181")
}

#[test]
fn the_manual_names_every_key() {
    let manual = include_str!("../../../../docs/configuration.md");
    for (name, _) in zabra_config::keys::TABLE {
        assert!(manual.contains(&format!("`{name}`")), "docs/configuration.md lacks {name}");
    }
}
