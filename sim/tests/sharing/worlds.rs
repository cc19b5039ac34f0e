//! Each world of `worlds/`, played by its author and two visitors.

use goal_low::Datum;

use crate::acting::event;
use crate::*;

const MEADOW: &str = include_str!("../../../worlds/meadow.goal");

fn click(sim: &mut Sim, peer: usize, thing: &str) {
    event(sim, peer, thing, "click", vec![Datum::vector([0.0; 3])]);
    sim.run(0.3);
}

/// Runs until `condition` holds at `peer`.
#[track_caller]
fn within(sim: &mut Sim, seconds: u32, peer: usize, condition: &str) {
    for _ in 0..seconds * 10 {
        if ask(sim, peer, condition) == "true" {
            return;
        }
        sim.run(0.1);
    }
    panic!("not within {seconds} s: {condition}");
}

#[track_caller]
fn assert_no_errors(sim: &Sim) {
    assert_eq!(ALL.map(|peer| sim[peer].record.errors.join("\n")), [""; 3]);
}

#[test]
fn the_vulture_leaves_replication_to_dive_at_a_sheep_and_comes_back() {
    let mut sim = trio(MEADOW);
    all_see(&mut sim, r#"vulture.mode == "replicated""#, "true");
    click(&mut sim, BOB, "vulture");
    all_see(&mut sim, r#"vulture.mode == "distributed""#, "true");
    act(&mut sim, CAT, "let prey = vulture.prey");
    within(&mut sim, 5, CAT, "prey.pace == 3 and distance(vulture.pos, prey.pos) < 3");
    within(&mut sim, 15, CAT, r#"vulture.mode == "replicated" and vulture.pos.y == 5.2"#);
    assert_no_errors(&sim);
}

#[test]
fn the_meadows_mill_makes_the_village_bake() {
    let mut sim = Sim::new(1, Faults::NONE);
    for (name, source) in [("ann", Some(MEADOW)), ("bob", Some(include_str!("../../../worlds/village.goal")))]
    {
        sim.start(name, source);
        sim.run(1.0);
    }
    sim.start("cat", None);
    sim.run(1.0);
    for thing in ["mill", "mill", "belfry"] {
        click(&mut sim, CAT, thing);
    }
    all_see(&mut sim, "[len(bakery.loaves), belfry.rung]", "[2, 1]");
    within(&mut sim, 5, CAT, "all(bakery.loaves, fn(loaf) { return loaf.pos.y < 1 })");

    act(&mut sim, CAT, "sit(instances(Seat)[0]); wait(1); let start = place-of(me)");
    sim.run(3.0);
    assert_eq!(ask(&mut sim, CAT, "distance(place-of(me), start) > 2"), "true");
    assert_no_errors(&sim);
}

#[test]
fn a_ghost_flees_is_caught_by_a_flare_and_haunts_again() {
    let mut sim = trio(include_str!("../../../worlds/ghost-hunt.goal"));
    act(&mut sim, BOB, "let ghost = instances(Ghost)[1]; me.avatar.pos = ghost.pos + [0, -1.8, 2.5]");
    within(&mut sim, 2, BOB, r##"ghost.mood == "fleeing" and ghost.color == "#ffd27a""##);
    act(&mut sim, BOB, ". ghost <- click()");
    within(&mut sim, 2, BOB, r#"ghost.mood == "caught" and ghost.opacity == 0.25"#);
    all_see(&mut sim, "hunt.text", r#"["bob": 1]"#);
    within(&mut sim, 6, BOB, "ghost.opacity == 0.75 and len(instances(Flare)) == 0");
    assert_no_errors(&sim);
}

#[test]
fn a_class_answers_the_quiz_and_votes_once_each() {
    let mut sim = trio(include_str!("../../../worlds/classroom.goal"));
    act(&mut sim, BOB, r#". lectern <- press("Next question")"#);
    all_see(&mut sim, "quiz.round", "0");
    act(&mut sim, ANN, r#". lectern <- press("Next question")"#);
    act(&mut sim, ANN, r#". lectern <- press("Next question")"#);
    all_see(&mut sim, "quiz.round", "1");
    act(&mut sim, BOB, r#"answer("Jupiter")"#);
    act(&mut sim, CAT, r#"answer("Mars")"#);
    all_see(&mut sim, r#"scores.text == ["bob": 1, "cat": 0]"#, "true");

    act(&mut sim, ANN, r#". lectern <- press("Open or close the vote")"#);
    for (peer, outing) in [(BOB, "Museum"), (CAT, "Forest"), (BOB, "Forest"), (CAT, "Moon")] {
        act(&mut sim, peer, &format!(". vote <- press({outing:?})"));
    }
    all_see(&mut sim, "vote.text", r#""2 voted""#);
    act(&mut sim, ANN, r#". lectern <- press("Open or close the vote")"#);
    all_see(&mut sim, "map(values(vote.columns), fn(it) { return it.label })", r#"[nil, "Forest: 2", nil]"#);
    assert_no_errors(&sim);

    // Each word is once in the source, as a choice. Neither the last answer nor Bob's first vote has joined it.
    assert_eq!(times_heard(&sim, CAT, "Mercury"), times_heard(&sim, CAT, "Saturn"));
    assert_eq!(times_heard(&sim, CAT, "Museum"), times_heard(&sim, CAT, "Seaside"));
    assert!(times_heard(&sim, ANN, "Museum") > times_heard(&sim, ANN, "Seaside"));
}

#[test]
fn two_take_turns_until_one_has_four_in_a_row() {
    let mut sim = trio(include_str!("../../../worlds/four-in-a-row.goal"));
    // The second of Bob's two in a row is out of turn, and Ann only watches.
    let moves = [(BOB, 0), (BOB, 0), (CAT, 1), (ANN, 2), (BOB, 1), (CAT, 2), (BOB, 3), (CAT, 2), (BOB, 2)];
    for (peer, column) in moves.into_iter().chain([(CAT, 3), (BOB, 6), (CAT, 3), (BOB, 3)]) {
        all_see(&mut sim, "game.is-over", "false");
        act(
            &mut sim,
            peer,
            &format!(
                ". first-where(instances(Column), fn(it) {{ return it.number == {column} }}) <- click()"
            ),
        );
    }
    all_see(&mut sim, "[game.text, len(instances(Disc))]", r#"["bob wins!", 11]"#);
    act(&mut sim, ANN, r#". game <- press("Play again")"#);
    sim.run(1.0);
    all_see(&mut sim, "[game.is-over, len(instances(Disc))]", "[false, 0]");
    assert_no_errors(&sim);
}

#[test]
fn a_crowd_is_pulled_with_every_bone_and_edited_through_feedback() {
    let mut sim = trio(include_str!("../../../worlds/crowd.goal"));
    act(&mut sim, BOB, r#"let copy = (open-link("ann", "crowd", nil, "feedback") <- settle()).root"#);
    act(&mut sim, BOB, r#"let ada = part-of(copy, "extra-3"); let turn = ada.bones[14].rot; wait(0.3)"#);
    assert_eq!(
        ask(&mut sim, BOB, "[len(subtree(copy)), ada.bones[14].rot != turn, owner-of(ada.bones[14]) == me]"),
        "[1026, true, true]"
    );
    act(&mut sim, BOB, "ada.clip = nil; wait(1.5)");
    assert_eq!(
        ask(&mut sim, BOB, "pose-of(ada)"),
        ask(&mut sim, ANN, r#"pose-of(part-of(crowd, "extra-3"))"#)
    );
    assert_no_errors(&sim);
}

#[test]
fn a_mesh_is_pushed_to_the_projector_and_watched_by_a_classmate() {
    let mut sim = trio(include_str!("../../../worlds/mesh-class.goal"));
    act(
        &mut sim,
        BOB,
        r#"object saddle : Thing { shape = "mesh"; mesh = surface(fn(x, z) { return x * z }) }"#,
    );
    act(
        &mut sim,
        BOB,
        r#"offer(saddle, "mine", false); open-link("ann", "projector", saddle, "push") <- settle(); wait(1)"#,
    );
    act(
        &mut sim,
        CAT,
        r#"let copy = (open-link("bob", offers("mine")[0]["name"], nil, "pull") <- settle()).root"#,
    );
    act(&mut sim, BOB, r#"saddle.mesh["points"][0].y = 5"#);
    assert_eq!(ask(&mut sim, CAT, r#"copy.mesh["points"][0].y"#), "5");
    let shown =
        r#"let it = part-of(projector, "saddle"); [it.mesh["points"][0].y, is-a(it.parent, Turntable)]"#;
    assert_eq!(ask(&mut sim, ANN, shown), "[5, true]");
    assert_no_errors(&sim);
}

#[test]
fn two_authors_hand_the_idler_over_under_its_lock() {
    let mut sim = Sim::new(1, Faults::slow(0.02));
    let gear = include_str!("../../../worlds/gears/gear.goal");
    for (name, text) in [
        ("ann", include_str!("../../../worlds/gears/mill.goal")),
        ("bob", include_str!("../../../worlds/gears/crank.goal")),
    ] {
        let source = text.replace("import \"gear.goal\"", gear);
        sim.launch(
            name,
            orbi_sim::Launch { source: Some(&source), at: Some([0.0; 2]), ..Default::default() },
        );
    }
    sim.start("cat", None);
    sim.run(9.0);
    all_see(
        &mut sim,
        "[idler.handovers >= 3, mill-wheel.rot.z > 3, crank-wheel.rot.z < -3]",
        "[true, true, true]",
    );
    assert_no_errors(&sim);
}

#[test]
fn two_move_the_coasters_knots_and_ride() {
    let mut sim = trio(include_str!("../../../worlds/coaster.goal"));
    for (peer, n) in [(BOB, 0), (CAT, 1)] {
        act(
            &mut sim,
            peer,
            &format!(". instances(Knot)[{}] <- set-position([{n}, 12, 0]); sit(cars[{n}])", 4 * n),
        );
    }
    sim.run(1.0);
    all_see(
        &mut sim,
        "[round(children-of(track)[60].pos.y), cars[0].sitter.name, cars[1].sitter.name]",
        r#"[12, "bob", "cat"]"#,
    );
    assert_eq!(
        ask(&mut sim, BOB, "let was = place-of(me); wait(1); distance(was, place-of(me)) > 1"),
        "true"
    );
    assert_no_errors(&sim);
}

#[test]
fn poses_are_saved_spliced_and_put_on_another_figure() {
    let mut sim = trio(include_str!("../../../worlds/poser.goal"));
    for button in ["Save the pose", "Forward", "Save the pose", "Put on the understudy"] {
        act(&mut sim, BOB, &format!(". desk <- press({button:?})"));
    }
    all_see(&mut sim, r#"round(pose-of(understudy)["right-arm"].x, 2)"#, "0.3");
    act(
        &mut sim,
        CAT,
        r#". desk <- splice(1, 1, [["head": [0, 1, 0]]]); . desk <- press("Play on the understudy")"#,
    );
    let most = r#"max-by(generate(90, fn(n) { wait(0); return understudy.bones[5].rot.y }), abs) > 0.95"#;
    assert_eq!(ask(&mut sim, CAT, &format!("[len(desk.poses), {most}]")), "[3, true]");
    assert_no_errors(&sim);
}
