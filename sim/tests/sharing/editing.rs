//! An author edits its source between two runs, while others stay in the world.

use crate::owners::TILL;
use crate::*;

/// Ann quits, and starts `source` once the others have inherited.
fn come_back(sim: &mut Sim, source: &str) {
    sim[ANN].quit();
    sim.run(1.0);
    sim.restart(ANN, Some(source));
    sim.run(2.0);
}

#[test]
fn a_value_is_kept_aside_at_heirs_and_visitors_too() {
    let source = |slot: &str| format!("class Pot : Thing {{ slot {slot} }}; object pot : Pot");
    for edited in ["points = 0", r#"score: string = "none""#] {
        let mut sim = trio(&source("score = 0"));
        act(&mut sim, ANN, "pot.score = 7");
        act(&mut sim, BOB, "let mug = spawn Pot(); mug.score = 8");
        come_back(&mut sim, &source(edited));
        all_see(&mut sim, "[kept-aside(pot), kept-aside(mug)]", r#"[["score": 7], ["score": 8]]"#);
        come_back(&mut sim, &source("score = 0"));
        all_see(&mut sim, "[pot.score, mug.score, kept-aside(pot)]", "[7, 8, [:]]");
    }
}

#[test]
fn a_slot_that_was_written_back_to_its_default_keeps_that_value() {
    let mut sim = trio("object pot { slot n = 0; slot m = 0 }");
    act(&mut sim, ANN, "pot.n = 1; pot.n = 0");
    come_back(&mut sim, "object pot { slot n = 5; slot m = 5 }");
    all_see(&mut sim, "[pot.n, pot.m]", "[0, 5]");
}

#[test]
fn a_visitors_build_waits_in_its_save_until_its_class_is_back() {
    let source = |class: &str| format!("class {class} : Thing {{ slot n = 0 }}");
    let mut sim = trio(&source("Hut"));
    act(&mut sim, BOB, "object hut : Hut { }; hut.n = 5");
    sim[CAT].quit();
    come_back(&mut sim, &source("Shed"));
    sim[ANN].quit();
    sim.run(1.0);
    for _ in 0..2 {
        sim.restart(BOB, None);
        sim.run(1.0);
        assert_told(&sim, BOB, "until it compiles again");
    }
    sim.relaunch(ANN, orbi_sim::Launch { source: Some(&source("Hut")), fresh: true, ..Default::default() });
    sim.run(2.0);
    assert_eq!([ANN, BOB].map(|peer| ask(&mut sim, peer, "hut.n")), ["5"; 2]);
}

#[test]
fn what_an_init_made_goes_when_its_frame_is_unmade_or_made_anew() {
    let classes =
        "class Sail : Thing { }; class Mill : Thing { method init() { spawn Sail(parent = self) } }";
    let (source, sails) = (format!("{classes}; object mill : Mill"), "len(instances(Sail))");
    let mut sim = trio(&source);
    act(&mut sim, ANN, "instances(Sail)[0].label = 1");
    come_back(&mut sim, &source);
    all_see(&mut sim, "map(instances(Sail), fn(it) { return it.label })", "[1]");
    act(&mut sim, ANN, "destroy(mill)");
    come_back(&mut sim, &source);
    all_see(&mut sim, "map(instances(Sail), fn(it) { return [it.label, it.parent] })", "[[nil, mill]]");
    come_back(&mut sim, classes);
    all_see(&mut sim, sails, "0");
    come_back(&mut sim, &source);
    all_see(&mut sim, sails, "1");
}

#[test]
fn an_object_that_leaves_the_source_leaves_its_claimer_and_its_relations() {
    let kept = "class Pot : Thing { movable = true }; object shelf { }";
    let mut sim = trio(&format!(r#"{kept}; object pot : Pot; relate(shelf, "holds", pot)"#));
    act(&mut sim, BOB, "claim(pot)");
    come_back(&mut sim, kept);
    all_see(&mut sim, r#"[instances(Pot), related(shelf, "holds")]"#, "[[], []]");
}

#[test]
fn a_claim_outlasts_its_authors_restart() {
    for claimer in [BOB, CAT] {
        let mut sim = trio(TILL);
        act(&mut sim, claimer, "claim(till)");
        come_back(&mut sim, TILL);
        assert_eq!(ask(&mut sim, claimer, "release(till)"), "true");
    }
}

#[test]
fn what_a_claimer_carries_off_goes_back_to_its_author() {
    let mut sim = trio(TILL);
    act(&mut sim, BOB, "claim(till); till.pos = [5000, 0, 0]");
    sim[BOB].quit();
    sim.run(1.0);
    assert_eq!(ask(&mut sim, ANN, "[till.pos, owner-of(till).name]"), r#"[[5000, 0, 0], "ann"]"#);
}
