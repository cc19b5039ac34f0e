//! The bytes of UDP that cross a host's adapter, with their IP headers, as nftables counts them.

use crate::hosts::Host;
use crate::usage::first_number;

pub(crate) struct Meter<'a>(&'a Host);

#[derive(Clone, Copy)]
pub(crate) struct Traffic {
    pub(crate) sent: f64,
    pub(crate) received: f64,
}

impl<'a> Meter<'a> {
    /// The input hook sees only the multicast groups that the host has joined, as a snooping switch would send.
    pub(crate) fn on(host: &'a Host) -> Self {
        let chain = |hook, side| {
            let rule = format!("{side} eth0 meta l4proto udp counter name {hook}s");
            format!("counter {hook}s {{ }}; chain {hook} {{ type filter hook {hook} priority 1; {rule}; }};")
        };
        host.run(&format!(
            "nft 'table ip traffic {{ {} {} }}'",
            chain("input", "iif"),
            chain("output", "oif")
        ));
        Self(host)
    }

    /// What has passed since the last reading.
    pub(crate) fn read(&self) -> Traffic {
        let counters = self.0.run("nft reset counters table ip traffic");
        let bytes = |name| {
            let counter = counters.split_once(name).unwrap().1;
            first_number(counter.split_once("bytes").unwrap().1) as f64
        };
        Traffic { sent: bytes("outputs"), received: bytes("inputs") }
    }
}
