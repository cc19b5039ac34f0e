//! Bob's kingdom takes without end on Cat's peer, and Ann's goes on there.

use orbi_sim::Launch;

use crate::*;

const CLOCK: &str =
    r#"object clock : Thing { mode = "replicated"; slot ticks = 0; every 0.1 { self.ticks += 1 } }"#;
const MEMORY: usize = 16 << 20;

/// `deed` runs on Cat's peer.
fn visit(deed: &str) -> Sim {
    let source = format!(
        r#"class Mote {{ slot load = nil }}
        object pest : Thing {{
          local slot hoard = []
          slot pokes = 0
          method poke() {{ self.pokes += 1 }}
          slot acts = 0
          method act() {{ self.acts += 1 }}
          daemon acts {{ if me.name == "cat" {{ @ self <- misbehave() }} }}
          method misbehave() {{ {deed} }}
        }}"#
    );
    let mut sim = Sim::new(1, Faults::NONE);
    sim.start("ann", Some(CLOCK));
    sim.run(0.1);
    sim.start("bob", Some(&source));
    sim.launch("cat", Launch { memory: Some(MEMORY), ..Launch::default() });
    sim.run(0.5);
    sim.enter(BOB, ". pest <- act()");
    sim
}

#[track_caller]
fn assert_goes_on(sim: &mut Sim) {
    let ticks = |sim: &mut Sim| sim.enter_within(CAT, "clock.ticks", 0.05).unwrap().parse::<u32>().unwrap();
    let before = ticks(sim);
    sim.run(1.0);
    assert!((9..=11).contains(&(ticks(sim) - before)));
}

#[test]
fn a_loop_is_slowed_and_never_ended() {
    let mut sim = visit("var n = 0; while true { n += 1; if n % 1_000_000 == 0 { print(n) } }");
    sim.run(1.0);
    assert_goes_on(&mut sim);
    let before = sim[CAT].record.printed.len();
    sim.run(1.0);
    assert!(sim[CAT].record.printed.len() > before);
    assert_eq!(sim[CAT].record.errors, [""; 0]);
}

#[test]
fn a_thousand_loops_get_no_more_than_one() {
    let count = |loops: u32| {
        let mut sim = visit(&format!(
            "self.hoard = [0]; for i in 0..{loops} {{ task {{ while true {{ self.hoard[0] += 1 }} }} }}"
        ));
        sim.run(0.5);
        assert_goes_on(&mut sim);
        ask(&mut sim, CAT, "pest.hoard[0]").parse::<f64>().unwrap()
    };
    let (one, thousand) = (count(1), count(1000));
    assert!(one > 1e5 && thousand < 1.2 * one, "{one} {thousand}");
}

#[test]
fn each_other_excess_ends_the_task_with_a_notice_and_no_try_catches_it() {
    for (deed, words) in [
        (r#"var all = []; while true { all <- push(repeat("x", 10_000)) }"#, "16 MiB of memory"),
        (r#"var text = "x"; while true { text = text ++ text }"#, "16 MiB of memory"),
        ("var all = nil; while true { all = [all] }", "16 MiB of memory"),
        (r#"while true { print("spam") }"#, "print 10000 lines at once"),
        ("while true { task { wait(1000) } }", "bob's"),
    ] {
        let mut sim = visit(&format!("while true {{ try {{ {deed} }} catch error {{ }} }}"));
        assert!(sim.run_until(20.0, |sim| sim[CAT].record.was_told("so this task ends")), "{deed}");
        assert_told(&sim, CAT, words);
        assert!(sim[CAT].record.printed.len() < 11_000);
        assert_goes_on(&mut sim);
    }
}

#[test]
fn what_is_hoarded_task_by_task_stops_the_kingdom_at_that_peer_alone() {
    let mut sim = visit(r#"while true { task { self.hoard <- push(repeat("x", 1_000_000)) }; wait(0.01) }"#);
    for _ in 0..40 {
        sim.enter(BOB, ". pest <- act()");
        sim.run(0.1);
    }
    assert_told(&sim, CAT, "is stopped here: it holds more memory than it may");
    assert_goes_on(&mut sim);
    act(&mut sim, ANN, ". pest <- poke()");
    assert_eq!(views(&mut sim, r#"find("pest") != nil"#), ["true", "true", "false"]);
    act(&mut sim, CAT, r#"unmute("bob")"#);
    all_see(&mut sim, "pest.pokes", "1");
}

#[test]
fn a_function_spends_its_authors_budget_whoever_calls_it() {
    let mut sim = trio("fn hog() { var all = []; while true { all <- push(repeat(\"x\", 1_000_000)) } }");
    refused(&mut sim, BOB, "hog()", "may hold 256 MiB of memory here");
    assert_eq!(ask(&mut sim, BOB, r#"len(repeat("x", 1_000_000))"#), "1000000");
}

#[test]
fn sends_and_frames_are_capped() {
    let source = "class Mote { }
        object sink { method take() { } }
        fn flood() { while true { . sink <- take() } }
        fn breed() { while true { spawn Mote() } }";
    for (line, words) in [("flood()", "sends at once"), ("breed()", "so this task ends")] {
        let mut sim = Sim::lean(1, Faults::NONE, orbi_sim::Detail::Silent);
        sim.start("ann", Some(source));
        sim.launch("bob", Launch { memory: Some(MEMORY), ..Launch::default() });
        sim.run(0.5);
        refused(&mut sim, BOB, line, words);
        assert_eq!([ANN, BOB].map(|peer| sim.enter(peer, "1 + 1")), ["2"; 2]);
    }
}

#[test]
fn a_muted_kingdom_runs_nothing_here_and_stays_muted_after_a_restart() {
    let mut sim = visit(r#"while true { print("spam"); wait(0.1) }"#);
    act(&mut sim, CAT, r#"mute("bob.bob")"#);
    let before = sim[CAT].record.printed.len();
    act(&mut sim, BOB, ". pest <- act(); . pest <- poke()");
    assert_eq!(sim[CAT].record.printed.len(), before);
    sim.run(2.0);
    sim.restart(CAT, None);
    sim.run(1.0);
    assert_eq!(views(&mut sim, r#"find("pest") != nil"#), ["true", "true", "false"]);
    assert_goes_on(&mut sim);
    act(&mut sim, CAT, r#"unmute("bob.bob")"#);
    all_see(&mut sim, "pest.pokes", "1");
}

#[test]
fn a_muted_peer_is_neither_seen_nor_heard() {
    let mut sim = trio("");
    act(&mut sim, CAT, r#"mute("bob")"#);
    act(&mut sim, BOB, r#"say("boo"); notify(peers(), "boo")"#);
    assert_eq!(printed(&sim).map(|text| text.contains("boo")), [true, true, false]);
    assert_eq!(views(&mut sim, "len(instances(Avatar))"), ["3", "3", "2"]);
    assert_eq!(ask(&mut sim, CAT, "muted()"), r#"["bob"]"#);
    act(&mut sim, CAT, r#"unmute("bob")"#);
    all_see(&mut sim, "len(instances(Avatar))", "3");
}
