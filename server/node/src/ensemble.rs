//! Several members in one process, on the loopback interface.

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use tempfile::TempDir;
use zabra_base::{Endpoint, MyId, Role, Roster, Server};
use zabra_config::{Config, Topology, Words};

use crate::{Error, Member, net::Ports};

const LOOPBACK: &str = "127.0.0.1";
const START_TIMEOUT: Duration = Duration::from_secs(30);

/// A running ensemble, with myids from 1 up, voters first. Dropping it ends its members.
pub struct Ensemble {
    members: BTreeMap<MyId, Member>,
    configs: BTreeMap<MyId, Config>,
    /// Removed after the members have ended.
    _scratch: Option<TempDir>,
}

#[must_use]
pub struct EnsembleBuilder {
    voters: u8,
    observers: u8,
    first_port: Option<u16>,
    dir: Option<PathBuf>,
    adjust: Box<dyn Fn(&mut Config)>,
}

impl EnsembleBuilder {
    pub fn voters(self, voters: u8) -> Self {
        Self { voters, ..self }
    }

    pub fn observers(self, observers: u8) -> Self {
        Self { observers, ..self }
    }

    /// Clients connect on this port and the next ones. By default the system chooses free ports.
    pub fn first_port(self, port: u16) -> Self {
        Self { first_port: Some(port).filter(|&port| port != 0), ..self }
    }

    /// Keeps the data here. By default it is in a temporary directory that goes with the ensemble.
    pub fn dir(self, dir: impl Into<PathBuf>) -> Self {
        Self { dir: Some(dir.into()), ..self }
    }

    /// Changes the settings of every member.
    pub fn configure(self, adjust: impl Fn(&mut Config) + 'static) -> Self {
        Self { adjust: Box::new(adjust), ..self }
    }

    /// Returns once every member serves.
    pub fn start(self) -> Result<Ensemble, Error> {
        if self.voters == 0 {
            return Err(Error::Layout("an ensemble needs at least one voter"));
        }
        let (dir, scratch) = match &self.dir {
            Some(dir) => (dir.clone(), None),
            None => {
                TempDir::with_prefix("zabra-").map(|scratch| (scratch.path().to_owned(), Some(scratch)))?
            }
        };
        // Each member must be told the others' ports, so all are bound first.
        let (mut roster, mut bound) = (Roster::default(), Vec::new());
        for index in 0..u16::from(self.voters) + u16::from(self.observers) {
            let myid = MyId(u64::from(index) + 1);
            let alone = Roster([(myid, self.server(index)?)].into());
            let mut config = Config::member(dir.join(myid.to_string()), myid, alone);
            (config.monitoring.words, config.clients.max_per_address) = (Words::All, None);
            (self.adjust)(&mut config);
            let ports = Ports::bind(&mut config)?;
            let client = config.clients.plain.clone();
            roster.0.insert(myid, Server { client, ..listed(&mut config)?.0[&myid].clone() });
            bound.push((myid, config, ports));
        }
        let mut ensemble = Ensemble { members: BTreeMap::new(), configs: BTreeMap::new(), _scratch: scratch };
        for (myid, mut config, ports) in bound {
            listed(&mut config)?.clone_from(&roster);
            ensemble.members.insert(myid, Member::start_on(config.clone(), ports)?);
            ensemble.configs.insert(myid, config);
        }
        ensemble.wait_until_ready()?;
        Ok(ensemble)
    }

    fn server(&self, index: u16) -> Result<Server, Error> {
        let port = self.first_port.map_or(Some(0), |first| first.checked_add(index));
        let client = Endpoint {
            host: LOOPBACK.into(),
            port: port.ok_or(Error::Layout("the client ports run past 65535"))?,
        };
        let role = if index < self.voters.into() { Role::Voter } else { Role::Observer };
        Ok(Server { host: LOOPBACK.into(), quorum_port: 0, election_port: 0, role, client: Some(client) })
    }
}

fn listed(config: &mut Config) -> Result<&mut Roster, Error> {
    match &mut config.topology {
        Topology::Listed(listed) => Ok(&mut listed.roster),
        _ => Err(Error::Layout("the topology of an embedded ensemble cannot be changed")),
    }
}

impl Ensemble {
    /// Three voters, unless told otherwise.
    pub fn builder() -> EnsembleBuilder {
        EnsembleBuilder { voters: 3, observers: 0, first_port: None, dir: None, adjust: Box::new(|_| {}) }
    }

    /// `host:port` of every member, separated by commas.
    pub fn connect_string(&self) -> String {
        let addresses = self.configs.values().filter_map(|config| config.clients.plain.as_ref());
        addresses.map(Endpoint::to_string).collect::<Vec<_>>().join(",")
    }

    /// The running members.
    pub fn members(&self) -> impl Iterator<Item = &Member> {
        self.members.values()
    }

    pub fn member(&self, myid: MyId) -> Option<&Member> {
        self.members.get(&myid)
    }

    pub fn config(&self, myid: MyId) -> Option<&Config> {
        self.configs.get(&myid)
    }

    /// Absent during an election.
    pub fn leader(&self) -> Option<MyId> {
        self.members().find(|member| member.is_leader()).map(Member::myid)
    }

    /// Takes a member out. Drop it to crash it, or call [`Member::stop`].
    pub fn take(&mut self, myid: MyId) -> Option<Member> {
        self.members.remove(&myid)
    }

    /// Starts a member again, on its ports and with its data. It does not wait for it to serve.
    pub fn restart(&mut self, myid: MyId) -> Result<(), Error> {
        self.take(myid);
        let config = self.config(myid).ok_or(Error::Layout("the ensemble has no such member"))?;
        self.members.insert(myid, Member::start(config.clone())?);
        Ok(())
    }

    pub fn wait_until_ready(&self) -> Result<(), Error> {
        self.members().try_for_each(|member| member.wait_until_ready(START_TIMEOUT))
    }
}
