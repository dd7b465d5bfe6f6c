//! The shell's verbs as commands of their own.

use clap::{ArgMatches, Args, Command, FromArgMatches, Subcommand, error::ErrorKind};

use super::{run::Runner, show_event, verbs::Verb};
use crate::target::ClientFlags;

/// A verb, with the flags that say where to connect.
pub struct Once {
    verb: Verb,
    flags: ClientFlags,
}

impl Once {
    pub async fn run(self) -> anyhow::Result<()> {
        let client = self.flags.clients()?.connect().await?;
        let outcome = async {
            Runner { client: &client, as_json: self.flags.json }.run(&self.verb).await?;
            // A watch would end with the session, so the command waits for it.
            for _ in 0..self.awaited_events() {
                show_event(&client.next_event().await.ok_or(zabra_client::Error::Lost)?, self.flags.json)?;
            }
            Ok(())
        };
        let outcome = outcome.await;
        client.close().await;
        outcome
    }

    fn awaited_events(&self) -> u64 {
        match &self.verb {
            Verb::AddWatch { .. } => u64::MAX,
            Verb::Ls { look, .. } | Verb::Config { look, .. } => look.watch.into(),
            Verb::Get(get) => get.look.watch.into(),
            Verb::Stat { watch, .. } => (*watch).into(),
            _ => 0,
        }
    }
}

impl FromArgMatches for Once {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let (_, own) = matches.subcommand().ok_or_else(|| clap::Error::new(ErrorKind::MissingSubcommand))?;
        Ok(Self { verb: Verb::from_arg_matches(matches)?, flags: ClientFlags::from_arg_matches(own)? })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|once| *self = once)
    }
}

impl Subcommand for Once {
    fn augment_subcommands(command: Command) -> Command {
        let add_flags = |verb: Command| {
            if Verb::has_subcommand(verb.get_name()) { ClientFlags::augment_args(verb) } else { verb }
        };
        Verb::augment_subcommands(command).mut_subcommands(add_flags)
    }

    fn augment_subcommands_for_update(command: Command) -> Command {
        Self::augment_subcommands(command)
    }

    fn has_subcommand(name: &str) -> bool {
        Verb::has_subcommand(name)
    }
}
