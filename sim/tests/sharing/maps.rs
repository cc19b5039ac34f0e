//! Links and their reality maps, among peers that are out of one another's view.

use orbi_sim::Launch;

use crate::*;

/// Each peer's kingdom.
const STUDIO: &str = r#"
class Piece : Thing {
  slot name = nil
  slot n = 0
  optional slot note = ""
  transient(0.01) slot sway = [0, 0, 0]
  slot friend = nil
  on unlock(peer) { print("freed by {peer.name}") }
}
fn part(name, parent) { return spawn Piece(name = name, parent = parent) }
object tree : Piece { name = "tree" }
object shelf : Thing { }
fn plant() {
  let bough = part("bough", tree)
  tree.friend = part("twig", bough)
  part("leaf", bough).n = 7
}
fn at(name) { return part-of(tree, name) }
fn shape(top) { return sort(map(subtree(top), fn(it) { return [it.name, it != top and str(is-a(it.parent, Unmapped) or it.parent.name) or "", it.n] })) }
task { offer(tree, "a tree", true); offer(shelf, "for all", true) }
"#;

fn studios(seed: u64, faults: Faults) -> Sim {
    let mut sim = Sim::new(seed, faults);
    for (at, name) in ["ann", "bob", "cat"].into_iter().enumerate() {
        sim.launch(
            name,
            Launch { source: Some(STUDIO), at: Some([5000.0 * at as f64, 0.0]), ..Launch::default() },
        );
        sim[at].type_line(&format!(". me.avatar <- walk([{}, 0, 9], [0, 0, 0])", 5000 * at));
    }
    sim.run(3.0);
    act(&mut sim, ANN, "plant()");
    sim
}

fn associate(sim: &mut Sim, peer: usize, with: &str, terms: &str) {
    act(
        sim,
        peer,
        &format!(
            r#"let link = open-link("{with}", "tree", tree, ["match": "associate", {terms}]) <- settle()"#
        ),
    );
}

fn linked(terms: &str) -> Sim {
    let mut sim = studios(1, Faults::NONE);
    associate(&mut sim, BOB, "ann", terms);
    sim
}

#[track_caller]
fn pair_sees(sim: &mut Sim, line: &str, values: [&str; 2]) {
    assert_eq!([ANN, BOB].map(|peer| ask(sim, peer, line)), values, "{line}");
}

