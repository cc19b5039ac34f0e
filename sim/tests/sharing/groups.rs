//! Groups that scripts make: who hears a message, and with what quality.

use crate::*;

fn radio(name: &str, quality: &str, priority: &str) -> String {
    let handlers = "on beep(n) { print(n) }; on boop(n) { print(n) }; on haul(n, load) { print(n) }";
    format!("object {name} : Group {{ quality = {quality:?}; priority = {priority:?}; {handlers} }}\n")
}

/// Bob and Cat are members, and Ann, the author, is not.
fn tuned(quality: &str) -> Sim {
    let mut sim = trio(&radio("radio", quality, "normal"));
    act(&mut sim, BOB, "radio <- join()");
    act(&mut sim, CAT, "radio <- join()");
    sim
}

const MEMBERS: &str = "sort(map(radio <- members(), fn(it) { return it.name }))";

/// What Cat hears of the numbers up to 100, which Bob sends on a rough network.
fn heard(quality: &str) -> Vec<usize> {
    let mut sim = tuned(quality);
    sim.set_faults(Faults::ROUGH);
    ask(&mut sim, BOB, "for i in 0..100 { . radio <- beep(i); wait(0.01) }");
    sim.run(4.0);
    sim[CAT].record.printed.iter().map(|it| it.parse().unwrap()).collect()
}

#[test]
fn a_message_runs_on_each_member_and_on_nobody_else() {
    for quality in ["unreliable", "latest", "reliable", "ordered"] {
        let mut sim = tuned(quality);
        act(&mut sim, BOB, ". radio <- beep(1)");
        act(&mut sim, ANN, ". radio <- beep(2)");
        assert_eq!(printed(&sim), ["", "1|2", "1|2"], "{quality}");
    }
}

#[test]
fn all_know_the_members_as_they_join_and_leave() {
    let mut sim = tuned("ordered");
    act(&mut sim, BOB, "radio <- join()");
    all_see(&mut sim, MEMBERS, r#"["bob", "cat"]"#);
    act(&mut sim, BOB, "radio <- leave(); radio <- leave()");
    act(&mut sim, ANN, ". radio <- beep(1)");
    all_see(&mut sim, MEMBERS, r#"["cat"]"#);
    assert_eq!(printed(&sim), ["", "", "1"]);
}

#[test]
fn a_member_that_crashes_is_one_no_more() {
    let mut sim = tuned("ordered");
    sim.restart(CAT, None);
    sim.run(3.0);
    act(&mut sim, ANN, ". radio <- beep(1)");
    all_see(&mut sim, MEMBERS, r#"["bob"]"#);
    assert_eq!(printed(&sim), ["", "1", ""]);
}

#[test]
fn a_newcomer_learns_the_members_and_hears_nothing_old() {
    let mut sim = tuned("reliable");
    act(&mut sim, BOB, ". radio <- beep(1)");
    let dan = sim.start("dan", None);
    sim.run(1.0);
    act(&mut sim, dan, "radio <- join()");
    act(&mut sim, BOB, ". radio <- beep(2)");
    assert_eq!(ask(&mut sim, dan, MEMBERS), r#"["bob", "cat", "dan"]"#);
    assert_eq!(sim[dan].record.printed, ["2"]);
}

#[test]
fn a_group_works_on_after_its_author_has_gone() {
    let mut sim = tuned("ordered");
    sim[ANN].crash();
    act(&mut sim, BOB, ". radio <- beep(1)");
    sim.run(4.0);
    act(&mut sim, BOB, ". radio <- beep(2)");
    assert_eq!(sim[CAT].record.printed, ["1", "2"]);
}

#[test]
fn a_message_runs_privately_and_knows_its_sender() {
    let mut sim = trio("object radio : Group { slot n = 0; on beep { self.n += 1; print(sender.name) } }");
    act(&mut sim, CAT, "radio <- join()");
    act(&mut sim, BOB, ". radio <- beep()");
    assert_eq!(views(&mut sim, "radio.n"), ["0", "0", "1"]);
    assert_eq!(printed(&sim), ["", "", "bob"]);
}

#[test]
fn unreliable_messages_come_at_most_once() {
    let mut heard = heard("unreliable");
    heard.sort_unstable();
    assert!((50..100).contains(&heard.len()) && heard.is_sorted_by(|a, b| a < b), "{heard:?}");
}

#[test]
fn the_latest_message_arrives_and_none_comes_after_a_newer() {
    let heard = heard("latest");
    assert!(heard.len() < 100 && heard.is_sorted_by(|a, b| a < b) && heard.last() == Some(&99), "{heard:?}");
}

#[test]
fn latest_is_kept_for_each_sender_and_method() {
    let mut sim = tuned("latest");
    sim.set_faults(Faults::CUT);
    ask(&mut sim, ANN, ". radio <- beep(0); . radio <- boop(1); . radio <- beep(2)");
    act(&mut sim, BOB, ". radio <- beep(3)");
    sim.set_faults(Faults::NONE);
    sim.run(2.0);
    sim[CAT].record.printed.sort();
    assert_eq!(sim[CAT].record.printed, ["1", "2", "3"]);
}

#[test]
fn reliable_messages_all_come_once() {
    let mut heard = heard("reliable");
    heard.sort_unstable();
    assert_eq!(heard, Vec::from_iter(0..100));
}

#[test]
fn ordered_messages_all_come_in_order() {
    assert_eq!(heard("ordered"), Vec::from_iter(0..100));
}

#[test]
fn an_urgent_group_passes_a_bulk_one_with_the_same_members() {
    let mut sim = trio(&(radio("barge", "ordered", "bulk") + &radio("siren", "ordered", "urgent")));
    act(&mut sim, CAT, "barge <- join(); siren <- join()");
    sim.set_faults(Faults::slow(0.05));
    let line = r#"for i in 0..8 { . barge <- haul(i, repeat("x", 100_000)) }; . siren <- beep("help")"#;
    ask(&mut sim, BOB, line);
    assert!(sim.run_until(20.0, |sim| sim[CAT].record.printed.len() == 9));
    let printed = &sim[CAT].record.printed;
    assert!(printed.iter().position(|it| it == "help") < Some(4), "{printed:?}");
}

#[test]
fn an_unknown_quality_is_an_error_that_lists_the_known() {
    let mut sim = trio("");
    sim.enter(
        ANN,
        r#"object radio : Group { quality = "fast"; on beep { } }; radio <- join(); . radio <- beep()"#,
    );
    sim.run(0.3);
    assert_told(&sim, ANN, "ordered");
}
