//! The ids of the `ip` scheme.

use std::net::{IpAddr, Ipv6Addr};

use zabra_wire::Perms;

/// Sorts by family and prefix length first, which [`granted_to`] relies on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Network {
    address_bits: u32,
    prefix_bits: u32,
    prefix: u128,
}

impl Network {
    /// Reads `address[/bits]`.
    pub fn parse(id: &[u8]) -> Option<Self> {
        let id = str::from_utf8(id).ok()?;
        let (address, bits) = id.split_once('/').map_or((id, None), |(address, bits)| (address, Some(bits)));
        let host = Self::host(parse_address(address)?);
        let bits = bits.map_or(Some(host.address_bits), |bits| bits.parse().ok())?;
        (bits <= host.address_bits).then(|| host.widen(bits))
    }

    fn host(ip: IpAddr) -> Self {
        let (bits, prefix) = match ip {
            IpAddr::V4(ip) => (32, ip.to_bits().into()),
            IpAddr::V6(ip) => (128, ip.to_bits()),
        };
        Self { address_bits: bits, prefix_bits: bits, prefix }
    }

    fn widen(self, prefix_bits: u32) -> Self {
        let prefix = self.prefix.unbounded_shr(self.prefix_bits.saturating_sub(prefix_bits));
        Self { prefix_bits, prefix, ..self }
    }

    fn shape(self) -> (u32, u32) {
        (self.address_bits, self.prefix_bits)
    }
}

/// Unlike the standard parser, Apache takes leading zeros in IPv4, and no dotted tail in IPv6.
fn parse_address(text: &str) -> Option<IpAddr> {
    if !text.contains('.') {
        return text.parse::<Ipv6Addr>().ok().map(IpAddr::from);
    }
    let octets: Vec<u8> = text.split('.').map(|octet| octet.parse().ok()).collect::<Option<_>>()?;
    <[u8; 4]>::try_from(octets).ok().map(IpAddr::from)
}

/// Searches sorted networks once for each prefix length among them.
pub(super) fn granted_to(mut networks: &[(Network, Perms)], ip: IpAddr) -> Perms {
    let host = Network::host(ip);
    let mut granted = Perms::default();
    while let Some((first, _)) = networks.first() {
        let alike;
        (alike, networks) = networks.split_at(networks.partition_point(|(n, _)| n.shape() == first.shape()));
        if let Ok(at) = alike.binary_search_by_key(&host.widen(first.prefix_bits), |(network, _)| *network) {
            granted = granted | alike[at].1;
        }
    }
    granted
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_matches_under_the_mask_in_its_own_family() {
        for (id, ip, matches) in [
            ("10.1.2.3", "10.1.2.3", true),
            ("010.1.2.3/15", "10.0.9.9", true),
            ("10.1.2.3/16", "10.0.9.9", false),
            ("0.0.0.0/0", "10.0.9.9", true),
            ("0.0.0.0/0", "::1", false),
            ("::/0", "::1", true),
            ("::/0", "0.0.0.0", false),
            ("2001:db8::/32", "2001:db8::7", true),
        ] {
            let networks = [(Network::parse(id.as_bytes()).unwrap(), Perms::READ)];
            assert_eq!(granted_to(&networks, ip.parse().unwrap()) == Perms::READ, matches, "{id} {ip}");
        }
    }

    #[test]
    fn malformed_ids_are_refused() {
        for id in ["", "host", "1.2.3", "1.2.3.256", "1.2.3.4/33", "1.2.3.4/", "[::1]", "::ffff:1.2.3.4"] {
            assert_eq!(Network::parse(id.as_bytes()), None, "{id}");
        }
    }
}
