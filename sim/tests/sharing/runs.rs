//! The four runs: what each may write and send.

use crate::*;

const PAIR: &str = r#"
class Cell : Thing {
  slot n = 0
  slot watched = 0
  slot echoes = 0
  local slot seen = 0
  daemon watched { self.seen += 1; self.echoes += 1; print("watched"); . b <- add(1) }
  method add(by) { self.n += by }
  method both() { self.n += 1; b.n += 10 }
  method relay() { . b <- add(1) }
  method slowly() { self.n += 1; wait(1); self.n += 1 }
  method double() { self.n = self.n * 2 }
}
object a : Cell { movable = true }
object b : Cell { }
fn make() { return spawn Cell() }
"#;

#[test]
fn authority_writes_and_sends_reach_all() {
    let mut sim = trio(PAIR);
    act(&mut sim, ANN, "a.n = 5; a <- relay()");
    all_see(&mut sim, "[a.n, b.n]", "[5, 1]");
}

#[test]
fn a_prediction_writes_its_own_frame_only() {
    let mut sim = trio(PAIR);
    assert_eq!(ask(&mut sim, BOB, ". a <- both(); [a.n, b.n]"), "[1, 0]");
    sim.run(0.3);
    all_see(&mut sim, "[a.n, b.n]", "[1, 10]");
}

#[test]
fn a_prediction_sends_nothing_and_ends_at_its_wait() {
    let mut sim = trio(PAIR);
    assert_eq!(ask(&mut sim, BOB, ". a <- relay(); . a <- slowly(); [a.n, b.n]"), "[1, 0]");
    sim.run(1.5);
    all_see(&mut sim, "[a.n, b.n]", "[2, 1]");
}

#[test]
fn an_echo_has_effects_and_local_slots_only() {
    let mut sim = trio(PAIR);
    act(&mut sim, ANN, "a.watched = 1");
    all_see(&mut sim, "[a.seen, a.echoes, b.n]", "[1, 1, 1]");
    assert_eq!(printed(&sim), ["watched"; 3]);
}

#[test]
fn a_private_run_varies_and_sends() {
    let mut sim = trio(PAIR);
    act(&mut sim, BOB, "@ a <- add(7); @ a <- relay()");
    assert_eq!(views(&mut sim, "[a.n, b.n]"), ["[0, 1]", "[7, 1]", "[0, 1]"]);
}

#[test]
fn the_shared_value_moves_on_beneath_a_variation() {
    let mut sim = trio(PAIR);
    act(&mut sim, ANN, "@ a <- add(100)");
    act(&mut sim, BOB, "@ a <- add(7); . a <- add(2); . a <- double()");
    assert_eq!(views(&mut sim, "a.n"), ["100", "7", "4"]);
    all_see(&mut sim, "revert(a); a.n", "4");
}

#[test]
fn a_variation_is_pushed_by_the_owner_or_through_a_mutator() {
    let mut sim = trio(PAIR);
    act(&mut sim, ANN, "@ a <- add(3); push-variation(a)");
    act(&mut sim, BOB, "@ a <- set-position([1, 2, 3]); push-variation(a)");
    all_see(&mut sim, "[a.n, a.pos, len(variations(a))]", "[3, [1, 2, 3], 0]");
}

#[test]
fn a_strangers_write_is_refused_aloud() {
    let mut sim = trio(PAIR);
    sim.enter(BOB, "a.n = 9");
    assert_told(&sim, BOB, "use `.`");
    sim.run(0.3);
    all_see(&mut sim, "a.n", "0");
}

#[test]
fn an_authors_write_is_forwarded_and_refused_if_stale() {
    let mut sim = trio(PAIR);
    act(&mut sim, BOB, "let c = make()");
    act(&mut sim, ANN, "c.n += 1; c.n += 1; c.pos.y = 4");
    all_see(&mut sim, "[c.n, c.pos, owner-of(c).name]", r#"[2, [0, 4, 0], "bob"]"#);
    ask(&mut sim, BOB, "c.n = 50");
    act(&mut sim, ANN, "c.n += 1");
    assert_told(&sim, ANN, "changed meanwhile");
    all_see(&mut sim, "c.n", "50");
}

#[test]
fn appearing_and_telling_are_private() {
    let mut sim = trio(
        r#"object a { slot who = ""; on appear { self.who = me.name }
           method whisper(word) { print(word, sender.name) }
           method ask() { tell(sender, self, "whisper", ["psst"]) } }"#,
    );
    assert_eq!(views(&mut sim, "[a.who]"), [r#"["ann"]"#, r#"["bob"]"#, r#"["cat"]"#]);
    act(&mut sim, BOB, ". a <- ask()");
    assert_eq!(printed(&sim), ["", "psst bob", ""]);
}

#[test]
fn a_tell_follows_the_state_that_came_before_it() {
    let mut sim = trio("class Note { slot n = 0; method read() { print(self.n) } }");
    sim.set_faults(Faults::ROUGH);
    let line = r#"for i in 1..21 { let it = spawn Note(); wait(0); it.n = i; tell(peers()[1], it, "read"); wait(0.1) }"#;
    act(&mut sim, ANN, line);
    sim.run(2.0);
    let expected: Vec<_> = (1..21).map(|n| n.to_string()).collect();
    assert_eq!(printed(&sim).concat(), expected.join("|"));
}

#[test]
fn a_click_is_shared_unless_its_handler_is_private() {
    let mut sim = trio(
        r#"object bell : Solid { on click { print("bell", sender.name) } }
           object menu : Solid { @ on click { print("menu") } }"#,
    );
    for name in ["bell", "menu"] {
        let target = sim[BOB].record.shown(name).unwrap();
        sim[BOB].gesture(goal_low::Instruction::Event { target, name: "click".into(), args: Vec::new() });
        sim.run(0.3);
    }
    assert_eq!(printed(&sim), ["bell bob", "bell bob|menu", "bell bob"]);
}

#[test]
fn what_a_private_run_spawns_stays_on_its_peer() {
    let mut sim = trio(
        r#"class Spark : Thing { slot n = 0; every tick { if self.n < 5 { self.n += 1 } } }
           object a { method strike() { spawn Spark() } }"#,
    );
    act(&mut sim, BOB, "@ a <- strike()");
    assert_eq!(views(&mut sim, "len(instances(Spark))"), ["0", "1", "0"]);
    assert_eq!(ask(&mut sim, BOB, "instances(Spark)[0].n"), "5");
}

#[test]
fn only_its_user_walks_an_avatar() {
    let mut sim = trio("");
    act(&mut sim, BOB, "let body = me.avatar; . body <- walk([1, 0, 2], [0, 0, 0])");
    act(&mut sim, ANN, ". body <- walk([9, 9, 9], [0, 0, 0])");
    assert_told(&sim, ANN, "author only");
    all_see(&mut sim, "body.pos", "[1, 0, 2]");
}

#[test]
fn a_variation_survives_the_owners_commits_and_a_new_class() {
    let mut sim = trio("class Cell { slot n = 0; method set(n) { self.n = n } }; object a : Cell { }");
    act(&mut sim, BOB, "@ a <- set(7)");
    act(&mut sim, ANN, "class Cell { slot first = 1; slot n = 0 }; a.n = 2");
    assert_eq!(views(&mut sim, "[a.first, a.n]"), ["[1, 2]", "[1, 7]", "[1, 2]"]);
}
