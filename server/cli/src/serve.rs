use std::path::PathBuf;

use clap::Args;
use zabra_config::{Config, Environment};
use zabra_node::Member;

use crate::signals::Termination;

/// Run one member
#[derive(Args)]
pub struct Serve {
    /// Without it: standalone on 127.0.0.1:2181, with the data in ./zabra-data
    zoo_cfg: Option<PathBuf>,
}

impl Serve {
    pub fn run(self) -> anyhow::Result<()> {
        let termination = Termination::catch()?;
        let config = match self.zoo_cfg {
            Some(path) => {
                let loaded = zabra_config::load(&path, &Environment::of_process())?;
                loaded.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
                loaded.config
            }
            None => Config::standalone("zabra-data"),
        };
        let member = Member::start(config)?;
        let clients = member.client_address().map(tracing::field::display);
        tracing::info!(version = env!("CARGO_PKG_VERSION"), myid = %member.myid(), clients, "started");
        let stopper = member.stopper();
        termination.on_signal(move || {
            tracing::info!("stopping");
            stopper.stop();
        });
        Ok(member.wait()?)
    }
}
