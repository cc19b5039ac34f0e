//! A peer holds what is near it, and pays for nothing else.

use orbi_sim::Launch;

use crate::*;

const COAST: &str = r#"
class Boat : Thing {
  slot log = []
  method add(it) { self.log <- push(it); print(it) }
}
object boat : Boat { }
object wreck : Boat { pos = [1000, 0, 0] }
object charter { slot n = 1 }
"#;

/// Seconds after which a copy that is out of view has lapsed.
const LAPSE: f64 = 6.0;

fn go(sim: &mut Sim, peer: usize, x: f64) {
    ask(sim, peer, &format!("me.avatar.pos = [{x}, 0, 0]"));
    sim.run(LAPSE);
}

#[test]
fn a_peer_holds_what_is_within_its_radius_and_what_it_owns() {
    let mut sim = trio(COAST);
    ask(&mut sim, CAT, "me.radius = 1100");
    sim.run(LAPSE);
    assert_eq!(
        views(&mut sim, r#"[alive(boat), find("wreck") != nil]"#),
        ["[true, true]", "[true, false]", "[true, true]"]
    );
    assert_eq!(sim[BOB].record.shown("wreck"), None);
}

#[test]
fn out_of_view_is_not_destroyed() {
    let mut sim = trio(COAST);
    act(&mut sim, BOB, "let mine = boat");
    go(&mut sim, BOB, 1000.0);
    assert_eq!(ask(&mut sim, BOB, r#"[alive(mine), find("boat"), alive(wreck)]"#), "[false, nil, true]");
    act(&mut sim, CAT, ". boat <- add(1)");
    go(&mut sim, BOB, 0.0);
    assert_eq!(ask(&mut sim, BOB, "[mine == boat, mine.log]"), "[true, [1]]");
    assert_eq!(printed(&sim), ["1", "", "1"]);
}

#[test]
fn reading_a_frame_out_of_view_is_an_error_that_can_be_caught() {
    let mut sim = trio(COAST);
    go(&mut sim, BOB, 1000.0);
    ask(&mut sim, BOB, r#"try { print(boat.pos) } catch e { print(contains(e["message"], "boat")) }"#);
    assert_eq!(sim[BOB].record.printed, ["true"]);
}

#[test]
fn a_send_to_a_frame_out_of_view_reaches_its_owner() {
    let mut sim = trio(COAST);
    go(&mut sim, BOB, 1000.0);
    act(&mut sim, BOB, ". boat <- add(1); . boat <- add(2)");
    assert_eq!([ask(&mut sim, ANN, "boat.log"), ask(&mut sim, CAT, "boat.log")], ["[1, 2]"; 2]);
}

/// Bob sends to the boat from afar. Ann takes it, and crashes after `delay`.
fn crash_after_a_far_send(delay: f64) -> (String, bool) {
    let mut sim = trio(COAST);
    go(&mut sim, BOB, 1000.0);
    go(&mut sim, CAT, 1000.0);
    ask(&mut sim, BOB, ". boat <- add(1)");
    sim.run(delay);
    assert_eq!(sim[ANN].record.printed, ["1"]);
    sim[ANN].crash();
    sim.restart(ANN, Some(COAST));
    sim.run(12.0);
    (ask(&mut sim, ANN, "boat.log"), sim[BOB].record.was_told("lost"))
}

#[test]
fn a_sender_out_of_view_is_told_if_a_crash_loses_its_send() {
    assert_eq!(crash_after_a_far_send(0.005), ("[]".into(), true));
    assert_eq!(crash_after_a_far_send(0.7), ("[1]".into(), false));
}

#[test]
fn a_sender_is_told_if_a_crash_loses_the_send_that_took_a_frame_out_of_view() {
    let source = "object boat : Thing { method sail() { self.pos.x = 1000 } }";
    let mut sim = trio(source);
    sim.run(2.0);
    ask(&mut sim, BOB, ". boat <- sail()");
    while sim[BOB].record.vanished.is_empty() {
        sim.run(0.001);
    }
    sim[ANN].crash();
    sim.run(12.0);
    assert_told(&sim, BOB, "a send to boat may have been lost");
}

#[test]
fn a_far_send_that_is_saved_or_whose_frame_is_then_destroyed_brings_no_notice() {
    let mut sim = trio(COAST);
    go(&mut sim, BOB, 1000.0);
    for line in ["boat.log", "destroy(boat)"] {
        act(&mut sim, BOB, ". boat <- add(1)");
        ask(&mut sim, ANN, line);
        sim.run(12.0);
        assert!(!sim[BOB].record.was_told("a send"), "{line}");
    }
}

#[test]
fn a_later_send_does_not_hide_that_an_older_state_lacks_an_earlier_one() {
    let mut sim = trio(
        "object boat : Thing {
           slot log = []
           method add(it) { self.log <- push(it) }
           method sail() { self.pos.x = -1000 }
         }",
    );
    go(&mut sim, CAT, 1000.0);
    sim.cut(ANN, BOB);
    sim.cut(ANN, CAT);
    sim.run(5.0);
    act(&mut sim, CAT, ". boat <- add(1)");
    sim.run(2.0);
    assert_eq!(ask(&mut sim, BOB, "boat.log"), "[1]");
    sim[BOB].crash();
    sim.mend();
    act(&mut sim, CAT, "me.avatar.pos = [0, 0, 0]");
    sim.run(0.7);
    assert_eq!(ask(&mut sim, CAT, "boat.log"), "[]");
    act(&mut sim, CAT, ". boat <- sail()");
    act(&mut sim, CAT, ". boat <- add(2)");
    sim.run(12.0);
    assert_eq!(ask(&mut sim, ANN, "boat.log"), "[2]");
    assert_told(&sim, CAT, "changes that you made to boat were lost");
}

#[test]
fn a_frame_with_no_place_is_held_where_its_kingdom_is_in_view() {
    let mut sim = trio(COAST);
    for (x, is_held) in [(1000.0, "true"), (1500.0, "false"), (0.0, "true")] {
        go(&mut sim, BOB, x);
        assert_eq!(ask(&mut sim, BOB, r#"find("charter") != nil"#), is_held, "at {x}");
    }
}

#[test]
fn a_kingdom_with_no_things_is_in_view_everywhere() {
    let mut sim = trio("object charter { slot n = 1 }");
    go(&mut sim, BOB, 5000.0);
    act(&mut sim, ANN, "charter.n = 2");
    all_see(&mut sim, "charter.n", "2");
}

#[test]
fn a_peer_holds_the_cell_of_what_it_owns() {
    let mut sim = trio(COAST);
    act(&mut sim, BOB, "object raft : Thing { pos = [1001, 0, 1] }");
    sim.run(LAPSE);
    assert_eq!(views(&mut sim, r#"find("wreck") != nil"#), ["true", "true", "false"]);
}

#[test]
fn a_frame_that_crosses_cells_loses_no_send() {
    for seed in 0..5 {
        let mut sim = seeded_trio(seed, COAST);
        sim.set_faults(Faults { loss: 0.1, ..Faults::ROUGH });
        sim[ANN]
            .type_line("for i in 0..150 { boat.pos = [60 * sin(i / 5), 0, 40 * cos(i / 3)]; wait(0.02) }");
        sim[BOB].type_line("for i in 0..150 { . boat <- add(i); wait(0.02) }");
        sim.run(6.0);
        all_see(&mut sim, "boat.log == 0..150", "true");
        assert_eq!(ALL.map(|peer| sim[peer].record.printed.len()), [150; 3], "seed {seed}");
        assert!(ALL.iter().all(|&peer| sim[peer].record.vanished.is_empty()), "seed {seed}");
    }
}

#[test]
fn a_frame_that_sails_out_of_view_and_back_loses_no_send() {
    let mut sim = trio(COAST);
    sim[ANN].type_line("for i in 0..201 { boat.pos.x = ping-pong(i * 6, 600); wait(0.1) }");
    sim[BOB].type_line("for i in 0..200 { . boat <- add(i); wait(0.1) }");
    sim.run(23.0);
    all_see(&mut sim, "boat.log == 0..200", "true");
    assert_eq!(sim[BOB].record.vanished, ["boat"]);
}

#[test]
fn a_walk_across_a_border_shows_each_thing_in_time_and_none_flickers() {
    const POSTS: i32 = 8;
    let mut sim = Sim::new(1, Faults::slow(0.02));
    for (name, first) in [("ann", 0), ("bob", POSTS)] {
        let post = |n| format!("object post{} : Thing {{ pos = [{}, 0, 0] }}\n", first + n, 8 * n);
        let source: String = (0..POSTS).map(post).collect();
        let at = Some([8.0 * f64::from(first), 0.0]);
        sim.launch(name, Launch { source: Some(&source), at, ..Launch::default() });
    }
    sim.start("cat", None);
    sim.run(2.0);
    ask(&mut sim, CAT, "me.radius = 20");
    go(&mut sim, CAT, -200.0);
    sim[CAT].record.appeared.clear();
    for x in -150..150 {
        ask(&mut sim, CAT, &format!("me.avatar.pos = [{x}, 0, 0]"));
        for post in (0..2 * POSTS).filter(|post| (8 * post - x).abs() <= 20) {
            assert!(sim[CAT].record.shown(&format!("post{post}")).is_some(), "post{post}, from {x}");
        }
        sim.run(0.1);
    }
    let appeared = sim[CAT].record.appeared.iter().filter(|name| name.starts_with("post"));
    assert_eq!(appeared.count(), 2 * POSTS as usize);
}

#[test]
fn pacing_at_the_edge_of_the_view_makes_nothing_flicker() {
    let mut sim = trio(COAST);
    for edge in (100..200).step_by(4) {
        ask(
            &mut sim,
            BOB,
            &format!("for i in 0..6 {{ me.avatar.pos = [{edge} + i % 2 * 5, 0, 0]; wait(0.1) }}"),
        );
    }
    sim.run(LAPSE);
    let appeared = sim[BOB].record.appeared.iter().filter(|name| *name == "boat");
    assert_eq!((appeared.count(), sim[BOB].record.shown("boat")), (1, None));
}

#[test]
fn a_child_travels_with_its_parent() {
    let mut sim = trio(&format!("{COAST}\nobject mast : Thing {{ parent = boat; pos = [0, 2, 0] }}"));
    go(&mut sim, CAT, 500.0);
    let line = r#"[find("boat") != nil, find("mast") != nil]"#;
    assert_eq!(views(&mut sim, line), ["[true, true]", "[true, true]", "[false, false]"]);
    ask(&mut sim, ANN, "boat.pos.x = 500");
    sim.run(LAPSE);
    assert_eq!(views(&mut sim, line), ["[true, true]", "[false, false]", "[true, true]"]);
}

#[test]
fn a_late_joiner_gets_the_nearest_first() {
    let mut sim = Sim::new(1, Faults::slow(0.02));
    let source = r#"class Far : Thing { }; class Near : Thing { }
        for i in 0..1000 { spawn Far(pos = [80, 0, i % 30]) }
        for i in 0..1000 { spawn Near(pos = [4, 0, i % 30]) }
        for i in 0..1000 { spawn Far(pos = [-80, 0, i % 30]) }"#;
    sim.start("ann", Some(source));
    sim.run(1.0);
    sim.start("bob", None);
    sim.run(4.0);
    let mut things = sim[BOB].record.appeared.clone();
    things.retain(|name| name != "<Avatar>");
    assert_eq!((things.len(), things.iter().position(|name| name == "<Far>")), (3000, Some(1000)));
}

#[test]
fn a_visitor_pays_nothing_for_the_bustle_beyond_its_radius() {
    let received = |count| {
        let bees = "class Bee : Thing { every 0.1 { self.pos.y = random() } }";
        let mut sim =
            trio(&format!("{COAST}\n{bees}\nfor i in 0..{count} {{ spawn Bee(pos = [1000, 0, i]) }}"));
        go(&mut sim, CAT, 1000.0);
        let before = ALL.map(|peer| sim[peer].traffic.received);
        sim.run(3.0);
        ALL.map(|peer| (sim[peer].traffic.received - before[peer]) as f64)
    };
    let (few, many) = (received(5), received(50));
    assert!(many[CAT] > 2.0 * few[CAT] && many[BOB] < 1.2 * few[BOB], "{few:?} and {many:?}");
}

#[test]
fn a_switch_of_mode_shows_no_jump() {
    let mut sim = trio(
        r#"object ball : Thing { every tick { self.pos.y += 1 }; method switch(mode) { self.mode = mode } }"#,
    );
    sim.set_faults(Faults::slow(0.02));
    for (peer, mode) in [(ANN, "replicated"), (BOB, "distributed"), (CAT, "replicated"), (ANN, "distributed")]
    {
        act(&mut sim, peer, &format!(". ball <- switch({mode:?})"));
    }
    for peer in ALL {
        let heights = sim[peer].record.drawn("ball", "pos").iter().map(|pos| pos.as_vector().unwrap()[1]);
        let heights: Vec<_> = heights.collect();
        // A replica is ahead of a distributed copy by the ticks that a packet is on its way.
        let is_smooth = heights.windows(2).all(|pair| (0.0..=3.0).contains(&(pair[1] - pair[0])));
        assert!(is_smooth && heights.len() > 50, "peer {peer}: {heights:?}");
    }
}
