//! The promises of `docs/sharing.md`, among three peers.

mod acting;
mod arenas;
mod assets;
mod bad_input;
mod code;
mod collisions;
mod components;
mod costs;
mod editing;
mod forgery;
mod groups;
mod locks;
mod maps;
mod members;
mod modes;
mod owners;
mod partitions;
mod people;
mod physics;
mod quotas;
mod redefinition;
mod reloading;
mod rights;
mod runs;
mod saving;
mod secrets;
mod sectors;
mod sends;
mod view;
mod workbench;
mod workload;
mod worlds;

use std::alloc::System;

use orbi_meter::Metered;
use orbi_sim::{Faults, Sim};

#[global_allocator]
static ALLOCATOR: Metered<System> = Metered(System);

/// The author, and two visitors.
const ANN: usize = 0;
const BOB: usize = 1;
const CAT: usize = 2;
const ALL: [usize; 3] = [ANN, BOB, CAT];

fn trio(source: &str) -> Sim {
    seeded_trio(1, source)
}

fn seeded_trio(seed: u64, source: &str) -> Sim {
    let mut sim = Sim::new(seed, Faults::NONE);
    sim.start("ann", Some(source));
    sim.run(0.1);
    sim.start("bob", None);
    sim.start("cat", None);
    sim.run(0.3);
    sim
}

/// Enters a line that must succeed, and lets the news spread.
#[track_caller]
fn act(sim: &mut Sim, peer: usize, line: &str) {
    ask(sim, peer, line);
    sim.run(0.3);
}

#[track_caller]
fn ask(sim: &mut Sim, peer: usize, line: &str) -> String {
    let before = sim[peer].record.errors.len();
    let value = sim.enter(peer, line);
    assert_eq!(sim[peer].record.errors[before..].join("\n"), "", "at peer {peer}");
    value
}

#[track_caller]
fn views(sim: &mut Sim, line: &str) -> [String; 3] {
    ALL.map(|peer| ask(sim, peer, line))
}

#[track_caller]
fn all_see(sim: &mut Sim, line: &str, value: &str) {
    assert_eq!(views(sim, line), [value; 3], "{line}");
}

#[track_caller]
fn agreed(sim: &mut Sim, line: &str) -> String {
    let [ann, bob, cat] = views(sim, line);
    assert_eq!([&bob, &cat], [&ann; 2], "{line}");
    ann
}

/// The payloads that a peer's kernel has sent with more in them than its clock.
fn states_sent(sim: &Sim, peer: usize) -> usize {
    sim[peer].record.sent.iter().filter(|payload| payload.len() > 9).count()
}

/// What each has printed, with `|` between the lines.
fn printed(sim: &Sim) -> [String; 3] {
    ALL.map(|peer| sim[peer].record.printed.join("|"))
}

#[track_caller]
fn assert_told(sim: &Sim, peer: usize, words: &str) {
    let record = &sim[peer].record;
    assert!(record.was_told(words), "no {words:?} in {:?} or {:?}", record.errors, record.notices);
}

/// How often the payloads that a peer has been given hold `text`.
fn times_heard(sim: &Sim, peer: usize, text: &str) -> usize {
    let payloads = sim[peer].record.heard.iter();
    payloads.flat_map(|(_, payload)| payload.windows(text.len())).filter(|it| *it == text.as_bytes()).count()
}

/// Enters a line that must fail with these words, here or at the owner.
#[track_caller]
fn refused(sim: &mut Sim, peer: usize, line: &str, words: &str) {
    sim[peer].record.errors.clear();
    sim.enter(peer, line);
    sim.run(0.3);
    assert_told(sim, peer, words);
}
