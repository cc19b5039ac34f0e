//! Where a link listens or leads.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::str::FromStr;

/// `HOST:PORT`, perhaps after `tcp/` or `tls/`. An IPv6 host stands in brackets.
#[derive(Clone, Debug, PartialEq)]
pub struct Address {
    pub is_tls: bool,
    host: String,
    port: u16,
}

impl Address {
    /// No name is looked up, so only `localhost` counts among names.
    pub fn is_loopback(&self) -> bool {
        self.host == "localhost" || self.ip().is_some_and(|ip| ip.is_loopback())
    }

    /// Where another process of this machine reaches one that listens here.
    pub fn from_here(&self) -> Self {
        match self.ip().filter(IpAddr::is_unspecified) {
            Some(IpAddr::V4(_)) => Self { host: Ipv4Addr::LOCALHOST.to_string(), ..*self },
            Some(IpAddr::V6(_)) => Self { host: format!("[{}]", Ipv6Addr::LOCALHOST), ..*self },
            None => self.clone(),
        }
    }

    pub(crate) fn host_and_port(&self) -> String {
        format!("{}:{}", self.host, self.port)
    }

    fn ip(&self) -> Option<IpAddr> {
        match self.host.strip_prefix('[') {
            Some(rest) => rest.strip_suffix(']')?.parse().ok().map(IpAddr::V6),
            None => self.host.parse().ok().map(IpAddr::V4),
        }
    }
}

impl FromStr for Address {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORM: &str = "expected HOST:PORT or tls/HOST:PORT, as in example.org:7447 or [::1]:7447";
        let (scheme, rest) = text.split_once("://").or(text.split_once('/')).unwrap_or(("tcp", text));
        let (host, port) = rest.rsplit_once(':').filter(|_| matches!(scheme, "tcp" | "tls")).ok_or(FORM)?;
        let port = port
            .parse()
            .ok()
            .filter(|&port| port != 0)
            .ok_or("expected a port from 1 to 65535 after the colon")?;
        let address = Self { is_tls: scheme == "tls", host: host.to_ascii_lowercase(), port };
        // Zenoh would read anything more as options.
        let is_name =
            !host.is_empty() && host.chars().all(|it| it.is_ascii_alphanumeric() || "-._".contains(it));
        if is_name || address.ip().is_some() { Ok(address) } else { Err(FORM) }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}{}", if self.is_tls { "tls/" } else { "" }, self.host_and_port())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_addresses_are_read_and_only_loopback_counts_as_such() {
        for (text, is_loopback) in [
            ("127.0.0.1:7447", true),
            ("tls/[::1]:1", true),
            ("localhost:9", true),
            ("0.0.0.0:7447", false),
            ("localhost.example.org:9", false),
        ] {
            let address: Address = text.parse().unwrap();
            assert_eq!((address.to_string().as_str(), address.is_loopback()), (text, is_loopback));
        }
        for text in
            ["", "7447", ":7447", "host", "host:0", "host:65536", "udp/host:1", "::1:7", "a#iface=eth0:1"]
        {
            assert!(text.parse::<Address>().is_err(), "{text}");
        }
    }
}
