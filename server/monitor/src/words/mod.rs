//! The four-letter words.

mod reports;

use std::sync::{Arc, atomic::Ordering::Relaxed};

use serde_json::Value;

use crate::{
    Mode, Monitor, Status, WatchSummary, environment,
    monitor::NOT_SERVING,
    text::{concat, printable},
};

/// A command that is sent as the first four bytes on a client port.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Word(&'static str);

const WORDS: [&str; 18] = [
    "conf", "cons", "crst", "dirs", "dump", "envi", "gtmk", "hash", "isro", "mntr", "ruok", "srst", "srvr",
    "stat", "stmk", "wchc", "wchp", "wchs",
];

impl Word {
    pub fn parse(bytes: [u8; 4]) -> Option<Self> {
        WORDS.into_iter().find(|word| word.as_bytes() == bytes).map(Self)
    }
}

impl Monitor {
    /// How many bytes must be read after the word, for [`Self::answer`].
    pub fn argument_length(&self, word: Word) -> usize {
        if word.0 == "stmk" && self.allows(word) { size_of::<i64>() } else { 0 }
    }

    /// The text to send before closing the connection.
    pub async fn answer(self: &Arc<Self>, word: Word, argument: &[u8]) -> String {
        if !self.allows(word) {
            return format!("{} is not executed because it is not in the whitelist.\n", word.0);
        }
        if let ("stmk", Ok(mask)) = (word.0, argument.try_into()) {
            self.trace_mask.store(i64::from_be_bytes(mask), Relaxed);
        }
        match word.0 {
            "ruok" => "imok".into(),
            "gtmk" | "stmk" => self.trace_mask.load(Relaxed).to_string(),
            "envi" => format!(
                "Environment:\n{}",
                concat(environment::properties(), |(key, value)| format!("{key}={value}\n"))
            ),
            _ => self.report(move |monitor| monitor.answer_from_status(word)).await.unwrap_or_default(),
        }
    }

    fn allows(&self, word: Word) -> bool {
        word.0 == "srvr"
            || (word.0 == "isro" && self.config.clients.read_only_mode)
            || self.config.monitoring.words.allows(word.0)
    }

    fn answer_from_status(&self, word: Word) -> String {
        let status = self.member.status();
        match (status.mode, word.0) {
            (Some(mode), _) => self.answer_while_serving(word, &status, mode),
            (None, "isro") => "null".into(),
            (None, "hash") => NOT_SERVING.into(),
            (None, _) => format!("{NOT_SERVING}\n"),
        }
    }

    fn answer_while_serving(&self, word: Word, status: &Status, mode: Mode) -> String {
        match word.0 {
            "isro" => if status.is_read_only() { "ro" } else { "rw" }.into(),
            "srvr" => self.srvr(status, mode, ""),
            "stat" => self.srvr(status, mode, &format!("Clients:\n{}", self.cons(false))),
            "cons" => self.cons(true),
            "conf" => self.conf(status),
            "dump" => self.dump(mode),
            "mntr" => concat(self.mntr(status, mode), |(key, value)| format!("zk_{key}\t{}\n", bare(&value))),
            "dirs" => format!("datadir_size: {}\nlogdir_size: {}\n", status.snapshot_size, status.log_size),
            "hash" => concat(self.member.digests(), |(zxid, digest)| {
                format!("{:x}: {}\n", zxid.to_bits(), digest as i64)
            }),
            "wchs" => {
                let WatchSummary { connections, paths, watches } = self.member.watch_summary();
                format!("{connections} connections watching {paths} paths\nTotal watches:{watches}\n")
            }
            "wchc" => {
                concat(self.watched_paths(), |(session, paths)| format!("{session}\n{}", indented(paths)))
                    + "\n"
            }
            "wchp" => {
                concat(self.watching_sessions(), |(path, ids)| {
                    format!("{}\n{}", printable(&path), indented(ids))
                }) + "\n"
            }
            "crst" => {
                self.metrics.reset_connections();
                "Connection stats reset.\n".into()
            }
            "srst" => {
                self.metrics.reset_server_stats();
                "Server stats reset.\n".into()
            }
            other => unreachable!("{other} needs no status"),
        }
    }
}

/// A string without its quotes, or a number.
fn bare(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

fn indented(items: impl IntoIterator<Item: ToString>) -> String {
    concat(items, |item| format!("\t{}\n", printable(&item.to_string())))
}
