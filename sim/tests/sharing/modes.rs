//! Distributed and replicated frames.

use crate::*;

const MILL: &str = r#"
object mill : Thing {
  slot ticks = 0
  slot sum = 0
  slot speed = 1
  local slot bias = 0
  mode = "replicated"
  every tick { self.ticks += 1; self.sum += self.speed * random() + self.bias }
  every 0.5 { print(self.ticks) }
  method set(speed) { self.speed = speed }
  method switch(mode) { self.mode = mode }
}
"#;

/// Each peer's `sum` at one tick that is yet to come.
fn sums(sim: &mut Sim) -> [String; 3] {
    let tick = ask(sim, ANN, "mill.ticks + 10");
    for peer in ALL {
        sim[peer].record.printed.clear();
        sim[peer].type_line(&format!(
            r#"while mill.ticks < {tick} {{ wait(0.004) }}; print("sum", mill.ticks, mill.sum)"#
        ));
    }
    sim.run(0.5);
    ALL.map(|peer| sim[peer].record.printed.iter().find(|it| it.starts_with("sum")).unwrap().clone())
}

#[track_caller]
fn assert_in_step(sim: &mut Sim) {
    let [ann, bob, cat] = sums(sim);
    assert_eq!([&bob, &cat], [&ann; 2]);
}

#[test]
fn replicas_run_the_same_ticks_with_only_checksums_sent() {
    let mut sim = trio(MILL);
    sim[ANN].record.sent.clear();
    sim.run(3.0);
    assert_eq!(printed(&sim), ["30|60|90|120|150|180"; 3]);
    assert!(sim[ANN].record.sent.concat().len() < 200);
    assert_in_step(&mut sim);
}

#[test]
fn replicas_take_inputs_on_the_owners_tick() {
    let mut sim = trio(MILL);
    sim.set_faults(Faults::slow(0.08));
    act(&mut sim, BOB, ". mill <- set(3); wait(0.05); . mill <- set(5)");
    assert_in_step(&mut sim);
    sim.run(1.0);
    let [ann, bob, cat] = printed(&sim);
    assert_eq!([&bob, &cat], [&ann; 2]);
}

