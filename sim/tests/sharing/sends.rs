//! `.`: once, in order, at once, and aloud when it fails.

use crate::*;

const DESK: &str = r#"
class Chip { slot roll = 0; slot own = 0; method init() { self.own = 1 } }
object other { slot from = ""; method note() { self.from = sender.name } }
object desk : Solid {
  slot log = []
  slot late = 0
  slot chip: frame
  private slot secret = 1
  daemon late { print("late", self.late) }
  method add(it) { self.log <- push(it) }
  method say(it) { self.log <- push(it); print(it) }
  method chain() { . other <- note(); self.late += 1 }
  method fail() { self.log <- push(1); throw "broken" }
  method roll() { self.chip = spawn Chip(roll = random()); print(self.chip.roll, random(), time()) }
  method soon() { after 0.5 add("rang") }
  method ring() { emit rung(2) }
  on rung(times) { print("rung", times) }
  author method wipe() { self.log = [] }
  private method hidden() { }
}
object anvil : Solid { movable = true }
"#;

#[test]
fn sends_arrive_once_and_in_order_on_a_rough_network() {
    let mut sim = trio(DESK);
    sim.set_faults(Faults::ROUGH);
    act(&mut sim, BOB, "for i in 0..60 { . desk <- say(i); wait(0.01) }");
    sim.run(2.0);
    let numbers: Vec<_> = (0..60).map(|n| n.to_string()).collect();
    all_see(&mut sim, "desk.log", &format!("[{}]", numbers.join(", ")));
    assert_eq!(printed(&sim), [(); 3].map(|()| numbers.join("|")));
}

#[test]
fn an_effect_shows_once_when_the_commit_overtakes_the_send() {
    for delay in [0.2, 0.9] {
        let mut sim = trio(DESK);
        sim.set_link(BOB, CAT, Faults::slow(delay));
        act(&mut sim, BOB, ". desk <- say(1)");
        sim.run(2.0);
        assert_eq!(printed(&sim), ["1"; 3], "{delay} s late");
        all_see(&mut sim, "desk.log", "[1]");
    }
}

#[test]
fn a_drag_never_moves_back() {
    let mut sim = trio(DESK);
    sim.set_faults(Faults::ROUGH);
    act(&mut sim, BOB, "for i in 1..41 { . anvil <- set-position([i, 0, 0]); wait(0) }");
    sim.run(2.0);
    for peer in ALL {
        let path = sim[peer].record.drawn("anvil", "pos");
        let xs: Vec<_> = path.iter().map(|pos| pos.as_vector().unwrap()[0]).collect();
        assert!(xs.is_sorted() && xs.last() == Some(&40.0), "peer {peer}: {xs:?}");
    }
}

