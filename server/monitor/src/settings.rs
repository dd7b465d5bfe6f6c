//! The settings that `conf` shows.

use std::{num::NonZeroU32, path::Path, time::Duration};

use serde_json::Value;
use zabra_base::Endpoint;

use crate::{Monitor, Status};

/// A setting's name in the four-letter word, its name in the AdminServer if it has one, and its value.
pub type Setting = (&'static str, Option<&'static str>, Value);

impl Monitor {
    pub(crate) fn settings(&self, status: &Status) -> Vec<Setting> {
        let (storage, timing, clients) = (&self.config.storage, &self.config.timing, &self.config.clients);
        let port = |endpoint: &Option<Endpoint>| endpoint.as_ref().map_or(-1, |it| i32::from(it.port)).into();
        let number =
            |number: Option<NonZeroU32>, unset: i64| number.map_or(unset, |it| it.get().into()).into();
        let millis = |duration: Duration| (duration.as_millis() as u64).into();
        let dir = |dir: &Path| dir.join("zabra").display().to_string().into();
        vec![
            ("clientPort", Some("client_port"), port(&clients.plain)),
            ("secureClientPort", None, port(&clients.secure)),
            ("dataDir", Some("data_dir"), dir(&storage.data_dir)),
            ("dataDirSize", None, status.snapshot_size.into()),
            ("dataLogDir", Some("data_log_dir"), dir(&storage.log_dir)),
            ("dataLogSize", None, status.log_size.into()),
            ("tickTime", Some("tick_time"), millis(timing.tick)),
            ("maxClientCnxns", Some("max_client_cnxns"), number(clients.max_per_address, 0)),
            ("minSessionTimeout", Some("min_session_timeout"), millis(timing.min_session_timeout)),
            ("maxSessionTimeout", Some("max_session_timeout"), millis(timing.max_session_timeout)),
            (
                "clientPortListenBacklog",
                Some("client_port_listen_backlog"),
                number(clients.listen_backlog, -1),
            ),
            ("serverId", Some("server_id"), self.config.topology.myid().map_or(0, |myid| myid.0).into()),
        ]
    }
}
