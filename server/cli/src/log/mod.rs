//! `zabra log`.

mod apache;
mod own;
mod untouched;

use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use zabra_base::{WallTime, Zxid};
use zabra_wire::SessionId;

use crate::{
    numbers::{parse_hex, parse_zxid},
    output::{joined, quoted, say, say_json, time},
};

const SHOWN_BYTES: usize = 60;

/// Print the transactions in a member's log, or in a log file of Apache. The member may be running
#[derive(Args)]
pub struct Log {
    /// The member's zoo.cfg, or an Apache file named log.<zxid>
    #[arg(env = "ZABRA_CONFIG", value_name = "ZOO_CFG|FILE")]
    source: PathBuf,
    /// Begin at this zxid
    #[arg(long, value_name = "ZXID", value_parser = parse_zxid)]
    from: Option<Zxid>,
    /// Only those of this session
    #[arg(long, value_parser = parse_hex)]
    session: Option<u64>,
    /// Only those that name this path, or one below it
    #[arg(long)]
    path: Option<String>,
    /// Print JSON, one value on each line
    #[arg(long)]
    json: bool,
}

/// A transaction, or one operation of a multi.
struct Line<'a> {
    zxid: Zxid,
    time: WallTime,
    session: Option<SessionId>,
    step: Step<'a>,
}

#[derive(Default)]
struct Step<'a> {
    operation: &'static str,
    path: Option<&'a [u8]>,
    data: Option<&'a [u8]>,
    details: Vec<String>,
}

impl<'a> Step<'a> {
    fn new(operation: &'static str) -> Self {
        Self { operation, ..Self::default() }
    }

    fn on(operation: &'static str, path: &'a [u8]) -> Self {
        Self { path: Some(path), ..Self::new(operation) }
    }

    fn with_data(self, data: Option<&'a [u8]>) -> Self {
        Self { data, ..self }
    }

    fn with(mut self, name: &str, value: impl std::fmt::Display) -> Self {
        self.details.push(format!("{name}={value}"));
        self
    }
}

impl Log {
    pub fn run(self) -> anyhow::Result<()> {
        let suffix = self.source.file_name().and_then(|name| name.to_str()?.strip_prefix("log."));
        if suffix.is_some_and(|zxid| parse_hex(zxid).is_ok()) {
            apache::print(&self)
        } else {
            own::print(&self)
        }
    }

    fn print(&self, Line { zxid, time: at, session, step }: Line<'_>) -> std::io::Result<()> {
        let path = step.path.map(String::from_utf8_lossy);
        let is_within = |root: &String| {
            let rest = path.as_ref().and_then(|path| path.strip_prefix(root.trim_end_matches('/')));
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        let is_wanted = self.from.is_none_or(|from| zxid >= from)
            && self.session.is_none_or(|wanted| session == Some(SessionId(wanted)))
            && self.path.as_ref().is_none_or(is_within);
        if !is_wanted {
            return Ok(());
        }
        let (session, details) = (session.map(|session| session.to_string()), step.details);
        if self.json {
            return say_json(&json!({
                "zxid": zxid.to_string(), "time": at.0, "session": session, "operation": step.operation,
                "path": path, "dataLength": step.data.map(<[u8]>::len), "details": details,
            }));
        }
        let head = [zxid.to_string(), time(at.0), session.unwrap_or("-".into()), step.operation.into()];
        let data = step.data.filter(|data| !data.is_empty()).map(|data| quoted(data, SHOWN_BYTES));
        // The log also holds requests that were refused, so a path or an ACL may be any text.
        say(joined(head.into_iter().chain(path.map(String::from)).chain(details).chain(data), " ")
            .replace('\n', "\\n"))
    }
}
