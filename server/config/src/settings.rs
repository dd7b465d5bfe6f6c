//! The entries that are in force, once every source has had its say.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use crate::{
    Origin, Problem,
    keys::{self, Treatment},
    source::Entry,
    value::{self, Parsed},
};

pub(crate) struct Settings {
    zoo_cfg: PathBuf,
    entries: BTreeMap<String, Entry>,
    pub warnings: Vec<Problem>,
}

impl Settings {
    pub fn new(
        zoo_cfg: &Path,
        lines: Vec<Entry>,
        flags: impl Iterator<Item = Entry>,
    ) -> Result<Self, Problem> {
        let (mut prefixed, mut properties, mut warnings) = (Vec::new(), Vec::new(), Vec::new());
        for flag in flags {
            match (flag.key.strip_prefix("zookeeper."), keys::treatment(&flag.key)) {
                (Some(key), _) => prefixed.push(Entry { key: key.to_owned(), ..flag }),
                (None, Some(Treatment::Property)) => properties.push(flag),
                (None, Some(Treatment::Setting | Treatment::Refused { .. })) => {
                    warnings.push(flag.problem(format!("ignored; did you mean -Dzookeeper.{}?", flag.key)));
                }
                (None, _) => {}
            }
        }
        let in_order = prefixed.into_iter().chain(lines).chain(properties);
        let mut entries: BTreeMap<_, _> = in_order.map(|entry| (entry.key.clone(), entry)).collect();
        for entry in entries.values() {
            warnings.extend(screen(entry)?);
        }
        // Templates write `key=` for a setting that their user left out.
        entries.retain(|_, entry| !entry.value.is_empty());
        Ok(Self { zoo_cfg: zoo_cfg.to_owned(), entries, warnings })
    }

    /// Takes in the entries of the dynamic configuration file.
    pub fn add(&mut self, entries: Vec<Entry>) -> Result<(), Problem> {
        for entry in entries {
            self.warnings.extend(screen(&entry)?);
            self.entries.insert(entry.key.clone(), entry);
        }
        Ok(())
    }

    pub fn has(&self, key: &str) -> bool {
        self.entries.contains_key(key)
    }

    /// The entries that a name ending in `*` stands for.
    pub fn matching(&self, name: &str) -> impl Iterator<Item = &Entry> {
        self.entries.values().filter(move |entry| keys::matches(name, &entry.key))
    }

    pub fn get<T>(&self, key: &str, parse: impl FnOnce(&str) -> Parsed<T>) -> Result<Option<T>, Problem> {
        let Some(entry) = self.entries.get(key) else { return Ok(None) };
        parse(&entry.value).map(Some).map_err(|expected| {
            let found = if keys::is_secret(key) { "this".to_owned() } else { format!("{:?}", entry.value) };
            let hint = if entry.value.contains('#') { " (a comment needs a line of its own)" } else { "" };
            entry.problem(format!("{found} is not valid; write {expected}{hint}"))
        })
    }

    /// Overwrites the default in `field` if `key` is given.
    pub fn set<T>(
        &self,
        field: &mut T,
        key: &str,
        parse: impl FnOnce(&str) -> Parsed<T>,
    ) -> Result<(), Problem> {
        if let Some(value) = self.get(key, parse)? {
            *field = value;
        }
        Ok(())
    }

    /// A switch that is off by default.
    pub fn is_on(&self, key: &str) -> Result<bool, Problem> {
        Ok(self.get(key, value::flag)?.unwrap_or(false))
    }

    /// A problem with `key`, which need not be given.
    pub fn problem(&self, key: &str, message: impl Into<String>) -> Problem {
        let miswritten = || self.entries.values().find(|entry| entry.key.eq_ignore_ascii_case(key));
        match self.entries.get(key).or_else(miswritten) {
            Some(entry) if entry.key == key => entry.problem(message),
            Some(entry) => entry.problem(format!("capitals matter; write {key}")),
            None => Problem::new(Origin::File(self.zoo_cfg.clone()), key, message),
        }
    }

    pub fn warn(&mut self, key: &str, message: impl Into<String>) {
        self.warnings.push(self.problem(key, message));
    }
}

/// Refuses an entry, warns of it, or lets it pass.
fn screen(entry: &Entry) -> Result<Option<Problem>, Problem> {
    let is = |usual: &str| {
        let as_flag = value::flag(usual);
        usual == entry.value || (as_flag.is_ok() && as_flag == value::flag(&entry.value))
    };
    let asks_for_more_than = |usual: Option<&str>| !entry.value.is_empty() && !usual.is_some_and(is);
    match keys::treatment(&entry.key) {
        None => Ok(Some(
            entry.problem(format!("unknown and ignored; the nearest key is {}", keys::nearest(&entry.key))),
        )),
        Some(Treatment::Ignored { usual, reason }) if asks_for_more_than(usual) => {
            Ok(Some(entry.problem(format!("ignored: {reason}"))))
        }
        Some(Treatment::Refused { harmless, fix }) if asks_for_more_than(harmless) => {
            Err(entry.problem(format!("not supported: {fix}")))
        }
        Some(_) => Ok(None),
    }
}
