//! What a world's name decides.

use std::net::Ipv4Addr;

use goal_low::PeerId;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::limits::PORTS;

/// What packets and links know a world by.
pub fn hash_of(world: &str) -> u64 {
    xxh3_64(world.as_bytes())
}

/// The UDP port of a world's multicast group.
pub fn port_of(world: &str) -> u16 {
    PORTS.start + (hash_of(world) as u32 % PORTS.len() as u32) as u16
}

/// A world's multicast group: in the local scope, below 239.255.255.0 where SSDP and SLP live.
pub fn group_of(world: &str) -> Ipv4Addr {
    address_of(hash_of(world))
}

/// The address of a set that includes its sender. Every sender of the set finds the same.
pub(crate) fn group_of_set<'a>(world: u64, set: impl Iterator<Item = &'a PeerId>) -> Ipv4Addr {
    address_of(set.map(|peer| xxh3_64_with_seed(&peer.0, world)).fold(0, u64::wrapping_add))
}

/// A member cannot make this peer join any other address.
pub(crate) fn is_group(address: Ipv4Addr) -> bool {
    matches!(address.octets(), [239, 255, 0..=254, _])
}

fn address_of(hash: u64) -> Ipv4Addr {
    let [high, low, ..] = hash.to_be_bytes();
    Ipv4Addr::new(239, 255, high % 255, low)
}
