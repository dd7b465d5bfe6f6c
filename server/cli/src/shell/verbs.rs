//! zkCli's commands, with its flags.

use std::{ffi::OsString, path::PathBuf};

use clap::{Args, Subcommand, ValueEnum};

use super::acl::{self, AclText};

#[derive(Subcommand)]
#[command(rename_all = "camelCase")]
pub enum Verb {
    /// List the children of a znode
    Ls {
        #[command(flatten)]
        look: Look,
        /// List the whole subtree
        #[arg(short = 'R', conflicts_with = "stat")]
        recursive: bool,
        #[arg(value_parser = path)]
        path: String,
    },
    /// Print the data of a znode
    Get(Get),
    /// Print the Stat of a znode
    Stat {
        /// Set a watch
        #[arg(short)]
        watch: bool,
        #[arg(value_parser = path)]
        path: String,
    },
    /// Create a znode
    Create(Create),
    /// Replace the data of a znode
    Set {
        #[command(flatten)]
        terms: Terms,
        #[arg(value_parser = path)]
        path: String,
        #[arg(required_unless_present = "file", allow_negative_numbers = true)]
        data: Option<OsString>,
        /// Take the data from a file
        #[arg(long, conflicts_with = "data")]
        file: Option<PathBuf>,
    },
    /// Delete a znode that has no children
    Delete {
        /// Only if it has this version
        #[arg(short, default_value_t = -1, hide_default_value = true, allow_negative_numbers = true)]
        version: i32,
        #[arg(value_parser = path)]
        path: String,
    },
    /// Delete a subtree
    Deleteall {
        #[arg(value_parser = path)]
        path: String,
        /// How many znodes to delete in one transaction
        #[arg(short, default_value_t = 1000)]
        batch: usize,
    },
    /// Print the ACL of a znode
    GetAcl {
        /// Print the Stat too
        #[arg(short)]
        stat: bool,
        #[arg(value_parser = path)]
        path: String,
    },
    /// Replace the ACL of a znode
    SetAcl {
        #[command(flatten)]
        terms: Terms,
        /// Of the whole subtree
        #[arg(short = 'R', conflicts_with = "version")]
        recursive: bool,
        #[arg(value_parser = path)]
        path: String,
        /// SCHEME:ID:PERMS[,...], such as world:anyone:r,auth::cdrwa
        #[arg(value_parser = acl::parse)]
        acl: AclText,
    },
    /// Count the descendants of a znode
    GetAllChildrenNumber(OnePath),
    /// List the ephemerals of this session
    GetEphemerals {
        #[arg(default_value = "/")]
        prefix: String,
    },
    /// Wait until the server has every write that was acknowledged so far
    Sync(OnePath),
    /// Set a watch that stays
    AddWatch {
        #[arg(short, default_value = "PERSISTENT_RECURSIVE", ignore_case = true)]
        mode: WatchMode,
        #[arg(value_parser = path)]
        path: String,
    },
    /// Limit a subtree
    Setquota {
        #[command(flatten)]
        limits: Limits,
        #[arg(value_parser = path)]
        path: String,
    },
    /// Print the limits of a subtree, and its usage
    Listquota(OnePath),
    /// Remove the limits of a subtree
    Delquota {
        #[command(flatten)]
        which: WhichLimits,
        #[arg(value_parser = path)]
        path: String,
    },
    /// Print the members, as /zookeeper/config lists them
    Config {
        #[command(flatten)]
        look: Look,
        /// Print only the version and the connect string
        #[arg(short)]
        clients: bool,
    },
    /// Change the members through the client port
    Reconfig(Reconfig),
    /// Print the identities of this connection
    Whoami,
}

#[derive(Args)]
pub struct OnePath {
    #[arg(value_parser = path)]
    pub path: String,
}

#[derive(Args, Clone, Copy)]
pub struct Look {
    /// Print the Stat too
    #[arg(short)]
    pub stat: bool,
    /// Set a watch
    #[arg(short)]
    pub watch: bool,
}

#[derive(Args, Clone, Copy)]
pub struct Terms {
    /// Print the new Stat
    #[arg(short)]
    pub stat: bool,
    /// Only if it has this version
    #[arg(short, default_value_t = -1, hide_default_value = true, allow_negative_numbers = true)]
    pub version: i32,
}

