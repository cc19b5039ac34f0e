//! The network between the peers: packets in flight, and what goes wrong with them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};
use std::fmt;
use std::net::SocketAddr;
use std::rc::Rc;
use std::time::Duration;

use orbi_net::{Destination, Transmit};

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

pub(crate) struct Wire {
    pub(crate) faults: Faults,
    pub(crate) links: BTreeMap<(usize, usize), Faults>,
    /// Nothing passes between the peers in one of these and those outside it.
    pub(crate) sides: Vec<BTreeSet<usize>>,
    chance: fastrand::Rng,
    /// By arrival in nanoseconds, then in the order sent: a place in `in_flight`.
    arrivals: BinaryHeap<Reverse<(u64, u64, usize)>>,
    in_flight: Vec<Option<(usize, Rc<Packet>)>>,
    vacant: Vec<usize>,
    serial: u64,
}

pub(crate) fn address_of(peer: usize) -> SocketAddr {
    SocketAddr::from(([192, 0, 2, 1], peer as u16))
}

impl Wire {
    pub(crate) fn new(chance: fastrand::Rng, faults: Faults) -> Self {
        Self {
            faults,
            links: BTreeMap::new(),
            sides: Vec::new(),
            chance,
            arrivals: BinaryHeap::new(),
            in_flight: Vec::new(),
            vacant: Vec::new(),
            serial: 0,
        }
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
                self.launch(now.as_nanos() as u64 + (delay * 1e9) as u64, to, packet.clone());
            }
        }
    }

    fn launch(&mut self, arrival: u64, to: usize, packet: Rc<Packet>) {
        let place = self.vacant.pop().unwrap_or_else(|| {
            self.in_flight.push(None);
            self.in_flight.len() - 1
        });
        self.in_flight[place] = Some((to, packet));
        self.serial += 1;
        self.arrivals.push(Reverse((arrival, self.serial, place)));
    }

    pub(crate) fn next_arrival(&self) -> Option<Duration> {
        self.arrivals.peek().map(|Reverse(first)| Duration::from_nanos(first.0))
    }

    /// A packet that has arrived by `now`, and where.
    pub(crate) fn arrival(&mut self, now: Duration) -> Option<(usize, Rc<Packet>)> {
        self.next_arrival().filter(|&arrival| arrival <= now)?;
        let Reverse((_, _, place)) = self.arrivals.pop()?;
        self.vacant.push(place);
        self.in_flight[place].take()
    }
}
