//! Restarts: the source says what exists, and the state says what happened.

use orbi_sim::Launch;

use crate::owners::{FAILOVER, TILL};
use crate::*;

/// Seconds of changes that a crash may lose.
const UNSAVED: f64 = 1.0;

/// Ann, alone, has run `source` and typed `line` a second before she crashed, and has started `edited`.
fn restarted(source: &str, line: &str, edited: &str) -> Sim {
    let mut sim = Sim::new(1, Faults::NONE);
    sim.start("ann", Some(source));
    ask(&mut sim, ANN, line);
    sim.run(UNSAVED);
    sim.restart(ANN, Some(edited));
    sim
}

#[track_caller]
fn survives(source: &str, line: &str, question: &str, answer: &str) {
    assert_eq!(ask(&mut restarted(source, line, source), ANN, question), answer);
}

#[test]
fn a_named_frame_is_found_again() {
    let source = "class Pot { slot n = 0 }; object pot : Pot";
    survives(source, "pot.n = 5", "[pot.n, len(instances(Pot))]", "[5, 1]");
}

#[test]
fn transient_slots_are_saved_a_thousand_frames_at_a_time_and_all_at_the_end() {
    let source = "class Bee { transient slot n = 0 }; for i in 0..5000 { spawn Bee() }";
    let (stir, count) = (
        "wait(2); for it in instances(Bee) { it.n = 1 }",
        "count-where(instances(Bee), fn(it) { return it.n == 1 })",
    );
    let mut sim = restarted(source, stir, source);
    assert!(["2000", "3000"].contains(&ask(&mut sim, ANN, count).as_str()));
    ask(&mut sim, ANN, stir);
    sim[ANN].quit();
    sim.run(2.0);
    sim.restart(ANN, Some(source));
    assert_eq!(ask(&mut sim, ANN, count), "5000");
}

#[test]
fn an_unnamed_frame_is_found_again_by_class_and_order() {
    let classes = "class Pot { slot n = 0 }; class Pan { }";
    let source = format!("{classes}; let old = [spawn Pot(), spawn Pot()]");
    let edited = format!("{classes}; spawn Pan(); let pots = [spawn Pot(), spawn Pot()]");
    let mut sim = restarted(&source, "old[0].n = 1; old[1].n = 2", &edited);
    assert_eq!(ask(&mut sim, ANN, "[pots[0].n, pots[1].n, len(instances(Pot))]"), "[1, 2, 2]");
}

#[test]
fn init_runs_once_in_a_frames_life_and_the_top_level_at_each_start() {
    let source = r#"object pot { method init() { print("init") } }; print("top")"#;
    let mut sim = restarted(source, "", source);
    sim.run(0.5);
    assert_eq!(sim[ANN].record.printed, ["top"]);
}

#[test]
fn a_destroyed_frame_of_the_top_level_is_made_anew() {
    let source = "class Pot { slot n = 0 }; object pot : Pot; let other = spawn Pot()";
    let line = "pot.n = 1; other.n = 2; destroy(pot); destroy(other)";
    survives(source, line, "[pot.n, other.n, len(instances(Pot))]", "[0, 0, 2]");
}

