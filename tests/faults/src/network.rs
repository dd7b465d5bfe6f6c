//! Hosts on a bridge. The clients are on the bridge itself, so no partition comes between them and a host.

use std::{
    net::{Ipv4Addr, SocketAddr},
    process::Command,
    sync::atomic::{AtomicU8, Ordering},
};

use anyhow::Result;

use crate::system::{command, from_run, run};

pub const CLIENT_PORT: u16 = 2181;
pub const QUORUM_PORT: u16 = 2888;
pub const ELECTION_PORT: u16 = 3888;

/// It lasts as long as the namespaces of `run`, which have no route to anywhere else.
pub struct Network {
    subnet: u8,
}

pub struct Host {
    pub ip: Ipv4Addr,
    namespace: String,
}

impl Network {
    pub fn create() -> Result<Self> {
        static SUBNETS: AtomicU8 = AtomicU8::new(0);
        from_run("FAULTS_ISOLATED")?;
        let subnet = SUBNETS.fetch_add(1, Ordering::Relaxed);
        let network = Self { subnet };
        run(&mut command(&format!("ip link add faults-{subnet} up type bridge")))?;
        run(&mut command(&format!("ip address add {}/24 dev faults-{subnet}", network.bridge())))?;
        Ok(network)
    }

    pub fn bridge(&self) -> Ipv4Addr {
        self.address(254)
    }

    pub fn address(&self, number: u8) -> Ipv4Addr {
        Ipv4Addr::new(10, 91, self.subnet, number)
    }

    pub fn add_host(&self, number: u8) -> Result<Host> {
        let (bridge, ip) = (format!("faults-{}", self.subnet), self.address(number));
        let namespace = format!("{bridge}-{number}");
        for line in [
            format!("ip netns add {namespace}"),
            format!("ip link add {namespace} up master {bridge} type veth peer eth0 netns {namespace}"),
            format!("ip -netns {namespace} address add {ip}/24 dev eth0"),
            format!("ip -netns {namespace} link set eth0 up"),
            format!("ip -netns {namespace} link set lo up"),
        ] {
            run(&mut command(&line))?;
        }
        Ok(Host { ip, namespace })
    }
}

impl Host {
    /// Runs the program that is added to it on this host, with the same process id.
    pub fn enter(&self) -> Command {
        command(&format!("nsenter --net=/run/netns/{}", self.namespace))
    }

    pub fn drop_packets_from(&self, other: &Self) -> Result<()> {
        self.iptables(&format!("-A INPUT -s {} -j DROP", other.ip))
    }

    /// Connections that this host opens go on working in both directions.
    pub fn drop_connections_from(&self, other: &Self) -> Result<()> {
        self.iptables(&format!(
            "-A INPUT -s {} -p tcp --dport {QUORUM_PORT}:{ELECTION_PORT} -j DROP",
            other.ip
        ))
    }

    pub fn divert(&self, from: SocketAddr, to: SocketAddr) -> Result<()> {
        self.iptables(&format!(
            "-t nat -A OUTPUT -p tcp -d {} --dport {} -j DNAT --to {to}",
            from.ip(),
            from.port()
        ))
    }

    pub fn drop_nothing(&self) -> Result<()> {
        self.iptables("-F INPUT")
    }

    fn iptables(&self, rule: &str) -> Result<()> {
        run(self.enter().args(["iptables", "--wait"]).args(rule.split(' ')))
    }
}
