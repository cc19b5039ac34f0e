//! Random work on a rough network. A failure names its seed.

use crate::*;

const WORLD: &str = r#"
class Bead { slot n = 0 }
class Till : Thing {
  slot log = []
  slot beads = []
  slot fuel = 0
  slot burnt = 0
  slot rule = nil
  every tick { if self.fuel > 0 { self.fuel -= 1; self.burnt += random() } }
  method add(it) { self.log <- push(it); self.fuel += 3; print(it) }
  method pass(it, to) { . to <- add(it); self.fuel += 1 }
  method grow() { let it = spawn Bead(n = random()); self.beads <- push(it); relate(self, "has", it) }
  method shrink() { if len(self.beads) > 0 { destroy(self.beads <- pop()) } }
  method learn(rule) { self.rule = rule }
  method flip() { if self.mode == "replicated" { self.mode = "distributed" } else { self.mode = "replicated" } }
}
object a : Till { }
object b : Till { mode = "replicated" }
fn digest(it) {
  var ns = []
  for bead in related(it, "has") { ns <- push(bead.n) }
  return [it.log, it.fuel, it.burnt, it.mode, ns, len(it.beads), it.rule and it.rule()]
}
"#;

/// Gives how many numbers were sent to be added: those from 0 up.
fn work(sim: &mut Sim, seed: u64) -> usize {
    let mut chance = fastrand::Rng::with_seed(seed);
    let mut added = 0;
    for step in 0..50 {
        let [till, other] = [(); 2].map(|()| ["a", "b", "c"][chance.usize(..3)]);
        let kind = chance.u8(..8);
        let send = match kind {
            0..3 => format!("add({added})"),
            3 => format!("pass({added}, {other})"),
            4 => "grow()".into(),
            5 => "shrink()".into(),
            6 => format!("learn(fn() {{ return {step} }})"),
            _ => "flip()".into(),
        };
        added += usize::from(kind <= 3);
        sim[chance.usize(..3)].type_line(&format!(". {till} <- {send}"));
        sim.run(chance.f64() * 0.05);
    }
    added
}

#[test]
fn every_send_counts_once_and_all_copies_converge() {
    for seed in 0..30 {
        println!("seed {seed}");
        let mut sim = seeded_trio(seed, WORLD);
        act(&mut sim, BOB, "object c : Till { }");
        sim.set_faults(Faults::ROUGH);
        let added = work(&mut sim, seed);
        sim.run(3.0);
        agreed(&mut sim, "[digest(a), digest(b), digest(c), len(instances(Bead))]");
        let numbers: Vec<_> = (0..added).collect();
        assert_eq!(ask(&mut sim, ANN, "sort(a.log ++ b.log ++ c.log)"), format!("{numbers:?}"));
        for peer in ALL {
            let record = &sim[peer].record;
            let mut shown: Vec<usize> = record.printed.iter().map(|it| it.parse().unwrap()).collect();
            shown.sort_unstable();
            assert_eq!((&shown, &record.errors), (&numbers, &Vec::new()), "peer {peer}");
        }
    }
}

#[test]
fn copies_converge_after_cuts_and_restarts() {
    for seed in 0..15 {
        println!("seed {seed}");
        let mut sim = seeded_trio(seed, WORLD);
        act(&mut sim, BOB, "object c : Till { }");
        sim.set_faults(Faults::ROUGH);
        let mut chance = fastrand::Rng::with_seed(seed);
        for _ in 0..4 {
            let (peer, other) = (chance.usize(..3), chance.usize(..3));
            match chance.u8(..5) {
                0 => sim.restart(CAT, None),
                1 => sim.mend(),
                2 => sim.set_link(peer, other, Faults::CUT),
                _ => sim.cut(peer, other),
            }
            work(&mut sim, chance.u64(..));
        }
        sim.mend();
        sim.run(4.0);
        agreed(&mut sim, "[digest(a), digest(b), digest(c), len(instances(Bead)), len(peers())]");
    }
}
