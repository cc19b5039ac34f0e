//! The network between the peers: packets in flight, and what goes wrong with them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::net::SocketAddr;
use std::rc::Rc;
use std::time::Duration;

use orbi_net::{Destination, Transmit};

/// Packets arrive at multiples of these nanoseconds, so that a crowd's are queued and read in batches.
const GRAIN: u64 = 100_000;

/// Each receiver of a multicast has its own luck.
#[derive(Clone, Copy)]
pub struct Faults {
    /// The chances that a packet is lost, and that it comes twice.
    pub loss: f64,
    pub duplication: f64,
    /// A further chance of loss, for multicast alone.
    pub multicast_loss: f64,
    /// Seconds on the way: `delay`, and up to `jitter` more, which reorders.
    pub delay: f64,
    pub jitter: f64,
}

impl Faults {
    pub const NONE: Self =
        Self { loss: 0.0, duplication: 0.0, multicast_loss: 0.0, delay: 0.002, jitter: 0.0 };
    pub const ROUGH: Self = Self { loss: 0.2, duplication: 0.1, delay: 0.005, jitter: 0.04, ..Self::NONE };
    pub const CUT: Self = Self { loss: 1.0, ..Self::NONE };

    pub const fn slow(delay: f64) -> Self {
        Self { delay, ..Self::NONE }
    }
}

impl fmt::Display for Faults {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.loss >= 1.0 {
            return write!(out, "cut");
        }
        let [loss, multicast, twice] =
            [self.loss, self.multicast_loss, self.duplication].map(|it| it * 100.0);
        let [least, most] = [self.delay, self.delay + self.jitter].map(|it| it * 1000.0);
        write!(out, "{loss:.0}% lost, {multicast:.0}% more of multicast, {twice:.0}% twice, ")?;
        write!(out, "{least:.0} to {most:.0} ms on the way")
    }
}

/// All its receivers share one.
pub(crate) struct Packet {
    pub(crate) from: usize,
    pub(crate) transmit: Transmit,
}

/// A packet, and who gets it.
type Delivery = (usize, Rc<Packet>);

pub(crate) struct Wire {
    pub(crate) faults: Faults,
    pub(crate) links: BTreeMap<(usize, usize), Faults>,
    /// Nothing passes between the peers in one of these and those outside it.
    pub(crate) sides: Vec<BTreeSet<usize>>,
    chance: fastrand::Rng,
    /// By the grain in which they arrive, then in the order sent.
    in_flight: BTreeMap<u64, Vec<Delivery>>,
}

pub(crate) fn address_of(peer: usize) -> SocketAddr {
    SocketAddr::from(([192, 0, 2, 1], peer as u16))
}

impl Wire {
    pub(crate) fn new(chance: fastrand::Rng, faults: Faults) -> Self {
        Self { faults, links: BTreeMap::new(), sides: Vec::new(), chance, in_flight: BTreeMap::new() }
    }

    pub(crate) fn mend(&mut self) {
        self.links.clear();
        self.sides.clear();
    }

    pub(crate) fn carry(&mut self, now: Duration, from: usize, peers: usize, transmit: Transmit) {
        let receivers = match transmit.to {
            Destination::Unicast(address) => {
                address.port().into()..peers.min(usize::from(address.port()) + 1)
            }
            Destination::Group(_) | Destination::Broadcast => 0..peers,
        };
        let is_multicast = matches!(transmit.to, Destination::Group(_));
        let packet = Rc::new(Packet { from, transmit });
        for to in receivers {
            if to == from || self.sides.iter().any(|side| side.contains(&to) != side.contains(&from)) {
                continue;
            }
            let faults = *self.links.get(&(from, to)).unwrap_or(&self.faults);
            let is_poor = is_multicast && faults.multicast_loss > 0.0;
            if self.chance.f64() < faults.loss || is_poor && self.chance.f64() < faults.multicast_loss {
                continue;
            }
            for _ in 0..=u8::from(self.chance.f64() < faults.duplication) {
                let delay = faults.delay + faults.jitter * self.chance.f64();
                let arrival = (now.as_nanos() as u64 + (delay * 1e9) as u64).div_ceil(GRAIN);
                self.in_flight.entry(arrival).or_default().push((to, packet.clone()));
            }
        }
    }

    pub(crate) fn next_arrival(&self) -> Option<Duration> {
        self.in_flight.keys().next().map(|grain| Duration::from_nanos(grain * GRAIN))
    }

    /// Some of the packets that have arrived by `now`.
    pub(crate) fn arrivals(&mut self, now: Duration) -> Option<Vec<Delivery>> {
        self.next_arrival().filter(|&arrival| arrival <= now)?;
        self.in_flight.pop_first().map(|(_, deliveries)| deliveries)
    }
}
