use std::{collections::HashMap, path::Path};

use zabra_base::{Endpoint, MyId, Role, Roster, Server};

use crate::{
    ALL_INTERFACES, Environment, Listed, Managed, Origin, Problem, Topology, keys,
    settings::Settings,
    source::{self, Entry},
    value,
};

/// The topology, and the client address on the member's own server line.
pub(super) fn read(
    settings: &mut Settings,
    environment: &Environment,
    data_dir: &Path,
) -> Result<(Topology, Option<Endpoint>), Problem> {
    add_dynamic_file(settings)?;
    let peer_type = settings.get(keys::PEER_TYPE, |text| {
        text.parse::<Role>().map_err(|_| "participant or observer".to_owned())
    })?;
    if settings.is_on(keys::MANAGED)? {
        return Ok((Topology::Managed(managed(settings, environment, peer_type)?), None));
    }

    let roster = roster(settings)?;
    let may_stand_alone = settings.get(keys::STANDALONE_ENABLED, value::flag)?.unwrap_or(true);
    if roster.0.len() <= 1 && may_stand_alone {
        return Ok((Topology::Standalone, roster.0.into_values().next().and_then(|server| server.client)));
    }
    match roster.voters().count() {
        0 if roster.0.is_empty() => {
            return Err(settings
                .problem(keys::STANDALONE_ENABLED, "there is no server line; add one, or remove this"));
        }
        0 => {
            return Err(settings.problem(keys::SERVERS, "all are observers; make at least one a participant"));
        }
        voters if voters % 2 == 0 => {
            let message =
                format!("{voters} voters survive no more failures than {}; list an odd number", voters - 1);
            settings.warn(keys::SERVERS, message);
        }
        _ => {}
    }

    let (myid, own) = own_server(data_dir, &roster)?;
    if peer_type.is_some_and(|role| role != own.role) {
        settings.warn(keys::PEER_TYPE, format!("ignored: the line server.{myid} says {}", own.role));
    }
    let client = own.client.clone();
    let listen_on_all_interfaces = settings.is_on(keys::LISTEN_ON_ALL_IPS)?;
    Ok((Topology::Listed(Listed { myid, roster, listen_on_all_interfaces }), client))
}

fn add_dynamic_file(settings: &mut Settings) -> Result<(), Problem> {
    let Some(path) = settings.get(keys::DYNAMIC_CONFIG_FILE, value::path)? else { return Ok(()) };
    if let Some(line) = settings.matching(keys::SERVERS).next() {
        return Err(line.problem("dynamicConfigFile holds the server lines; move this one there"));
    }
    let text = source::read_text(&path).map_err(|error| {
        settings
            .problem(keys::DYNAMIC_CONFIG_FILE, format!("cannot read {path:?}: {error}; correct the path"))
    })?;
    let mut entries = source::parse(&path, &text)?;
    // Apache writes it while a reconfiguration is under way.
    entries.retain(|entry| entry.key != "version");
    let stray = entries.iter().find(|entry| !keys::matches(keys::SERVERS, &entry.key)).cloned();
    let is_empty = entries.is_empty();
    settings.add(entries)?;
    match stray {
        Some(entry) => Err(entry.problem("this file holds only server lines; move the key to zoo.cfg")),
        None if is_empty => Err(settings
            .problem(keys::DYNAMIC_CONFIG_FILE, format!("{path:?} is empty; put the server lines in it"))),
        None => Ok(()),
    }
}

fn roster(settings: &Settings) -> Result<Roster, Problem> {
    let mut roster = Roster::default();
    let mut owners = HashMap::new();
    for entry in settings.matching(keys::SERVERS) {
        let (myid, server) = server_line(entry)?;
        for Endpoint { host, port } in [server.quorum_endpoint(), server.election_endpoint()] {
            if let Some(owner) = owners.insert((host.clone(), port), myid).filter(|_| host != ALL_INTERFACES)
            {
                return Err(
                    entry.problem(format!("server.{owner} also uses port {port} of {host}; choose another"))
                );
            }
        }
        if roster.0.insert(myid, server).is_some() {
            return Err(
                entry.problem(format!("another line also has the number {myid}; remove one of the two"))
            );
        }
    }
    Ok(roster)
}

fn server_line(entry: &Entry) -> Result<(MyId, Server), Problem> {
    if entry.value.contains('|') {
        return Err(entry.problem("not supported: a member has one peer address; keep one of them"));
    }
    Roster::parse_line(&format!("{}={}", entry.key, entry.value)).map_err(|error| {
        entry.problem(format!("{error}; a line looks like server.1=zk1.example.com:2888:3888;2181"))
    })
}

fn own_server<'a>(data_dir: &Path, roster: &'a Roster) -> Result<(MyId, &'a Server), Problem> {
    let path = data_dir.join("myid");
    let problem = |fault: String| {
        let numbers = roster.0.keys().map(MyId::to_string).collect::<Vec<_>>().join(", ");
        let message =
            format!("{fault}; write the number of this member's server line in it, one of {numbers}");
        Problem::without_key(Origin::File(path.clone()), message)
    };
    let text = source::read_text(&path).map_err(|error| problem(format!("cannot be read: {error}")))?;
    let number = text.trim().lines().next().unwrap_or_default().trim();
    let myid = MyId(number.parse().map_err(|_| problem(format!("{number:?} is not a number")))?);
    let server = roster.0.get(&myid).ok_or_else(|| problem(format!("there is no line server.{myid}")))?;
    Ok((myid, server))
}

fn managed(settings: &Settings, environment: &Environment, role: Option<Role>) -> Result<Managed, Problem> {
    if let Some(line) = settings.matching(keys::SERVERS).next() {
        return Err(line.problem("the operator lists the members under zabra.managed; remove this line"));
    }
    let missing = |key| settings.problem(key, "missing; zabra.managed needs it");
    let domain = settings.get(keys::PEER_DOMAIN, value::host)?.ok_or_else(|| missing(keys::PEER_DOMAIN))?;
    let first = settings.get(keys::FIRST_MYID, value::positive)?.ok_or_else(|| missing(keys::FIRST_MYID))?;

    let bad_variable = |name, found: &str, wanted: &str| {
        Problem::new(
            Origin::Variable(name),
            keys::MANAGED,
            format!("{found:?} is not valid; set it to {wanted}"),
        )
    };
    let pod = environment.pod_name.as_deref().unwrap_or_default();
    let ordinal = pod.rsplit_once('-').and_then(|(_, ordinal)| ordinal.parse::<u32>().ok());
    let ordinal = ordinal
        .filter(|_| value::host(pod).is_ok())
        .ok_or_else(|| bad_variable(Environment::POD_NAME, pod, "the pod's name, such as zk-0"))?;
    let ip = environment.pod_ip.as_deref().unwrap_or_default();
    Ok(Managed {
        myid: MyId(u64::from(first) + u64::from(ordinal)),
        server: Server {
            host: format!("{pod}.{domain}"),
            quorum_port: Managed::QUORUM_PORT,
            election_port: Managed::ELECTION_PORT,
            role: role.unwrap_or(Role::Voter),
            client: None,
        },
        pod_ip: ip.parse().map_err(|_| bad_variable(Environment::POD_IP, ip, "the pod's IP address"))?,
    })
}
