//! Real kernels over real protocols, in virtual time, on a network that misbehaves by a seed.
//!
//! Only the wire, the clock, the disk, the files, the terminal and the display are stood in for. One seed gives one
//! history. [`Sim`] is the harness, and [`trial`] a random workload on it that checks every promise.

mod clock;
mod disk;
mod files;
mod keys;
mod peer;
mod record;
pub mod tour;
mod trace;
pub mod trial;
mod wire;

use std::collections::BTreeSet;
use std::ops::{Index, IndexMut};
use std::time::Duration;

use orbi_proc::Records;

pub use crate::files::Files;
pub use crate::keys::identity_of;
pub use crate::peer::{Launch, Peer, Traffic};
pub use crate::record::Record;
pub use crate::trace::Detail;
use crate::trace::Trace;
pub use crate::wire::Faults;
use crate::wire::Wire;

/// How long a typed line, or a newcomer's arrival, may take before the test fails.
const PATIENCE: f64 = 60.0;

/// Turns at one instant after which some peer must be asking to be woken in the past.
const MAX_TURNS: u32 = 100_000;

/// Peers are named by their position, in the order that they first started.
pub struct Sim {
    now: Duration,
    chance: fastrand::Rng,
    wire: Wire,
    peers: Vec<Peer>,
    /// When each peer is to be advanced, and the same in order of time.
    alarms: Vec<Option<Duration>>,
    agenda: BTreeSet<(Duration, usize)>,
    /// Peers that have had input since they were last advanced.
    touched: Vec<usize>,
    keeps_history: bool,
    trace: Trace,
}

impl Sim {
    /// Records all that each peer sends and draws. `ORBI_TRACE=1` or `2` prints what happens.
    pub fn new(seed: u64, faults: Faults) -> Self {
        Self { keeps_history: true, ..Self::lean(seed, faults, Detail::from_environment()) }
    }

    /// For long runs and crowds: keeps no payloads, and of the display only its present state.
    pub fn lean(seed: u64, faults: Faults, detail: Detail) -> Self {
        let mut chance = fastrand::Rng::with_seed(seed);
        Self {
            now: Duration::ZERO,
            wire: Wire::new(chance.fork(), faults),
            chance,
            peers: Vec::new(),
            alarms: Vec::new(),
            agenda: BTreeSet::new(),
            touched: Vec::new(),
            keeps_history: false,
            trace: Trace::new(detail),
        }
    }

    /// True seconds since the simulation began.
    pub fn now(&self) -> f64 {
        self.now.as_secs_f64()
    }

    /// Starts a peer: the author of a kingdom with the peer's name, or with no `source` a visitor.
    pub fn start(&mut self, name: &str, source: Option<&str>) -> usize {
        self.launch(name, Launch { source, ..Launch::default() })
    }

    pub fn launch(&mut self, name: &str, launch: Launch) -> usize {
        let at = self.peers.len();
        let peer = self.boot(at, name, launch, Records::new());
        self.peers.push(peer);
        self.alarms.push(None);
        at
    }

    /// A new process with the same key and the same disk. The old one, if it still ran, has crashed.
    pub fn restart(&mut self, at: usize, source: Option<&str>) {
        self.relaunch(at, Launch { source, ..Launch::default() });
    }

    pub fn relaunch(&mut self, at: usize, launch: Launch) {
        self.peers[at].crash();
        let saved = if launch.fresh { Records::new() } else { self.peers[at].saved().clone() };
        let files = std::mem::take(&mut self.peers[at].files);
        self.peers[at] = self.boot(at, &self.peers[at].name.clone(), launch, saved);
        self.peers[at].files = files;
    }

    /// As [`Self::restart`], on another disk. False if the kernel refuses that save.
    pub fn restart_on(&mut self, at: usize, source: Option<&str>, saved: Records) -> bool {
        self.peers[at].crash();
        let (name, launch) = (self.peers[at].name.clone(), Launch { source, ..Launch::default() });
        self.try_boot(at, &name, launch, saved).map(|peer| self.peers[at] = peer).is_ok()
    }

    fn boot(&mut self, at: usize, name: &str, launch: Launch, saved: Records) -> Peer {
        self.try_boot(at, name, launch, saved)
            .unwrap_or_else(|fault| panic!("{name} cannot read its own save: {fault}"))
    }

