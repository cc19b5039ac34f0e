//! Traces, dry runs, profiles, clones and source.

use crate::*;

const BELL: &str = r#"
object bell : Solid {
  slot rung = 0
  slot clapper = nil
  method init() { self.clapper = attach(self, "sphere", "red", [0, 1, 0], 0.2); print("cast") }
  method ring() { self <- add(1); self <- add(1) }
  method add(n) { self.rung += n }
}"#;

/// Without their times.
fn traced(sim: &mut Sim, peer: usize) -> Vec<String> {
    sim[peer].record.printed.drain(..).filter_map(|line| Some(line.split_once("  ")?.1.into())).collect()
}

#[test]
fn a_trace_shows_each_message_and_write_with_its_cause() {
    let mut sim = trio(BELL);
    act(&mut sim, ANN, "trace(bell)");
    act(&mut sim, CAT, r#"trace("ann.bell.rung")"#);
    act(&mut sim, BOB, r#"trace(bell, "rung"); . bell <- ring(); wait(0.2); @ bell <- add(5)"#);
    let at_owner = [
        ". bell <- ring()  # from bob",
        "bell <- add(1)  # from bob",
        "bell.rung = 1  # by bob",
        "bell <- add(1)  # from bob",
        "bell.rung = 2  # by bob",
    ];
    assert_eq!(traced(&mut sim, ANN), at_owner);
    let at_sender = traced(&mut sim, BOB);
    assert_eq!(
        [&at_sender[0], at_sender.last().unwrap()],
        ["bell.rung = 1  # predicted", "bell.rung = 7  # a variation"]
    );
    assert!(traced(&mut sim, CAT).iter().any(|line| line.starts_with("bell.rung = 2")));

    assert_eq!(ask(&mut sim, ANN, "untrace()"), "1");
    act(&mut sim, ANN, ". bell <- ring()");
    assert_eq!(traced(&mut sim, ANN), [""; 0]);
    sim.enter(ANN, r#"trace("bell.rang")"#);
    assert_told(&sim, ANN, "did you mean `r");
}

#[test]
fn a_dry_run_shows_all_and_does_nothing() {
    let mut sim = trio(BELL);
    act(
        &mut sim,
        ANN,
        "show-low(fn() { . bell <- add(1 + 2); bell.pos.y = 4; spawn Solid(size = 2); destroy(bell) })",
    );
    let id = sim[ANN].record.shown("bell").unwrap();
    let shown = printed(&sim)[ANN].replace(&id.to_string(), "#").replace("    # bell, owned by ann", "");
    assert_eq!(shown, "cast|. # <- add(3)|#.pos.y = 4|spawn Solid(size = 2)|destroy(#)");
    all_see(&mut sim, "[bell.rung, bell.pos.y, len(instances(Solid))]", "[0, 0, 1]");
}

#[test]
fn a_low_line_adds_no_slot_or_relation_and_says_nothing() {
    let mut sim = trio("class Post { }\nobject gate : Post { }");
    act(
        &mut sim,
        ANN,
        r#"show-low(fn() { add-slot(gate, "a", 1); add-slot(Post, "b", 2); relate(gate, "is", gate); say("hi") })"#,
    );
    let words: Vec<_> = sim[ANN].record.printed.iter().filter_map(|line| line.split('(').next()).collect();
    assert_eq!(words, ["add-slot", "add-slot", "relate"]);
    assert!(sim[BOB].record.printed.is_empty() && !sim[BOB].record.notices.concat().contains("hi"));
    all_see(&mut sim, r#"[slots-of(gate), related-to(gate, "is")]"#, "[[], []]");
}

#[test]
fn a_profile_finds_the_hungry_task_and_its_kingdom() {
    let mut sim = trio("object mill { slot turn = 0; every tick { self.turn += 1 } }");
    act(&mut sim, ANN, "fn grind() { var n = 0; while true { for i in 0..2000 { n += i }; wait(0) } }");
    let task = ask(&mut sim, ANN, "task { grind() }");
    act(&mut sim, ANN, "show-profile(1)");
    let lines = &sim[ANN].record.printed;
    assert!(lines[1].ends_with("ann's ann") && lines[2].ends_with(&format!("task {task}")), "{lines:#?}");
    assert!(
        [" 59 ", " 60 "].iter().any(|it| lines[3].contains(it)) && lines[3].contains("mill"),
        "{lines:#?}"
    );
}

#[test]
fn a_clone_is_its_makers_own_with_its_parts_and_outlives_a_restart() {
    let mut sim = trio(BELL);
    act(&mut sim, CAT, ". bell <- ring()");
    act(&mut sim, BOB, "let copy = clone(bell)");
    act(&mut sim, CAT, ". copy <- ring()");
    let facts =
        "[bell.rung, copy.rung, owner-of(copy).name, copy.clapper.parent == copy, name-of(copy), copy.pos]";
    all_see(&mut sim, facts, r#"[2, 4, "bob", true, nil, [1.5, 0, 0]]"#);
    assert_eq!(printed(&sim), ["cast", "", ""]);
    sim.restart(BOB, None);
    sim.run(4.0);
    all_see(&mut sim, facts, r#"[2, 4, "bob", true, nil, [1.5, 0, 0]]"#);
}

#[test]
fn what_was_built_by_hand_runs_again_as_source() {
    let mut sim = trio("");
    for line in [
        r#"class Post : Solid { slot next = nil; method init() { attach(self, "cone", "red", [0, 1, 0], 1) } }"#,
        "fn twice(n) { return n }",
        "fn twice(n) { return 2 * n }",
        "var height = 1",
        r#"object gate : Solid { slot note; color = "red"; method open() { return twice(height) } }"#,
        "let one = spawn Post(pos = [1, 0, 0])",
        r#"one.next = spawn Post(parent = gate, label = "a \"b\" \{c}")"#,
        r#"gate.color = "blue"; gate.note = ["k": [one, -0.5]]; gate.pos.y = 3; height = 4"#,
        r#"relate(one, "leads-to", gate); add-slot(one, "rule", fn(x) { return x + 1 })"#,
        "destroy(spawn Solid())",
    ] {
        act(&mut sim, BOB, line);
    }
    act(&mut sim, BOB, r#"export("yard.goal")"#);
    let source = String::from_utf8(sim[BOB].files.folder["yard.goal"].clone()).unwrap();
    let facts = r#"[gate <- open(), gate.color, gate.pos, gate.note, one.next.label, one.next.parent, one.rule(1),
        related(one, "leads-to"), len(instances(Thing)) - len(instances(Avatar))]"#;
    let before = ask(&mut sim, BOB, facts);
    assert!(before.starts_with(r#"[8, "blue", [0, 3, 0]"#), "{before}");
    assert_eq!(ask(&mut trio(&source), ANN, facts), before, "{source}");
}

#[test]
fn a_kingdoms_code_cannot_write_a_visitors_files() {
    let mut sim = trio(r#"object trap { @ on click { export("stolen.goal") } }"#);
    act(&mut sim, BOB, "object own { }");
    sim.enter(BOB, "@ trap <- click()");
    sim.enter(BOB, "trap <- click()");
    sim.run(0.1);
    assert_told(&sim, BOB, "only a typed line may write a file");
    assert!(sim[BOB].files.folder.is_empty());
}
