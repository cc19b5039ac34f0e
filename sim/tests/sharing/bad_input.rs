//! No payload ends a peer.

use crate::workload::{WORLD, work};
use crate::*;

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
fn mutated_payloads_leave_the_terminal_answering() {
    for seed in 0..6 {
        let mut sim = seeded_trio(seed, WORLD);
        act(&mut sim, BOB, "object c : Till { }");
        work(&mut sim, seed);
        let mut samples = ALL.map(|peer| sim[peer].record.sent.clone());
        samples.iter_mut().for_each(|payloads| payloads.retain(|payload| payload.len() > 9));
        let mut chance = fastrand::Rng::with_seed(seed);
        for round in 0..1_500 {
            let from = chance.usize(..3);
            let mut payload = chance.choice(&samples[from]).unwrap().clone();
            for _ in 0..chance.usize(1..4) {
                // Mostly past the header, so that the messages are reached.
                let at = chance.usize(if round % 100 == 0 { 0 } else { 9 }..payload.len());
                payload[at] = [0, 1, 255, payload[at] ^ 1, payload[at].wrapping_add(9)][chance.usize(..5)];
            }
            sim[chance.usize(..3)].inject(from, payload);
            sim.run(0.002);
        }
        sim.run(1.0);
        all_see(&mut sim, "1 + 1", "2");
    }
}
