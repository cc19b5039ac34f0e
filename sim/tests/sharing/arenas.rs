//! Co-simulation, at 600 ms each way.

use crate::*;

const RIVER: &str = include_str!("../../../worlds/river.goal");
const PENDULUM: &str = include_str!("../../../worlds/pendulum.goal");

fn far_apart(source: &str, faults: Faults) -> Sim {
    let mut sim = trio(source);
    sim.run(1.0);
    sim.set_faults(faults);
    sim.run(4.0);
    sim
}

fn number(sim: &mut Sim, peer: usize, line: &str) -> f64 {
    ask(sim, peer, line).parse().unwrap()
}

/// Each peer's own checksums of the final ticks that all have passed through in some seconds.
#[track_caller]
fn assert_same_bits(sim: &mut Sim, arena: &str) {
    for peer in ALL {
        sim[peer].record.printed.clear();
        sim[peer].type_line(&format!("for n in 0..360 {{ print({arena} <- checksum()); wait(0) }}"));
    }
    sim.run(6.5);
    let sums = ALL.map(|peer| {
        sim[peer]
            .record
            .printed
            .iter()
            .map(|it| it.split_once(',').unwrap())
            .collect::<std::collections::BTreeMap<_, _>>()
    });
    let common: Vec<_> = sums[0].keys().filter(|tick| sums.iter().all(|it| it.contains_key(*tick))).collect();
    assert!(common.len() > 5);
    assert_eq!(common.iter().find(|tick| sums.iter().any(|it| it[**tick] != sums[0][**tick])), None);
}

#[test]
fn the_pilot_answers_in_a_tick_and_nobody_sees_a_swerving_car_in_the_river() {
    let mut sim = far_apart(RIVER, Faults { loss: 0.05, ..Faults::slow(0.6) });
    for peer in ALL {
        act(
            &mut sim,
            peer,
            "var nearest = 0; task { while true { nearest = min(nearest, red.pos.z); wait(0) } }",
        );
    }
    assert_eq!(ask(&mut sim, BOB, "take-controls(red)"), "true");
    assert_eq!(ask(&mut sim, CAT, "take-controls(red)"), "false");
    refused(&mut sim, CAT, "steer(red, [1, 0])", "cat is not the pilot of red");
    assert!(number(&mut sim, BOB, "steer(red, [1, 0]); wait(tick); red.velocity.z") < -0.1);
    // At that speed, a guess of 600 ms would put it 4 m into the water.
    let swerve = "while red.pos.z > -23.5 { wait(0) }; let speed = -red.velocity.z; steer(red, [1, -1]); wait(1.1); steer(red, nil); speed";
    assert!(number(&mut sim, BOB, swerve) > 12.0);
    sim.run(6.0);
    let nearest = ALL.map(|peer| number(&mut sim, peer, "nearest"));
    assert!(
        nearest.iter().all(|it| (-30.0..-27.0).contains(it) && (it - nearest[0]).abs() < 0.1),
        "{nearest:?}"
    );
    sim.set_faults(Faults::slow(0.6));
    sim.run(3.0);
    assert_same_bits(&mut sim, "shore");
    all_see(&mut sim, "shore <- repairs()", "0");
}

#[test]
fn an_obstacle_slides_into_the_pilots_time_with_no_snap() {
    let mut sim = far_apart(PENDULUM, Faults::slow(0.6));
    act(&mut sim, BOB, "take-controls(cart); wait(3)");
    let lead = "(yard <- time-of(cart)) - (yard <- time-of(bob))";
    assert!(number(&mut sim, BOB, lead) > 72.0);
    let watch = "var steps = []; var jumps = []; task { while true { let old = [yard <- time-of(bob), bob.pos]; wait(0); wait(0)
        steps <- push((yard <- time-of(bob)) - old[0]); jumps <- push(distance(old[1], bob.pos)) } }";
    act(&mut sim, BOB, watch);
    act(
        &mut sim,
        BOB,
        "steer(cart, [0.15, -1]); while cart.pos.z > -5.9 { wait(0) }; steer(cart, nil); wait(3)",
    );
    assert!(number(&mut sim, BOB, lead) < 15.0);
    // Over two ticks, since this task may come before the Arena's own or after it.
    assert_eq!(
        ask(&mut sim, BOB, "[min(steps) > 0.4, max(steps) < 3.1, max(jumps) < 0.3]"),
        "[true, true, true]"
    );
    assert!(number(&mut sim, BOB, "max(jumps)") > 0.12);
    assert_same_bits(&mut sim, "yard");
}

#[test]
fn an_input_that_is_too_late_is_moved_and_its_pilot_rewinds() {
    let mut sim = far_apart(RIVER, Faults::NONE);
    act(&mut sim, ANN, "shore.patience = 0.3");
    act(&mut sim, BOB, "take-controls(red)");
    sim.set_link(BOB, ANN, Faults::slow(1.0));
    let guess = number(&mut sim, BOB, "steer(red, [1, 0]); wait(0.9); red.pos.z");
    let then = ask(&mut sim, BOB, "shore <- time-of(red)");
    let truth = format!("while (shore <- time-of(red)) < {then} {{ wait(0) }}; red.pos.z");
    assert!(guess < -3.0 && number(&mut sim, CAT, &truth) > guess + 2.0);
    act(&mut sim, BOB, "steer(red, nil); wait(9)");
    assert!((number(&mut sim, BOB, "red.pos.z") - number(&mut sim, CAT, "red.pos.z")).abs() < 0.01);
    assert_same_bits(&mut sim, "shore");
    all_see(&mut sim, "shore <- repairs()", "0");
}

const DRIFT: &str = r#"
object rink : Arena { }
object puck : Obstacle {
  parent = rink
  pos = [0, 0.5, 0]
  friction = 0
  velocity = [0.1, 0, 0]
  local slot nudge = 0
  method advance(body, input, dt) { body["velocity"].z += self.nudge; self.nudge = 0; return body }
}"#;

#[test]
fn a_divergence_is_found_within_a_second_and_repaired() {
    let mut sim = far_apart(DRIFT, Faults::NONE);
    assert_eq!(ask(&mut sim, BOB, "puck.nudge = 1e-9; wait(1); rink <- repairs()"), "1");
    sim.run(1.0);
    assert_same_bits(&mut sim, "rink");
    assert_eq!(views(&mut sim, "rink <- repairs()"), ["0", "1", "0"]);
}

#[test]
fn an_arena_goes_on_with_new_obstacles_with_an_heir_and_from_a_save() {
    let mut sim = far_apart(DRIFT, Faults::NONE);
    act(
        &mut sim,
        ANN,
        "let ball = spawn Obstacle(parent = rink, pos = [5, 3, 5]); wait(3); . puck <- set-position([0, 0.5, 9]); wait(1)",
    );
    all_see(&mut sim, "[round(ball.pos.y, 1), round(puck.pos.z)]", "[0.5, 9]");
    sim[ANN].crash();
    sim.run(6.0);
    sim.restart(ANN, Some(DRIFT));
    sim.run(4.0);
    assert_same_bits(&mut sim, "rink");
    all_see(&mut sim, "[round(puck.pos.z), length(puck.velocity) < 0.01]", "[9, true]");
}
