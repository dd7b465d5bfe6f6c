use std::{collections::BTreeSet, time::Duration};

use zabra_base::Endpoint;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Monitoring {
    pub words: Words,
    pub admin: Option<AdminServer>,
    /// Where Prometheus finds `/metrics`.
    pub metrics: Option<Endpoint>,
}

/// The four-letter words that a member answers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Words {
    All,
    Only(BTreeSet<String>),
}

impl Words {
    pub fn allows(&self, word: &str) -> bool {
        match self {
            Self::All => true,
            Self::Only(words) => words.contains(word),
        }
    }

    pub fn allow(&mut self, word: &str) {
        match self {
            Self::All => {}
            Self::Only(_) if word == "*" => *self = Self::All,
            Self::Only(words) => words.extend([word.to_owned()]),
        }
    }
}

impl Default for Words {
    fn default() -> Self {
        Self::Only(["srvr".to_owned()].into())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AdminServer {
    pub listen: Endpoint,
    /// Starts with a slash and does not end with one.
    pub command_url: String,
    pub snapshot: bool,
    pub restore: bool,
    /// The least time between two snapshot commands, and between two restore commands.
    pub rate_limit: Duration,
}

impl AdminServer {
    pub fn new(listen: Endpoint) -> Self {
        let rate_limit = Duration::from_secs(300);
        Self { listen, command_url: "/commands".to_owned(), snapshot: true, restore: true, rate_limit }
    }
}
