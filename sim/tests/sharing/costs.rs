//! What sharing costs on the wire and on the disk, and what `:net` says of it.

use orbi_proc::Shelf;

use crate::*;

/// The bytes of the payloads that Ann's kernel sends while `work` goes on.
fn sent_by_ann(sim: &mut Sim, work: impl FnOnce(&mut Sim)) -> usize {
    let before = sim[ANN].record.sent.len();
    work(sim);
    sim[ANN].record.sent[before..].iter().map(Vec::len).sum()
}

#[test]
fn a_precision_packs_small_and_the_last_value_is_exact() {
    let [exact, coarse] = ["transient", "transient(0.01)"].map(|prefix| {
        let mut sim = trio(&format!(
            "object bird : Thing {{
               {prefix} slot pos
               slot flaps = 0
               every tick {{ if self.flaps > 0 {{ self.flaps -= 1; self.pos += [pi, 1 / 3, sqrt(2)] / 100 }} }}
             }}"
        ));
        ask(&mut sim, ANN, "bird.flaps = 100");
        let bytes = sent_by_ann(&mut sim, |sim| sim.run(1.0));
        let seen = sim[BOB].record.drawn("bird", "pos").iter().map(|pos| pos.as_vector().unwrap()[0]);
        let rounded = seen.filter(|x| (x * 100.0 - (x * 100.0).round()).abs() < 1e-9).count();
        sim.run(2.0);
        agreed(&mut sim, "bird.pos");
        (bytes, rounded)
    });
    assert!(coarse.0 * 10 < exact.0 * 8 && coarse.1 > 50 && exact.1 < 3, "{exact:?}, {coarse:?}");
}

#[test]
fn of_a_large_value_only_the_changes_are_sent() {
    let mut sim = trio(
        "object board {
           slot grid = []
           method init() { for i in 0..100 { self.grid <- push(map(0..100, fn(j) { return i + j / 7 })) } }
           method put(i, j) { self.grid[i][j] = -1; self.grid <- push([i]) }
         }",
    );
    act(&mut sim, BOB, ". board <- put(0, 0)");
    let bytes = sent_by_ann(&mut sim, |sim| {
        (1..10).for_each(|at| act(sim, BOB, &format!(". board <- put({at}, {at})")));
    });
    assert!(bytes < 2_000, "{bytes}");
    let dan = sim.start("dan", None);
    sim.set_faults(Faults::ROUGH);
    ask(&mut sim, ANN, "for i in 10..40 { board <- put(i, 99); wait(0.05) }");
    sim.run(3.0);
    let digest = "[len(board.grid), sum(map(board.grid, sum))]";
    assert_eq!(agreed(&mut sim, digest), ask(&mut sim, dan, digest));
}

#[test]
fn graves_are_kept_while_a_holder_is_away_and_no_longer() {
    let graves = |sim: &Sim| sim[ANN].saved().keys().filter(|key| key.0 == Shelf::Grave).count();
    let mut sim = trio("class Bead { }");
    act(&mut sim, ANN, "for i in 0..20 { spawn Bead() }");
    sim.partition(&[CAT]);
    sim.run(4.0);
    act(&mut sim, ANN, "for i in 0..30 { spawn Bead() }; for it in instances(Bead) { destroy(it) }");
    sim.run(30.0);
    assert_eq!(graves(&sim), 20);
    sim.mend();
    sim.run(30.0);
    all_see(&mut sim, "len(instances(Bead))", "0");

    act(&mut sim, ANN, "for i in 0..50 { spawn Bead() }");
    let before = graves(&sim);
    sim[BOB].crash();
    sim.run(4.0);
    act(&mut sim, ANN, "for it in instances(Bead) { destroy(it) }");
    sim.run(20.0);
    assert_eq!(graves(&sim), before + 50);
    sim.restart(BOB, None);
    sim.run(25.0);
    assert_eq!(graves(&sim), before);
}

#[test]
fn net_shows_kingdoms_groups_and_queues() {
    let mut sim = trio(r#"object radio : Group { quality = "latest" }; object rock : Thing { }"#);
    act(&mut sim, BOB, "radio <- join()");
    act(&mut sim, ANN, "show-net()");
    let report = sim[ANN].record.printed.join("\n");
    for words in
        ["kingdom ann's ann: 2 frames owned, 0 copies", "group radio (latest, normal): bob", "waiting: 0 B"]
    {
        assert!(report.contains(words), "no {words:?} in {report}");
    }
    assert!(!report.contains("2 frames owned, 0 copies; 0 B sent"), "{report}");
}

#[test]
fn a_guest_who_comes_and_goes_leaves_no_graves_for_good() {
    let graves = |sim: &Sim, at: usize| sim[at].saved().keys().filter(|key| key.0 == Shelf::Grave).count();
    let mut sim =
        trio("class Spark : Thing { method init() { after 6 fade() }; method fade() { destroy(self) } }");
    let mut counts = Vec::new();
    for _ in 0..6 {
        sim.run(12.0);
        ask(&mut sim, BOB, "for i in 0..8 { spawn Spark(); wait(1) }");
        sim[BOB].crash();
        sim.run(8.0);
        sim.restart(BOB, None);
        counts.push([ANN, BOB].map(|at| graves(&sim, at)));
    }
    assert!(counts[1][0] > 0 && counts[5] <= counts[1] && counts[5][1] <= counts[1][1], "{counts:?}");
}