#[test]
fn a_frame_that_the_source_no_longer_makes_goes() {
    let source = "class Pot { }; object pot : Pot; for i in 0..3 { spawn Pot() }";
    let mut sim = restarted(source, "", "class Pot { }; spawn Pot()");
    sim.run(0.5);
    assert_eq!(ask(&mut sim, ANN, r#"[find("pot"), len(instances(Pot))]"#), "[nil, 1]");
}

#[test]
fn a_frame_made_later_stays_until_it_is_destroyed() {
    let source = "class Pot { slot n = 0 }; object kiln { method fire(n) { return spawn Pot(n = n) } }";
    let line = "kiln <- fire(1); destroy(kiln <- fire(2)); spawn Pot(n = 3)";
    survives(source, line, "sort(map(instances(Pot), fn(it) { return it.n }))", "[1, 3]");
}

#[test]
fn slots_match_by_name() {
    let (source, edited) =
        ("object pot { slot a; slot b; slot c }", "object pot { slot d = 4; slot c; slot a }");
    let mut sim = restarted(source, "pot.a = 1; pot.b = 2; pot.c = 3", edited);
    assert_eq!(ask(&mut sim, ANN, "[pot.a, pot.c, pot.d, slots-of(pot)]"), r#"[1, 3, 4, ["d", "c", "a"]]"#);
}

#[test]
fn a_slot_that_was_never_written_follows_the_source() {
    let source =
        "class Pot { slot a = 1; slot b = 1 }; object pot : Pot { b = 1 }; let pan = spawn Pot(b = 1)";
    let mut sim = restarted(source, "", &source.replace('1', "2"));
    assert_eq!(ask(&mut sim, ANN, "[pot.a, pot.b, pan.a, pan.b]"), "[2, 2, 2, 2]");
}

#[test]
fn a_slot_that_was_written_keeps_its_value_even_if_that_is_the_old_default() {
    let source = "object pot { slot a = 1; slot b = 1 }";
    let mut sim = restarted(source, "pot.a = 5; pot.b = 5; pot.b = 1", &source.replace('1', "2"));
    assert_eq!(ask(&mut sim, ANN, "[pot.a, pot.b]"), "[5, 1]");
}

#[test]
fn a_value_that_no_longer_fits_is_kept_aside_and_reported() {
    let mut sim =
        restarted("object pot { slot size }", r#"pot.size = "huge""#, "object pot { slot size: number = 1 }");
    assert_eq!(sim.enter(ANN, "pot.size"), "1");
    assert_told(&sim, ANN, "size");
    assert_told(&sim, ANN, "huge");
    sim.run(UNSAVED);
    assert!(sim[ANN].saved().values().any(|record| record.windows(4).any(|bytes| bytes == b"huge")));
}

#[test]
fn tasks_of_the_old_top_level_end() {
    let source = "object pot { slot n = 0 }; task { while true { wait(0.25); pot.n += 1 } }";
    let mut sim = restarted(source, "", source);
    assert_eq!(ask(&mut sim, ANN, "let before = pot.n; wait(1.1); pot.n - before"), "4");
}

#[test]
fn relations_functions_and_added_slots_are_saved() {
    let line =
        r#"relate(a, "likes", b); a.friend = b; b.rule = fn(x) { return x * 2 }; add-slot(a, "tag", 7)"#;
    let question = r#"[related(a, "likes"), a.friend, apply(b.rule, [4]), get-slot(a, "tag")]"#;
    survives("object a { slot friend }; object b { slot rule }", line, question, "[[b], b, 8, 7]");
}

#[test]
fn variations_and_local_slots_are_not_saved() {
    let source = "object pot { slot n = 0; local slot m = 0; method set(n) { self.n = n } }";
    survives(source, "@ pot <- set(1); pot.m = 1", "[pot.n, pot.m]", "[0, 0]");
}

#[test]
fn what_a_visitor_built_at_the_terminal_is_saved() {
    let mut sim = trio("");
    act(&mut sim, BOB, "class Hut : Thing { slot n = 0; method add() { self.n += 1 } }; object hut : Hut");
    ask(&mut sim, BOB, ". hut <- add()");
    sim.run(UNSAVED);
    sim.partition(&[BOB]);
    sim.restart(BOB, None);
    assert_eq!(ask(&mut sim, BOB, ". hut <- add(); hut.n"), "2");
}

#[test]
fn a_timer_fires_once_whichever_side_of_the_restart_it_is_due() {
    let mut sim = restarted(TILL, "till <- later(0.1, 1); till <- later(3, 2); wait(0.2)", TILL);
    assert_eq!(ask(&mut sim, ANN, "wait(0.5); till.log"), "[1]");
    assert_eq!(ask(&mut sim, ANN, "wait(3); till.log"), "[1, 2]");
}

#[test]
fn a_crash_at_any_moment_loses_a_second_at_most() {
    let source = "object pot { slot n = 0; every 0.01 { self.n += 1 } }";
    let mut sim = Sim::new(1, Faults::NONE);
    sim.start("ann", Some(source));
    for round in 0..20 {
        sim.run(0.07 * f64::from(round));
        let before = ask(&mut sim, ANN, "pot.n");
        sim.run(UNSAVED);
        sim.restart(ANN, Some(source));
        assert_eq!(ask(&mut sim, ANN, &format!("pot.n >= {before}")), "true", "round {round}");
    }
}

#[test]
fn a_clean_quit_loses_nothing() {
    let mut sim = Sim::new(1, Faults::NONE);
    sim.start("ann", Some(TILL));
    ask(&mut sim, ANN, "wait(1); till <- add(1)");
    sim[ANN].quit();
    assert!(sim.run_until(2.0, |sim| !sim[ANN].is_running()));
    sim.restart(ANN, Some(TILL));
    assert_eq!(ask(&mut sim, ANN, "till.log"), "[1]");
}

#[test]
fn an_inherited_kingdom_outlives_everybodys_restart() {
    let mut sim = trio(TILL);
    sim[ANN].crash();
    sim.run(FAILOVER);
    act(&mut sim, BOB, ". till <- add(1)");
    sim.run(UNSAVED);
    sim.restart(BOB, None);
    sim.restart(CAT, None);
    sim.run(FAILOVER);
    act(&mut sim, CAT, ". till <- add(2)");
    sim.restart(ANN, Some(TILL));
    sim.run(3.0);
    all_see(&mut sim, "[till.log, owner-of(till).name]", r#"[[1, 2], "ann"]"#);
}

#[test]
fn visitors_follow_an_author_who_restarts_with_other_source() {
    let source = "object pot { slot n = 0; method add() { self.n += 1 } }; object pan";
    let mut sim = trio(source);
    act(&mut sim, BOB, ". pot <- add()");
    sim[ANN].crash();
    sim.run(FAILOVER);
    sim.restart(ANN, Some("object pot { slot n = 0; method add() { self.n += 10 } }"));
    sim.run(3.0);
    act(&mut sim, BOB, ". pot <- add()");
    all_see(&mut sim, r#"[pot.n, find("pan")]"#, "[11, nil]");
}

#[test]
fn a_kingdom_keeps_its_plot_until_it_is_given_another() {
    let mut sim = Sim::new(1, Faults::NONE);
    let launch = Launch { source: Some(TILL), ..Launch::default() };
    sim.launch("ann", Launch { at: Some([300.0, 5.0]), ..launch });
    for (at, [x, z]) in [(None, [300.0, 5.0]), (Some([-70.0, 0.0]), [-70.0, 0.0])] {
        sim.run(UNSAVED);
        sim.relaunch(ANN, Launch { at, ..launch });
        sim.run(0.5);
        assert_eq!(sim[ANN].record.drawn("till", "origin").last().unwrap().as_vector(), Some([x, 0.0, z]));
    }
}

#[test]
fn a_fresh_start_forgets() {
    let mut sim = restarted(TILL, "till <- add(1)", TILL);
    assert_eq!(ask(&mut sim, ANN, "till.log"), "[1]");
    sim.relaunch(ANN, Launch { source: Some(TILL), fresh: true, ..Launch::default() });
    assert_eq!(ask(&mut sim, ANN, "till.log"), "[]");
}

#[test]
fn a_safe_start_runs_no_scripts_and_saves_a_repair() {
    let source = format!("{TILL}\nprint(\"top\")");
    let mut sim = restarted(&source, "till <- add(1); till <- later(1.5, 2)", &source);
    sim.relaunch(ANN, Launch { source: Some(&source), safe: true, ..Launch::default() });
    let line = "let before = till.beats; wait(2); [till.log, till.beats - before]";
    assert_eq!((ask(&mut sim, ANN, line).as_str(), sim[ANN].record.printed.len()), ("[[1], 0]", 0));
    ask(&mut sim, ANN, "till.log = [9]; wait(1)");
    sim.restart(ANN, Some(&source));
    assert_eq!(ask(&mut sim, ANN, "till.log[0]"), "9");
}
