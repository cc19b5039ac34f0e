//! The harness, and a few seeds of the random trial. `scripts/test` runs hundreds more, optimised.

use orbi_sim::trial::{self, Count, Feature, Options, Tally};
use orbi_sim::{Faults, Launch, Sim};

fn calm() -> Options {
    let faults = [Feature::Pauses, Feature::Cuts, Feature::Partitions, Feature::Crashes, Feature::Quits];
    Options { without: faults.into(), ..Options::default() }
}

fn tally(seeds: std::ops::Range<u64>, options: &Options) -> Tally {
    let mut tally = Tally::default();
    seeds.for_each(|seed| {
        tally.merge(&trial::run(seed, options).unwrap_or_else(|failure| panic!("{failure}")))
    });
    tally
}

#[test]
fn the_promises_hold_with_no_crash_or_cut() {
    let tally = tally(0..12, &calm());
    for count in [Count::Kept, Count::Effects, Count::Predictions, Count::Copies, Count::LateJoins] {
        assert!(tally.get(count) > 0, "no {}", count.name());
    }
}

#[test]
fn the_promises_hold_under_every_fault() {
    let tally = tally(0..24, &Options::default());
    for count in [Count::Crashes, Count::Partitions, Count::Foreign, Count::Restored, Count::Unheld] {
        assert!(tally.get(count) > 0, "no {}", count.name());
    }
}

#[test]
fn the_promises_hold_in_a_crowd() {
    tally(0..1, &Options { peers: 30..=30, ..Options::default() });
}

#[test]
fn one_seed_gives_one_trial() {
    let options = Options { peers: 3..=3, ..Options::default() };
    let verdicts = || (0..6).map(|seed| trial::run(seed, &options)).collect::<Vec<_>>();
    assert_eq!(verdicts(), verdicts());
}

const COUNTER: &str =
    "object a : Thing { slot n = 0; method add() { self.n += random(); print(self.n, time()) } }";

fn pair(seed: u64, faults: Faults) -> Sim {
    let mut sim = Sim::new(seed, faults);
    sim.start("ann", Some(COUNTER));
    sim.start("bob", None);
    sim.run(2.0);
    sim
}

#[test]
fn one_seed_gives_one_history_to_the_byte() {
    let history = |seed| {
        let mut sim = pair(seed, Faults::ROUGH);
        sim[1].type_line("for i in 0..40 { . a <- add(); wait(0.1) }");
        sim.run(1.0);
        sim.pause(0, 0.5);
        sim.run(2.0);
        sim.restart(0, Some(COUNTER));
        sim.run(2.0);
        [&sim[0], &sim[1]]
            .map(|it| (it.record.sent.clone(), it.record.printed.clone(), it.traffic, it.saved().clone()))
    };
    assert_eq!(history(1), history(1));
    assert_ne!(history(1), history(2));
}

#[test]
fn a_paused_peer_does_nothing_and_then_reads_what_has_come() {
    let mut sim = pair(1, Faults::NONE);
    sim.pause(0, 1.0);
    let traffic = sim[0].traffic;
    sim.enter(1, ". a <- add()");
    sim.run(0.99);
    assert_eq!((sim[0].record.printed.len(), sim[0].traffic), (0, traffic));
    sim.run(0.011);
    assert_eq!(sim[0].record.printed.len(), 1);
}

#[test]
fn a_partition_stops_all_packets_and_a_one_way_cut_half() {
    let mut sim = pair(1, Faults::NONE);
    let hearing = |sim: &mut Sim| {
        sim.run(0.01);
        let before = [0, 1].map(|peer| sim[peer].traffic.received);
        sim.run(1.0);
        [0, 1].map(|peer| sim[peer].traffic.received > before[peer])
    };
    sim.partition(&[0]);
    assert_eq!(hearing(&mut sim), [false, false]);
    sim.mend();
    assert_eq!(hearing(&mut sim), [true, true]);
    sim.set_link(0, 1, Faults::CUT);
    assert_eq!(hearing(&mut sim), [true, false]);
}

#[test]
fn a_fast_clock_ends_a_wait_early() {
    let mut sim = Sim::new(1, Faults::NONE);
    sim.launch("ann", Launch { source: Some(""), drift: 0.25, ..Launch::default() });
    sim.enter(0, "wait(10)");
    assert!((sim.now() - 8.0).abs() < 0.001, "{}", sim.now());
}
