//! Seats, chat, going to one another, and an author's visitors.

use crate::acting::event;
use crate::*;

const CHAIR: &str = "object cart : Thing { }; object chair : Seat { parent = cart; pos = [0, 1, 0] }";

fn click_chair(sim: &mut Sim, peer: usize) {
    event(sim, peer, "chair", "click", Vec::new());
}

const SITTERS: &str =
    r#"map(filter(peers(), fn(it) { return it.avatar.posture == "sitting" }), fn(it) { return it.name })"#;

#[test]
fn of_two_who_click_a_seat_at_once_one_sits() {
    for seed in 0..8 {
        let mut sim = seeded_trio(seed, CHAIR);
        sim.set_faults(Faults::ROUGH);
        [BOB, CAT].into_iter().for_each(|peer| click_chair(&mut sim, peer));
        sim.run(4.0);
        let sitter = agreed(&mut sim, "[chair.sitter.name]");
        all_see(&mut sim, SITTERS, &sitter);
    }
}

#[test]
fn a_seat_carries_its_sitter_and_lets_go_when_it_is_destroyed() {
    let mut sim = trio(CHAIR);
    click_chair(&mut sim, BOB);
    sim.run(0.5);
    act(&mut sim, ANN, "for i in 0..50 { cart.pos.x += 10; wait(0.1) }");
    assert_eq!(ask(&mut sim, BOB, "place-of(me).x"), "500");
    assert_eq!(ask(&mut sim, ANN, "len(visitors())"), "2");
    act(&mut sim, ANN, "destroy(chair)");
    assert_eq!(
        ask(&mut sim, BOB, "[me.avatar.parent, me.avatar.pos.x, me.avatar.posture]"),
        r#"[nil, 500, "standing"]"#
    );
}

