//! Bodies among several peers: islands have one owner, and nobody has bodies of two steps.

use goal_low::Datum;

use crate::acting::{carry, event};
use crate::*;

const TOWER: &str = r#"
class Block : Body { slot hits = 0; on contact(other) { if not is-a(other, Block) { self.hits += 1 } } }
let blocks = [spawn Block(pos = [0, 0.5, 0]), spawn Block(pos = [0, 1.5, 0]), spawn Block(pos = [0, 2.5, 0])]
fn throw-ball() { return spawn Body(shape = "sphere", mass = 20, pos = [-8, 2, 0], velocity = [15, 2, 0]) }
fn poses() {
  var all = []
  for body in instances(Body) { all <- push([body.pos, body.rot, body.velocity]) }
  return sort(all)
}
fn owners() {
  var all = []
  for body in instances(Body) { all <- push(owner-of(body).name) }
  return sort(all)
}
"#;

/// Bodies that sink side by side, so that those of one step are level. `watch-level` prints when they are not.
fn fleet(count: usize) -> String {
    format!(
        r#"
for at in 0..{count} {{ spawn Body(pos = [at % 8 * 2 - 7, 500, floor(at / 8) * 2 - 7], gravity = 0, velocity = [0, -3, 0]) }}
fn spread() {{
  var heights = []
  for body in instances(Body) {{ heights <- push(body.pos.y) }}
  heights = sort(heights)
  if len(heights) != {count} {{ return "some are missing" }}
  return round(100 * (heights[len(heights) - 1] - heights[0]))
}}
fn watch-level() {{ task {{ while true {{ if spread() != 0 {{ print("torn:", spread()) }}; wait(0.004) }} }} }}
"#
    )
}

const HEIGHT: &str = "instances(Body)[0].pos.y";

fn number(sim: &mut Sim, peer: usize, line: &str) -> f64 {
    ask(sim, peer, line).parse().unwrap()
}

fn standing_tower() -> Sim {
    let mut sim = trio(TOWER);
    sim.run(2.0);
    sim
}

fn is_standing(sim: &mut Sim) -> bool {
    number(sim, ANN, "blocks[2].pos.y") > 2.4
}

fn grab(sim: &mut Sim, peer: usize, thing: &str) {
    event(sim, peer, thing, "grab", vec![Datum::Text("hand".into())]);
}

#[test]
fn bodies_at_rest_send_and_save_nothing() {
    let mut sim = standing_tower();
    agreed(&mut sim, "poses()");
    sim.run(1.0);
    let frames = |sim: &Sim| {
        let records = sim[ANN].saved().iter().filter(|(key, _)| key.0 == orbi_proc::Shelf::Frame);
        records.map(|(_, bytes)| bytes.clone()).collect::<Vec<_>>()
    };
    let before = (states_sent(&sim, ANN), frames(&sim));
    sim.run(5.0);
    assert_eq!((states_sent(&sim, ANN), frames(&sim)), before);
}

