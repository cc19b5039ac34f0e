//! Classes redefined at the terminal, under their living frames and tasks.

use crate::*;

const FARM: &str = r#"
class Pet {
  slot legs = 4
  slot name = "pet"
  slot tricks = 0
  method speak() { return "woof" }
  method nap() { let before = self.name; wait(2); print("old", before, self.name, self <- speak()) }
  method train() { wait(2); self.tricks += 1 }
}
class Pup : Pet { slot toy = "ball"; method speak() { return "small " ++ super <- speak() } }
object rex : Pet { }
object pip : Pup { name = "pip"; method beg() { return self <- speak() ++ "?" } }
fn legs-of(pet) { return pet.legs }
"#;

/// The line gives `value` on all three, and on a peer that joins afterwards.
#[track_caller]
fn all_and_a_newcomer_see(sim: &mut Sim, line: &str, value: &str) {
    all_see(sim, line, value);
    let dan = sim.start("dan", None);
    sim.run(0.5);
    assert_eq!(ask(sim, dan, line), value, "{line}");
}

#[track_caller]
fn refused(sim: &mut Sim, peer: usize, line: &str, words: &str) {
    let before = sim[peer].record.errors.len();
    sim.enter(peer, line);
    let said = sim[peer].record.errors[before..].join("\n");
    assert!(said.contains(words), "no {words:?} from `{line}` at peer {peer}: {said}");
}

/// Each peer gets a plain Pet of its own, named `mine`.
fn adopt(sim: &mut Sim, slots: &str) {
    ALL.into_iter().for_each(|peer| act(sim, peer, &format!("var mine = nil; mine = new Pet({slots})")));
}

#[test]
fn a_sleeping_task_ends_its_old_method_and_meets_the_new_class() {
    let mut sim = trio(FARM);
    act(&mut sim, ANN, "task { rex <- nap() }");
    act(&mut sim, BOB, "task { new Pet() <- nap() }");
    act(&mut sim, CAT, "task { rex <- nap() }");
    let pet = r#"class Pet { slot name = "cat"; slot age = 1
                   method speak() { return "miaow" }; method nap() { print("new") } }"#;
    act(&mut sim, ANN, pet);
    sim.run(2.0);
    act(&mut sim, BOB, ". rex <- nap()");
    assert_eq!(printed(&sim), ["old pet cat miaow|new"; 3]);
}