#[test]
fn a_seat_is_free_once_its_sitter_stands_leaves_or_is_turned_out() {
    let mut sim = trio(CHAIR);
    for (peer, line) in [(BOB, "stand()"), (ANN, "chair.sitter = nil")] {
        act(&mut sim, BOB, "sit(chair)");
        all_see(&mut sim, SITTERS, r#"["bob"]"#);
        act(&mut sim, peer, line);
        all_see(&mut sim, &format!("[chair.sitter, {SITTERS}]"), "[nil, []]");
    }
    act(&mut sim, CAT, "sit(chair)");
    sim[CAT].crash();
    sim.run(5.0);
    assert_eq!(ask(&mut sim, BOB, "[chair.sitter]"), "[nil]");
}

#[test]
fn nobody_is_seated_without_saying_yes() {
    let mut sim = trio("object chair : Seat { }; object trap : Thing { @ on hover { sit(chair) } }");
    act(&mut sim, ANN, "for peer in visitors() { chair <- offer(peer) }; chair.sitter = visitors()[0]");
    event(&mut sim, ANN, "trap", "hover", Vec::new());
    sim.run(2.0);
    all_see(&mut sim, SITTERS, "[]");
    act(&mut sim, BOB, r#"answer("No")"#);
    act(&mut sim, CAT, r#"answer("Yes")"#);
    sim.run(0.3);
    all_see(&mut sim, SITTERS, r#"["cat"]"#);
}

#[test]
fn chat_reaches_all_as_plain_text_at_a_bounded_rate() {
    let mut sim = trio(r#"object owl { on hear(text) { if text == "hoo" { say("hoo, {sender.name}") } } }"#);
    act(&mut sim, BOB, r#"say("hoo"); say("a\u{1b}[2J\nb")"#);
    let heard = printed(&sim)[CAT].clone();
    assert!(
        heard.starts_with("bob: hoo|") && heard.contains("bob: a [2J b") && heard.contains("]: hoo, bob"),
        "{heard}"
    );
    act(&mut sim, CAT, r#"for i in 0..50 { say("spam") }"#);
    assert_eq!(printed(&sim)[ANN].matches("cat: spam").count(), 5);
    sim.enter(ANN, r#"say(repeat("a", 281))"#);
    assert_told(&sim, ANN, "at most 280 characters");
}

#[test]
fn one_can_go_to_and_follow_somebody_out_of_view() {
    let mut sim = trio("");
    act(&mut sim, CAT, "me.avatar.pos = [5000, 0, 0]");
    assert_eq!(ask(&mut sim, BOB, "count-of(map(peers(), place-of), nil)"), "1");
    act(&mut sim, BOB, r#"go-to("cat"); wait(1)"#);
    assert_eq!(ask(&mut sim, BOB, "me.avatar.pos"), "[5000, 0, -2.5]");
    act(&mut sim, BOB, r#"follow("cat")"#);
    act(&mut sim, CAT, "me.avatar.pos = [-900, 0, 0]; wait(1)");
    assert_eq!(ask(&mut sim, BOB, "distance(me.avatar.pos, [-900, 0, 0]) < 12"), "true");
    sim[CAT].quit();
    sim.run(1.0);
    let people = sim[BOB].record.cues.iter().rfind(|cue| cue.0 == "people").unwrap();
    assert_eq!((people.1.len(), sim[BOB].record.errors.len()), (2, 0));
}

#[test]
fn only_the_author_gathers_and_only_those_in_the_kingdom() {
    let mut sim = trio("object bell : Thing { on click { gather([10, 0, 0]) } }");
    act(&mut sim, CAT, "me.avatar.pos = [900, 0, 0]");
    sim.enter(BOB, "gather([0, 0, 0])");
    assert_told(&sim, BOB, "only a kingdom's author");
    event(&mut sim, BOB, "bell", "click", Vec::new());
    sim.run(0.5);
    assert_eq!(views(&mut sim, "round(distance(me.avatar.pos, [10, 0, 0]))"), ["13", "3", "890"]);
    assert_eq!(printed(&sim), ["", "ann has gathered everybody", ""]);
}

#[test]
fn the_held_stay_until_they_are_let_go_or_the_author_leaves() {
    let walk =
        ". me.avatar <- walk([20, 0, 0], [0, 1, 0]); wait(0.2); [me.avatar.pos.x == 20, me.avatar.rot.y]";
    let mut sim = trio(CHAIR);
    act(&mut sim, ANN, "hold([0, 0, 0])");
    act(&mut sim, BOB, r#"sit(chair); go-to("ann"); me.avatar.pos.x = 20"#);
    assert_eq!(ask(&mut sim, BOB, walk), "[false, 1]");
    act(&mut sim, ANN, "let-go()");
    assert_eq!(ask(&mut sim, BOB, walk), "[true, 1]");
    act(&mut sim, ANN, "hold(nil)");
    assert_eq!(ask(&mut sim, CAT, walk), "[false, 1]");
    sim[ANN].crash();
    sim.run(3.0);
    assert_eq!(ask(&mut sim, CAT, walk), "[true, 1]");
    assert!(printed(&sim)[CAT].ends_with("ann has left, so you are free to go"));
}

const GAME: &str = r#"
class Coin : Thing { movable = true }
class Halo : Thing { }
object board : Thing {
  slot score = 0
  slot beats = 0
  slot coins = 0
  method init() { spawn Coin() }
  method play() { self.score += 1; spawn Coin() }
  on appear { spawn Halo() }
  on click { reset() }
}
let first-coin = spawn Coin(pos = [1, 0, 0])
object doomed : Seat { }
rule([["?c", "is-a", Coin]], fn(match) { board.coins += 1 }, nil)
task { while true { wait(1); board.beats += 1 } }
"#;

#[test]
fn a_reset_gives_everybody_what_the_source_says() {
    let state = "[board.score, board.coins, len(instances(Coin)), len(instances(Halo)), first-coin.pos.x, \
                 alive(doomed), owner-of(first-coin).name]";
    let fresh = r#"[0, 2, 2, 1, 1, true, "ann"]"#;
    for seed in 0..6 {
        let mut sim = seeded_trio(seed, GAME);
        all_see(&mut sim, state, fresh);
        sim.set_faults(if seed % 2 == 0 { Faults::NONE } else { Faults::ROUGH });
        for _ in 0..2 {
            act(&mut sim, BOB, ". board <- play(); if claim(first-coin) { first-coin.pos.x = 5 }");
            act(&mut sim, ANN, "destroy(doomed); wait(2)");
            event(&mut sim, CAT, "board", "click", Vec::new());
            sim.run(4.0);
            all_see(&mut sim, state, fresh);
        }
        assert_eq!(
            ask(
                &mut sim,
                ANN,
                "fn beats() { let n = board.beats; wait(3); return board.beats - n }; beats()"
            ),
            "3"
        );
        sim.restart(ANN, Some(GAME));
        sim.run(5.0);
        all_see(&mut sim, "[board.score, len(instances(Coin)), first-coin.pos.x]", "[0, 2, 1]");
    }
}

#[test]
fn an_heir_cannot_reset() {
    let mut sim = trio(GAME);
    act(&mut sim, BOB, ". board <- play()");
    sim[ANN].quit();
    sim.run(3.0);
    event(&mut sim, BOB, "board", "click", Vec::new());
    sim.run(0.5);
    assert_told(&sim, BOB, "only the author");
    assert_eq!(ask(&mut sim, CAT, "board.score"), "1");
}
