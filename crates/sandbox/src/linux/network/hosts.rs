//! Decides which hosts may be reached, and remembers which name led to which address.

use std::{
    collections::{HashMap, HashSet},
    fs,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket},
    sync::{Arc, Mutex},
};

use crate::{
    HostRule, Network, Target,
    linux::reporter::{Reporter, locked},
};

/// A table that grows past this starts again. Programs look a name up before they connect.
const MOST_REMEMBERED: usize = 10_000;
const MOST_NAMES_OF_AN_ADDRESS: usize = 32;

pub(super) struct Hosts {
    network: Network,
    /// The newest name first.
    names: Mutex<HashMap<IpAddr, Vec<String>>>,
    looked_up: Mutex<HashSet<String>>,
    reporter: Arc<Reporter>,
}

impl Hosts {
    pub fn new(network: Network, reporter: Arc<Reporter>) -> Self {
        Self { network, names: Mutex::default(), looked_up: Mutex::default(), reporter }
    }

    pub fn is_open(&self) -> bool {
        self.network == Network::Open
    }

    fn rules(&self) -> &[HostRule] {
        match &self.network {
            Network::Open => &[],
            Network::Public { also: rules } | Network::Only(rules) => rules,
        }
    }

    /// Decides and reports. A name can carry data out, so a refused one is sent nowhere.
    pub fn admit_lookup(&self, name: &str) -> bool {
        let is_granted = |name: &str| self.rules().iter().any(|rule| rule.allows(name, None));
        let is_allowed = !matches!(self.network, Network::Only(_)) || is_granted(name);
        let mut looked_up = locked(&self.looked_up);
        // A resolver tries a name again with each search domain. That is no new host.
        let is_retry = !is_granted(name)
            && resolver_setting(&["search", "domain"]).iter().any(|domain| {
                let first = name.strip_suffix(domain.trim_end_matches('.'));
                let first = first.and_then(|first| first.strip_suffix('.'));
                first.is_some_and(|first| looked_up.contains(first) || is_granted(first))
            });
        if looked_up.len() >= MOST_REMEMBERED {
            looked_up.clear();
        }
        looked_up.insert(name.to_owned());
        drop(looked_up);
        if !is_retry && !name.ends_with(".in-addr.arpa") && !name.ends_with(".ip6.arpa") {
            self.reporter.report(Target::Host { name: name.into(), port: None }, !is_allowed);
        }
        is_allowed
    }

    pub fn remember(&self, name: &str, address: IpAddr) {
        let mut table = locked(&self.names);
        if table.len() >= MOST_REMEMBERED {
            table.clear();
        }
        let names = table.entry(address.to_canonical()).or_default();
        names.retain(|known| known != name);
        names.insert(0, name.to_owned());
        names.truncate(MOST_NAMES_OF_AN_ADDRESS);
    }

    pub fn was_looked_up(&self, address: IpAddr) -> bool {
        locked(&self.names).contains_key(&address.to_canonical())
    }

    /// Decides and reports.
    pub fn admit(&self, peer: SocketAddr) -> bool {
        let (address, port) = (peer.ip().to_canonical(), Some(peer.port()));
        let mut names = locked(&self.names).get(&address).cloned().unwrap_or_default();
        let listed = names_in_hosts_file(address);
        // Programs reach these two by number as often as by name.
        if address == Ipv4Addr::LOCALHOST || address == Ipv6Addr::LOCALHOST {
            names.extend([address.to_string()].into_iter().chain(listed));
        } else {
            names.extend(listed.into_iter().chain([address.to_string()]));
        }
        let is_public = || is_public(address) && !is_this_machine(peer);
        let granted = names.iter().find(|name| {
            let mut rules = self.rules().iter().filter(|rule| rule.allows(name, port));
            rules.any(|rule| !rule.is_public_only() || is_public())
        });
        let is_allowed = match self.network {
            Network::Open => true,
            Network::Public { .. } => granted.is_some() || is_public(),
            Network::Only(_) => granted.is_some(),
        };
        let name = granted.or(names.first()).cloned().unwrap_or_default();
        self.reporter.report(Target::Host { name, port }, !is_allowed);
        is_allowed
    }
}

pub(super) fn is_system_resolver(peer: SocketAddr) -> bool {
    let servers = resolver_setting(&["nameserver"]);
    let address = peer.ip().to_canonical();
    let is_it =
        |server: &String| server.split('%').next().and_then(|ip| ip.parse().ok()) == Some(address);
    peer.port() == 53
        && (servers.iter().any(is_it) || (servers.is_empty() && address.is_loopback()))
}

fn resolver_setting(keys: &[&str]) -> Vec<String> {
    words_after("/etc/resolv.conf", |key| keys.contains(&key))
}

fn names_in_hosts_file(address: IpAddr) -> Vec<String> {
    words_after("/etc/hosts", |first| first.parse() == Ok(address))
}

/// The other words of each line whose first word is wanted.
fn words_after(file: &str, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
    let bytes = fs::read(file).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let lines = text.lines().filter_map(|line| {
        let mut words = line.split('#').next()?.split_whitespace();
        is_wanted(words.next()?).then_some(words)
    });
    lines.flatten().map(str::to_ascii_lowercase).collect()
}

/// Asks the routing table. Nothing is sent.
fn is_this_machine(peer: SocketAddr) -> bool {
    let address = peer.ip().to_canonical();
    let any = if address.is_ipv4() { IpAddr::from([0_u8; 4]) } else { IpAddr::from([0_u8; 16]) };
    let source = UdpSocket::bind((any, 0))
        .and_then(|socket| socket.connect((address, 9)).and_then(|()| socket.local_addr()));
    source.is_ok_and(|source| source.ip() == address)
}

fn is_public(address: IpAddr) -> bool {
    let carried = |high: u16, low: u16| {
        is_public(Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)).into())
    };
    match address.to_canonical() {
        IpAddr::V4(address) => !matches!(
            address.octets(),
            [0 | 10 | 127 | 224.., ..]
                | [100, 64..=127, ..]
                | [169, 254, ..]
                | [172, 16..=31, ..]
                | [192, 168, ..]
                | [192, 0, 0, _]
                | [198, 18 | 19, ..]
                // Azure's service for its own machines.
                | [168, 63, 129, 16]
        ),
        IpAddr::V6(address) => match address.segments() {
            // NAT64 and 6to4 lead to the IPv4 address inside.
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => carried(high, low),
            [first, ..] => (0x2000..0x4000).contains(&first),
        },
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn private_addresses_are_known_in_every_form() {
        let is_public = |text: &str| super::is_public(text.parse().unwrap());
        let private = "0.0.0.0 127.0.0.2 10.1.2.3 172.31.0.1 192.168.0.1 169.254.0.1 100.64.0.1 \
            224.0.0.1 :: ::1 fe80::1 fd00::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:7f00:1::";
        for address in private.split_whitespace() {
            assert!(!is_public(address), "{address}");
        }
        for address in ["203.0.113.7", "172.32.0.1", "2001:db8::1", "64:ff9b::cb00:7107"] {
            assert!(is_public(address), "{address}");
        }
    }
}