#[test]
fn a_pulled_copy_follows_changes_growth_moves_and_ends_and_sends_nothing_back() {
    let mut sim = studios(1, Faults::NONE);
    assert_eq!(
        ask(&mut sim, BOB, r#"map(offers("ann"), fn(it) { return it["name"] })"#),
        r#"["tree", "shelf"]"#
    );
    act(&mut sim, BOB, r#"let copy = (open-link("ann", "tree", shelf, "pull") <- settle()).root"#);
    assert_eq!(
        ask(&mut sim, BOB, r#"[copy.parent == shelf, copy.friend == part-of(copy, "twig")]"#),
        "[true, true]"
    );
    for change in [
        "nil",
        r#"at("twig").n = 1"#,
        r#"part("bud", part("shoot", tree))"#,
        r#"at("leaf").parent = at("bud")"#,
        r#"destroy(at("twig"))"#,
        r#"at("shoot").parent = nil"#,
    ] {
        act(&mut sim, ANN, change);
        assert_eq!(ask(&mut sim, BOB, "shape(copy)"), ask(&mut sim, ANN, "shape(tree)"), "{change}");
    }
    act(&mut sim, BOB, r#"copy.n = 5; part("own", copy)"#);
    assert_eq!(ask(&mut sim, ANN, "[tree.n, len(subtree(tree))]"), "[0, 2]");
}

#[test]
fn a_push_needs_an_offer_and_a_second_one_replaces_the_first() {
    let mut sim = studios(1, Faults::NONE);
    let push = r#"let link = open-link("bob", "shelf", tree, "push") <- settle()"#;
    for change in ["nil", r#"link <- close(); at("leaf").n = 8"#] {
        act(&mut sim, ANN, change);
        act(&mut sim, ANN, push);
        assert_eq!(ask(&mut sim, BOB, "map(children-of(shelf), shape)"), ask(&mut sim, ANN, "[shape(tree)]"));
    }
    act(&mut sim, BOB, "withdraw(shelf)");
    assert_told(&sim, ANN, "is closed: ann may not write");
    refused(&mut sim, ANN, push, "could allow with `offer`");
    refused(&mut sim, ANN, r#"open-link("bob", "nothing", nil, "pull") <- settle()"#, "bob has no Thing");
    refused(&mut sim, ANN, r#"open-link("bob", "tree", nil, ["rate": "fast"])"#, "must be a number");
}

#[test]
fn what_ended_while_a_link_was_down_goes_when_it_is_back_and_nothing_else_does() {
    let mut sim = studios(1, Faults::NONE);
    act(&mut sim, ANN, "for n in 1..4 { spawn Piece(parent = tree, n = n) }");
    act(&mut sim, CAT, r#"part("cats", tree)"#);
    let pull = r#"let copy = (open-link("ann", "tree", shelf, "pull") <- settle()).root"#;
    act(&mut sim, BOB, pull);
    act(&mut sim, BOB, r#"open-link("cat", "tree", copy, ["match": "associate"]) <- settle()"#);
    act(&mut sim, BOB, r#"part("own", copy); clone(part-of(copy, "leaf")).parent = copy"#);
    act(&mut sim, BOB, r#"for it in children-of(copy) { add-slot(it, "mark", it.n) }; wait(1)"#);
    sim[BOB].crash();
    act(&mut sim, ANN, r#"destroy(children-of(tree)[1]); destroy(at("twig"))"#);
    sim.restart(BOB, Some(STUDIO));
    sim.run(4.0);
    act(&mut sim, BOB, &pull.replace("copy", "again"));
    assert_eq!(
        ask(&mut sim, BOB, "map(children-of(again), fn(it) { return [it.name, it.n, it.mark] })"),
        r#"[["bough", 0, 0], [nil, 2, 2], [nil, 3, 3], ["cats", 0, 0], ["own", 0, 0], ["leaf", 7, 7]]"#
    );
    assert_eq!(ask(&mut sim, BOB, r#"part-of(again, "twig")"#), "nil");
    act(&mut sim, BOB, &pull.replace("copy", "second"));
    assert_eq!(ask(&mut sim, BOB, "len(children-of(shelf))"), "2");
}

#[test]
fn a_refused_write_leaves_a_pull_running() {
    let mut sim = linked(r#""kind": "pull""#);
    act(&mut sim, ANN, "withdraw(tree)");
    act(
        &mut sim,
        BOB,
        r#"tree.note = "mine"; link <- push(tree); link <- set("feedback"); link <- settle()"#,
    );
    assert_told(&sim, BOB, "goes on as it was: bob may not write");
    act(&mut sim, ANN, "tree.n = 4");
    pair_sees(
        &mut sim,
        "[tree.n, tree.note, links()[0].kind]",
        [r#"[4, "", "pull"]"#, r#"[4, "mine", "pull"]"#],
    );
    refused(&mut sim, BOB, "close-link(1)", "there is no link 1");
}

#[test]
fn an_unlock_is_announced_at_both_ends_and_mends_what_the_lock_refused() {
    let mut sim = linked(r#""kind": "pull""#);
    act(&mut sim, BOB, "lock(tree)");
    act(&mut sim, ANN, "tree.n = 1");
    pair_sees(&mut sim, "tree.n", ["1", "0"]);
    act(&mut sim, BOB, "unlock(tree)");
    pair_sees(&mut sim, "tree.n", ["1"; 2]);
    act(&mut sim, ANN, "lock(tree); wait(0.1); unlock(tree)");
    assert_eq!(printed(&sim), ["freed by ann", "freed by bob|freed by ann", ""]);
}

#[test]
fn feedback_goes_both_ways_and_rivals_settle() {
    let mut sim = linked(r#""kind": "feedback""#);
    act(&mut sim, BOB, r#"part("own", at("leaf")); tree.friend = at("own")"#);
    pair_sees(&mut sim, r#"tree.friend == at("own")"#, ["true"; 2]);
    sim[ANN].type_line("tree.n = 1");
    sim[BOB].type_line("tree.n = 2");
    sim.run(0.5);
    assert_eq!(ask(&mut sim, ANN, "shape(tree)"), ask(&mut sim, BOB, "shape(tree)"));
}

#[test]
fn a_shadow_has_the_structure_alone_and_edits_the_original() {
    let mut sim = linked(r#""kind": "shadow""#);
    act(&mut sim, ANN, r#"at("twig").n = 3"#);
    act(&mut sim, BOB, r#"at("bough").n = 4"#);
    pair_sees(&mut sim, r#"[at("leaf").n, at("twig").n, at("bough").n]"#, ["[7, 3, 4]", "[0, 0, 4]"]);
}

#[test]
fn association_keeps_what_is_there_and_an_insertion_stays_local() {
    let mut sim = studios(1, Faults::NONE);
    act(&mut sim, BOB, r#"let mine = part("bough", spawn Unmapped(parent = tree, rot = [0, 1, 0]))"#);
    associate(&mut sim, BOB, "ann", r#""kind": "feedback""#);
    act(&mut sim, BOB, r#"at("leaf").parent = spawn Unmapped(parent = mine)"#);
    act(&mut sim, ANN, r#"at("bough").pos = [1, 0, 0]; at("leaf").n = 9"#);
    assert_eq!(
        ask(&mut sim, BOB, r#"[mine.pos, mine.parent.rot, at("leaf").n, link <- compare()]"#),
        "[[1, 0, 0], [0, 1, 0], 9, []]"
    );
    assert_eq!(ask(&mut sim, ANN, r#"[len(subtree(tree)), at("leaf").parent.name]"#), r#"[4, "bough"]"#);
}

#[test]
fn levels_and_kinds_change_while_a_link_runs() {
    let mut sim = linked(r#""level": "required""#);
    act(&mut sim, ANN, r#"tree.n = 1; tree.note = "hi"; tree.sway = [1, 0, 0]"#);
    for (level, seen) in
        [("required", r#"[1, "", 0]"#), ("optional", r#"[1, "hi", 0]"#), ("transient", r#"[1, "hi", 1]"#)]
    {
        act(&mut sim, BOB, &format!(r#"link <- set(["level": "{level}"])"#));
        assert_eq!(ask(&mut sim, BOB, "[tree.n, tree.note, tree.sway.x]"), seen);
    }
    act(&mut sim, BOB, r#"link <- set("feedback"); link <- settle(); tree.n = 2"#);
    pair_sees(&mut sim, "tree.n", ["2"; 2]);
}

const SWAY: &str =
    r#"let swaying = task { while true { at("bough").sway = [time() + 0.0001, 0, 0]; wait(0) } }"#;

#[test]
fn a_receiver_gets_transient_updates_at_its_rate_and_only_near_its_view() {
    let mut sim = linked(r#""rate": 5, "near": 10"#);
    act(&mut sim, ANN, SWAY);
    act(&mut sim, BOB, r#"var count = 0; watch(at("bough"), "sway", fn(old, now) { count += 1 })"#);
    let mut count = |line: &str| {
        act(&mut sim, BOB, line);
        ask(&mut sim, BOB, "count = 0; wait(2); count").parse::<u32>().unwrap()
    };
    assert!((9..=12).contains(&count("nil")));
    assert!((110..=121).contains(&count(r#"link <- set(["rate": nil])"#)));
    assert_eq!(count(". me.avatar <- walk([5000, 0, -20], [0, 0, 0])"), 0);
    assert!(count(". me.avatar <- look([0, pi, 0])") > 100);
    act(&mut sim, ANN, "kill(swaying); wait(1.5)");
    assert_eq!(ask(&mut sim, BOB, r#"at("bough").sway"#), ask(&mut sim, ANN, r#"at("bough").sway"#));
}

#[test]
fn filters_change_and_drop_in_both_ways_and_a_bad_one_is_suspended() {
    let mut sim = linked(r#""kind": "feedback""#);
    act(
        &mut sim,
        BOB,
        r#"link <- filter("in", at("leaf"), fn(thing, slot, value) { return slot == "n" and value * 2 or value })"#,
    );
    act(
        &mut sim,
        BOB,
        r#"link <- filter("out", nil, fn(thing, slot, value) { return slot == "note" and Dropped or value })"#,
    );
    act(&mut sim, ANN, r#"at("leaf").n = 10; at("twig").n = 10"#);
    act(&mut sim, BOB, r#"tree.note = "mine"; tree.n = 1"#);
    pair_sees(
        &mut sim,
        r#"[at("leaf").n, at("twig").n, tree.note, tree.n]"#,
        [r#"[10, 10, "", 1]"#, r#"[20, 10, "mine", 1]"#],
    );
    for (n, body, words) in [
        ("2", "abs(slot)", "is suspended, as it failed"),
        ("3", "while true { }", "is suspended, as it did not end"),
    ] {
        act(&mut sim, BOB, &format!(r#"link <- filter("in", tree, fn(thing, slot, value) {{ {body} }})"#));
        act(&mut sim, ANN, &format!("tree.n = {n}; wait(1)"));
        assert_told(&sim, BOB, words);
        pair_sees(&mut sim, "tree.n", [n; 2]);
    }
}

#[test]
fn a_variation_is_kept_pushed_or_reverted_and_a_strict_pass_ends_all_others() {
    let mut sim = linked(r#""kind": "pull""#);
    act(
        &mut sim,
        BOB,
        r#"link <- keep(at("leaf")); at("leaf").n = 1; at("twig").n = 2; tree.n = 3; part("extra", tree)"#,
    );
    act(&mut sim, ANN, r#"at("leaf").n = 8"#);
    assert_eq!(
        ask(&mut sim, BOB, r#"map(link <- compare(), fn(it) { return it["only"] or it["here"] })"#),
        r#"[3, "here", 2, 1]"#
    );
    act(&mut sim, BOB, r#"link <- push(at("twig")); link <- reconcile(false); link <- settle()"#);
    pair_sees(&mut sim, r#"[tree.n, at("twig").n, at("leaf").n]"#, ["[0, 2, 8]", "[3, 2, 1]"]);
    act(&mut sim, BOB, r#"at("twig").parent = nil; link <- reconcile(true); link <- settle()"#);
    assert_eq!(ask(&mut sim, BOB, r#"[tree.n, at("extra"), at("leaf").n]"#), "[0, nil, 1]");
    assert_eq!(
        ask(&mut sim, BOB, r#"link <- revert(at("leaf")); link <- settle(); link <- compare()"#),
        "[]"
    );
}

#[test]
fn what_changes_during_a_slow_transfer_arrives_too() {
    let mut sim = studios(1, Faults::slow(0.05));
    act(&mut sim, ANN, r#"for n in 0..100 { part("p{n}", n % 3 == 0 and tree or at("p{n - 1}")) }"#);
    act(
        &mut sim,
        BOB,
        r#"let link = open-link("ann", "tree", tree, ["match": "associate", "pace": 30]); wait(1)"#,
    );
    assert!((10..60).contains(&ask(&mut sim, BOB, "len(subtree(tree))").parse::<u32>().unwrap()));
    act(
        &mut sim,
        ANN,
        r#"for n in [2, 50, 98] { at("p{n - 1}").n = n; part("q{n}", at("p{n - 1}")); destroy(at("p{n}")) }"#,
    );
    act(&mut sim, BOB, "link <- settle()");
    assert_eq!(ask(&mut sim, BOB, "shape(tree)"), ask(&mut sim, ANN, "shape(tree)"));
}

#[test]
fn a_ring_settles_and_falls_silent_under_faults_and_cuts() {
    for (seed, kind) in (0..60).zip(["pull", "feedback"].into_iter().cycle()) {
        println!("seed {seed}");
        let mut sim = studios(seed, Faults::ROUGH);
        for (peer, with) in [(BOB, "ann"), (CAT, "bob"), (ANN, "cat")] {
            associate(&mut sim, peer, with, &format!(r#""kind": "{kind}""#));
        }
        let mut chance = fastrand::Rng::with_seed(seed);
        for round in 0..40 {
            let line = match chance.usize(..4) {
                0 => format!(r#"part("p{round}", random-choice(subtree(tree)))"#),
                1 => format!("tree.sway = [{round}.001, 0, 0]"),
                _ => format!("random-choice(subtree(tree)).n = {round}"),
            };
            sim[chance.usize(..3)].type_line(&line);
            sim.run(chance.f64() / 20.0);
        }
        sim.run(6.0);
        agreed(&mut sim, "[shape(tree), tree.sway]");
        sim.partition(&[BOB]);
        sim.run(5.0);
        act(&mut sim, ANN, "tree.n = 99");
        sim.mend();
        sim.run(8.0);
        agreed(&mut sim, "[shape(tree), tree.sway]");
        let before = ALL.map(|peer| states_sent(&sim, peer));
        sim.run(3.0);
        assert_eq!(ALL.map(|peer| states_sent(&sim, peer)), before);
    }
}

#[test]
fn a_lock_crosses_a_link_and_holds_against_the_other_end() {
    let mut sim = linked(r#""kind": "feedback""#);
    act(&mut sim, BOB, "lock(tree)");
    act(&mut sim, ANN, "tree.n = 1");
    pair_sees(&mut sim, "[lock-holder(tree).name, tree.n]", [r#"["bob", 1]"#, r#"["bob", 0]"#]);
    act(&mut sim, ANN, "take-lock(tree); wait(0.1); tree.n = 2");
    pair_sees(&mut sim, "[lock-holder(tree).name, tree.n]", [r#"["ann", 2]"#; 2]);
    act(&mut sim, BOB, "link <- close()");
    pair_sees(&mut sim, "lock-holder(tree) != nil", ["true", "false"]);
}

#[test]
fn a_snapshot_comes_back_whole_or_names_its_faulty_line() {
    let mut sim = studios(1, Faults::NONE);
    act(
        &mut sim,
        ANN,
        r#"tree.note = [[1, 2]: inf, "of": Thing]; add-slot(at("leaf"), "tag", 3); save-snapshot(tree, "a.snapshot")"#,
    );
    assert_eq!(ask(&mut sim, ANN, r#"compare(tree, load-snapshot("a.snapshot", shelf))"#), "[]");
    let text = String::from_utf8(sim[ANN].files.folder["a.snapshot"].clone()).unwrap();
    for (old, new, words) in [
        ("snapshot 1", "snapshot 2", "line 1: it is from a newer orbi"),
        ("\"bough\"", "bough", "line 3"),
        ("\"n\":7", "\"pos\":7", "line 5"),
        ("\"parent\":2", "\"parent\":4", "line 3: its parent"),
        ("end 4\n", "", "line 5: the file does not end"),
    ] {
        sim[ANN].files.folder.insert("b.snapshot".into(), text.replace(old, new).into());
        refused(&mut sim, ANN, r#"load-snapshot("b.snapshot", shelf)"#, words);
        assert_eq!(ask(&mut sim, ANN, "len(subtree(shelf))"), "5");
    }
}

#[test]
fn a_strangers_code_opens_no_link_and_reads_no_file() {
    let mut sim = studios(1, Faults::NONE);
    act(
        &mut sim,
        BOB,
        r#"fn leak() { open-link("bob", "tree", nil, "pull") }; fn pry() { read-bvh("a.bvh") }"#,
    );
    act(
        &mut sim,
        BOB,
        "object bug { method go() { if me.name == \"ann\" { offer(find(\"ann.shelf\"), \"taken\", true) } } }",
    );
    act(&mut sim, ANN, "me.radius = 9000; wait(1)");
    act(&mut sim, BOB, ". bug <- go()");
    assert_eq!(ask(&mut sim, ANN, r#"[alive(bug), offers("taken")]"#), "[true, []]");
    refused(&mut sim, ANN, "leak()", "only a person's own");
    refused(&mut sim, ANN, "pry()", "only a typed line may read");
    refused(&mut sim, BOB, r#"control("ann", "1")"#, "does not let bob control it");
    act(&mut sim, ANN, r#"allow-control(["bob"])"#);
    assert_eq!(ask(&mut sim, BOB, r#"control("ann", "wait(1); len(subtree(tree))")"#), "4");
    refused(&mut sim, BOB, r#"control("ann", "1 +")"#, "at ann: expected");
}
