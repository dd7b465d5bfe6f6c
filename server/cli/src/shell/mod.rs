//! `zabra shell`, which takes the commands of zkCli.

pub mod acl;
mod complete;
mod once;
mod quota;
mod run;
mod verbs;
mod writes;

use std::{
    io::{self, IsTerminal},
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use anyhow::{Context, bail};
use clap::{Args, Parser, builder::BoolishValueParser};
use rustyline::{CompletionType, Editor, error::ReadlineError, history::FileHistory};
use serde_json::json;
use tokio::runtime::Runtime;
use zabra_base::Endpoint;
use zabra_client::{Client, Event};
use zabra_wire::{EventType, Request, WatchRequest, WatchSelector};

use crate::{
    output::{say, say_json, warn},
    target::{ClientFlags, Clients, client_endpoint},
};
use complete::Completion;
pub use once::Once;
use run::Runner;
use verbs::Verb;
pub use verbs::with_two_dashes;

const HISTORY_FILE: &str = ".zabra_history";

/// Take zkCli's commands from the terminal, or from standard input until one fails
#[derive(Args)]
pub struct Shell {
    #[command(flatten)]
    flags: ClientFlags,
}

#[derive(Parser)]
#[command(multicall = true, rename_all = "lower", help_template = "{subcommands}")]
enum Line {
    #[command(flatten)]
    Verb(Verb),
    /// Authenticate, such as with: addauth digest USER:PASSWORD
    AddAuth { scheme: String, proof: String },
    /// Remove the watches on a path
    RemoveWatches {
        #[arg(value_parser = verbs::path)]
        path: String,
        /// Only those on its children
        #[arg(short, group = "kind")]
        children: bool,
        /// Only those on its data
        #[arg(short, group = "kind")]
        data: bool,
        /// All of them, which is the default
        #[arg(short, group = "kind")]
        any: bool,
        /// Has no effect, since this shell keeps no watches of its own
        #[arg(short)]
        local: bool,
    },
    /// Say whether to print watch events: on or off
    PrintWatches {
        #[arg(action = clap::ArgAction::Set, value_parser = BoolishValueParser::new())]
        on: bool,
    },
    /// Open a new session
    Connect {
        #[arg(value_delimiter = ',', value_parser = client_endpoint)]
        servers: Vec<Endpoint>,
    },
    /// End the session
    Close,
    /// List the commands so far
    History,
    /// Repeat a command from the history
    Redo { number: usize },
    /// Print the version of this shell
    Version,
    /// End the session and leave
    #[command(alias = "exit")]
    Quit,
}

struct State {
    clients: Clients,
    client: Option<Client>,
    as_json: bool,
    prints_events: Arc<AtomicBool>,
    history: Vec<String>,
    has_quit: bool,
}

impl Shell {
    pub fn run(self, runtime: &Runtime) -> anyhow::Result<()> {
        let (clients, prints_events) = (self.flags.clients()?, Arc::new(true.into()));
        let mut state = State {
            clients,
            client: None,
            as_json: self.flags.json,
            prints_events,
            history: Vec::new(),
            has_quit: false,
        };
        runtime.block_on(state.connect())?;
        let outcome =
            if io::stdin().is_terminal() { state.converse(runtime) } else { state.follow_script(runtime) };
        runtime.block_on(state.close());
        outcome
    }
}

impl State {
    fn follow_script(&mut self, runtime: &Runtime) -> anyhow::Result<()> {
        for (line, number) in io::stdin().lines().zip(1..) {
            runtime.block_on(self.obey(&line?)).with_context(|| format!("line {number}"))?;
            if self.has_quit {
                break;
            }
        }
        Ok(())
    }

    fn converse(&mut self, runtime: &Runtime) -> anyhow::Result<()> {
        let settings = rustyline::Config::builder().completion_type(CompletionType::List).build();
        let mut editor = Editor::<Completion, FileHistory>::with_config(settings)?;
        // A container may have no home, or none that can be written.
        let file = std::env::home_dir().map(|home: PathBuf| home.join(HISTORY_FILE));
        let _ = file.as_ref().map(|file| editor.load_history(file));
        while !self.has_quit {
            editor.set_helper(Some(Completion {
                runtime: runtime.handle().clone(),
                client: self.client.clone(),
            }));
            let server = self
                .client
                .as_ref()
                .filter(|client| client.is_connected())
                .map(|client| client.server.to_string());
            let line = match editor.readline(&format!("{}> ", server.as_deref().unwrap_or("(no session)"))) {
                Err(ReadlineError::Interrupted) => continue,
                Err(ReadlineError::Eof) => break,
                line => line?,
            };
            if !holds_password(&line) {
                editor.add_history_entry(&line)?;
                let _ = file.as_ref().map(|file| editor.append_history(file));
            }
            if let Err(error) = runtime.block_on(self.obey(&line)) {
                warn(format!("{error:#}"));
            }
        }
        Ok(())
    }

    async fn obey(&mut self, text: &str) -> anyhow::Result<()> {
        let words = shlex::split(text).context("a quote is not closed")?;
        let line = match Line::try_parse_from(with_two_dashes(&words)) {
            _ if words.is_empty() => return Ok(()),
            Err(help) if !help.use_stderr() => return Ok(say(help.to_string().trim_end())?),
            Err(error) => bail!("{}", error.to_string().trim_end().trim_start_matches("error: ")),
            Ok(line) => line,
        };
        if !holds_password(text) && !matches!(line, Line::Redo { .. }) {
            self.history.push(text.into());
        }
        match line {
            Line::Verb(verb) => self.runner()?.run(&verb).await?,
            Line::AddAuth { scheme, proof } => self.runner()?.client.add_auth(&scheme, &proof).await?,
            Line::RemoveWatches { path, children, data, .. } => {
                let selector = match (children, data) {
                    (true, _) => WatchSelector::Children,
                    (_, true) => WatchSelector::Data,
                    _ => WatchSelector::Any,
                };
                self.runner()?
                    .quietly(Request::Watch(WatchRequest::Remove { path: path.as_bytes(), selector }), &path)
                    .await?;
            }
            Line::PrintWatches { on } => self.prints_events.store(on, Relaxed),
            Line::Connect { servers } => {
                if !servers.is_empty() {
                    self.clients.servers = servers;
                }
                self.connect().await?;
            }
            Line::Close => self.close().await,
            Line::History => self
                .history
                .iter()
                .enumerate()
                .try_for_each(|(number, line)| say(format!("{number} - {line}")))?,
            Line::Redo { number } => {
                let earlier = self.history.get(number).context("the history has no such command")?.clone();
                Box::pin(self.obey(&earlier)).await?;
            }
            Line::Version => say(concat!("zabra ", env!("CARGO_PKG_VERSION")))?,
            Line::Quit => self.has_quit = true,
        }
        Ok(())
    }

    /// A lost session is not replaced unasked, since its ephemerals, watches and identities are gone.
    fn runner(&self) -> anyhow::Result<Runner<'_>> {
        let client = self.client.as_ref().filter(|client| client.is_connected());
        Ok(Runner {
            client: client.context("there is no session; `connect` opens one")?,
            as_json: self.as_json,
        })
    }

    async fn connect(&mut self) -> anyhow::Result<()> {
        self.close().await;
        let client = self.client.insert(self.clients.connect().await?).clone();
        let (is_wanted, as_json) = (self.prints_events.clone(), self.as_json);
        tokio::spawn(async move {
            while let Some(event) = client.next_event().await {
                let _ = is_wanted.load(Relaxed).then(|| show_event(&event, as_json));
            }
        });
        Ok(())
    }

    async fn close(&mut self) {
        if let Some(client) = self.client.take() {
            client.close().await;
        }
    }
}

fn holds_password(line: &str) -> bool {
    line.to_lowercase().contains("addauth")
}

fn show_event(Event { kind, path }: &Event, as_json: bool) -> io::Result<()> {
    let kind = match kind {
        EventType::Created => "NodeCreated",
        EventType::Deleted => "NodeDeleted",
        EventType::DataChanged => "NodeDataChanged",
        EventType::ChildrenChanged => "NodeChildrenChanged",
    };
    if as_json {
        say_json(&json!({ "event": kind, "path": path }))
    } else {
        say(format!("WatchedEvent type:{kind} path:{path}"))
    }
}
