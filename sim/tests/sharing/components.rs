//! The aspects of one frame on several peers, and the world interface between them.

use crate::*;

/// Ann's.
const GHOST: &str = r#"
class Ghost : Thing { }
object ghost : Ghost {
  pos = [0, 2, 0]
  slot fear = 0
  slot highest = 0
  daemon pos { self.highest = max(self.highest, self.pos.y) }
  method scare() { self.fear += 1 }
  method jump() { self.pos.y += 100 }
}
add-aspect(ghost, "physics", ["radius": 30])
add-aspect(ghost, "graphics", [:])
"#;

/// Bob's.
const PHYSICS: &str = r#"
converter("centimetres", "metres", fn(v) { return v / 100 }, fn(v) { return v * 100 })
class Ball : Part {
  slot pos: vector
  slot radius = 50
  slot fear = 0
  slot steps = 0
  method lift(by) { self.pos.y += by }
  method glide(steps) { self.steps = steps }
  every tick { if self.steps > 0 { self.steps -= 1; self.pos.x += self.component.stride } }
}
object engine : Component { part = Ball; provides = ["pos": "centimetres"]; requires = ["fear"]; slot stride = 100 }
register("physics", engine)
"#;

/// Cat's.
const GRAPHICS: &str = r#"
converter("metres", "half-metres", fn(v) { return v * 2 }, nil)
class Model : Part { slot pos: vector }
object renderer : Component { part = Model; requires = ["pos": "half-metres"] }
register("graphics", renderer)
"#;

const LIFT: &str = r#". aspect-of(ghost, "physics") <- lift(100)"#;
const GLIDE: &str = r#". aspect-of(ghost, "physics") <- glide(120)"#;
const OWNERS: &str = r#"[owner-of(ghost, "pos").name, owner-of(ghost, "fear").name]"#;
const PLACES: &str = r#"[ghost.pos, aspect-of(ghost, "physics").pos, aspect-of(ghost, "graphics").pos]"#;

/// Starts the three with `pause` seconds between them, in the order of `sources`.
fn start(sim: &mut Sim, sources: [&str; 3], pause: f64) {
    for (name, source) in ["ann", "bob", "cat"].into_iter().zip(sources) {
        sim.start(name, Some(source));
        sim.run(pause);
    }
}

fn hunt(ghost: &str) -> Sim {
    let mut sim = Sim::new(1, Faults::NONE);
    start(&mut sim, [ghost, PHYSICS, GRAPHICS], 0.3);
    sim
}

#[track_caller]
fn assert_no_errors(sim: &Sim) {
    assert_eq!(ALL.map(|peer| sim[peer].record.errors.join("\n")), [""; 3]);
}