#[test]
fn a_sleeping_task_that_needs_a_removed_slot_fails_alone() {
    let mut sim = trio(FARM);
    act(&mut sim, ANN, "rex <- train(); task { rex <- train() }; task { wait(3); print(rex.age) }");
    act(&mut sim, ANN, r#"class Pet { slot legs = 4; slot name = "pet"; slot age = 7 }"#);
    sim.run(3.0);
    assert_told(&sim, ANN, "has no slot `tricks`");
    assert_eq!(printed(&sim), ["7", "", ""]);
}

#[test]
fn a_preempted_loop_follows_a_slot_that_moves() {
    let mut sim = trio(FARM);
    act(&mut sim, ANN, "var done = false; var laps = 0; let mine = new Pet()");
    ask(&mut sim, ANN, "task { while not done { mine.tricks += 1; laps += 1 } }");
    ask(&mut sim, ANN, "class Pet { slot tricks = 0; slot name = 1; slot legs = 4 }");
    ask(&mut sim, ANN, "let midway = laps");
    assert_eq!(ask(&mut sim, ANN, "wait(0.002); laps > midway"), "true");
    act(&mut sim, ANN, "done = true");
    assert_eq!(ask(&mut sim, ANN, "[mine.tricks - laps, mine.name, mine.legs]"), "[0, 1, 4]");
}

#[test]
fn slots_match_by_name_on_plain_and_shared_frames() {
    let mut sim = trio(FARM);
    adopt(&mut sim, "legs = 3");
    act(&mut sim, ANN, "rex.legs = 3");
    all_see(&mut sim, "[legs-of(rex), legs-of(mine)]", "[3, 3]");
    act(&mut sim, ANN, r#"class Pet { slot name = "beast"; slot age = 1 + len(self.name); slot legs = 6 }"#);
    all_see(&mut sim, "[mine.name, mine.age, legs-of(mine)]", r#"["beast", 6, 3]"#);
    all_see(&mut sim, "slots-of(mine)", r#"["name", "age", "legs"]"#);
    all_and_a_newcomer_see(&mut sim, "[rex.name, rex.age, legs-of(rex)]", r#"["beast", 6, 3]"#);
}

#[test]
fn a_removed_slot_or_method_is_gone_and_a_slot_comes_back_fresh() {
    let mut sim = trio(FARM);
    act(&mut sim, ANN, "rex.legs = 3");
    all_see(&mut sim, "[legs-of(rex), rex <- speak()]", r#"[3, "woof"]"#);
    act(&mut sim, ANN, "class Pet { slot name }");
    for peer in ALL {
        refused(&mut sim, peer, "legs-of(rex)", "has no slot `legs`");
        refused(&mut sim, peer, "rex <- speak()", "has no method `speak`");
    }
    act(&mut sim, ANN, "class Pet { slot name; slot legs = 4 }");
    all_and_a_newcomer_see(&mut sim, "legs-of(rex)", "4");
}

#[test]
fn a_retyped_slot_keeps_what_fits_and_reports_the_rest() {
    let mut sim = trio(FARM);
    adopt(&mut sim, r#"legs = "few""#);
    act(&mut sim, ANN, r#"rex.legs = "many"; pip.legs = 3"#);
    act(&mut sim, ANN, "class Pet { slot name; slot legs: number = 2 }");
    assert_told(&sim, ANN, r#""many""#);
    assert_told(&sim, BOB, r#""few""#);
    all_see(&mut sim, "mine.legs", "2");
    all_and_a_newcomer_see(&mut sim, "[rex.legs, pip.legs]", "[2, 3]");
    refused(&mut sim, BOB, r#"mine.legs = "few""#, "holds a number");
}

#[test]
fn daemons_are_replaced_and_watchers_stay() {
    let mut sim =
        trio(r#"class Pet { slot age = 0; slot legs = 4; daemon legs { print("old") } }; object rex : Pet"#);
    act(&mut sim, BOB, r#"watch(rex, "legs", fn(old, now) { print("saw", now) })"#);
    act(&mut sim, CAT, "let mine = new Pet()");
    act(&mut sim, ANN, r#"class Pet { slot legs = 4; daemon legs(old) { print("new", old) } }"#);
    act(&mut sim, ANN, "rex.legs = 3");
    act(&mut sim, CAT, "mine.legs = 2");
    act(&mut sim, ANN, "class Pet { slot legs = 4 }");
    act(&mut sim, ANN, "rex.legs = 1");
    assert_eq!(printed(&sim), ["new 4", "new 4|saw 3|saw 1", "new 4|new 4"]);
}

#[test]
fn a_daemon_asleep_in_a_write_outlives_its_slot() {
    let mut sim = trio(
        r#"class Pet { slot age = 0; slot legs = 4; daemon legs(old) { wait(1); print("woke", old) } }
           let mine = new Pet()"#,
    );
    act(&mut sim, ANN, r#"task { mine.legs = 3; print("wrote") }"#);
    act(&mut sim, ANN, "class Pet { }");
    sim.run(1.0);
    assert_eq!(printed(&sim), ["woke 4|wrote", "", ""]);
}

/// Behaviours, and how far each moves the slots `a` and `b` in a second.
const FAST: (&str, &str) = ("every tick { self.a += 1 }", "[60, 0]");
const SLOW: (&str, &str) = ("every 0.05 { self.b += 1 }", "[0, 20]");
const BOTH: (&str, &str) = ("every 0.1 { self.b += 1 }; every 0.05 { self.a += 1 }", "[20, 10]");
const STILL: (&str, &str) = ("", "[0, 0]");

/// The class of `frame` starts with the first behaviour, and is redefined with each of the others.
#[track_caller]
fn follows(frame: &str, mode: &str, behaviours: &[(&str, &str)]) -> Sim {
    // To the nearest ten, since a copy may be a tick behind.
    const RATES: &str = "fn rates(it) {
      let before = [it.a, it.b]; wait(1); let tens = ([it.a, it.b] - before) / 10
      return [floor(tens.x + 0.5), floor(tens.y + 0.5)] * 10
    }";
    let pet = |body| format!(r#"class Pet : Thing {{ mode = "{mode}"; slot a = 0; slot b = 0; {body} }}"#);
    let mut sim = trio(&format!("{RATES}; {}; object rex : Pet", pet(behaviours[0].0)));
    adopt(&mut sim, "");
    for &(behaviour, rates) in &behaviours[1..] {
        act(&mut sim, ANN, &pet(behaviour));
        assert_eq!(views(&mut sim, &format!("rates({frame})")), [rates; 3], "{mode}: {behaviour}");
    }
    sim
}

#[test]
fn a_shared_frames_behaviours_are_added_replaced_and_removed() {
    for mode in ["distributed", "replicated"] {
        let mut sim = follows("rex", mode, &[STILL, FAST, SLOW, BOTH, STILL]);
        agreed(&mut sim, "[rex.a, rex.b]");
    }
}

#[test]
fn a_plain_frames_behaviours_are_replaced_and_removed() {
    follows("mine", "distributed", &[FAST, SLOW, BOTH, STILL]);
}

#[test]
fn a_plain_frame_gains_its_first_behaviour() {
    follows("mine", "distributed", &[STILL, FAST]);
}

#[test]
fn subclasses_and_objects_follow_and_keep_their_own_members() {
    let mut sim = trio(FARM);
    act(&mut sim, BOB, "class Kit : Pup { slot fur = 9 }; object tom : Kit { legs = 3 }");
    act(&mut sim, ANN, r#"pip.toy = "bone""#);
    let pet = r#"class Pet { slot age = 2; slot name; slot legs = 6; method speak() { return "miaow" } }"#;
    act(&mut sim, ANN, pet);
    all_and_a_newcomer_see(
        &mut sim,
        "[pip <- beg(), pip.name, pip.toy, pip.age, tom.legs, tom.fur, tom.age, len(instances(Pet))]",
        r#"["small miaow?", "pip", "bone", 2, 3, 9, 2, 3]"#,
    );
}

#[test]
fn a_class_can_change_its_parent() {
    let mut sim = trio(FARM);
    act(&mut sim, ANN, r#"class Toy { slot name; slot cost = 5; method speak() { return "squeak" } }"#);
    act(&mut sim, ANN, "class Pup : Toy { method speak() { return super <- speak() } }");
    let line = "[pip <- beg(), pip.cost, is-a(pip, Pet), instances(Pet), instances(Toy)]";
    all_and_a_newcomer_see(&mut sim, line, r#"["squeak?", 5, false, [rex], [pip]]"#);
}

#[test]
fn an_object_declared_again_is_the_same_frame() {
    let mut sim = trio(FARM);
    act(&mut sim, ANN, r#"let kept = rex; rex.tricks = 2; relate(rex, "likes", pip)"#);
    act(&mut sim, ANN, r#"object rex : Pet { legs = 3; method speak() { return "grr" } }"#);
    let line = r#"[kept == rex, rex.tricks, rex.legs, rex <- speak(), related(rex, "likes")]"#;
    all_and_a_newcomer_see(&mut sim, line, r#"[true, 2, 3, "grr", [pip]]"#);
}

#[test]
fn init_does_not_run_again() {
    let mut sim = trio(FARM);
    act(&mut sim, ANN, r#"class Pet { slot name; method init() { print("made") } }"#);
    assert_eq!(printed(&sim), ["", "", ""]);
    act(&mut sim, BOB, "spawn Pup()");
    assert_eq!(printed(&sim), ["", "made", ""]);
}

#[test]
fn a_variation_lasts_while_its_slot_does() {
    let mut sim = trio(
        "class Pet { slot a = 0; slot b = 0; method vary() { self.a = 1; self.b = 2 } }; object rex : Pet",
    );
    act(&mut sim, BOB, "@ rex <- vary()");
    act(&mut sim, ANN, "class Pet { slot b = 5 }");
    assert_eq!(views(&mut sim, "[rex.b, len(variations(rex))]"), ["[5, 0]", "[2, 1]", "[5, 0]"]);
}

#[test]
fn a_faulty_definition_changes_nothing() {
    let mut sim = trio(FARM);
    refused(&mut sim, ANN, "class Pet { method speak() { return nobody } }", "unknown name `nobody`");
    refused(&mut sim, ANN, "class Pet : Pup { }", "itself");
    sim.run(0.3);
    all_and_a_newcomer_see(&mut sim, "[rex.legs, pip <- beg()]", r#"[4, "small woof?"]"#);
}

#[test]
fn a_visitors_class_of_the_same_name_is_another_class() {
    let mut sim = trio(FARM);
    act(&mut sim, BOB, "class Pet { slot legs = 8 }; object tom : Pet");
    all_see(&mut sim, "[rex.legs, tom.legs, is-a(tom, ann.Pet)]", "[4, 8, false]");
}

#[test]
fn a_send_in_flight_meets_the_new_method() {
    let mut sim = trio("class Pet { slot n = 0; method feed() { self.n += 1 } }; object rex : Pet");
    sim.set_link(BOB, ANN, Faults::slow(0.2));
    assert_eq!(ask(&mut sim, BOB, ". rex <- feed(); rex.n"), "1");
    act(&mut sim, ANN, "class Pet { slot age = 7; slot n = 0; method feed() { self.n += 10 } }");
    sim.run(1.0);
    all_see(&mut sim, "[rex.n, rex.age]", "[10, 7]");
}
