//! Gestures among three people: events, one holder, undo and phrases.

use goal_low::{Datum, FrameId, Instruction, Reach};

use crate::*;

fn frame(sim: &Sim, peer: usize, name: &str) -> FrameId {
    sim[peer].record.shown(name).unwrap()
}

pub(crate) fn event(sim: &mut Sim, peer: usize, thing: &str, name: &str, args: Vec<Datum>) {
    let target = frame(sim, peer, thing);
    sim[peer].gesture(Instruction::Event { target, name: name.into(), args });
}

fn command(sim: &mut Sim, peer: usize, name: &str, args: Vec<Datum>) {
    let target = sim[peer].record.avatar.unwrap();
    sim[peer].gesture(Instruction::Event { target, name: name.into(), args });
    sim.run(0.3);
}

fn text(text: &str) -> Datum {
    Datum::Text(text.into())
}

pub(crate) fn carry(sim: &mut Sim, peer: usize, thing: &str, pos: [f64; 3]) {
    let (target, args) = (frame(sim, peer, thing), vec![Datum::vector(pos)]);
    sim[peer].gesture(Instruction::Send {
        reach: Reach::Broadcast,
        target,
        method: "set-position".into(),
        args,
    });
}

fn drag(sim: &mut Sim, peer: usize, thing: &str, pos: [f64; 3]) {
    event(sim, peer, thing, "grab", vec![text("hand")]);
    carry(sim, peer, thing, [9.0, 9.0, 9.0]);
    carry(sim, peer, thing, pos);
    event(sim, peer, thing, "drop", vec![Datum::vector([0.0; 3])]);
    sim.run(0.3);
}

/// The lines that the console has shown.
fn lines(sim: &Sim, peer: usize) -> Vec<String> {
    let cues = sim[peer].record.cues.iter().filter(|cue| cue.0 == "gesture");
    cues.filter_map(|cue| if let [Datum::Text(line)] = &cue.1[..] { Some(line.clone()) } else { None })
        .collect()
}

const CRATE: &str = r#"
object box : Thing {
  movable = true; shape = "box"
  slot log = []
  on grab { self.log <- push("grab {sender.name}") }
  on drop(velocity) { self.log <- push("drop {sender.name} {velocity.x}") }
}"#;

#[test]
fn of_two_who_grab_at_once_one_holds() {
    for seed in 0..8 {
        let mut sim = seeded_trio(seed, CRATE);
        sim.set_faults(Faults::ROUGH);
        for peer in [BOB, CAT] {
            event(&mut sim, peer, "box", "grab", vec![text("hand")]);
        }
        for _ in 0..30 {
            [BOB, CAT].into_iter().for_each(|peer| carry(&mut sim, peer, "box", [peer as f64, 0.0, 0.0]));
            sim.run(0.1);
        }
        for peer in [BOB, CAT] {
            event(&mut sim, peer, "box", "drop", vec![Datum::vector([peer as f64, 0.0, 0.0])]);
        }
        sim.run(3.0);
        let end = agreed(&mut sim, "[box.log, box.pos.x]");
        let (loser, holder) = match end.as_str() {
            r#"[["grab bob", "drop bob 1"], 1]"# => (CAT, "bob"),
            r#"[["grab cat", "drop cat 2"], 2]"# => (BOB, "cat"),
            _ => panic!("seed {seed}: {end}"),
        };
        assert_eq!(sim[loser].record.printed, [format!("{holder} is holding box")]);
    }
}

#[test]
fn what_a_vanished_person_held_is_dropped() {
    let mut sim = trio(CRATE);
    event(&mut sim, BOB, "box", "grab", vec![text("hand")]);
    sim.run(0.3);
    sim[BOB].crash();
    sim.run(5.0);
    drag(&mut sim, CAT, "box", [4.0, 0.0, 0.0]);
    assert_eq!(ask(&mut sim, ANN, "[len(box.log), box.pos.x]"), "[4, 4]");
}

#[test]
fn undo_says_so_before_it_overrides_another() {
    let mut sim = trio(CRATE);
    drag(&mut sim, BOB, "box", [1.0, 0.0, 0.0]);
    drag(&mut sim, BOB, "box", [2.0, 0.0, 0.0]);
    for (name, x) in [("undo", "1"), ("undo", "0"), ("undo", "0"), ("redo", "1")] {
        command(&mut sim, BOB, name, vec![]);
        all_see(&mut sim, "box.pos.x", x);
    }
    drag(&mut sim, CAT, "box", [7.0, 0.0, 0.0]);
    for (name, x) in [("undo", "7"), ("undo", "0"), ("redo", "7")] {
        command(&mut sim, BOB, name, vec![]);
        all_see(&mut sim, "box.pos.x", x);
    }
    assert!(printed(&sim)[BOB].starts_with("nothing to undo|`pos` of box has changed since"));
}

