//! No payload and no saved record ends a peer.

use fastrand::Rng;
use orbi_sim::tour::{HEADER, SOURCES, by_kind, opening, tour};

use crate::*;

fn mutate(bytes: &mut Vec<u8>, start: usize, chance: &mut Rng) {
    for _ in 0..chance.usize(1..4) {
        let at = chance.usize(start..bytes.len());
        match chance.usize(..6) {
            // In place of a small number, the largest.
            5 => _ = bytes.splice(at..=at, [255; 9].into_iter().chain([1])),
            how => bytes[at] = [0, 1, 255, bytes[at] ^ 1, bytes[at].wrapping_add(9)][how],
        }
    }
}

#[test]
fn garbage_gets_one_notice() {
    let mut sim = trio("");
    for payload in [vec![], vec![1; 5], vec![1, 0, 0, 0, 0, 0, 0, 0, 0, 255, 255], vec![9; 40]] {
        sim[BOB].inject(ANN, payload);
    }
    sim.run(0.1);
    assert_eq!(sim[BOB].record.notices.iter().filter(|it| it.contains("cannot understand ann")).count(), 1);
}

#[test]
fn a_payload_of_another_version_gets_a_notice_with_both_versions() {
    let mut sim = trio("");
    let mut payload = sim[ANN].record.sent[0].clone();
    let (ours, theirs) = (payload[0], payload[0] + 1);
    payload[0] = theirs;
    sim[BOB].inject(ANN, payload);
    sim.run(0.1);
    assert_told(
        &sim,
        BOB,
        &format!("ann: it speaks version {theirs} of orbi's messages, and this peer {ours}"),
    );
}

#[test]
fn the_tour_sends_every_kind_of_message() {
    let kinds = by_kind(&tour(&mut opening(0)));
    let unsent: Vec<_> = (0..kinds.len()).filter(|&kind| kinds[kind].is_empty()).collect();
    assert!(
        !kinds.is_empty() && unsent.is_empty(),
        "no `Message` of the variants {unsent:?}, counted from 0"
    );
}

#[test]
fn mutated_payloads_leave_the_terminal_answering() {
    for seed in 0..6 {
        println!("seed {seed}");
        let mut sim = opening(seed);
        let kinds = by_kind(&tour(&mut sim));
        // At the opening they are news, and after the tour they are stale.
        if seed % 2 == 0 {
            sim = opening(seed);
        }
        let mut chance = Rng::with_seed(seed);
        for round in 0..1_500 {
            let kind = chance.usize(..kinds.len());
            let Some((from, mut payload)) = chance.choice(&kinds[kind]).cloned() else { continue };
            // Mostly past the header, so that the messages are reached.
            mutate(&mut payload, if round % 100 == 0 { 0 } else { HEADER }, &mut chance);
            sim[chance.usize(..3)].inject(from, payload);
            sim.run(0.002);
        }
        sim.run(1.0);
        all_see(&mut sim, "1 + 1", "2");
    }
}

#[test]
fn a_damaged_save_is_refused_or_leaves_the_terminal_answering() {
    let mut sim = opening(0);
    tour(&mut sim);
    let saves = ALL.map(|peer| sim[peer].saved().clone());
    let mut opened = 0;
    for seed in 0..150 {
        println!("seed {seed}");
        let (mut chance, peer) = (Rng::with_seed(seed), [ANN, BOB][seed as usize % 2]);
        let mut saved = saves[peer].clone();
        let at = chance.usize(..saved.len());
        let record = saved.values_mut().nth(at).unwrap();
        match seed % 5 {
            0 => record.truncate(chance.usize(..record.len())),
            _ => mutate(record, 0, &mut chance),
        }
        let mut sim = Sim::new(seed, Faults::NONE);
        // A peer's key follows from its position.
        (0..=peer).for_each(|at| _ = sim.start(orbi_sim::tour::NAMES[at], None));
        if sim.restart_on(peer, Some(SOURCES[peer]), saved) {
            sim.run(1.0);
            assert_eq!(sim.enter(peer, "1 + 1"), "2");
            opened += 1;
        }
    }
    assert!((20..130).contains(&opened), "{opened} were opened");
}