#[test]
fn a_visitors_ball_knocks_down_the_authors_tower_for_everybody() {
    let own =
        r#"let ball = spawn Body(shape = "sphere", mass = 20, pos = [-8, 2, 0], velocity = [15, 2, 0])"#;
    for (line, home) in [(own, "bob"), ("let ball = throw-ball()", "ann")] {
        let mut sim = standing_tower();
        sim.set_faults(Faults { loss: 0.05, ..Faults::slow(0.03) });
        ask(&mut sim, BOB, line);
        sim.run(0.8);
        all_see(&mut sim, "owners()", r#"["ann", "ann", "ann", "ann"]"#);
        sim.run(20.0);
        assert!(!is_standing(&mut sim));
        agreed(&mut sim, "poses()");
        assert_ne!(agreed(&mut sim, "blocks[0].hits + blocks[1].hits + blocks[2].hits"), "0");
        assert_eq!(ask(&mut sim, BOB, "ball.pos.x > 0"), "true");
        // The ball may have come to rest against one of them.
        ask(&mut sim, ANN, "for block in blocks { destroy(block) }");
        sim.run(3.0);
        assert_eq!(ask(&mut sim, BOB, "owner-of(ball).name"), format!(r#""{home}""#));
    }
}

#[test]
fn a_visitors_tower_is_handed_over_whole_before_the_authors_ball_strikes() {
    let mut sim = trio("object ball : Body { shape = \"sphere\"; mass = 20; pos = [-8, 0.5, 0] }");
    act(&mut sim, BOB, "let tower = [spawn Body(pos = [0, 0.5, 0]), spawn Body(pos = [0, 1.5, 0])]");
    sim.set_faults(Faults::slow(0.03));
    sim.run(2.0);
    ask(&mut sim, ANN, "ball <- launch([15, 3, 0])");
    sim.run(0.8);
    let owners = "[owner-of(tower[0]).name, owner-of(tower[1]).name]";
    assert_eq!(ask(&mut sim, BOB, owners), r#"["ann", "ann"]"#);
    assert!(number(&mut sim, ANN, "ball.pos.x") > 1.0, "it bounced off");
    sim.run(20.0);
    assert_eq!(ask(&mut sim, BOB, owners), r#"["bob", "bob"]"#);
}

#[test]
fn a_guest_stays_while_it_touches_and_its_author_can_destroy_it() {
    let mut sim = standing_tower();
    act(&mut sim, BOB, "let cap = spawn Body(pos = [0, 3.6, 0], size = 0.5)");
    sim.run(5.0);
    let sent = ALL.map(|peer| states_sent(&sim, peer));
    sim.run(3.0);
    assert_eq!(ALL.map(|peer| states_sent(&sim, peer)), sent);
    assert_eq!(ask(&mut sim, BOB, "[owner-of(cap).name, round(cap.pos.y * 4)]"), r#"["ann", 13]"#);
    act(&mut sim, BOB, "destroy(cap)");
    all_see(&mut sim, "len(instances(Body))", "3");
}

#[test]
fn an_island_follows_a_claim() {
    let mut sim = standing_tower();
    act(&mut sim, CAT, "claim(blocks[1])");
    sim.run(3.0);
    all_see(&mut sim, "owners()", r#"["cat", "cat", "cat"]"#);
    act(&mut sim, CAT, "release(blocks[1])");
    sim.run(3.0);
    all_see(&mut sim, "owners()", r#"["ann", "ann", "ann"]"#);
    assert!(is_standing(&mut sim));
}

#[test]
fn copies_never_have_bodies_of_two_steps_on_a_rough_network() {
    // Few enough for a datagram, and too many.
    for (seed, count) in [(1, 4), (2, 4), (3, 4), (1, 40)] {
        let mut sim = seeded_trio(seed, &fleet(count));
        for peer in [BOB, CAT] {
            ask(&mut sim, peer, "watch-level()");
        }
        sim.set_faults(Faults::ROUGH);
        for round in 0..8 {
            // A send makes one body's state go ahead of its time.
            ask(
                &mut sim,
                CAT,
                &format!(". instances(Body)[{}] <- set-color([0, {round} / 8, 0])", round % count),
            );
            sim.run(0.3);
        }
        assert_eq!(printed(&sim), ["", "", ""]);
        assert!(number(&mut sim, BOB, HEIGHT) < 494.0);
    }
}

#[test]
fn an_heir_takes_one_step_whole_and_gives_it_back_so() {
    let lossy = Faults { loss: 0.1, ..Faults::slow(0.01) };
    for (seed, faults) in [(1, lossy), (2, lossy), (3, lossy), (4, Faults::ROUGH)] {
        let mut sim = seeded_trio(seed, &fleet(40));
        for peer in [BOB, CAT] {
            ask(&mut sim, peer, "watch-level()");
        }
        sim.set_faults(faults);
        sim.run(0.5);
        sim[ANN].crash();
        sim.run(6.0);
        let heirs = "var all = [:]; for body in instances(Body) { all[owner-of(body)] = 1 }; len(all)";
        assert_eq!(ask(&mut sim, BOB, heirs), "1");
        let inherited = number(&mut sim, BOB, HEIGHT);
        assert!(inherited < 494.0, "{inherited}");
        sim.restart(ANN, Some(&fleet(40)));
        sim.run(3.0);
        all_see(&mut sim, "[spread(), owner-of(instances(Body)[0]).name]", r#"[0, "ann"]"#);
        assert!(number(&mut sim, ANN, HEIGHT) < inherited);
        assert_eq!(printed(&sim), ["", "", ""]);
    }
}

#[test]
fn a_save_holds_one_step() {
    let mut sim = Sim::new(1, Faults::NONE);
    sim.start("ann", Some(&fleet(40)));
    for round in 1..=4 {
        sim.run(1.0 + f64::from(round) * 0.137);
        let before = number(&mut sim, ANN, HEIGHT);
        sim[ANN].crash();
        sim.restart(ANN, Some(&fleet(40)));
        assert_eq!(ask(&mut sim, ANN, "[spread(), instances(Body)[0].velocity]"), "[0, [0, -3, 0]]");
        assert!((number(&mut sim, ANN, HEIGHT) - before).abs() < 3.0);
    }
}

#[test]
fn a_healed_partition_takes_all_of_a_tower_from_one_side() {
    let nudge = "blocks[0].color = \"red\"";
    let topple = ". blocks[2] <- push([4, 0, 0]); . blocks[1] <- push([0, 0, 9])";
    let throw = r#"spawn Body(shape = "sphere", mass = 20, pos = [-8, 2, 0], velocity = [15, 2, 0])"#;
    for (authors, visitors, stands) in [("0", topple, false), ("0", throw, false), (nudge, topple, true)] {
        let mut sim = standing_tower();
        sim.partition(&[ANN]);
        sim.run(6.0);
        ask(&mut sim, ANN, authors);
        ask(&mut sim, BOB, visitors);
        sim.run(20.0);
        let tower = "[blocks[0].pos, blocks[1].pos, blocks[2].pos]";
        let sides = [ANN, BOB].map(|peer| ask(&mut sim, peer, tower));
        assert_ne!(sides[0], sides[1]);
        let (a, b) = (&sides[0], &sides[1]);
        for peer in ALL {
            let is_near = "fn(side) { for at in 0..3 { if length(blocks[at].pos - side[at]) > 0.05 { return false } }; return true }";
            let watch = format!(
                "let near = {is_near}; task {{ while true {{ if not (near({a}) or near({b})) {{ print({tower}) }}; wait(0.004) }} }}"
            );
            ask(&mut sim, peer, &watch);
        }
        sim.mend();
        sim.run(6.0);
        assert_eq!(printed(&sim), ["", "", ""]);
        assert_eq!(is_standing(&mut sim), stands, "{visitors}");
        agreed(&mut sim, tower);
    }
}

#[test]
fn of_two_who_grab_one_holds_and_throws() {
    let mut sim = trio("object ball : Body { pos = [0, 0.5, 0]; on grab { }; on drop(velocity) { } }");
    sim.set_link(BOB, ANN, Faults::slow(0.1));
    sim.set_link(CAT, ANN, Faults::slow(0.2));
    sim.set_link(CAT, BOB, Faults::slow(0.05));
    for (peer, x) in [(BOB, 3.0), (CAT, -3.0)] {
        grab(&mut sim, peer, "ball");
        carry(&mut sim, peer, "ball", [x, 2.0, 0.0]);
    }
    sim.run(0.02);
    assert_eq!(ask(&mut sim, BOB, "ball.pos"), "[3, 2, 0]");
    sim.run(1.5);
    all_see(&mut sim, r#"[related(ball, "held-by")[0].name, ball.pos]"#, r#"["bob", [3, 2, 0]]"#);
    event(&mut sim, CAT, "ball", "drop", vec![Datum::vector([0.0, 0.0, 9.0])]);
    event(&mut sim, BOB, "ball", "drop", vec![Datum::vector([0.0, 3.0, -5.0])]);
    sim.run(6.0);
    all_see(&mut sim, r#"[related(ball, "held-by"), ball.pos.z < -4, ball.pos.y < 1]"#, "[[], true, true]");
}

#[test]
fn a_body_that_only_handles_drag_is_not_thrown() {
    let mut sim = trio("object ball : Body { pos = [0, 0.5, 0]; movable = false; on drag(pos) { } }");
    grab(&mut sim, BOB, "ball");
    sim.run(0.3);
    all_see(&mut sim, r#"related(ball, "held-by")[0].name"#, r#""bob""#);
    event(&mut sim, BOB, "ball", "drop", vec![Datum::vector([0.0, 3.0, -5.0])]);
    sim.run(2.0);
    all_see(&mut sim, r#"[related(ball, "held-by"), abs(ball.pos.z) < 0.01]"#, "[[], true]");
}

#[test]
fn a_holder_who_leaves_or_starts_again_lets_go() {
    let source = "object ball : Body { pos = [0, 0.5, 0] }";
    for holder in [BOB, ANN] {
        let mut sim = trio(source);
        grab(&mut sim, holder, "ball");
        carry(&mut sim, holder, "ball", [0.0, 3.0, 0.0]);
        sim.run(2.0);
        all_see(&mut sim, "ball.pos.y", "3");
        if holder == ANN {
            ALL.into_iter().for_each(|peer| sim[peer].crash());
            sim.restart(ANN, Some(source));
        } else {
            sim[BOB].crash();
        }
        sim.run(6.0);
        assert_eq!(ask(&mut sim, ANN, r#"[related(ball, "held-by"), ball.pos.y < 1]"#), "[[], true]");
    }
}

#[test]
fn a_contact_is_one_event_for_everybody() {
    let mut sim = trio(
        r#"object gong : Solid { slot rung = 0; on contact(other) { self.rung += 1; print("bong") } }
           object stick : Solid { movable = true; pos = [5, 0, 0] }"#,
    );
    act(&mut sim, BOB, "spawn Body(pos = [0, 2, 0], size = 0.5, bounce = 0)");
    sim.run(3.0);
    for z in [0.0, 0.1, 0.2] {
        carry(&mut sim, CAT, "stick", [0.5, 0.0, z]);
        sim.run(0.3);
    }
    all_see(&mut sim, "gong.rung", "2");
    assert_eq!(printed(&sim), ["bong|bong"; 3]);
}