    fn try_boot(&mut self, at: usize, name: &str, launch: Launch, saved: Records) -> Result<Peer, String> {
        let record = Record::new(self.trace.of(name), self.keeps_history);
        self.touched.push(at);
        Peer::new(at, name, launch, saved, record, self.chance.u64(..), self.now)
    }

    /// Suspends a process. Its clock goes on, and packets wait in its socket.
    pub fn pause(&mut self, at: usize, seconds: f64) {
        let until = self.now + Duration::from_secs_f64(seconds);
        self[at].pause(until);
    }

    pub fn set_faults(&mut self, faults: Faults) {
        self.trace.note("wire", format_args!("{faults}"));
        self.wire.faults = faults;
    }

    /// Replaces the faults from one peer to another, in that direction only.
    pub fn set_link(&mut self, from: usize, to: usize, faults: Faults) {
        self.trace.note("wire", format_args!("from {} to {}: {faults}", self.name(from), self.name(to)));
        self.wire.links.insert((from, to), faults);
    }

    pub fn cut(&mut self, a: usize, b: usize) {
        self.trace.note("wire", format_args!("{} and {} are cut apart", self.name(a), self.name(b)));
        self.wire.links.extend([((a, b), Faults::CUT), ((b, a), Faults::CUT)]);
    }

    /// Cuts these peers off from all others, those yet to start too.
    pub fn partition(&mut self, side: &[usize]) {
        let names: Vec<_> = side.iter().map(|&at| self.name(at)).collect();
        self.trace.note("wire", format_args!("cut off from the rest: {}", names.join(" ")));
        self.wire.sides.push(side.iter().copied().collect());
    }

    /// Gives every link the network's faults again.
    pub fn mend(&mut self) {
        self.trace.note("wire", format_args!("all links are mended"));
        self.wire.mend();
    }

    fn name(&self, at: usize) -> &str {
        self.peers.get(at).map_or("a peer yet to start", |peer| &peer.name)
    }

    pub fn run(&mut self, seconds: f64) {
        self.run_until(seconds, |_| false);
    }

    /// False if `is_done` has not held within `seconds`.
    pub fn run_until(&mut self, seconds: f64, is_done: impl Fn(&Self) -> bool) -> bool {
        let end = self.now + Duration::from_secs_f64(seconds);
        let mut turns = 0;
        loop {
            self.turn();
            if is_done(self) || self.now == end {
                return is_done(self);
            }
            let alarm = self.agenda.first().map(|&(at, _)| at);
            let next = alarm.into_iter().chain(self.wire.next_arrival()).fold(end, Duration::min);
            turns = if next > self.now { 0 } else { turns + 1 };
            assert!(turns < MAX_TURNS, "time stands still: {:?} is always due", self.agenda.first());
            self.now = self.now.max(next);
            self.trace.set_time(self.now);
        }
    }

    /// Advances each peer that has something due.
    fn turn(&mut self) {
        for (to, packet) in std::iter::from_fn(|| self.wire.arrivals(self.now)).flatten() {
            if self.peers[to].receive(self.now, packet) {
                self.touched.push(to);
            }
        }
        self.touched.extend(self.agenda.iter().take_while(|alarm| alarm.0 <= self.now).map(|alarm| alarm.1));
        self.touched.sort_unstable();
        self.touched.dedup();
        let count = self.peers.len();
        for at in self.touched.drain(..) {
            self.peers[at].advance(self.now, |transmit| self.wire.carry(self.now, at, count, transmit));
            let alarm = self.peers[at].wake();
            let old = std::mem::replace(&mut self.alarms[at], alarm);
            if old != alarm {
                old.into_iter().for_each(|old| _ = self.agenda.remove(&(old, at)));
                self.agenda.extend(alarm.map(|alarm| (alarm, at)));
            }
        }
    }

    /// Types a line and runs until it has ended. Gives its value as the terminal shows it, or "nil".
    pub fn enter(&mut self, at: usize, line: &str) -> String {
        self.enter_within(at, line, PATIENCE).unwrap_or_else(|| panic!("the line never ended: {line}"))
    }

    /// As [`Self::enter`], or `None` if the line has not ended in time.
    pub fn enter_within(&mut self, at: usize, line: &str, seconds: f64) -> Option<String> {
        self[at].type_line(line);
        let has_ended = self.run_until(seconds, |sim| sim[at].is_idle());
        has_ended.then(|| self.peers[at].record.value.take().unwrap_or("nil".into()))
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
        self.touched.push(at);
        &mut self.peers[at]
    }
}
