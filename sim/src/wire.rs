//! The network between the peers: packets in flight, and what goes wrong with them.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Duration;

use orbi_net::{Destination, Transmit};

/// Each receiver of a multicast has its own luck.
#[derive(Clone, Copy)]
pub struct Faults {
    /// The chances that a packet is lost, and that it comes twice.
    pub loss: f64,
    pub duplication: f64,
    /// Seconds on the way: `delay`, and up to `jitter` more, which reorders.
    pub delay: f64,
    pub jitter: f64,
}

impl Faults {
    pub const NONE: Self = Self { loss: 0.0, duplication: 0.0, delay: 0.002, jitter: 0.0 };
    pub const ROUGH: Self = Self { loss: 0.2, duplication: 0.1, delay: 0.005, jitter: 0.04 };
    pub const CUT: Self = Self { loss: 1.0, ..Self::NONE };

    pub const fn slow(delay: f64) -> Self {
        Self { delay, ..Self::NONE }
    }
}

pub(crate) struct Wire {
    pub(crate) faults: Faults,
    pub(crate) links: BTreeMap<(usize, usize), Faults>,
    chance: fastrand::Rng,
    /// By arrival and serial: the sender, the receiver and the bytes.
    in_flight: BTreeMap<(Duration, u64), (usize, usize, Vec<u8>)>,
    serial: u64,
}

pub(crate) fn address_of(peer: usize) -> SocketAddr {
    SocketAddr::from(([192, 0, 2, 1], peer as u16))
}

impl Wire {
    pub(crate) fn new(chance: fastrand::Rng, faults: Faults) -> Self {
        Self { faults, links: BTreeMap::new(), chance, in_flight: BTreeMap::new(), serial: 0 }
    }

    pub(crate) fn carry(&mut self, now: Duration, from: usize, peers: usize, transmit: Transmit) {
        let is_meant = |to: &usize| match transmit.to {
            Destination::Group(_) | Destination::Broadcast => *to != from,
            Destination::Unicast(address) => address == address_of(*to),
        };
        for to in (0..peers).filter(is_meant) {
            let faults = *self.links.get(&(from, to)).unwrap_or(&self.faults);
            if self.chance.f64() < faults.loss {
                continue;
            }
            for _ in 0..=u8::from(self.chance.f64() < faults.duplication) {
                let arrival = now + Duration::from_secs_f64(faults.delay + faults.jitter * self.chance.f64());
                self.serial += 1;
                self.in_flight.insert((arrival, self.serial), (from, to, transmit.bytes.clone()));
            }
        }
    }

    pub(crate) fn next_arrival(&self) -> Option<Duration> {
        self.in_flight.keys().next().map(|key| key.0)
    }

    pub(crate) fn arrival(&mut self, now: Duration) -> Option<(usize, usize, Vec<u8>)> {
        Some(self.in_flight.first_entry().filter(|entry| entry.key().0 <= now)?.remove())
    }
}
