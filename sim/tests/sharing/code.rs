//! Code, names, slots and relations that travel.

use crate::*;

const BOX: &str = r#"
let limit = 3 + 4
var count = 1
class Pet { slot legs = 4; method speak() { return "woof" } }
object rex : Pet { }
object box { slot it = nil; method put(it) { self.it = it } }
"#;

fn newcomer(sim: &mut Sim) -> usize {
    let dan = sim.start("dan", None);
    sim.run(0.5);
    dan
}

#[test]
fn lets_travel_and_each_peer_has_its_own_vars() {
    let mut sim = trio(BOX);
    act(&mut sim, ANN, "count += 1");
    assert_eq!(views(&mut sim, "[limit, count]"), ["[7, 2]", "[7, 1]", "[7, 1]"]);
}

#[test]
fn a_third_partys_function_and_class_outlive_its_visit() {
    let mut sim = trio(BOX);
    sim.set_link(BOB, CAT, Faults::slow(0.2));
    act(&mut sim, BOB, "class Toy { slot size = 9 }; let k = 6");
    act(&mut sim, BOB, ". box <- put([fn(x) { return x * k }, Toy])");
    let line = r#"[box.it[0](7), get-slot(box.it[1], "size")]"#;
    all_see(&mut sim, line, "[42, 9]");
    sim[BOB].quit();
    sim.run(1.0);
    let dan = newcomer(&mut sim);
    assert_eq!(ask(&mut sim, dan, line), "[42, 9]");
}

#[test]
fn what_a_terminal_declares_is_shared() {
    let mut sim = trio(BOX);
    act(&mut sim, BOB, "object tom : Pet { legs = 3 }");
    all_see(&mut sim, "[tom.legs, owner-of(tom).name, len(instances(Pet))]", r#"[3, "bob", 2]"#);
    let dan = newcomer(&mut sim);
    assert_eq!(ask(&mut sim, dan, "bob.tom.legs"), "3");
}

#[test]
fn a_destroyed_object_can_be_declared_again() {
    let mut sim = trio(BOX);
    act(&mut sim, ANN, "destroy(rex)");
    act(&mut sim, ANN, "object rex : Pet { legs = 5 }");
    all_see(&mut sim, "rex.legs", "5");
}

#[test]
fn a_redefined_class_reaches_every_copy() {
    let mut sim = trio(BOX);
    act(&mut sim, ANN, "rex.legs = 3");
    act(&mut sim, ANN, r#"class Pet { slot age = 2; slot legs = 4; method speak() { return "miaow" } }"#);
    let (line, value) = ("[rex.age, rex.legs, rex <- speak()]", r#"[2, 3, "miaow"]"#);
    all_see(&mut sim, line, value);
    let dan = newcomer(&mut sim);
    assert_eq!(ask(&mut sim, dan, line), value);
}

#[test]
fn added_slots_are_shared() {
    let mut sim = trio(BOX);
    act(&mut sim, ANN, r#"add-slot(rex, "tag", 5)"#);
    all_see(&mut sim, "rex.tag", "5");
    act(&mut sim, ANN, r#"add-slot(Pet, "fur", 6)"#);
    all_see(&mut sim, "rex.fur", "6");
    let dan = newcomer(&mut sim);
    assert_eq!(ask(&mut sim, dan, "[rex.tag, rex.fur]"), "[5, 6]");
}

#[test]
fn relations_are_shared_and_end_with_their_frames() {
    let mut sim = trio(BOX);
    act(&mut sim, BOB, r#"object tom : Pet { }; relate(tom, "in", box)"#);
    act(&mut sim, ANN, r#"relate(rex, "in", box); relate(rex, "likes", tom)"#);
    all_see(&mut sim, r#"[related-to(box, "in"), related(rex, "likes")]"#, "[[tom, rex], [tom]]");
    act(&mut sim, BOB, "destroy(tom)");
    all_see(&mut sim, r#"[related-to(box, "in"), related(rex, "likes")]"#, "[[rex], []]");
    act(&mut sim, ANN, r#"unrelate(rex, "in", box)"#);
    all_see(&mut sim, r#"related-to(box, "in")"#, "[]");
}

#[test]
fn a_function_outlives_its_authors_restart() {
    let mut sim = trio(BOX);
    act(&mut sim, BOB, "fn twice(x) { return 2 * x }");
    act(&mut sim, BOB, ". box <- put(fn(x) { return twice(x) + 1 })");
    sim.restart(BOB, None);
    act(&mut sim, BOB, "let again = true");
    let dan = newcomer(&mut sim);
    all_see(&mut sim, "box.it(3)", "7");
    assert_eq!(ask(&mut sim, dan, "box.it(3)"), "7");
}

#[test]
fn computed_defaults_and_init_run_once_at_the_owner() {
    let mut sim = trio(
        r#"class Die { slot roll = random(); local slot who = me.name; method init() { print("made") } }
           object pot { slot die: frame; method cast() { self.die = spawn Die() } }"#,
    );
    act(&mut sim, BOB, ". pot <- cast()");
    assert_ne!(agreed(&mut sim, "pot.die.roll"), "nil");
    assert_eq!(views(&mut sim, "[pot.die.who]"), [r#"["ann"]"#, r#"["bob"]"#, r#"["cat"]"#]);
    assert_eq!(printed(&sim), ["made", "", ""]);
}

#[test]
fn a_visitors_frame_follows_its_authors_new_class() {
    let mut sim = trio(BOX);
    act(&mut sim, BOB, "object tom : Pet { }");
    sim.set_link(ANN, CAT, Faults::slow(0.2));
    act(&mut sim, ANN, "class Pet { slot age = 1 + floor(random() * 9); slot legs = 6 }");
    assert_ne!(agreed(&mut sim, "tom.age"), "nil");
    all_see(&mut sim, "tom.legs", "6");
}

#[test]
fn copies_agree_when_a_default_changes() {
    let mut sim = trio(BOX);
    act(&mut sim, ANN, "rex.legs = 3; rex.legs = 4; class Pup : Pet { }; object pip : Pup { }");
    act(&mut sim, ANN, "class Pet { slot legs = 8 }");
    agreed(&mut sim, "[rex.legs, pip.legs]");
}
