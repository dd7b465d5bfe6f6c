//! `zabra admin`.

mod discard;
mod recover;
mod roster;
mod session;
mod status;

use clap::{Args, Subcommand};
use serde_json::Value;
use zabra_base::MyId;

use crate::{
    members::Members,
    output::{say, say_json},
    target::EnsembleFlags,
};

/// Change the members, move leadership, end a session, or recover from a lost majority
#[derive(Args)]
pub struct Admin {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    flags: EnsembleFlags,
}

#[derive(Subcommand)]
enum Action {
    /// Show all that a member says about itself
    Status {
        /// Without it: every member
        myid: Option<u64>,
    },
    #[command(flatten)]
    Edit(roster::Edit),
    /// Make the leader step down in favour of another voter
    HandOver {
        /// Without it: the follower that is furthest along
        successor: Option<u64>,
    },
    Session(session::Session),
    Recover(recover::Recover),
    Discard(discard::Discard),
}

/// What a command has done, in both of its forms.
pub struct Outcome {
    pub text: String,
    pub json: Value,
}

impl Outcome {
    pub fn print(&self, as_json: bool) -> std::io::Result<()> {
        if as_json { say_json(&self.json) } else { say(&self.text) }
    }
}

impl Admin {
    pub async fn run(self) -> anyhow::Result<()> {
        let Self { action, flags } = self;
        let members = async || Members::find(&flags).await?.with_admin_api();
        let outcome = match action {
            Action::Status { myid } => {
                return status::show(&members().await?, myid.map(MyId), flags.client.json);
            }
            Action::Edit(edit) => edit.run(&members().await?).await?,
            Action::HandOver { successor } => {
                roster::hand_over(&members().await?, successor.map(MyId)).await?
            }
            Action::Session(session) => session.run(&flags).await?,
            Action::Recover(recover) => recover.run(&members().await?).await?,
            Action::Discard(discard) => discard.run()?,
        };
        Ok(outcome.print(flags.client.json)?)
    }
}
