use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    process::Command,
};

const HEAP: &str = "-Xms2g -Xmx2g";
const TUNING: &str = "-XX:+UseParallelGC -Dzookeeper.commitProcessor.numWorkerThreads=0 \
    -Dzookeeper.nio.numWorkerThreads=0 -Dzookeeper.digest.enabled=false";
/// A JVM grows into whatever heap it has, so its memory is measured with about the least that works.
const TIGHT_HEAP_MIB_PER_MILLION_ZNODES: usize = 576;
const TIGHT_HEAP_BASE_MIB: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Contender {
    ApacheDefault,
    ApacheTuned,
    Zabra,
    /// Whatever runs at the addresses that the user gave.
    Given,
}

impl Contender {
    pub fn name(self) -> &'static str {
        match self {
            Self::ApacheDefault => "Apache default",
            Self::ApacheTuned => "Apache tuned",
            Self::Zabra => "Zabra",
            Self::Given => "Given servers",
        }
    }

    pub fn is_apache(self) -> bool {
        matches!(self, Self::ApacheDefault | Self::ApacheTuned)
    }
}

/// How to run one member.
#[derive(Clone)]
pub struct Program {
    pub contender: Contender,
    path: PathBuf,
    /// The arguments before `serve`.
    arguments: Vec<OsString>,
    jvm_flags: String,
}

impl Program {
    pub fn new(contender: Contender, path: &Path) -> Self {
        let jvm_flags = match contender {
            Contender::ApacheDefault => HEAP.into(),
            Contender::ApacheTuned => format!("{HEAP} {TUNING}"),
            Contender::Zabra | Contender::Given => String::new(),
        };
        Self { contender, path: path.into(), arguments: Vec::new(), jvm_flags }
    }

    pub fn with_tight_heap(&self, znodes: usize) -> Self {
        let heap = TIGHT_HEAP_BASE_MIB + TIGHT_HEAP_MIB_PER_MILLION_ZNODES * znodes / 1_000_000;
        Self { jvm_flags: format!("-Xmx{heap}m"), ..self.clone() }
    }

    /// `launcher` must become the server, so that the process id is the server's.
    pub fn launched_by(&self, launcher: &Command) -> Self {
        let mut arguments: Vec<_> = launcher.get_args().map(OsString::from).collect();
        arguments.push(self.path.clone().into());
        arguments.extend_from_slice(&self.arguments);
        Self { path: launcher.get_program().into(), arguments, ..self.clone() }
    }

    pub fn serve(&self, zoo_cfg: &Path) -> Command {
        let mut command = Command::new(&self.path);
        command
            .args(&self.arguments)
            .arg("serve")
            .arg(zoo_cfg)
            .env("JVMFLAGS", &self.jvm_flags)
            .env_remove("SERVER_JVMFLAGS");
        command
    }
}
