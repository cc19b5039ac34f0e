//! Both sides go on, and when they meet again one side's whole frame wins.

use crate::owners::{FAILOVER, was_told_of_loss};
use crate::*;

const LAMP: &str = r#"
class Moth : Thing {
  slot n = 0
  method die() { destroy(self) }
}
object moth : Moth { }
object lamp : Thing {
  slot hue = "none"
  slot watts = 0
  slot beats = 0
  every 0.1 { self.beats += 1 }
  method paint(hue) { self.hue = hue }
  method dim(watts) { self.watts = watts }
  method lure(n) { spawn Moth(n = n) }
  on click { self.hue = "clicked" }
}
"#;

/// Ann is on one side, and Bob and Cat, who have inherited her kingdom, on the other.
fn parted() -> Sim {
    let mut sim = trio(LAMP);
    sim.partition(&[ANN]);
    sim.run(FAILOVER);
    sim
}

fn heal(sim: &mut Sim) {
    sim.mend();
    sim.run(3.0);
    all_see(sim, "[owner-of(lamp).name, len(peers()), len(instances(Avatar))]", r#"["ann", 3, 3]"#);
}

#[test]
fn both_sides_go_on() {
    let mut sim = parted();
    act(&mut sim, ANN, r#". lamp <- paint("red")"#);
    act(&mut sim, BOB, r#". lamp <- paint("blue")"#);
    assert_eq!(views(&mut sim, "lamp.hue"), [r#""red""#, r#""blue""#, r#""blue""#]);
}

#[test]
fn where_people_acted_on_both_sides_the_authors_whole_frame_wins() {
    let mut sim = parted();
    act(&mut sim, ANN, r#". lamp <- paint("red")"#);
    act(&mut sim, BOB, ". lamp <- dim(40)");
    heal(&mut sim);
    all_see(&mut sim, "[lamp.hue, lamp.watts]", r#"["red", 0]"#);
}

#[test]
fn a_lost_write_is_reported_to_whoever_made_it_alone() {
    for loser in [BOB, CAT] {
        let mut sim = parted();
        act(&mut sim, ANN, r#"lamp.hue = "red""#);
        act(&mut sim, loser, ". lamp <- dim(40)");
        heal(&mut sim);
        assert_eq!(ALL.map(|peer| was_told_of_loss(&sim, peer, "lamp")), ALL.map(|peer| peer == loser));
    }
}

#[test]
fn a_side_where_people_acted_beats_one_where_only_behaviours_ran() {
    let mut sim = parted();
    act(&mut sim, ANN, "lamp.beats");
    act(&mut sim, BOB, ". lamp <- dim(40)");
    heal(&mut sim);
    all_see(&mut sim, "lamp.watts", "40");
    assert_eq!(ALL.map(|peer| was_told_of_loss(&sim, peer, "lamp")), [false; 3]);
}

#[test]
fn a_gesture_is_an_act() {
    let mut sim = parted();
    let target = sim[CAT].record.shown("lamp").unwrap();
    sim[CAT].gesture(goal_low::Instruction::Event { target, name: "click".into(), args: Vec::new() });
    sim.run(0.3);
    heal(&mut sim);
    all_see(&mut sim, "lamp.hue", r#""clicked""#);
}

#[test]
fn where_only_behaviours_ran_the_authors_side_wins() {
    let mut sim = parted();
    // The heir's count stood still while the author was merely silent.
    let lag = "floor(time() * 10) - lamp.beats > 10";
    assert_eq!(views(&mut sim, lag), ["false", "true", "true"]);
    heal(&mut sim);
    all_see(&mut sim, lag, "false");
}

#[test]
fn frames_made_on_either_side_survive() {
    let mut sim = parted();
    act(&mut sim, ANN, ". lamp <- lure(1)");
    act(&mut sim, BOB, ". lamp <- lure(2); spawn Moth(n = 3)");
    heal(&mut sim);
    all_see(&mut sim, "sort(map(instances(Moth), fn(it) { return it.n }))", "[0, 1, 2, 3]");
}

#[test]
fn a_frame_destroyed_on_either_side_stays_destroyed() {
    for (destroyer, other) in [(ANN, BOB), (BOB, ANN)] {
        let mut sim = parted();
        act(&mut sim, destroyer, ". moth <- die()");
        act(&mut sim, other, ". lamp <- dim(1); if owner-of(moth) == me { moth.n = 5 }");
        heal(&mut sim);
        all_see(&mut sim, "[alive(moth), len(instances(Moth))]", "[false, 0]");
    }
}

#[test]
fn three_sides_heal_one_after_another() {
    let mut sim = trio(LAMP);
    sim.partition(&[ANN]);
    sim.partition(&[BOB]);
    sim.run(FAILOVER);
    act(&mut sim, CAT, ". lamp <- dim(40)");
    sim.mend();
    sim.partition(&[ANN]);
    sim.run(3.0);
    assert_eq!(ask(&mut sim, BOB, "lamp.watts"), "40");
    heal(&mut sim);
    all_see(&mut sim, "lamp.watts", "40");
}

#[test]
fn an_author_that_restarted_alone_yields_to_the_heir_unless_it_acts() {
    for (line, watts) in [("lamp.watts", "40"), ("lamp.watts = 7", "7")] {
        let mut sim = parted();
        act(&mut sim, BOB, ". lamp <- dim(40)");
        sim.restart(ANN, Some(LAMP));
        act(&mut sim, ANN, line);
        heal(&mut sim);
        all_see(&mut sim, "lamp.watts", watts);
    }
}

#[test]
fn clocks_that_drifted_apart_agree_again_and_none_goes_back() {
    let mut sim = Sim::new(1, Faults::NONE);
    for (name, drift, wrong_date) in [("ann", -0.01, 0), ("bob", 0.01, -9_000), ("cat", 0.0, 9_000)] {
        let source = (name == "ann").then_some(LAMP);
        sim.launch(name, orbi_sim::Launch { source, drift, wrong_date, ..Default::default() });
    }
    sim.run(1.0);
    sim.partition(&[ANN]);
    let watch = "task { while true { let before = time(); wait(0.01); assert(time() >= before) } }";
    views(&mut sim, watch);
    sim.run(30.0);
    heal(&mut sim);
    let times = views(&mut sim, "time()").map(|time| time.parse::<f64>().unwrap());
    assert!(times.iter().all(|time| (time - times[0]).abs() < 0.1), "{times:?}");
    assert!(ALL.iter().all(|&peer| sim[peer].record.errors.is_empty()));
}

#[test]
fn the_authors_side_wins_though_it_has_claimed_its_frame() {
    for heir in [BOB, CAT] {
        let mut sim = trio(crate::owners::TILL);
        sim.partition(&[heir]);
        sim.run(4.0);
        act(&mut sim, ANN, "claim(till); . till <- add(1)");
        act(&mut sim, heir, ". till <- add(2); . till <- add(3)");
        sim.mend();
        sim.run(3.0);
        all_see(&mut sim, "till.log", "[1]");
        assert_told(&sim, heir, "lost");
    }
}
