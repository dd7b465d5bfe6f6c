//! Builds a [`Config`] from the settings, one topic to a module.

mod auth;
mod clients;
mod monitoring;
mod storage;
mod timing;
mod tls;
mod topology;

use std::path::Path;

use crate::{Config, Environment, Origin, Problem, TlsScope, keys, settings::Settings, source};

#[derive(Clone, Debug)]
pub struct Loaded {
    pub config: Config,
    /// For the log: the settings that are unknown, ignored or unwise.
    pub warnings: Vec<Problem>,
}

/// Reads zoo.cfg and, in an ensemble, the myid file and any dynamic configuration file.
pub fn load(zoo_cfg: &Path, environment: &Environment) -> Result<Loaded, Problem> {
    let text = source::read_text(zoo_cfg).map_err(|error| {
        let message = format!("cannot be read: {error}; give the path of a zoo.cfg");
        Problem::without_key(Origin::File(zoo_cfg.to_owned()), message)
    })?;
    let lines = source::parse(zoo_cfg, &text)?;
    let text = source::hide_secrets(&text, &lines);
    let mut settings = Settings::new(zoo_cfg, lines, environment.flags())?;

    let storage = storage::read(&mut settings)?;
    let (topology, listed_address) = topology::read(&mut settings, environment, &storage.data_dir)?;
    let clients = clients::read(&mut settings, &topology, listed_address)?;
    let serves_tls = clients.secure.is_some() || clients.port_unification;
    let peers_use_tls = settings.is_on(keys::SSL_QUORUM)? && topology.myid().is_some();
    let config = Config {
        timing: timing::read(&mut settings)?,
        tree: clients::read_tree(&mut settings)?,
        monitoring: monitoring::read(&mut settings, &clients)?,
        auth: auth::read(&mut settings, serves_tls)?,
        client_tls: serves_tls.then(|| tls::read(&mut settings, TlsScope::Clients)).transpose()?,
        peer_tls: peers_use_tls.then(|| tls::read(&mut settings, TlsScope::Peers)).transpose()?,
        zone: settings.get(keys::ZONE, |text| Ok(text.to_owned()))?,
        topology,
        storage,
        clients,
        text,
    };
    Ok(Loaded { config, warnings: settings.warnings })
}
