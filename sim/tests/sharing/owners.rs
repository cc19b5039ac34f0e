//! Heirs, returning authors, and claims.

use crate::*;

pub(crate) const TILL: &str = r#"
object till : Thing {
  movable = true
  slot log = []
  slot beats = 0
  every 0.1 { self.beats += 1 }
  method add(it) { self.log <- push(it) }
  method later(delay, it) { after delay add(it) }
  method dawdle(it) { wait(1); self <- add(it) }
}
object rock : Thing { }
"#;

/// Seconds until those who hold a silent owner's frames have agreed on an heir.
pub(crate) const FAILOVER: f64 = 3.5;

const OWNER: &str = "owner-of(till).name";

#[track_caller]
fn survivors_see(sim: &mut Sim, line: &str) -> String {
    let value = ask(sim, BOB, line);
    assert_eq!(ask(sim, CAT, line), value, "{line}");
    value
}

#[test]
fn a_holder_inherits_whether_the_owner_crashes_or_quits() {
    for leave in [orbi_sim::Peer::crash, orbi_sim::Peer::quit] {
        let mut sim = trio(TILL);
        act(&mut sim, BOB, ". till <- add(1)");
        leave(&mut sim[ANN]);
        sim.run(FAILOVER);
        assert_ne!(survivors_see(&mut sim, OWNER), r#""ann""#);
        act(&mut sim, CAT, ". till <- add(2)");
        assert_eq!(survivors_see(&mut sim, "[till.log, len(instances(Avatar))]"), "[[1, 2], 2]");
    }
}

#[test]
fn an_heir_runs_the_behaviours_at_their_own_rate() {
    let mut sim = trio(TILL);
    sim[ANN].crash();
    sim.run(FAILOVER);
    let beats = ask(&mut sim, CAT, "till.beats");
    sim.run(2.0);
    assert_eq!(survivors_see(&mut sim, &format!("abs(till.beats - {beats} - 20) <= 1")), "true");
}

#[test]
fn timers_outlive_their_owner_and_waiting_tasks_do_not() {
    let mut sim = trio(TILL);
    act(&mut sim, BOB, ". till <- later(1, 1); . till <- later(5, 2); . till <- dawdle(3)");
    sim[ANN].crash();
    sim.run(FAILOVER);
    assert_eq!(survivors_see(&mut sim, "till.log"), "[1]");
    sim.run(2.0);
    assert_eq!(survivors_see(&mut sim, "till.log"), "[1, 2]");
}

#[test]
fn sends_to_a_silent_owner_reach_its_heir_once_and_in_order() {
    let mut sim = trio(TILL);
    sim[BOB].type_line("for i in 0..40 { . till <- add(i); wait(0.1) }");
    sim.run(0.55);
    sim[ANN].crash();
    sim.run(FAILOVER + 1.0);
    assert_eq!(survivors_see(&mut sim, "till.log == 0..40"), "true");
}

#[test]
fn an_heir_has_an_heir() {
    let mut sim = trio(TILL);
    sim[ANN].crash();
    sim.run(FAILOVER);
    act(&mut sim, BOB, ". till <- add(1)");
    let (heir, last) = if ask(&mut sim, BOB, OWNER) == r#""bob""# { (BOB, CAT) } else { (CAT, BOB) };
    sim[heir].crash();
    sim.run(FAILOVER);
    assert_eq!(ask(&mut sim, last, ". till <- add(2); [till.log, owner-of(till) == me]"), "[[1, 2], true]");
}

#[test]
fn a_newcomer_gets_a_kingdom_whose_author_has_left() {
    let mut sim = trio(TILL);
    sim[ANN].crash();
    sim.run(FAILOVER);
    act(&mut sim, BOB, ". till <- add(1)");
    let dan = sim.start("dan", None);
    sim.run(2.0);
    act(&mut sim, dan, ". till <- add(2)");
    assert_eq!([ask(&mut sim, dan, "till.log"), ask(&mut sim, BOB, "till.log")], ["[1, 2]"; 2]);
}

#[test]
fn a_returning_author_gets_its_frames_back_with_what_happened() {
    let mut sim = trio(TILL);
    act(&mut sim, BOB, ". till <- add(1)");
    sim[ANN].crash();
    sim.run(FAILOVER);
    act(&mut sim, CAT, ". till <- add(2)");
    sim.restart(ANN, Some(TILL));
    sim.run(3.0);
    all_see(&mut sim, &format!("[till.log, {OWNER}]"), r#"[[1, 2], "ann"]"#);
}

#[test]
fn an_author_back_before_any_failover_loses_nothing_that_others_saw() {
    let mut sim = trio(TILL);
    sim.run(1.0);
    ask(&mut sim, BOB, ". till <- add(1)");
    sim.run(0.02);
    sim.restart(ANN, Some(TILL));
    sim.run(3.0);
    all_see(&mut sim, &format!("[till.log, {OWNER}]"), r#"[[1], "ann"]"#);
}

#[test]
fn nobody_inherits_while_somebody_hears_the_owner() {
    let mut sim = trio(TILL);
    sim.cut(ANN, BOB);
    sim.run(FAILOVER);
    act(&mut sim, BOB, ". till <- add(1)");
    assert_eq!(ask(&mut sim, BOB, "owner-of(till) == me"), "false");
    assert_eq!(ask(&mut sim, CAT, OWNER), r#""ann""#);
    sim.mend();
    sim.run(3.0);
    all_see(&mut sim, "till.log", "[1]");
}

#[test]
fn a_send_that_cannot_reach_its_owner_fails_aloud() {
    let mut sim = trio(TILL);
    sim.cut(ANN, BOB);
    act(&mut sim, BOB, ". till <- add(1)");
    sim.run(11.0);
    assert!(was_told_of_loss(&sim, BOB, "till"));
    assert!(!was_told_of_loss(&sim, CAT, "till"));
}

pub(crate) fn was_told_of_loss(sim: &Sim, peer: usize, frame: &str) -> bool {
    let mut texts = sim[peer].record.notices.iter().chain(&sim[peer].record.errors);
    texts.any(|text| text.contains(frame) && (text.contains("lost") || text.contains("failed")))
}

#[test]
fn frames_that_nobody_holds_are_away_until_their_owner_returns() {
    let source = format!("{TILL}\nobject buoy : Thing {{ pos = [1000, 0, 0]; slot n = 0 }}");
    let mut sim = trio(&source);
    act(&mut sim, ANN, "buoy.n = 7; wait(1)");
    sim[ANN].crash();
    sim.run(FAILOVER);
    act(&mut sim, BOB, "me.avatar.pos = [1000, 0, 0]; wait(2)");
    assert_eq!(ask(&mut sim, BOB, r#"find("buoy")"#), "nil");
    sim.restart(ANN, Some(&source));
    sim.run(3.0);
    assert_eq!(ask(&mut sim, BOB, "buoy.n"), "7");
}

#[test]
fn a_claim_moves_a_frame_and_a_release_gives_it_back() {
    let mut sim = trio(TILL);
    assert_eq!(ask(&mut sim, BOB, "claim(till)"), "true");
    act(&mut sim, BOB, "till.log = [1]");
    all_see(&mut sim, &format!("[till.log, {OWNER}]"), r#"[[1], "bob"]"#);
    act(&mut sim, BOB, "release(till)");
    all_see(&mut sim, &format!("[till.log, {OWNER}]"), r#"[[1], "ann"]"#);
}

#[test]
fn only_its_author_may_claim_what_is_not_movable() {
    let mut sim = trio(TILL);
    sim.enter(BOB, "claim(rock)");
    assert_told(&sim, BOB, "rock is not movable");
    assert_eq!(ask(&mut sim, ANN, "claim(rock)"), "true");
}

#[test]
fn a_claim_is_refused_while_another_holds_one() {
    let mut sim = trio(TILL);
    act(&mut sim, BOB, "claim(till)");
    assert_eq!([ask(&mut sim, CAT, "claim(till)"), ask(&mut sim, ANN, "claim(till)")], ["false"; 2]);
    act(&mut sim, BOB, "release(till)");
    assert_eq!(ask(&mut sim, CAT, "claim(till)"), "true");
}

#[test]
fn of_two_who_claim_at_once_one_holds_it() {
    for seed in 0..10 {
        let mut sim = seeded_trio(seed, TILL);
        sim.set_faults(Faults::ROUGH);
        sim[BOB].type_line("print(claim(till))");
        sim[CAT].type_line("print(claim(till))");
        sim.run(4.0);
        let [_, bob, cat] = printed(&sim);
        let winner = match (bob.as_str(), cat.as_str()) {
            ("true", "false") => r#""bob""#,
            ("false", "true") => r#""cat""#,
            answers => panic!("seed {seed}: {answers:?}"),
        };
        all_see(&mut sim, OWNER, winner);
    }
}

#[test]
fn a_claim_ends_when_its_holder_leaves() {
    let mut sim = trio(TILL);
    act(&mut sim, BOB, "claim(till); till.log = [1]");
    sim[BOB].crash();
    sim.run(FAILOVER + 1.0);
    assert_eq!(ask(&mut sim, CAT, &format!("[till.log, {OWNER}, claim(till)]")), r#"[[1], "ann", true]"#);
}

#[test]
fn no_send_is_lost_as_a_frame_changes_hands() {
    let mut sim = trio(TILL);
    sim.set_faults(Faults::ROUGH);
    sim[CAT].type_line("for i in 0..200 { . till <- add(i); wait(0.02) }");
    ask(&mut sim, BOB, "for i in 0..6 { claim(till); wait(0.3); release(till); wait(0.3) }");
    sim.run(4.0);
    all_see(&mut sim, "till.log == 0..200", "true");
}
