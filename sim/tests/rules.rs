//! Queries and rules over copies: each peer's rules follow what it holds, however that changes.

use orbi_sim::{Faults, Sim};

const ANN: usize = 0;
const BOB: usize = 1;

const FOLD: &str = r#"
    class Sheep {
      slot name
      slot hunger = 0
      private slot secret = 1
      method starve() { self.hunger += 3 }
      method join(flock) { relate(self, "member-of", flock) }
      method leave(flock) { unrelate(self, "member-of", flock) }
      method guess() { if owner-of(self) != me { self.hunger = 9 } }
      method follow() { return rule([[self, ".hunger", 3]], fn(m) { print("three") }) }
    }
    object herd : Thing { }
    object ada : Sheep { name = "ada" }
    fn secrets() { return len(query([["?s", ".secret", 1]])) }
"#;

const HUNGRY: &str = r#"[["?s", "member-of+", herd], ["?s", ".hunger", "?_h"], ["?_h", ">", 5]]"#;

fn pair(seed: u64) -> Sim {
    let mut sim = Sim::new(seed, Faults::NONE);
    sim.start("ann", Some(FOLD));
    sim.run(0.1);
    sim.start("bob", None);
    sim.run(0.3);
    sim
}

/// Enters a line that must succeed, and lets the news spread.
#[track_caller]
fn act(sim: &mut Sim, peer: usize, line: &str) -> String {
    let value = sim.enter(peer, line);
    sim.run(0.3);
    assert_eq!(sim[peer].record.errors.join("\n"), "", "{line}");
    value
}