#[test]
fn the_mode_can_change_at_any_moment() {
    let mut sim = trio(MILL);
    for peer in ALL {
        act(&mut sim, peer, r#". mill <- switch("distributed")"#);
        assert_in_step(&mut sim);
        act(&mut sim, peer, r#". mill <- switch("replicated")"#);
        assert_in_step(&mut sim);
    }
}

#[test]
fn a_checksum_repairs_a_replica_that_has_strayed() {
    let mut sim = trio(MILL);
    act(&mut sim, BOB, "mill.bias = 1; wait(0.1); mill.bias = 0");
    sim.run(2.0);
    assert_in_step(&mut sim);
}

#[test]
fn distributed_state_converges_under_loss() {
    let mut sim = trio("object a { slot n = 0; every tick { if self.n < 100 { self.n += 1 } } }");
    sim.set_faults(Faults { loss: 0.4, ..Faults::ROUGH });
    sim.run(3.5);
    all_see(&mut sim, "a.n", "100");
}

#[test]
fn a_younger_kingdom_leaps_to_the_worlds_clock_and_lies_beside_the_older() {
    let mut sim = Sim::new(1, Faults::NONE);
    sim.start("ann", Some("object rock : Solid { }"));
    sim.run(30.0);
    sim.start("bob", Some(&format!("{MILL}\ntask {{ wait(5); print(\"woke\") }}")));
    sim.start("cat", None);
    sim.run(1.0);
    all_see(&mut sim, "[floor(time() + 0.5), mill.ticks < 70]", "[31, true]");
    assert!(!printed(&sim)[BOB].contains("woke"));
    assert_in_step(&mut sim);
    for peer in ALL {
        let origin = |name| sim[peer].record.drawn(name, "origin").last().and_then(|it| it.as_vector());
        assert_eq!([origin("rock"), origin("mill")], [Some([0.0; 3]), Some([64.0, 0.0, 0.0])]);
    }
}

#[test]
fn a_replica_may_spawn_and_send() {
    let mut sim = trio(
        r#"class Egg { slot n = 0 }
           object tally { slot n = 0; method add() { self.n += 1; print(self.n) } }
           object hen : Thing { mode = "replicated"; slot eggs = []; slot laid = 0
             every 0.5 { if self.laid < 4 {
               self.eggs <- push(spawn Egg(n = random())); . tally <- add(); self.laid += 1 } } }"#,
    );
    sim.set_faults(Faults::slow(0.05));
    sim.run(3.0);
    all_see(&mut sim, "[tally.n, hen.eggs == instances(Egg), hen.laid]", "[4, true, 4]");
    assert_eq!(printed(&sim), ["1|2|3|4"; 3]);
}

#[test]
fn a_replicas_daemon_fires_once_for_each_change() {
    let mut sim = trio(
        r#"object a : Thing { mode = "replicated"; slot n = 0; slot pokes = 0
           every 0.5 { if self.n < 4 { self.n += 1 } }
           daemon n { print(self.n) }
           method poke() { self.pokes += 1 } }"#,
    );
    sim.set_faults(Faults::slow(0.05));
    act(&mut sim, BOB, "for i in 0..60 { . a <- poke(); wait(0.04) }");
    assert_eq!(printed(&sim), ["1|2|3|4"; 3]);
}

#[test]
fn authors_who_start_together_agree_on_their_plots() {
    for seed in 0..10 {
        let mut sim = Sim::new(seed, Faults::ROUGH);
        for name in ["ann", "bob", "cat"] {
            sim.start(name, Some(&format!("object {name}-rock : Solid {{ }}")));
        }
        sim.run(3.0);
        let [ann, bob, cat] = ALL.map(|peer| {
            ["ann-rock", "bob-rock", "cat-rock"].map(|name| {
                sim[peer].record.drawn(name, "origin").last().and_then(|it| it.as_vector()).unwrap()
            })
        });
        assert_eq!([bob, cat], [ann; 2], "seed {seed}");
        assert!(ann[0] != ann[1] && ann[1] != ann[2] && ann[2] != ann[0], "seed {seed}: {ann:?}");
    }
}

#[test]
fn a_transient_slot_settles_after_total_loss() {
    let mut sim = trio("object a { transient slot n = 0 }");
    sim.set_faults(Faults::CUT);
    act(&mut sim, ANN, "a.n = 1");
    sim.set_faults(Faults::NONE);
    sim.run(1.0);
    all_see(&mut sim, "a.n", "1");
}

#[test]
fn what_init_draws_and_spawns_does_not_upset_a_prediction() {
    let mut sim = trio(
        r#"class Egg { slot size = random(); slot spots; method init() { self.spots = [random(), spawn Thing()] } }
           object hen { slot last; method lay() { spawn Egg(); self.last = spawn Egg(); print(self.last.size, random()) } }"#,
    );
    sim.set_faults(Faults::slow(0.05));
    act(&mut sim, BOB, "var predicted = nil");
    act(&mut sim, BOB, ". hen <- lay(); predicted = hen.last");
    let [ann, bob, cat] = printed(&sim);
    assert!(ann.starts_with("0."), "{ann}");
    assert_eq!([&bob, &cat], [&ann; 2]);
    assert_eq!(ask(&mut sim, BOB, "[predicted == hen.last, len(predicted.spots)]"), "[true, 2]");
}

#[test]
fn a_visitor_starts_at_the_first_kingdom_whichever_it_hears_first() {
    let mut sim = Sim::new(1, Faults::slow(0.001));
    for name in ["ann", "bob"] {
        sim.start(name, Some(&format!("object {name}-rock : Solid {{ }}")));
        sim.run(1.0);
    }
    sim.set_link(ANN, CAT, Faults::slow(0.1));
    sim.start("cat", None);
    sim.run(2.0);
    assert_eq!(ask(&mut sim, CAT, "abs(me.avatar.pos.x) < 10"), "true");
}

#[test]
fn tasks_that_start_tasks_can_all_be_killed() {
    let mut sim =
        trio("object rock { }\nfn breed() { task { wait(0.1); breed() }; task { wait(0.1); breed() } }");
    sim.enter(ANN, "breed()");
    sim.run(0.5);
    assert_eq!(ask(&mut sim, ANN, "kill-all() > 8"), "true");
    sim.run(0.5);
    assert_eq!(ask(&mut sim, ANN, "tasks()"), "[]");
}

#[test]
fn a_typed_line_shows_its_error_after_others_have_flooded_its_place() {
    let mut sim = trio("object rock { }");
    sim.enter(ANN, "for i in 0..50 { task { throw \"old\" } }");
    sim.run(0.1);
    sim.enter(ANN, &format!("{}throw \"n\" ++ \"ew\"", " ".repeat("for i in 0..50 { task { ".len())));
    sim.run(0.1);
    assert_told(&sim, ANN, "error: new");
}

#[test]
fn glimpses_settle_for_a_newcomer_after_the_last_holder_has_left() {
    let mut sim =
        trio("object a : Thing { slot fuel = 0; every tick { if self.fuel > 0 { self.fuel -= 1 } } }");
    ask(&mut sim, ANN, "a.fuel = 1000");
    sim.run(0.1);
    [BOB, CAT].into_iter().for_each(|peer| sim[peer].quit());
    sim.run(1.0);
    sim.restart(BOB, None);
    sim.run(1.0);
    ask(&mut sim, ANN, "wait((a.fuel - 5) / 60)");
    sim.set_link(ANN, BOB, Faults::CUT);
    sim.run(0.2);
    sim.mend();
    sim.run(2.0);
    assert_eq!(ask(&mut sim, BOB, "a.fuel"), "0");
}
