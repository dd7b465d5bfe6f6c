//! Turns files and JVM flags into entries.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use encoding_rs::UTF_8;
use java_properties::{LineContent, PropertiesIter};

use crate::{Origin, Problem, keys};

const MAX_FILE_BYTES: u64 = 1 << 20;

/// The environment variables that bear on the settings.
#[derive(Clone, Default)]
pub struct Environment {
    pub jvm_flags: Option<String>,
    pub server_jvm_flags: Option<String>,
    pub pod_name: Option<String>,
    pub pod_ip: Option<String>,
}

impl Environment {
    pub(crate) const JVM_FLAGS: &str = "JVMFLAGS";
    pub(crate) const SERVER_JVM_FLAGS: &str = "SERVER_JVMFLAGS";
    pub(crate) const POD_NAME: &str = "ZABRA_POD_NAME";
    pub(crate) const POD_IP: &str = "ZABRA_POD_IP";

    pub fn of_process() -> Self {
        let variable = |name| std::env::var_os(name).map(|value| value.to_string_lossy().into_owned());
        Self {
            jvm_flags: variable(Self::JVM_FLAGS),
            server_jvm_flags: variable(Self::SERVER_JVM_FLAGS),
            pod_name: variable(Self::POD_NAME),
            pod_ip: variable(Self::POD_IP),
        }
    }

    /// The `-D` flags, split and ordered as zkServer.sh hands them to the JVM.
    pub(crate) fn flags(&self) -> impl Iterator<Item = Entry> {
        [(Self::SERVER_JVM_FLAGS, &self.server_jvm_flags), (Self::JVM_FLAGS, &self.jvm_flags)]
            .into_iter()
            .flat_map(|(name, flags)| flags.iter().flat_map(|f| f.split_whitespace()).map(move |f| (name, f)))
            .filter_map(|(name, flag)| {
                let definition = flag.strip_prefix("-D")?;
                let (key, value) = definition.split_once('=').unwrap_or((definition, ""));
                Some(Entry { key: key.to_owned(), value: value.to_owned(), origin: Origin::Variable(name) })
            })
    }
}

#[derive(Clone)]
pub(crate) struct Entry {
    pub key: String,
    pub value: String,
    pub origin: Origin,
}

impl Entry {
    pub fn problem(&self, message: impl Into<String>) -> Problem {
        Problem::new(self.origin.clone(), &self.key, message)
    }
}

/// Reads a small text file, and ends its lines with `\n`.
pub(crate) fn read_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, "it is larger than 1 MiB"));
    }
    Ok(UTF_8.decode(&bytes).0.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Reads the Java properties in `text`, which came from `path`.
pub(crate) fn parse(path: &Path, text: &str) -> Result<Vec<Entry>, Problem> {
    // The parser fails on a comment that holds `\u`, as in C:\users, and drops a last line that ends in `\`.
    let is_comment = |line: &str| line.trim_start().starts_with(['#', '!']);
    let lines = text.lines().map(|line| if is_comment(line) { "" } else { line });
    let text: String = lines.flat_map(|line| [line, "\n"]).collect();

    let mut entries = Vec::new();
    for line in PropertiesIter::new_with_encoding(text.as_bytes(), UTF_8) {
        let line = line.map_err(|error| {
            let origin = Origin::Line(path.to_owned(), error.line_number().unwrap_or(1));
            Problem::without_key(origin, r"\u must be followed by four hex digits; write a backslash as \\")
        })?;
        let origin = Origin::Line(path.to_owned(), line.line_number());
        if let LineContent::KVPair(key, value) = line.consume_content() {
            let entry = Entry { key: key.trim().to_owned(), value: value.trim().to_owned(), origin };
            if [&entry.key, &entry.value]
                .iter()
                .any(|text| text.contains([char::REPLACEMENT_CHARACTER, '\0']))
            {
                return Err(entry.problem("this is not UTF-8 text; save the file as UTF-8"));
            }
            entries.push(entry);
        }
    }
    Ok(entries)
}

/// `text` without the values of its secret `entries`.
pub(crate) fn hide_secrets(text: &str, entries: &[Entry]) -> String {
    let mut secrets = entries.iter().filter(|entry| keys::is_secret(&entry.key)).peekable();
    let mut shown = String::new();
    let mut secret_goes_on = false;
    for (line, number) in text.split_inclusive('\n').zip(1..) {
        let secret = secrets.next_if(|entry| matches!(entry.origin, Origin::Line(_, at) if at == number));
        match secret {
            Some(entry) => shown.extend([&entry.key, "=<hidden>\n"]),
            None if secret_goes_on => {}
            None => shown.push_str(line),
        }
        let backslashes = line.trim_end_matches('\n').chars().rev().take_while(|c| *c == '\\').count();
        secret_goes_on = (secret.is_some() || secret_goes_on) && backslashes % 2 == 1;
    }
    shown
}
