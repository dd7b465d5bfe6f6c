//! What the tools print. Nothing that a server or a client chose can act on a terminal.

use std::{
    fmt::Write as _,
    io::{self, Write},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use chrono::{DateTime, SecondsFormat};
use serde_json::{Value, json};
use tabwriter::TabWriter;
use zabra_wire::Stat;

/// Prints `text` and a newline.
pub fn say(text: impl AsRef<[u8]>) -> io::Result<()> {
    writeln!(io::stdout(), "{}", harmless(text.as_ref()))
}

pub fn warn(text: impl AsRef<[u8]>) {
    let _ = writeln!(io::stderr(), "{}", harmless(text.as_ref()));
}

/// Prints `value` on one line.
pub fn say_json(value: &Value) -> io::Result<()> {
    let mut line = String::new();
    for c in value.to_string().chars() {
        let _ = if acts_on_terminal(c) { write!(line, "\\u{:04x}", c as u32) } else { line.write_char(c) };
    }
    say(line)
}

/// Prints lines whose cells are parted by tabs.
pub fn say_table(rows: impl IntoIterator<Item = String>) -> io::Result<()> {
    let mut table = TabWriter::new(Vec::new());
    rows.into_iter().try_for_each(|row| writeln!(table, "{row}"))?;
    let table = table.into_inner().map_err(|error| io::Error::other(error.to_string()))?;
    table.split_inclusive(|&byte| byte == b'\n').try_for_each(|line| say(line.trim_ascii_end()))
}

/// In quotes and on one line, cut off after `limit` bytes.
pub fn quoted(bytes: &[u8], limit: usize) -> String {
    let shown = bytes[..bytes.len().min(limit)].utf8_chunks();
    let text: String =
        shown.map(|it| format!("{}{}", it.valid().escape_debug(), it.invalid().escape_ascii())).collect();
    if bytes.len() > limit { format!("\"{text}\"... ({} bytes)", bytes.len()) } else { format!("\"{text}\"") }
}

pub fn time(unix_ms: i64) -> String {
    let time = DateTime::from_timestamp_millis(unix_ms);
    time.map_or_else(|| unix_ms.to_string(), |time| time.to_rfc3339_opts(SecondsFormat::Millis, true))
}

pub fn joined(items: impl IntoIterator<Item: ToString>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// Zxids and sessions are strings, because many readers of JSON lose the low bits of such numbers.
pub fn stat_json(stat: &Stat) -> Value {
    json!({
        "czxid": stat.czxid.to_string(), "mzxid": stat.mzxid.to_string(), "pzxid": stat.pzxid.to_string(),
        "ctime": stat.ctime, "mtime": stat.mtime,
        "version": stat.version, "cversion": stat.cversion, "aversion": stat.aversion,
        "ephemeralOwner": stat.ephemeral_owner.to_string(),
        "dataLength": stat.data_length, "numChildren": stat.num_children,
    })
}

pub fn znode_json(path: &str, data: Option<&[u8]>, stat: &Stat) -> Value {
    let (key, data) = match data.map(str::from_utf8).transpose() {
        Ok(text) => ("data", json!(text)),
        Err(_) => ("dataBase64", json!(data.map(|data| BASE64_STANDARD.encode(data)))),
    };
    json!({ "path": path, key: data, "stat": stat_json(stat) })
}

/// The text with escapes in place of its control characters and of the bytes that are not UTF-8.
fn harmless(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            if acts_on_terminal(c) { text.extend(c.escape_default()) } else { text.push(c) }
        }
        text.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    text
}

fn acts_on_terminal(c: char) -> bool {
    let reorders_text = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    reorders_text || (c.is_control() && !matches!(c, '\n' | '\t'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_could_act_on_a_terminal_is_escaped() {
        assert_eq!(
            harmless("é\t1\n\x1b[2J\r\u{9b}\u{202e}".as_bytes()),
            "é\t1\n\\u{1b}[2J\\r\\u{9b}\\u{202e}"
        );
        assert_eq!(harmless(b"\x9b\xff"), r"\x9b\xff");
    }
}
