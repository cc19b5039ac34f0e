//! How strangers find this peer: heartbeats by multicast, and where that fails beacons and introductions.

use std::collections::{BTreeSet, VecDeque};
use std::mem;
use std::net::{SocketAddr, SocketAddrV4};
use std::time::Duration;

use fastrand::Rng;

use super::{Destination, FAR, Protocol, Transmit};
use crate::limits::{BEACON_EVERY, FIRST_RETRY, HEARTBEAT, INTRODUCTIONS, MAX_BEACONS};
use crate::wire::{Builder, LaneId, Tag, VERSION};

pub(super) struct Discovery {
    rng: Rng,
    is_heartbeat_due: bool,
    heartbeat_at: Duration,
    /// Ticks go on whatever is sent. A newcomer's come sooner, and so do its heartbeats.
    tick_at: Duration,
    pause: Duration,
    ticks: u32,
    beacons: VecDeque<Destination>,
    other_versions: BTreeSet<u8>,
    has_answered_version: bool,
}

impl Discovery {
    pub(super) fn new(now: Duration, seed: u64) -> Self {
        Self {
            rng: Rng::with_seed(seed),
            is_heartbeat_due: true,
            heartbeat_at: now + FIRST_RETRY,
            tick_at: now + FIRST_RETRY,
            pause: FIRST_RETRY,
            ticks: 0,
            beacons: VecDeque::new(),
            other_versions: BTreeSet::new(),
            has_answered_version: false,
        }
    }

    pub(super) fn deadline(&self) -> Duration {
        self.heartbeat_at.min(self.tick_at)
    }

    /// Any packet on the world's lane is as good as a heartbeat.
    pub(super) fn note_heartbeat(&mut self, now: Duration) {
        (self.is_heartbeat_due, self.heartbeat_at) = (false, now + self.pause);
    }

    fn beckon(&mut self, to: Destination) {
        if self.beacons.len() < MAX_BEACONS && !self.beacons.contains(&to) {
            self.beacons.push_back(to);
        }
    }
}

impl Protocol {
    /// True at a tick.
    pub(super) fn run_discovery_timers(&mut self, now: Duration) -> bool {
        let is_tick = self.discovery.tick_at <= now;
        if is_tick {
            let mut channels = self.members.values().filter_map(|&tag| self.channel(tag));
            let has_multicast = channels.any(|channel| !channel.hearing.is_poor());
            let discovery = &mut self.discovery;
            discovery.pause = HEARTBEAT.min(2 * discovery.pause);
            (discovery.tick_at, discovery.ticks) =
                (now + discovery.pause, (discovery.ticks + 1) % BEACON_EVERY);
            discovery.has_answered_version = false;
            if !has_multicast || discovery.ticks == 0 {
                discovery.beckon(Destination::Broadcast);
            }
        }
        let discovery = &mut self.discovery;
        if discovery.heartbeat_at <= now {
            (discovery.is_heartbeat_due, discovery.heartbeat_at) = (true, now + discovery.pause);
        }
        is_tick
    }

    pub(super) fn next_for_strangers(&mut self, now: Duration) -> Option<Transmit> {
        if self.discovery.is_heartbeat_due {
            return self.cast(now, LaneId::WORLD);
        }
        Some(Transmit::new(self.discovery.beacons.pop_front()?, Builder::beacon(self.origin)))
    }

    /// Some other members, at addresses that mean the same to the one at `address`.
    pub(super) fn acquaintances(&mut self, address: SocketAddr) -> Vec<(Tag, SocketAddrV4)> {
        let from = Tag(self.discovery.rng.u64(..));
        let others = self.links.range(from..).chain(self.links.range(..from));
        let others = others.filter_map(|(&tag, link)| match link.address {
            SocketAddr::V4(other) if link.channel.is_some() && is_beside(other, address) => {
                Some((tag, other))
            }
            _ => None,
        });
        others.take(INTRODUCTIONS).collect()
    }

    /// One beacon is all that a member can make this peer send to an address of its choice.
    pub(super) fn handle_introduction(&mut self, source: SocketAddr, tag: Tag, address: SocketAddrV4) {
        if tag != self.origin.tag && !self.links.contains_key(&tag) && is_beside(address, source) {
            self.discovery.beckon(Destination::Unicast(address.into()));
        }
    }

    /// The answer tells the other side too, even if it hears no multicast. One a tick ends any exchange.
    pub(super) fn handle_other_version(&mut self, source: SocketAddr, version: u8) {
        if !mem::replace(&mut self.discovery.has_answered_version, true) {
            self.discovery.beckon(Destination::Unicast(source));
        }
        if self.discovery.other_versions.insert(version) {
            self.events.notice(format!(
                "{} speaks version {version} of orbi's protocol and this one speaks version {VERSION}, so they \
                 cannot meet: update the older one",
                somebody_at(source)
            ));
        }
    }
}

pub(crate) fn somebody_at(source: SocketAddr) -> String {
    if source == FAR { "a peer beyond a link".into() } else { format!("a peer at {}", source.ip()) }
}

fn is_beside(one: SocketAddrV4, other: SocketAddr) -> bool {
    let ip = one.ip();
    let is_host = !(ip.is_multicast() || ip.is_broadcast() || ip.is_unspecified());
    is_host && other.is_ipv4() && other != one.into() && ip.is_loopback() == other.ip().is_loopback()
}
