//! A random workload with a checker for each promise. It learns only what a user could: the values of typed
//! lines, output, notices, errors and the display.
//!
//! A trial is an opening and a few scenes. Random work goes on through each scene, and after each an audit
//! mends all faults, waits for quiet and judges the final state.

mod audit;
mod beads;
mod claims;
mod crates;
mod names;
mod people;
mod plan;
mod radios;
mod scenes;
mod sends;
mod storm;
mod tills;
mod view;
mod work;

use std::fmt;
use std::ops::RangeInclusive;
use std::panic::{AssertUnwindSafe, catch_unwind};

pub use self::names::{Count, Feature, Promise, Tally};
use self::people::Person;
use self::plan::Plan;
use crate::{Detail, Sim};

#[derive(Clone, Debug)]
pub struct Options {
    /// Each seed picks its number of peers from these. None may be 0.
    pub peers: RangeInclusive<usize>,
    pub without: Vec<Feature>,
    pub detail: Detail,
}

impl Default for Options {
    fn default() -> Self {
        Self { peers: 2..=8, without: Vec::new(), detail: Detail::Silent }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub seed: u64,
    pub promise: Promise,
    /// When it was noticed, in the trace's seconds.
    pub time: f64,
    pub evidence: String,
    /// The command that shows it again, with a trace.
    pub replay: String,
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "seed {} breaks promise {}, at {:.4} s", self.seed, self.promise.name(), self.time)?;
        self.evidence.lines().try_for_each(|line| writeln!(out, "  {line}"))?;
        write!(out, "  replay: {}", self.replay)
    }
}

/// Runs the trial of one seed. A panic in it is a failure like another.
pub fn run(seed: u64, options: &Options) -> Result<Tally, Failure> {
    let mut trial = Trial::new(seed, options);
    let verdict = catch_unwind(AssertUnwindSafe(|| trial.perform())).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        Err(trial.breach(Promise::NoPanic, text.unwrap_or("a panic with no message").into()))
    });
    match verdict {
        Ok(()) => Ok(trial.tally),
        Err(Breach { promise, time, evidence }) => {
            Err(Failure { seed, promise, time, evidence, replay: replay(seed, options) })
        }
    }
}

/// Those that the seed's trial uses.
pub fn features(seed: u64, options: &Options) -> Vec<Feature> {
    let plan = Plan::draw(&mut fastrand::Rng::with_seed(seed), options);
    Feature::ALL.iter().copied().filter(|&feature| plan.has(feature)).collect()
}

fn replay(seed: u64, options: &Options) -> String {
    let mut command = format!("cargo run --profile sim -p orbi-sim -- {seed} --trace");
    if options.peers != Options::default().peers {
        command += &format!(" --peers {}-{}", options.peers.start(), options.peers.end());
    }
    if !options.without.is_empty() {
        let names: Vec<_> = options.without.iter().map(|feature| feature.name()).collect();
        command += &format!(" --without {}", names.join(","));
    }
    command
}

struct Breach {
    promise: Promise,
    time: f64,
    evidence: String,
}

type Verdict<T = ()> = Result<T, Breach>;

/// Returns a breach of the promise unless the condition holds.
macro_rules! require {
    ($trial:expr, $promise:ident, $condition:expr, $($evidence:tt)+) => {
        let is_kept: bool = $condition;
        if !is_kept {
            return Err($trial.breach($crate::trial::Promise::$promise, format!($($evidence)+)));
        }
    };
}
use require;

struct Trial {
    sim: Sim,
    chance: fastrand::Rng,
    plan: Plan,
    tally: Tally,
    people: Vec<Person>,
    /// Where each till stood at the last audit.
    places: Vec<[f64; 3]>,
    /// A till that the scene keeps for itself. Meanwhile nobody walks, and no crate is moved at random.
    spared: Option<usize>,
    /// No crash, quit, cut or long pause since the last audit; and none ever.
    is_calm: bool,
    was_always_calm: bool,
    /// When the last timer that was set is due.
    busy_until: f64,
    last_id: u32,
    sends: sends::Ledger,
    beads: beads::Ledger,
    claims: claims::Ledger,
    radios: radios::Ledger,
}

impl Trial {
    fn new(seed: u64, options: &Options) -> Self {
        let mut chance = fastrand::Rng::with_seed(seed);
        let plan = Plan::draw(&mut chance, options);
        Self {
            sim: Sim::lean(chance.u64(..), plan.weather, options.detail),
            chance,
            tally: Tally::default(),
            people: Vec::new(),
            places: plan.tills.iter().map(|till| till.1).collect(),
            plan,
            spared: None,
            is_calm: true,
            was_always_calm: true,
            busy_until: 0.0,
            last_id: 0,
            sends: sends::Ledger::default(),
            beads: beads::Ledger::default(),
            claims: claims::Ledger::default(),
            radios: radios::Ledger::default(),
        }
    }

    fn perform(&mut self) -> Verdict {
        self.sim.trace.note("PLAN", format_args!("{}", self.plan));
        self.open()?;
        for scene in self.plan.scenes.clone() {
            self.announce(format_args!("scene: {scene:?}"));
            self.play(scene)?;
        }
        let bytes: u64 = (0..self.people.len()).map(|peer| self.sim[peer].traffic.sent).sum();
        self.tally.add(Count::Kilobytes, bytes / 1000);
        self.tally.add(Count::Seconds, self.now().round() as u64);
        Ok(())
    }

    fn now(&self) -> f64 {
        self.sim.now()
    }

    fn count(&mut self, count: Count) {
        self.tally.add(count, 1);
    }

    fn new_id(&mut self) -> u32 {
        self.last_id += 1;
        self.last_id
    }

    fn choose<T: Copy>(&mut self, items: &[T]) -> Option<T> {
        self.chance.choice(items).copied()
    }

    fn disturb(&mut self) {
        (self.is_calm, self.was_always_calm) = (false, false);
    }

    fn announce(&self, text: fmt::Arguments) {
        self.sim.trace.note("=======", text);
    }

    fn breach(&self, promise: Promise, evidence: String) -> Breach {
        self.sim.trace.note("BROKEN", format_args!("promise {}: {evidence}", promise.name()));
        Breach { promise, time: self.now(), evidence }
    }
}
