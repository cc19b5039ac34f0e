//! What a world's name decides.

use std::net::Ipv4Addr;

use xxhash_rust::xxh3::xxh3_64;

use crate::limits::PORTS;

pub(crate) fn hash_of(world: &str) -> u64 {
    xxh3_64(world.as_bytes())
}

/// The UDP port of a world's multicast group.
pub fn port_of(world: &str) -> u16 {
    PORTS.start + (hash_of(world) as u32 % PORTS.len() as u32) as u16
}

/// A world's multicast group: in the local scope, below 239.255.255.0 where SSDP and SLP live.
pub fn group_of(world: &str) -> Ipv4Addr {
    let [high, low, ..] = hash_of(world).to_be_bytes();
    Ipv4Addr::new(239, 255, high % 255, low)
}
