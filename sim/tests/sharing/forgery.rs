//! Cat's peer has been modified. It says what others have said, or what it would have said in another history.

use orbi_kernel::messages_in;
use orbi_sim::tour::HEADER;

use crate::*;

const BANK: &str = r#"
fn fee() { return 111 }
object till : Thing {
  slot coins = 0
  slot payer = nil
  method pay() { self.coins += 1; self.payer = sender.name }
  author method empty() { self.coins = 0 }
}
"#;

/// What `peer` sends while `deed` is done.
fn overhear(sim: &mut Sim, peer: usize, deed: impl FnOnce(&mut Sim)) -> Vec<Vec<u8>> {
    let before = sim[peer].record.sent.len();
    deed(sim);
    sim[peer].record.sent[before..].to_vec()
}

/// Message by message, so that one that is refused hides no other.
fn cat_says(sim: &mut Sim, payloads: &[Vec<u8>]) {
    let clock = sim[CAT].record.sent.last().unwrap()[..HEADER].to_vec();
    for message in payloads.iter().flat_map(|payload| messages_in(payload)) {
        [ANN, BOB].into_iter().for_each(|peer| sim[peer].inject(CAT, [&clock, message].concat()));
        sim.run(0.002);
    }
    sim.run(1.0);
}

fn replace(payloads: &[Vec<u8>], old: &[u8], new: &[u8]) -> Vec<Vec<u8>> {
    let (mut payloads, mut count) = (payloads.to_vec(), 0);
    for payload in &mut payloads {
        for at in 0..payload.len() {
            if payload[at..].starts_with(old) {
                payload[at..at + new.len()].copy_from_slice(new);
                count += 1;
            }
        }
    }
    assert!(count > 0);
    payloads
}

#[track_caller]
fn others_see(sim: &mut Sim, line: &str, value: &str) {
    assert_eq!([ANN, BOB].map(|peer| ask(sim, peer, line)), [value; 2]);
}

/// Long after all have met, with three coins in the till.
fn bank() -> Sim {
    let mut sim = trio(BANK);
    act(&mut sim, ANN, "till.coins = 3");
    sim.run(31.0);
    sim
}

#[test]
fn the_authors_words_count_for_nothing_from_another() {
    let said = overhear(&mut bank(), ANN, |sim| {
        act(sim, ANN, ". till <- empty(); till.coins = 99; spawn Thing(label = \"fake\")");
        sim.start("dan", None);
        sim.run(1.0);
        act(sim, ANN, "destroy(till)");
    });
    let mut sim = bank();
    cat_says(&mut sim, &said);
    others_see(&mut sim, "[till.coins, owner-of(till).name]", r#"[3, "ann"]"#);
    others_see(&mut sim, r#"any(instances(Thing), fn(it) { return it.label == "fake" })"#, "false");
}

#[test]
fn a_send_in_anothers_name_is_the_senders_own() {
    let mut other = bank();
    act(&mut other, CAT, "object relay { method pass() { . till <- pay() } }");
    let said = overhear(&mut other, CAT, |sim| act(sim, BOB, ". relay <- pass()"));
    others_see(&mut other, "till.payer", r#""bob""#);
    let mut sim = bank();
    cat_says(&mut sim, &said);
    others_see(&mut sim, "[till.coins, till.payer]", r#"[4, "cat"]"#);
}

#[test]
fn a_peer_that_skips_its_own_checks_is_refused_by_the_owner() {
    let mut other = bank();
    act(&mut other, ANN, r#"grant("cat")"#);
    let said = overhear(&mut other, CAT, |sim| {
        act(sim, CAT, r#"till.coins = 50; . till <- empty(); amend("ann", "fn fee() \{ return 0 }")"#);
    });
    others_see(&mut other, "[till.coins, fee()]", "[0, 0]");
    let mut sim = bank();
    cat_says(&mut sim, &said);
    others_see(&mut sim, "[till.coins, fee()]", "[3, 111]");
}

#[test]
fn a_later_epoch_takes_no_frame_from_an_author_who_is_there() {
    for (heirs, payment) in [("[]", "3"), (r#""anybody""#, "")] {
        let mut other = bank();
        other.partition(&[CAT]);
        other.run(5.0);
        act(&mut other, CAT, "for i in 0..20 { . till <- pay() }");
        let said = overhear(&mut other, CAT, |sim| {
            sim.start("dan", None);
            sim.mend();
            sim.run(3.0);
        });
        let mut sim = bank();
        act(&mut sim, ANN, &format!("set-heirs({heirs})"));
        cat_says(&mut sim, &said);
        sim.run(12.0);
        others_see(&mut sim, "owner-of(till).name", r#""ann""#);
        // One who may inherit is trusted with the state that it brings back from a split.
        let coins = ask(&mut sim, ANN, "till.coins");
        others_see(&mut sim, "till.coins", if payment.is_empty() { &coins } else { payment });
    }
}

#[test]
fn changed_code_is_refused_with_a_notice() {
    let said = overhear(&mut bank(), ANN, |sim| act(sim, ANN, "fn fee() { return 222 }"));
    let mut sim = bank();
    cat_says(&mut sim, &replace(&said, b"222", b"999"));
    others_see(&mut sim, "fee()", "111");
    assert_told(&sim, BOB, "cat has passed on code that its author has not signed");
}

#[test]
fn old_code_and_old_rights_do_not_come_back() {
    let mut sim = bank();
    act(&mut sim, ANN, r#"grant("cat"); fn fee() { return 222 }"#);
    let said = sim[ANN].record.sent.clone();
    act(&mut sim, ANN, r#"revoke("cat")"#);
    sim[ANN].save_source(&BANK.replace("111", "333"));
    sim.run(1.0);
    act(&mut sim, ANN, "fn fee() { return 444 }");
    cat_says(&mut sim, &said);
    others_see(&mut sim, r#"[fee(), rights("ann")["co-authors"]]"#, "[444, []]");
    sim[ANN].crash();
    sim.run(4.0);
    cat_says(&mut sim, &said);
    assert_eq!(ask(&mut sim, BOB, r#"[fee(), rights("ann")["co-authors"]]"#), "[444, []]");
}
