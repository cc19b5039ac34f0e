//! Peers that come late, go, and come back.

use crate::*;

const COUNTER: &str = r#"
class Sheep : Thing { slot n = 0 }
let first = spawn Sheep()
object a { slot n = 0; method add() { self.n += 1; print(self.n) } }
"#;

#[test]
fn a_late_joiner_gets_results_while_things_change() {
    for seed in 0..5 {
        let mut sim = Sim::new(seed, Faults::ROUGH);
        sim.start("ann", Some(COUNTER));
        sim.start("bob", None);
        sim.run(1.5);
        sim[BOB].type_line("for i in 0..100 { . a <- add(); wait(0.02) }");
        sim[ANN].type_line(
            "for i in 0..100 { let it = spawn Sheep(); wait(0.02); it.n = i; if i % 2 == 0 { destroy(it) } }",
        );
        sim.run(0.5);
        sim.start("cat", None);
        sim.run(4.0);
        all_see(&mut sim, "[a.n, len(instances(Sheep)), instances(Sheep)[50].n]", "[100, 51, 99]");
        assert!(sim[CAT].record.printed.len() < 80);
    }
}

#[test]
fn an_avatar_goes_with_its_peer_and_other_frames_stay() {
    let mut sim = trio(COUNTER);
    all_see(&mut sim, "len(instances(Avatar))", "3");
    sim[ANN].quit();
    sim[CAT].crash();
    sim.run(3.0);
    assert_eq!(ask(&mut sim, BOB, "[len(peers()), len(instances(Avatar)), a.n]"), "[1, 1, 0]");
    assert_eq!(ask(&mut sim, BOB, ". a <- add(); a.n"), "1");
}

#[test]
fn a_peer_that_was_cut_off_catches_up() {
    let mut sim = trio(COUNTER);
    sim.cut(ANN, BOB);
    sim.run(3.0);
    act(&mut sim, ANN, ". a <- add(); destroy(first); object late : Sheep { n = 4 }");
    sim.mend();
    sim.run(2.0);
    act(&mut sim, BOB, ". a <- add()");
    all_see(&mut sim, "[a.n, alive(first), late.n, len(instances(Avatar))]", "[2, false, 4, 3]");
}

#[test]
fn an_author_that_crashes_before_it_has_saved_gets_its_state_from_the_holders() {
    let mut sim = trio(COUNTER);
    ask(&mut sim, ANN, ". a <- add(); first.n = 5; spawn Sheep()");
    sim.run(0.01);
    sim.restart(ANN, Some(&COUNTER.replace("+= 1", "+= 10")));
    sim.run(3.0);
    act(&mut sim, BOB, ". a <- add()");
    all_see(&mut sim, "[a.n, first.n, len(instances(Sheep)), len(instances(Avatar))]", "[11, 5, 2, 3]");
}

#[test]
fn a_restarted_visitor_is_heard_again() {
    let mut sim = trio(COUNTER);
    act(&mut sim, BOB, ". a <- add(); . a <- add(); object toy : Sheep { }");
    sim.restart(BOB, None);
    sim.run(1.0);
    act(&mut sim, BOB, ". a <- add()");
    all_see(&mut sim, "[a.n, len(instances(Sheep)), len(peers())]", "[3, 2, 3]");
    assert_eq!(printed(&sim), ["1|2|3", "3", "1|2|3"]);
}

#[test]
fn replicas_and_added_slots_survive_a_cut() {
    let mut sim = trio(
        r#"object a : Thing { mode = "replicated"; slot n = 0; every tick { if self.n < 200 { self.n += 1 } } }
           let first = [a]"#,
    );
    act(&mut sim, ANN, r#"add-slot(a, "tag", 1); relate(a, "likes", a)"#);
    sim.cut(ANN, BOB);
    sim.run(3.0);
    act(&mut sim, ANN, r#"a.tag = nil; unrelate(a, "likes", a); let second = 2; a.color = "red""#);
    sim.mend();
    sim.run(2.0);
    all_see(&mut sim, r#"[a.n, a.tag, related(a, "likes"), second, a.color]"#, r#"[200, nil, [], 2, "red"]"#);
}

#[test]
fn a_newcomer_can_be_told_at_once() {
    let mut sim = Sim::new(1, Faults::NONE);
    let source = r#"class Pad { }; for i in 0..3000 { spawn Pad() }
        object host { method greet() { print("welcome") } }
        task { while len(peers()) < 2 { wait(0.001) }; tell(peers()[1], host, "greet") }"#;
    sim.start("ann", Some(source));
    sim.run(0.2);
    sim.start("bob", None);
    sim.run(1.0);
    assert_eq!(sim[BOB].record.printed, ["welcome"]);
}
