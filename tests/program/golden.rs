//! Saves of format 1, as the program once wrote them. A change that fails here would break people's worlds.
//!
//! Until a format is released, `cargo test --test program golden -- --ignored` writes them anew.

use std::fs;
use std::path::{Path, PathBuf};

use crate::hosts::Host;
use crate::support::{Peer, World};

const ANNS: &str = include_str!("../golden/land_of_ann.goal");
const BOBS: &str = include_str!("../golden/land_of_bob.goal");

const PLUMS: &str = "map(instances(Plum), fn(it) { return it.n })";

/// Each of a peer's files, in the repository and in a world.
fn files(world: &World, name: &str) -> [(PathBuf, PathBuf); 2] {
    let golden = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden");
    [
        (golden.join(format!("{name}.db")), world.save_of(name)),
        (golden.join(format!("{name}.identity")), world.path(&format!("data/{name}/identity"))),
    ]
}

/// Signatures hold for one world's name, so all these tests use the same, each on a host of its own.
fn place() -> (World, Host) {
    let mut world = World::new();
    world.name = "golden".into();
    (world, Host::alone())
}

fn author((world, host): &(World, Host), name: &str, source: &str) -> Peer {
    world.write(&format!("land_of_{name}.goal"), source);
    let peer = host.peer(world, name, &format!("run land_of_{name}.goal"));
    peer.until("true", "true");
    peer
}

fn golden_place() -> (World, Host) {
    let place = place();
    let world = &place.0;
    for (golden, live) in [files(world, "ann"), files(world, "bob")].concat() {
        fs::create_dir_all(live.parent().unwrap()).unwrap();
        fs::copy(golden, live).unwrap();
    }
    place
}

#[track_caller]
fn act(peer: &Peer, line: &str) {
    peer.output_of(line);
    assert!(!peer.complaints().contains("error"), "{line}: {}", peer.complaints());
}

#[test]
#[ignore = "replaces the golden saves"]
fn write_the_saves() {
    let place @ (world, _) = &place();
    let earlier = ANNS.replace("x + n", "x * n").replace("size: number", "size");
    let mut ann = author(place, "ann", &earlier);
    act(&ann, r#"chest <- teach(3); chest.size = "huge""#);
    ann.quit();

    let mut ann = author(place, "ann", ANNS);
    let mut bob = author(place, "bob", BOBS);
    act(&bob, "spawn Plum(n = 1); spawn Plum(n = 2)");
    ann.until_it_holds("tree");
    ann.until("len(instances(Plum))", "2");
    bob.quit();
    ann.until("owner-of(tree).name", "ann");
    for line in [
        "for it in instances(Plum) { if it.n == 1 { tree <- pick(it) } }",
        "class Hut : Thing { slot n = 0; method twice() { return 2 * self.n } }",
        "let hut = spawn Hut(n = 21)",
        r#"let motto = ["keep": "all"]"#,
        "for n in [5] { chest.typed-rule = fn(x) { return x - n } }",
        "chest.library-rule = random-int",
        r#"chest.kinds = [nil, true, -1.5, "é", ["a": [1]], Hut, Thing, tree, sqrt]"#,
        r#"relate(chest, "guards", hut); add-slot(chest, "tag", 7); add-aspect(chest, "weight", ["mass": 3])"#,
        "chest.pos = [4, 0, 0]; wreck.pos = [1000, 0, 0]",
        r#"mill.mode = "replicated"; mill.turns = 1000; wait(1); chest <- arm()"#,
    ] {
        act(&ann, line);
    }
    ann.quit();
    assert_eq!(ann.out.count("rung late"), 0, "the timer has fired too soon: try again");
    for (golden, live) in [files(world, "ann"), files(world, "bob")].concat() {
        fs::write(golden, fs::read(live).unwrap()).unwrap();
    }
}

#[test]
fn a_save_of_format_1_is_whole() {
    let place = golden_place();
    let ann = author(&place, "ann", ANNS);
    for (question, answer) in [
        ("[hut <- twice(), motto]", r#"[42, ["keep": "all"]]"#),
        ("chest.kinds == [nil, true, -1.5, \"é\", [\"a\": [1]], Hut, Thing, tree, sqrt]", "true"),
        ("[apply(chest.old-rule, [10]), apply(chest.typed-rule, [10])]", "[30, 5]"),
        ("[chest.library-rule == random-int, apply(chest.library-rule, [0, 1]) < 2]", "[true, true]"),
        (r#"[related(chest, "guards") == [hut], get-slot(chest, "tag")]"#, "[true, 7]"),
        ("len(aspects-of(chest))", "1"),
        ("[chest.size, kept-aside(chest)]", r#"[1, ["size": "huge"]]"#),
        ("[chest.pos, wreck.pos]", "[[4, 0, 0], [1000, 0, 0]]"),
        ("[mill.mode, mill.turns > 1000]", r#"["replicated", true]"#),
        ("[owner-of(tree).name, tree.picked, season]", r#"["ann", 1, "autumn"]"#),
        (PLUMS, "[2]"),
    ] {
        assert_eq!(ann.ask(question), answer, "{question}: {}", ann.complaints());
    }
    ann.prints(0, "rung late");
    assert!(!ann.complaints().contains("error"), "{}", ann.complaints());
}

#[test]
fn saves_of_format_1_meet_and_their_graves_and_cells_hold() {
    let place = golden_place();
    let bob = author(&place, "bob", BOBS);
    assert_eq!(bob.ask(&format!("[tree.picked, sort({PLUMS})]")), "[0, [1, 2]]");
    let _ann = author(&place, "ann", ANNS);
    bob.until(&format!("[owner-of(tree).name, tree.picked, {PLUMS}]"), r#"["bob", 1, [2]]"#);

    bob.until_it_holds("chest");
    assert_eq!(bob.ask(r#"find("wreck")"#), "nil");
    bob.enter("me.radius = 1200");
    bob.until_it_holds("wreck");
}
