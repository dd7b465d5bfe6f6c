use std::{path::PathBuf, sync::mpsc, time::Duration};

use clap::Args;
use zabra_config::DEFAULT_CLIENT_PORT;
use zabra_node::{Ensemble, Member};

use crate::signals::Termination;

/// Run a whole ensemble in this process, for development and tests
#[derive(Args)]
pub struct Dev {
    #[arg(long, default_value_t = 3)]
    voters: u8,
    #[arg(long, default_value_t = 0)]
    observers: u8,
    /// The first member's client port; the others take the next ones. 0 picks free ports
    #[arg(long, default_value_t = DEFAULT_CLIENT_PORT)]
    port: u16,
    /// Keep the data here. Without it the data is removed on exit
    #[arg(long)]
    dir: Option<PathBuf>,
}

impl Dev {
    pub fn run(self) -> anyhow::Result<()> {
        let termination = Termination::catch()?;
        let mut builder =
            Ensemble::builder().voters(self.voters).observers(self.observers).first_port(self.port);
        if let Some(dir) = &self.dir {
            builder = builder.dir(dir);
        }
        let mut ensemble = builder.start()?;
        self.announce(&ensemble);

        let (stop, stopped) = mpsc::sync_channel(1);
        termination.on_signal(move || stop.send(()).unwrap_or_default());
        while stopped.recv_timeout(Duration::from_millis(250)).is_err() {
            let failed = ensemble.members().find(|member| member.has_ended()).map(Member::myid);
            if let Some(member) = failed.and_then(|myid| ensemble.take(myid)) {
                return Ok(member.wait()?);
            }
        }
        Ok(())
    }

    fn announce(&self, ensemble: &Ensemble) {
        for (index, member) in ensemble.members().enumerate() {
            let role = match index < self.voters.into() {
                true if member.is_leader() => "leader",
                true => "follower",
                false => "observer",
            };
            let address = member.client_address().map(|address| address.to_string()).unwrap_or_default();
            println!("member {}  {address}  {role}", member.myid());
        }
        println!("\nConnect any ZooKeeper client to {}", ensemble.connect_string());
        match &self.dir {
            Some(dir) => println!("The data is in {}. Stop with Ctrl-C.", dir.display()),
            None => println!("The data is removed on exit; --dir keeps it. Stop with Ctrl-C."),
        }
    }
}
