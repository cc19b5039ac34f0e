//! Real kernels over real protocols, in virtual time, on a network that misbehaves by a seed.
//!
//! Only the wire, the clock, the terminal and the display are stood in for. One seed gives one history.

mod peer;
mod record;
mod wire;

use std::ops::{Index, IndexMut};
use std::time::Duration;

use orbi_kernel::{Source, SourceFile};

pub use crate::peer::Peer;
pub use crate::record::Record;
pub use crate::wire::Faults;
use crate::wire::Wire;

/// How long a typed line, or a newcomer's arrival, may take before the test fails.
const PATIENCE: f64 = 60.0;

/// Peers are named by their position, in the order that they first started.
pub struct Sim {
    now: Duration,
    chance: fastrand::Rng,
    wire: Wire,
    peers: Vec<Peer>,
}

impl Sim {
    pub fn new(seed: u64, faults: Faults) -> Self {
        let mut chance = fastrand::Rng::with_seed(seed);
        Self { now: Duration::ZERO, wire: Wire::new(chance.fork(), faults), chance, peers: Vec::new() }
    }

    /// Starts a peer: the author of a kingdom with the peer's name, or with no `source` a visitor.
    pub fn start(&mut self, name: &str, source: Option<&str>) -> usize {
        let peer = self.boot(self.peers.len(), name, source);
        self.peers.push(peer);
        self.peers.len() - 1
    }

    /// A new process with the same key. The old one, if it still ran, has crashed.
    pub fn restart(&mut self, at: usize, source: Option<&str>) {
        self.peers[at] = self.boot(at, &self.peers[at].name.clone(), source);
    }

    fn boot(&mut self, at: usize, name: &str, source: Option<&str>) -> Peer {
        let kingdom = source.map(|text| Source {
            name: name.into(),
            files: vec![SourceFile { path: "main.goal".into(), text: text.into() }],
        });
        Peer::new(at, name, kingdom, self.chance.u64(..), self.now)
    }

    pub fn set_faults(&mut self, faults: Faults) {
        self.wire.faults = faults;
    }

    /// Replaces the faults from one peer to another, in that direction only.
    pub fn set_link(&mut self, from: usize, to: usize, faults: Faults) {
        self.wire.links.insert((from, to), faults);
    }

    pub fn cut(&mut self, a: usize, b: usize) {
        self.set_link(a, b, Faults::CUT);
        self.set_link(b, a, Faults::CUT);
    }

    /// Gives every link the network's faults again.
    pub fn mend(&mut self) {
        self.wire.links.clear();
    }

    pub fn run(&mut self, seconds: f64) {
        self.run_until(seconds, |_| false);
    }

    /// False if `is_done` has not held within `seconds`.
    pub fn run_until(&mut self, seconds: f64, is_done: impl Fn(&Self) -> bool) -> bool {
        let end = self.now + Duration::from_secs_f64(seconds);
        loop {
            while let Some((from, to, bytes)) = self.wire.arrival(self.now) {
                self.peers[to].receive(self.now, from, &bytes);
            }
            for at in 0..self.peers.len() {
                for transmit in self.peers[at].advance(self.now) {
                    self.wire.carry(self.now, at, self.peers.len(), transmit);
                }
            }
            if is_done(self) || self.now == end {
                return is_done(self);
            }
            let wakes = self.peers.iter().filter_map(Peer::wake).chain(self.wire.next_arrival());
            self.now = wakes.fold(end, Duration::min).max(self.now);
        }
    }

    /// Types a line and runs until it has ended. Gives its value as the terminal shows it, or "nil".
    pub fn enter(&mut self, at: usize, line: &str) -> String {
        self.peers[at].type_line(line);
        assert!(self.run_until(PATIENCE, |sim| sim[at].is_idle()), "the line never ended: {line}");
        self.peers[at].record.value.take().unwrap_or("nil".into())
    }
}

impl Index<usize> for Sim {
    type Output = Peer;

    fn index(&self, at: usize) -> &Peer {
        &self.peers[at]
    }
}

impl IndexMut<usize> for Sim {
    fn index_mut(&mut self, at: usize) -> &mut Peer {
        &mut self.peers[at]
    }
}
