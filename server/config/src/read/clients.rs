use std::{net::IpAddr, ops::RangeInclusive, time::Duration};

use zabra_base::Endpoint;

use crate::{
    ALL_INTERFACES, Clients, DEFAULT_CLIENT_PORT, Problem, Topology, Tree, keys,
    settings::Settings,
    value::{self, Parsed},
};

const REQUEST_LIMITS: RangeInclusive<usize> = 1024..=1 << 30;

/// `listed` is the client address on the member's own server line.
pub(super) fn read(
    settings: &mut Settings,
    topology: &Topology,
    listed: Option<Endpoint>,
) -> Result<Clients, Problem> {
    let mut clients = Clients {
        secure: endpoint(settings, keys::SECURE_ADDRESS, settings.get(keys::SECURE_PORT, value::port)?)?,
        port_unification: settings.is_on(keys::PORT_UNIFICATION)?,
        tcp_keepalive: settings.is_on(keys::TCP_KEEPALIVE)?,
        read_only_mode: settings.is_on(keys::READ_ONLY_MODE)?,
        ..Clients::default()
    };
    settings.set(&mut clients.listen_backlog, keys::LISTEN_BACKLOG, value::limit)?;
    settings.set(&mut clients.max_per_address, keys::MAX_CLIENT_CNXNS, value::limit)?;
    settings.set(&mut clients.max_total, keys::MAX_CNXNS, value::limit)?;
    settings.set(&mut clients.max_request_bytes, keys::MAX_BUFFER, request_limit)?;

    let mut port = settings.get(keys::CLIENT_PORT, value::port)?;
    if port.is_none() && listed.is_none() && clients.secure.is_none() {
        match topology {
            Topology::Standalone => {
                return Err(settings.problem(keys::CLIENT_PORT, "missing; add clientPort=2181"));
            }
            Topology::Listed(_) => {
                settings.warn(keys::CLIENT_PORT, "missing, so this member serves no client")
            }
            Topology::Managed(_) => port = Some(DEFAULT_CLIENT_PORT),
        }
    }
    clients.plain = match listed {
        Some(listed) => Some(reconcile(settings, port, listed)?),
        None => endpoint(settings, keys::CLIENT_ADDRESS, port)?,
    };
    if let (Some(plain), Some(secure)) = (&clients.plain, &clients.secure)
        && plain.port != 0
        && plain == secure
    {
        let message =
            "is also the plain port; choose another, or remove it and set client.portUnification=true";
        return Err(settings.problem(keys::SECURE_PORT, message));
    }
    Ok(clients)
}

pub(super) fn read_tree(settings: &mut Settings) -> Result<Tree, Problem> {
    let mut tree = Tree {
        ttl_nodes: settings.is_on(keys::EXTENDED_TYPES)?,
        enforce_quota: settings.is_on(keys::ENFORCE_QUOTA)?,
        reconfig: settings.is_on(keys::RECONFIG_ENABLED)?,
        reconfig_to_one_voter: settings.get(keys::STANDALONE_ENABLED, value::flag)? == Some(false),
        audit: settings.is_on(keys::AUDIT)?,
        ..Tree::default()
    };
    // A file that left Apache checking ACLs must not stop Zabra from checking them.
    tree.skip_acl = settings.get(keys::SKIP_ACL, value::text)?.is_some_and(|text| text == "yes");
    if tree.skip_acl {
        settings.warn(keys::SKIP_ACL, "ACLs are not checked, so every client may do everything");
    } else if settings.is_on(keys::SKIP_ACL)? {
        settings.warn(keys::SKIP_ACL, "ignored: only the exact value yes turns ACLs off");
    }

    let containers = &mut tree.containers;
    settings.set(&mut containers.check_interval, keys::CONTAINER_INTERVAL, value::positive_millis)?;
    settings.set(&mut containers.max_per_minute, keys::CONTAINERS_PER_MINUTE, value::positive)?;
    containers.max_never_used =
        settings.get(keys::CONTAINER_NEVER_USED, value::millis)?.filter(|time| *time != Duration::ZERO);
    Ok(tree)
}

/// `port`, if there is one, on the host that `host_key` gives or on every interface.
fn endpoint(settings: &Settings, host_key: &str, port: Option<u16>) -> Result<Option<Endpoint>, Problem> {
    port.map(|port| listen_on(settings, host_key, port)).transpose()
}

pub(super) fn listen_on(settings: &Settings, host_key: &str, port: u16) -> Result<Endpoint, Problem> {
    let host = settings.get(host_key, value::host)?.unwrap_or_else(|| ALL_INTERFACES.to_owned());
    Ok(Endpoint { host, port })
}

/// The narrower of the addresses that the keys and the server line give.
fn reconcile(settings: &Settings, port: Option<u16>, listed: Endpoint) -> Result<Endpoint, Problem> {
    let contradicts = |key| {
        settings
            .problem(key, format!("contradicts {listed} on this member's server line; remove one of the two"))
    };
    if port.is_some_and(|port| port != listed.port) {
        return Err(contradicts(keys::CLIENT_PORT));
    }
    let keyed = listen_on(settings, keys::CLIENT_ADDRESS, listed.port)?;
    match (keyed.host.parse::<IpAddr>(), listed.host.parse::<IpAddr>()) {
        (Ok(by_key), _) if by_key.is_unspecified() => Ok(listed),
        (_, Ok(by_line)) if by_line.is_unspecified() => Ok(keyed),
        (Ok(by_key), Ok(by_line)) if by_key != by_line => Err(contradicts(keys::CLIENT_ADDRESS)),
        _ => Ok(keyed),
    }
}

fn request_limit(text: &str) -> Parsed<usize> {
    let (digits, radix) =
        text.strip_prefix("0x").or(text.strip_prefix("0X")).map_or((text, 10), |hex| (hex, 16));
    let bytes = usize::from_str_radix(digits, radix).ok().filter(|bytes| REQUEST_LIMITS.contains(bytes));
    bytes.ok_or_else(|| {
        format!("a number of bytes from {} to {}", REQUEST_LIMITS.start(), REQUEST_LIMITS.end())
    })
}