#[test]
fn a_send_within_a_turn_does_not_publish_half_of_it() {
    let mut sim = trio(DESK);
    act(&mut sim, BOB, ". desk <- chain()");
    assert_eq!(printed(&sim), ["late 1"; 3]);
    all_see(&mut sim, "[other.from]", r#"["bob"]"#);
}

#[test]
fn an_error_shows_to_the_sender_and_the_author() {
    let mut sim = trio(DESK);
    act(&mut sim, BOB, ". desk <- fail()");
    assert_eq!(ALL.map(|peer| sim[peer].record.was_told("broken")), [true, true, false]);
    all_see(&mut sim, "desk.log", "[1]");
}

#[test]
fn guarded_things_refuse_strangers() {
    let mut sim = trio(DESK);
    act(&mut sim, ANN, ". desk <- add(1); . desk <- set-position([1, 0, 0])");
    for (line, words) in [
        (". desk <- set-position([5, 5, 5])", "not movable"),
        (". desk <- wipe()", "author only"),
        (". desk <- hidden()", "`hidden`"),
        ("desk.secret", "`secret`"),
    ] {
        sim.enter(BOB, line);
        sim.run(0.3);
        assert_told(&sim, BOB, words);
    }
    all_see(&mut sim, "[desk.log, desk.pos]", "[[1], [1, 0, 0]]");
}

#[test]
fn chance_time_and_identities_agree() {
    let mut sim = trio(DESK);
    ask(&mut sim, BOB, ". desk <- roll(); let foreseen = desk.chip");
    sim.run(0.3);
    let [ann, bob, cat] = printed(&sim);
    assert_eq!([&bob, &cat], [&ann; 2]);
    all_see(&mut sim, "[foreseen == desk.chip, len(instances(Chip)), desk.chip.own > 0]", "[true, 1, true]");
}

#[test]
fn after_and_emit_happen_once() {
    let mut sim = trio(DESK);
    act(&mut sim, BOB, ". desk <- soon(); . desk <- ring()");
    sim.run(1.0);
    all_see(&mut sim, "desk.log", r#"["rang"]"#);
    assert_eq!(printed(&sim), ["rung 2"; 3]);
}

#[test]
fn a_send_to_a_destroyed_frame_fails_aloud() {
    let mut sim = trio(DESK);
    ask(&mut sim, ANN, "destroy(anvil)");
    act(&mut sim, BOB, ". anvil <- set-position([1, 1, 1])");
    assert_told(&sim, BOB, "destroyed");
    all_see(&mut sim, "alive(anvil)", "false");
    assert_eq!(ALL.map(|peer| sim[peer].record.shown("anvil")), [None; 3]);
}

#[test]
fn a_send_that_never_reached_the_owner_is_withdrawn_everywhere() {
    let mut sim = trio(DESK);
    sim.cut(ANN, BOB);
    act(&mut sim, BOB, ". desk <- add(1)");
    sim.run(11.0);
    assert_told(&sim, BOB, "may have been lost");
    all_see(&mut sim, "desk.log", "[]");
}

#[test]
fn a_flood_is_held_back_and_loses_nothing() {
    let mut sim = trio("object a { slot n = 0; method add() { self.n += 1 } }");
    sim.set_faults(Faults::slow(0.02));
    act(&mut sim, BOB, "for i in 0..8000 { . a <- add() }");
    sim.run(2.0);
    all_see(&mut sim, "a.n", "8000");
}

#[test]
fn a_big_value_arrives_and_a_bigger_one_is_refused() {
    let mut sim = trio(
        r#"object a { slot text = ""; method put(it) { self.text = it } }
           fn big(doublings) { var it = "x"; for i in 0..doublings { it = it ++ it }; return it }"#,
    );
    act(&mut sim, BOB, ". a <- put(big(20))");
    for (peer, line) in [(ANN, "a.text = big(25)"), (BOB, ". a <- put(big(25))")] {
        sim.enter(peer, line);
        assert_told(&sim, peer, "16 MiB");
    }
    all_see(&mut sim, "len(a.text)", "1048576");
}

#[test]
fn a_method_may_destroy_its_own_frame() {
    let mut sim = trio(r#"object coin { method take() { print("taken by", sender.name); destroy(self) } }"#);
    sim.set_link(BOB, CAT, Faults::slow(0.1));
    act(&mut sim, BOB, ". coin <- take()");
    assert_eq!(printed(&sim), ["taken by bob"; 3]);
    all_see(&mut sim, "alive(coin)", "false");
    assert!(!sim[BOB].record.was_told("failed"));
}

#[test]
fn a_send_to_self_follows_the_turn_that_made_it() {
    let mut sim = trio(
        r#"object a { slot n = 0; daemon n { print(self.n) }
           method first() { self.n += 1; . self <- second() }
           method second() { self.n += 1 } }"#,
    );
    sim.set_link(BOB, CAT, Faults::slow(0.1));
    act(&mut sim, BOB, ". a <- first()");
    assert_eq!(printed(&sim), ["1|2"; 3]);
}

#[test]
fn a_turn_longer_than_a_slice_counts_once() {
    let mut sim = trio(
        r#"object a { slot n = 0
           method toil() { self.n += 1; var sum = 0; for i in 0..400000 { sum += i }; self.n += 1 } }"#,
    );
    act(&mut sim, BOB, ". a <- toil()");
    all_see(&mut sim, "a.n", "2");
}

#[test]
fn an_error_in_anothers_code_shows_to_its_author_too() {
    let mut sim = trio(r#"class Toy { method fail() { throw "broken" } }; fn make() { return spawn Toy() }"#);
    act(&mut sim, BOB, "let toy = make()");
    act(&mut sim, CAT, ". toy <- fail()");
    assert_eq!(ALL.map(|peer| sim[peer].record.was_told("broken")), [true; 3]);
}

#[test]
fn a_flood_to_a_silent_owner_is_bounded_and_leaves_the_prompt_free() {
    let mut sim = trio("object a { slot n = 0; method add() { self.n += 1 } }");
    sim.cut(ANN, BOB);
    act(&mut sim, BOB, "var sent = 0; task { while true { . a <- add(); sent += 1 } }");
    assert_eq!(ask(&mut sim, BOB, "len(peers())"), "3");
    sim.run(4.0);
    assert_eq!(ask(&mut sim, BOB, "kill-all(); sent < 10000"), "true");
    sim.run(7.0);
    assert_told(&sim, BOB, "may have been lost");
    all_see(&mut sim, "a.n", "0");
}

#[test]
fn what_is_sent_just_before_quitting_arrives() {
    let mut sim = trio(DESK);
    sim.set_faults(Faults::ROUGH);
    ask(&mut sim, BOB, "for i in 0..3 { . desk <- add(i) }");
    sim[BOB].quit();
    sim.run(2.0);
    assert_eq!([ANN, CAT].map(|peer| ask(&mut sim, peer, "desk.log")), ["[0, 1, 2]"; 2]);
}