#[derive(Args)]
pub struct Get {
    #[command(flatten)]
    pub look: Look,
    /// Print the data in Base64
    #[arg(short, group = "form")]
    pub base64: bool,
    /// Print the data in hexadecimal
    #[arg(short = 'x', group = "form")]
    pub hex: bool,
    /// Print the exact bytes and nothing else. Not to a terminal
    #[arg(long, group = "form", conflicts_with = "stat")]
    pub raw: bool,
    #[arg(value_parser = path)]
    pub path: String,
}

#[derive(Args)]
pub struct Create {
    /// Append a sequence number to the name
    #[arg(short)]
    pub sequential: bool,
    /// It goes when the session ends
    #[arg(short, group = "lifetime")]
    pub ephemeral: bool,
    /// It goes when its last child does
    #[arg(short, group = "lifetime", conflicts_with = "sequential")]
    pub container: bool,
    /// It goes when it has no children and was not changed for this long
    #[arg(short, group = "lifetime", value_name = "MILLISECONDS")]
    pub ttl: Option<i64>,
    /// Take the data from a file
    #[arg(long, conflicts_with = "data")]
    pub file: Option<PathBuf>,
    pub path: String,
    #[arg(allow_negative_numbers = true)]
    pub data: Option<OsString>,
    #[arg(default_value = "world:anyone:cdrwa", value_parser = acl::parse)]
    pub acl: AclText,
}

#[derive(Args)]
#[group(required = true, multiple = true)]
pub struct Limits {
    /// Warn above this many znodes
    #[arg(short = 'n')]
    pub count: Option<u64>,
    /// Warn above this many bytes
    #[arg(short = 'b')]
    pub bytes: Option<u64>,
    /// Refuse more znodes than this, where enforceQuota is on
    #[arg(short = 'N')]
    pub hard_count: Option<u64>,
    /// Refuse more bytes than this, likewise
    #[arg(short = 'B')]
    pub hard_bytes: Option<u64>,
}

#[derive(Args)]
pub struct WhichLimits {
    /// Only the soft limit on znodes
    #[arg(short = 'n')]
    pub count: bool,
    /// Only the soft limit on bytes
    #[arg(short = 'b')]
    pub bytes: bool,
    /// Only the hard limit on znodes
    #[arg(short = 'N')]
    pub hard_count: bool,
    /// Only the hard limit on bytes
    #[arg(short = 'B')]
    pub hard_bytes: bool,
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("change").required(true).multiple(true))]
pub struct Reconfig {
    /// Print the Stat too
    #[arg(short)]
    pub stat: bool,
    /// Only if the configuration has this version, in hexadecimal
    #[arg(short, value_parser = crate::numbers::parse_hex)]
    pub version: Option<u64>,
    /// server.N=... lines to add, parted by commas
    #[arg(long, group = "change")]
    pub add: Option<String>,
    /// Myids to remove, parted by commas
    #[arg(long, group = "change")]
    pub remove: Option<String>,
    /// All the server.N=... lines, parted by commas
    #[arg(long, group = "change", conflicts_with_all = ["add", "remove"])]
    pub members: Option<String>,
    /// A file with all the server.N=... lines
    #[arg(long, group = "change", conflicts_with_all = ["add", "remove", "members"])]
    pub file: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
#[value(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum WatchMode {
    Persistent,
    PersistentRecursive,
}

pub fn path(text: &str) -> Result<String, zabra_wire::path::PathError> {
    zabra_wire::path::validate(text.as_bytes()).map(|()| text.into())
}

/// zkCli spells the long flags of `reconfig` with one dash. `words` begin with the verb.
pub fn with_two_dashes(words: impl IntoIterator<Item: Into<OsString>>) -> Vec<OsString> {
    let mut words: Vec<OsString> = words.into_iter().map(Into::into).collect();
    if words.first().is_some_and(|verb| verb == "reconfig") {
        for word in words
            .iter_mut()
            .filter(|word| ["-add", "-remove", "-members", "-file"].iter().any(|flag| *word == flag))
        {
            *word = format!("-{}", word.display()).into();
        }
    }
    words
}