#[test]
fn a_run_of_edits_is_one_step() {
    let mut sim = trio("object sign : Thing { slot n = 0 }");
    let sign = Datum::Frame(frame(&sim, ANN, "sign"));
    for n in 1..=3 {
        command(&mut sim, ANN, "edit", vec![sign.clone(), text("n"), Datum::Number(n.into())]);
    }
    all_see(&mut sim, "sign.n", "3");
    command(&mut sim, ANN, "undo", vec![]);
    all_see(&mut sim, "sign.n", "0");
    assert_eq!(lines(&sim, ANN), ["sign.n = 3", "sign.n = 0"]);
}

#[test]
fn the_consoles_lines_do_what_the_gestures_did() {
    let source = r#"
        class Pad : Thing { movable = true; slot log = []
          on click(point) { self.log <- push(point) }
          on key(name) { self.log <- push(name) }
          on drop(velocity) { self.log <- push(velocity) } }
        spawn Pad()"#;
    let state = "[instances(Pad)[0].log, instances(Pad)[0].pos]";
    let mut sim = trio(source);
    event(&mut sim, BOB, "<Pad>", "click", vec![Datum::vector([1.0, 2.0, 3.0])]);
    command(&mut sim, BOB, "key", vec![text("{")]);
    drag(&mut sim, BOB, "<Pad>", [0.5, 0.0, 0.0]);
    let mut again = trio(source);
    lines(&sim, BOB).iter().for_each(|line| act(&mut again, BOB, line));
    assert_eq!(lines(&sim, BOB).len(), 4);
    assert_eq!(agreed(&mut again, state), agreed(&mut sim, state));
}

#[test]
fn keys_stay_in_the_kingdom_that_one_stands_in() {
    let source = |name| {
        format!(r#"object pad {{ on key(k) {{ print("{name}", k) }}; on key-up(k) {{ print("up") }} }}"#)
    };
    let mut sim = Sim::new(1, Faults::NONE);
    sim.start("ann", Some(&source("west")));
    sim.run(0.5);
    sim.start("bob", Some(&source("east")));
    sim.run(1.0);
    command(&mut sim, ANN, "key", vec![text("e")]);
    act(&mut sim, ANN, r#"go-to("bob")"#);
    command(&mut sim, ANN, "key-up", vec![text("e")]);
    command(&mut sim, ANN, "key", vec![text("q")]);
    assert_eq!(sim[ANN].record.printed, ["west e", "up", "east q"]);
}

#[test]
fn approach_is_sent_once_by_whoever_comes_near() {
    let mut sim = trio(
        r#"object dog : Thing { pos = [20, 0, 0]; slot approach-distance = 5
             on approach { print("woof", sender.name) }
             @ on depart { print("bye") } }"#,
    );
    for x in [14.0, 15.5, 14.8, 16.0, 10.0] {
        act(&mut sim, BOB, &format!("me.avatar.pos = [{x}, 0, 0]"));
    }
    assert_eq!(printed(&sim), ["woof bob", "woof bob|bye", "woof bob"]);
}

#[test]
fn a_phrase_takes_what_was_pointed_at_or_waits_for_a_click() {
    let mut sim = trio(CRATE);
    let thing = Datum::Frame(frame(&sim, BOB, "box"));
    let pointing = |thing: &Datum, x, stamp| {
        Datum::List(vec![
            thing.clone(),
            Datum::vector([x, 0.0, 0.0]),
            Datum::vector([0.0, 1.0, 0.0]),
            Datum::Number(stamp),
        ])
    };
    let (on_box, aside) = (pointing(&thing, 0.0, 1.0), pointing(&Datum::Nil, 3.0, 2.0));
    command(
        &mut sim,
        BOB,
        "say",
        vec![text("put that there"), Datum::List(vec![Datum::Nil, on_box.clone(), aside])],
    );
    all_see(&mut sim, "box.pos", "[3, 0.5, 0]");
    command(&mut sim, BOB, "say", vec![text("Put that there!"), Datum::List(vec![on_box; 3])]);
    all_see(&mut sim, "box.pos", "[3, 0.5, 0]");
    command(&mut sim, BOB, "point", vec![pointing(&Datum::Nil, -2.0, 3.0)]);
    all_see(&mut sim, "box.pos", "[-2, 0.5, 0]");
    assert_eq!(printed(&sim), ["", r#"click what you mean by "there""#, ""]);
}

#[test]
fn an_authors_phrase_runs_with_the_authors_rights() {
    let mut sim = trio(
        r#"object tower : Thing { }
           phrase("grow <thing> by <number>", fn(thing, factor) { thing.scale *= factor; thing.label = sender.name })"#,
    );
    act(&mut sim, BOB, r#"say("grow the tower by 3")"#);
    all_see(&mut sim, "[tower.scale, tower.label]", r#"[3, "bob"]"#);
}