fn announce(sim: &mut Sim, peer: usize, pattern: &str) {
    act(
        sim,
        peer,
        &format!(r#"rule({pattern}, fn(m) {{ print("+", m["s"]) }}, fn(m) {{ print("-", m["s"]) }})"#),
    );
}

fn printed(sim: &Sim, peer: usize) -> String {
    sim[peer].record.printed.join("|")
}

#[test]
fn a_visitors_rule_follows_the_owners_state() {
    let mut sim = pair(1);
    announce(&mut sim, BOB, HUNGRY);
    act(&mut sim, ANN, r#"ada.hunger = 6; relate(ada, "member-of", herd)"#);
    act(&mut sim, ANN, r#"relate(spawn Sheep(name = "lamb", hunger = 7), "member-of", ada)"#);
    let query = format!("query({HUNGRY})");
    assert_eq!(act(&mut sim, BOB, &query), r#"[["s": ada], ["s": <Sheep lamb>]]"#);
    assert_eq!(act(&mut sim, BOB, &query), act(&mut sim, ANN, &query));
    act(&mut sim, ANN, "ada.hunger = 0");
    act(&mut sim, ANN, "destroy(ada)");
    assert_eq!(printed(&sim, BOB), "+ ada|+ <Sheep lamb>|- ada|- <Sheep lamb>");
    assert_eq!(printed(&sim, ANN), "");
}

#[test]
fn a_prediction_fires_at_once_and_not_again_when_it_is_replayed() {
    let mut sim = pair(1);
    announce(&mut sim, BOB, HUNGRY);
    sim.set_link(BOB, ANN, Faults::CUT);
    act(&mut sim, BOB, ". ada <- join(herd); . ada <- starve(); . ada <- starve()");
    assert_eq!(printed(&sim, BOB), "+ ada");
    act(&mut sim, ANN, "ada.hunger = 1");
    sim.mend();
    sim.run(3.0);
    assert_eq!(act(&mut sim, ANN, "ada.hunger"), "7");
    assert_eq!(printed(&sim, BOB), "+ ada");
}

#[test]
fn a_wrong_prediction_stops_matching() {
    let mut sim = pair(1);
    announce(&mut sim, BOB, r#"[["?s", ".hunger", 9]]"#);
    sim.set_link(BOB, ANN, Faults::CUT);
    act(&mut sim, BOB, ". ada <- guess()");
    sim.mend();
    sim.run(3.0);
    assert_eq!(printed(&sim, BOB), "+ ada|- ada");
}

#[test]
fn a_prediction_makes_no_rule() {
    let mut sim = pair(1);
    act(&mut sim, BOB, ". ada <- follow(); . ada <- starve()");
    assert_eq!([printed(&sim, ANN), printed(&sim, BOB)], ["three", ""]);
}

#[test]
fn copies_that_come_and_go_start_and_stop_matching() {
    let mut sim = pair(1);
    act(&mut sim, ANN, "var avatars = 0");
    act(&mut sim, ANN, r#"rule([["?a", "is-a", Avatar]], fn(m) { avatars += 1 }, fn(m) { avatars -= 1 })"#);
    let cat = sim.start("cat", None);
    sim.run(0.5);
    assert_eq!(act(&mut sim, ANN, "avatars"), "3");
    sim[cat].quit();
    sim.run(1.0);
    assert_eq!(act(&mut sim, ANN, "avatars"), "2");
}

#[test]
fn a_redefined_class_is_matched_anew() {
    let mut sim = pair(1);
    act(&mut sim, BOB, "class Goat { slot horns = 1 }");
    act(&mut sim, BOB, "object gus : Goat { }");
    announce(&mut sim, ANN, r#"[["?s", ".horns", 2]]"#);
    act(&mut sim, BOB, "class Goat { slot horns = 2 }");
    act(&mut sim, BOB, "class Goat { slot beard = true }");
    assert_eq!(printed(&sim, ANN), "+ gus|- gus");
}

#[test]
fn a_private_slot_matches_for_its_own_kingdom_only() {
    let mut sim = pair(1);
    announce(&mut sim, BOB, r#"[["?s", ".secret", "?_"]]"#);
    assert_eq!(act(&mut sim, BOB, r#"query([["?s", ".secret", 1]])"#), "[]");
    assert_eq!(act(&mut sim, BOB, "secrets()"), "1");
    assert_eq!(printed(&sim, BOB), "");
}

#[test]
fn rules_that_feed_each_other_leave_the_prompt_free() {
    let mut sim = pair(1);
    act(&mut sim, ANN, r#"let feed = rule([[ada, ".hunger", "?h"]], fn(m) { ada.hunger += 1 })"#);
    assert_eq!(act(&mut sim, ANN, "ada.hunger > 100 and end-rule(feed)"), "true");
    assert_eq!(act(&mut sim, BOB, "ada.hunger"), act(&mut sim, ANN, "ada.hunger"));
}

#[test]
fn firings_add_up_to_the_owners_query_on_a_bad_network() {
    let mut has_matched = false;
    for seed in 0..4 {
        let (mut sim, mut chance) = (pair(seed), fastrand::Rng::with_seed(seed));
        act(&mut sim, ANN, "for i in 0..4 { spawn Sheep(name = str(i)) }");
        for peer in [ANN, BOB] {
            act(&mut sim, peer, "var kept = [:]");
            let bodies = r#"fn(m) { assert(kept[m["s"]] == nil); kept[m["s"]] = true },
                            fn(m) { assert(kept <- remove(m["s"])) }"#;
            act(&mut sim, peer, &format!("rule({HUNGRY}, {})", bodies.replace('\n', "")));
        }
        sim.set_faults(Faults::ROUGH);
        for _ in 0..80 {
            let [one, other] = [(); 2].map(|()| format!("instances(Sheep)[{}]", chance.usize(..5)));
            let flock = if chance.bool() { "herd" } else { &other };
            let (peer, line) = match chance.u8(..6) {
                0 => (ANN, format!("{one}.hunger = 0")),
                1 => (BOB, format!(". {one} <- guess()")),
                2 => (BOB, format!(". {one} <- starve()")),
                3 => (chance.usize(..2), format!(". {one} <- leave({flock})")),
                _ => (chance.usize(..2), format!(". {one} <- join({flock})")),
            };
            sim.enter(peer, &line);
            sim.run(chance.f64() / 20.0);
        }
        sim.set_faults(Faults::NONE);
        sim.run(5.0);
        let expected = act(&mut sim, ANN, &format!("query({HUNGRY})"));
        has_matched |= expected != "[]";
        for peer in [ANN, BOB] {
            let kept =
                r#"var all = []; for s in instances(Sheep) { if kept[s] { all <- push(["s": s]) } }; all"#;
            assert_eq!(act(&mut sim, peer, kept), expected, "seed {seed}, peer {peer}");
        }
    }
    assert!(has_matched);
}
