//! Completes verbs, and paths from the server.

use clap::CommandFactory;
use rustyline::{
    Context, Helper, completion::Completer, highlight::Highlighter, hint::Hinter, validate::Validator,
};
use tokio::runtime::Handle;
use zabra_client::Client;

use super::Line;
use crate::walk::child;

pub struct Completion {
    pub runtime: Handle,
    pub client: Option<Client>,
}

impl Completion {
    fn paths(&self, begun: &str) -> Option<Vec<String>> {
        let (parent, prefix) = begun.rsplit_once('/')?;
        let parent = if parent.is_empty() { "/" } else { parent };
        let names = self.runtime.block_on(self.client.as_ref()?.children(parent, false)).ok()?.names;
        // The editor prints a candidate as it is.
        let fits = |name: &&String| name.starts_with(prefix) && !name.contains(char::is_control);
        let paths = names.iter().filter(fits).map(|name| child(parent, name));
        Some(paths.filter_map(|path| shlex::try_quote(&path).ok().map(String::from)).collect())
    }
}

impl Completer for Completion {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        cursor: usize,
        _: &Context<'_>,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let start = line[..cursor].rfind(' ').map_or(0, |space| space + 1);
        let begun = &line[start..cursor];
        if start > 0 {
            return Ok((start, self.paths(begun).unwrap_or_default()));
        }
        let grammar = Line::command();
        let verbs = grammar.get_subcommands().map(|verb| format!("{} ", verb.get_name()));
        Ok((start, verbs.filter(|verb| verb.starts_with(begun)).collect()))
    }
}

impl Hinter for Completion {
    type Hint = String;
}

impl Highlighter for Completion {}

impl Validator for Completion {}

impl Helper for Completion {}