#[test]
fn three_peers_each_run_one_aspect() {
    let mut sim = hunt(GHOST);
    act(&mut sim, CAT, LIFT);
    act(&mut sim, CAT, ". ghost <- scare()");
    all_see(&mut sim, OWNERS, r#"["bob", "ann"]"#);
    all_see(&mut sim, PLACES, "[[0, 3, 0], [0, 300, 0], [0, 6, 0]]");
    all_see(
        &mut sim,
        r#"let ball = aspect-of(ghost, "physics"); [ghost.highest, ball.fear, ball.radius]"#,
        "[3, 1, 30]",
    );
    assert_eq!(ALL.map(|peer| sim[peer].record.drawn("ghost", "pos").len()), [2; 3]);
    assert_no_errors(&sim);
}

#[test]
fn any_order_of_arrival_will_do_on_a_rough_network() {
    let orders = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];
    for (seed, order) in (0..12).zip(orders.into_iter().cycle()) {
        let mut sim = Sim::new(seed, Faults::ROUGH);
        start(&mut sim, order.map(|at| [GHOST, PHYSICS, GRAPHICS][at]), if seed < 6 { 0.0 } else { 1.0 });
        sim.run(4.0);
        act(&mut sim, ANN, GLIDE);
        sim[BOB].type_line("for i in 0..20 { . ghost <- scare(); wait(0.05) }");
        sim.run(0.5);
        let dan = sim.start("dan", None);
        ALL.into_iter().chain([dan]).for_each(|peer| sim[peer].type_line("me.radius = 300"));
        sim.run(5.0);
        for peer in [ANN, BOB, CAT, dan] {
            assert_eq!(
                ask(&mut sim, peer, PLACES),
                "[[120, 2, 0], [12000, 200, 0], [240, 4, 0]]",
                "seed {seed}"
            );
            assert_eq!(ask(&mut sim, peer, r#"aspect-of(ghost, "physics").fear"#), "20", "seed {seed}");
        }
        assert_no_errors(&sim);
    }
}

#[test]
fn a_lent_slot_refuses_everybody_else() {
    let mut sim = hunt(GHOST);
    sim.enter(ANN, "ghost.pos = [9, 9, 9]");
    assert_told(&sim, ANN, "`pos` of ghost belongs to the component engine at bob");
    sim.enter(CAT, ". ghost <- jump()");
    assert_eq!(ask(&mut sim, CAT, "ghost.pos"), "[0, 2, 0]");
    sim.enter(BOB, "ghost.fear = 7");
    sim.run(0.3);
    assert_told(&sim, CAT, "belongs to the component engine");
    assert_told(&sim, BOB, "ghost belongs to ann");
    all_see(&mut sim, "[ghost.pos, ghost.fear]", "[[0, 2, 0], 0]");
}

#[test]
fn the_frames_owner_is_no_middleman() {
    let mut sim = hunt(GHOST);
    sim.set_link(BOB, ANN, Faults::slow(0.6));
    act(&mut sim, BOB, LIFT);
    assert_eq!(views(&mut sim, "ghost.pos.y"), ["2", "3", "3"]);
    // A new slot makes the owner send its whole state, with a `pos` that is stale by now.
    ask(&mut sim, ANN, r#"add-slot(Ghost, "age", 1)"#);
    sim.run(1.0);
    assert_eq!(sim[CAT].record.drawn("ghost", "pos").len(), 2);
    all_see(&mut sim, "[ghost.pos.y, ghost.age]", "[3, 1]");
}

#[test]
fn a_prediction_does_not_rewind_a_lent_slot() {
    let mut sim = hunt(GHOST);
    sim.set_link(CAT, ANN, Faults::slow(0.4));
    ask(&mut sim, CAT, ". ghost <- scare()");
    act(&mut sim, BOB, LIFT);
    sim.run(1.0);
    all_see(&mut sim, "[ghost.pos.y, ghost.fear]", "[3, 1]");
}

#[test]
fn a_replica_is_not_repaired_for_its_lent_slots() {
    let sent_by_owner = |line: &str| {
        // So large that it stays in its cell.
        let replicated =
            r#"mode = "replicated"; size = 400; slot age = 0; every tick { self.age += 1 }; slot fear"#;
        let mut sim = hunt(&GHOST.replace("slot fear", replicated));
        sim.run(2.0);
        act(&mut sim, BOB, line);
        let before = sim[ANN].record.sent.len();
        sim.run(4.0);
        agreed(&mut sim, "ghost.pos");
        sim[ANN].record.sent.len() - before
    };
    assert_eq!(sent_by_owner(&GLIDE.replace("120", "200")), sent_by_owner(&GLIDE.replace("120", "0")));
}

#[test]
fn a_component_passes_to_an_heir_with_its_converters() {
    for crashes in [false, true] {
        let mut sim = hunt(GHOST);
        act(&mut sim, ANN, LIFT);
        if crashes {
            sim[BOB].crash()
        } else {
            sim[BOB].quit()
        }
        sim.run(3.0);
        act(&mut sim, CAT, LIFT);
        for peer in [ANN, CAT] {
            assert_eq!(ask(&mut sim, peer, r#"owner-of(ghost, "pos") == owner-of(engine)"#), "true");
            assert_eq!(ask(&mut sim, peer, PLACES), "[[0, 4, 0], [0, 400, 0], [0, 8, 0]]");
        }
        sim.restart(BOB, Some(PHYSICS));
        sim.run(1.0);
        act(&mut sim, ANN, LIFT);
        all_see(&mut sim, PLACES, "[[0, 5, 0], [0, 500, 0], [0, 10, 0]]");
        all_see(&mut sim, OWNERS, r#"["bob", "ann"]"#);
        assert_no_errors(&sim);
    }
}

#[test]
fn a_component_that_restarts_at_once_goes_on_from_the_frame() {
    let mut sim = hunt(GHOST);
    act(&mut sim, ANN, LIFT);
    sim.restart(BOB, Some(PHYSICS));
    sim.run(1.0);
    act(&mut sim, ANN, LIFT);
    all_see(&mut sim, PLACES, "[[0, 4, 0], [0, 400, 0], [0, 8, 0]]");
    all_see(&mut sim, "len(instances(Part))", "2");
    act(&mut sim, BOB, "destroy(engine)");
    act(&mut sim, ANN, "ghost.pos.x = 1");
    all_see(&mut sim, "[ghost.pos, len(instances(Part))]", "[[1, 4, 0], 1]");
    assert_no_errors(&sim);
}

#[test]
fn a_restarted_owner_gets_new_parts() {
    let mut sim = hunt(GHOST);
    act(&mut sim, ANN, LIFT);
    sim.restart(ANN, Some(&GHOST.replace("[0, 2, 0]", "[0, 7, 0]")));
    sim.run(1.0);
    act(&mut sim, ANN, LIFT);
    all_see(&mut sim, PLACES, "[[0, 8, 0], [0, 800, 0], [0, 16, 0]]");
    all_see(&mut sim, "len(instances(Part))", "2");
    assert_no_errors(&sim);
}

#[test]
fn after_a_cut_the_part_starts_from_the_owners_value() {
    let mut sim = hunt(GHOST);
    sim.cut(ANN, BOB);
    sim.run(3.0);
    act(&mut sim, ANN, "ghost.pos = [1, 1, 1]");
    act(&mut sim, BOB, LIFT);
    sim.mend();
    sim.run(3.0);
    all_see(&mut sim, OWNERS, r#"["bob", "ann"]"#);
    all_see(&mut sim, PLACES, "[[1, 1, 1], [100, 100, 100], [2, 2, 2]]");
}

#[test]
fn parts_end_with_their_aspect_and_their_entity() {
    let mut sim = hunt(GHOST);
    sim.set_link(BOB, ANN, Faults::slow(0.2));
    act(&mut sim, BOB, GLIDE);
    act(&mut sim, ANN, r#"remove-aspect(ghost, "physics")"#);
    sim.run(1.0);
    assert_ne!(agreed(&mut sim, "ghost.pos"), "[0, 2, 0]");
    all_see(&mut sim, "len(instances(Part))", "1");
    act(&mut sim, ANN, "destroy(ghost)");
    all_see(&mut sim, "instances(Part)", "[]");
    assert_no_errors(&sim);
}

#[test]
fn a_late_component_without_a_converter_is_named_to_the_frames_owner() {
    let mut sim = Sim::new(1, Faults::NONE);
    start(&mut sim, [GHOST, &PHYSICS.replace(r#""pos": "centimetres""#, r#""pos": "feet""#), GRAPHICS], 0.3);
    assert_told(&sim, ANN, r#""physics" (engine) provides `pos` in "feet", but ghost keeps it in "metres""#);
    all_see(&mut sim, OWNERS, r#"["ann", "ann"]"#);
    act(
        &mut sim,
        CAT,
        r#"converter("feet", "centimetres", fn(v) { return v * 25 }, fn(v) { return v / 25 })"#,
    );
    all_see(&mut sim, PLACES, "[[0, 2, 0], [0, 8, 0], [0, 4, 0]]");
}

#[test]
fn a_component_is_configured_by_those_whom_its_owner_allows() {
    let mut sim = hunt(GHOST);
    let configure = r#"configure("physics", ["stride": 7])"#;
    act(&mut sim, ANN, configure);
    assert_told(&sim, ANN, "`configure` of engine is not allowed to ann");
    all_see(&mut sim, "engine.stride", "100");
    act(&mut sim, BOB, r#"allow("physics", "configure", [owner-of(ghost)])"#);
    act(&mut sim, ANN, configure);
    all_see(&mut sim, "engine.stride", "7");
}

#[test]
fn the_owner_decides_who_may_act() {
    let mut sim = trio(
        r#"object door { slot opened = 0; method open() { self.opened += 1; print("creak") } }
           register("door", door)
           allow(door, "open", fn(peer, args) { return peer.name == "bob" })"#,
    );
    act(&mut sim, BOB, r#"perform("door", "open", [])"#);
    act(&mut sim, CAT, r#"perform("door", "open", []); . door <- open()"#);
    assert_told(&sim, CAT, "`open` of door is not allowed to cat");
    sim.enter(CAT, r#"allow("door", "open", true)"#);
    assert_told(&sim, CAT, "door belongs to ann");
    all_see(&mut sim, r#"state-of("door", ["opened"])"#, r#"["opened": 1]"#);
    assert_eq!(printed(&sim), ["creak"; 3]);
}

#[test]
fn events_and_changes_reach_other_kingdoms_once_each() {
    let ghost = r#"object ghost { slot fear = 0; method boo() { self.fear += 1; raise-event(self, "boo", [self.fear]) } }
                   register("spook", ghost); provide-event(ghost, "boo")"#;
    let hunter = r#"object hunter { slot heard = []; on boo(n) { self.heard <- push(n) } }
                    require-event(hunter, "boo")"#;
    let watcher = r#"object gauge { slot level = 0 }
                     observe("spook", "fear", fn(old, now) { gauge.level = now })"#;
    for seed in 0..4 {
        let mut sim = Sim::new(seed, Faults::ROUGH);
        start(&mut sim, [watcher, hunter, ghost], 1.0);
        sim.run(2.0);
        ask(&mut sim, ANN, "for i in 0..5 { . ghost <- boo() }");
        sim.run(3.0);
        all_see(&mut sim, "[hunter.heard, gauge.level]", "[[1, 2, 3, 4, 5], 5]");
        sim[BOB].quit();
        sim.run(3.0);
        act(&mut sim, CAT, ". ghost <- boo()");
        assert_no_errors(&sim);
    }
}

#[test]
fn a_symbol_means_a_peers_own_frame_first_and_stays_with_its_frame() {
    let mut sim = trio(r#"object a { }; register("hero", a)"#);
    act(&mut sim, BOB, r#"object b { }; register("hero", b)"#);
    assert_eq!(views(&mut sim, r#"lookup("hero")"#), ["a", "b", "a"]);
    sim[ANN].quit();
    sim.run(1.0);
    act(&mut sim, BOB, r#"destroy(b)"#);
    assert_eq!(ask(&mut sim, CAT, r#"lookup("hero")"#), "a");
}
