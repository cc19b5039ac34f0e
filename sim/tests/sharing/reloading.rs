//! The source says what exists, and the state says what happened.

use crate::*;

fn save(sim: &mut Sim, source: &str) {
    sim[ANN].save_source(source);
    sim.run(0.3);
}

#[track_caller]
fn assert_no_errors(sim: &Sim) {
    assert_eq!(ALL.map(|peer| sim[peer].record.errors.join("\n")), [""; 3]);
}

const BELL: &str =
    r#"object bell : Solid { slot rung = 0; slot tone = "low"; method ring() { self.rung += 1 } }"#;

#[test]
fn written_slots_stay_and_the_rest_follow_the_source() {
    let mut sim = trio(BELL);
    act(&mut sim, BOB, "let held = bell; . bell <- ring()");
    let edition = BELL.replace("low", "high").replace("= 0", "= 50; slot fresh = 7").replace("+= 1", "+= 10");
    save(&mut sim, &edition);
    all_see(&mut sim, "[bell.rung, bell.tone, bell.fresh]", r#"[1, "high", 7]"#);
    act(&mut sim, BOB, ". held <- ring()");
    all_see(&mut sim, "[bell.rung, len(instances(Solid))]", "[11, 1]");

    sim.restart(ANN, Some(&edition));
    sim.run(4.0);
    all_see(&mut sim, "[bell.rung, bell.tone]", r#"[11, "high"]"#);
    assert_no_errors(&sim);
}

#[test]
fn nothing_that_the_top_level_starts_is_doubled() {
    let source = r#"
        class Tree : Thing { method init() { attach(self, "box", "red", [0, 1, 0], 1) } }
        object count { slot by: map; slot poked = 0; method add(what) { self.by[what] = get(self.by, what, 0) + 1 } }
        object clock { method chime() { . count <- add("timer") }; method wind() { after 2.5 chime() } }
        class Ticker { every 1 { . count <- add("plain") } }
        object beat { every 1 { . count <- add("behaviour") } }
        for x in 0..3 { spawn Tree(pos = [x, 0, 0]) }
        new Ticker()
        clock <- wind()
        task { while true { wait(1); . count <- add("task") } }
        watch(count, "poked", fn(old, now) { . count <- add("watch") })
    "#;
    let mut sim = trio(source);
    for edition in 0..5 {
        save(&mut sim, &format!("{source}# {edition}"));
    }
    act(&mut sim, ANN, "count.by = [:]; count.poked += 1; wait(2.75); print(sort(entries(count.by)))");
    let counts = r#"[["behaviour", 3], ["plain", 3], ["task", 3], ["timer", 1], ["watch", 1]]"#;
    assert_eq!(printed(&sim)[ANN], counts);
    all_see(&mut sim, "[len(instances(Tree)), len(instances(Thing)) - len(instances(Avatar))]", "[3, 6]");
    assert_no_errors(&sim);
}

#[test]
fn a_spawn_is_known_by_the_name_that_it_is_given() {
    let coins = |names: &[&str]| {
        let spawns: String = names.iter().map(|name| format!("let {name} = spawn Coin()\n")).collect();
        format!("class Coin : Thing {{ slot n = 0 }}\n{spawns}")
    };
    let mut sim = trio(&coins(&["a", "b"]));
    act(&mut sim, ANN, "a.n = 1; b.n = 2");
    save(&mut sim, &coins(&["c", "d", "b"]));
    all_see(&mut sim, "[b.n, c.n, d.n, len(instances(Coin))]", "[2, 0, 0, 3]");
}

#[test]
fn frames_come_and_go_with_the_source() {
    let herd =
        |count| format!("class Sheep : Thing {{ slot wool = 0 }}\nfor i in 0..{count} {{ spawn Sheep() }}\n");
    let mut sim = trio(&(herd(3) + BELL));
    act(&mut sim, ANN, "instances(Sheep)[0].wool = 5; spawn Sheep(wool = 9); destroy(bell)");
    save(&mut sim, &(herd(2) + BELL));
    all_see(&mut sim, "[map(instances(Sheep), fn(it) { return it.wool }), alive(bell)]", "[[5, 0, 9], true]");
    save(&mut sim, &herd(2));
    all_see(&mut sim, r#"[find("bell"), instances(Solid)]"#, "[nil, []]");
    assert!(ALL.iter().all(|&peer| sim[peer].record.shown("bell").is_none()));

    save(&mut sim, BELL);
    all_see(&mut sim, "len(instances(Thing)) - len(instances(Avatar))", "1");
    save(&mut sim, &herd(1));
    all_see(&mut sim, "sort(map(instances(Sheep), fn(it) { return it.wool }))", "[0, 9]");
    assert_no_errors(&sim);
}

#[test]
fn a_file_with_an_error_changes_nothing_and_says_why() {
    let mut sim = trio(BELL);
    for (wrong, why) in [
        ("object {", "main.goal:2"),
        ("print(nowhere)", "`nowhere`"),
        ("class A : A { }", "inherits from itself"),
    ] {
        save(&mut sim, &format!("{}\n{wrong}", BELL.replace("+= 1", "+= 100")));
        assert_told(&sim, ANN, why);
        act(&mut sim, BOB, ". bell <- ring()");
    }
    assert_told(&sim, ANN, "runs as it was");
    all_see(&mut sim, "bell.rung", "3");
    assert_eq!(sim[BOB].record.errors, [""; 0]);
}

#[test]
fn a_value_that_no_longer_fits_is_kept_aside_until_it_does() {
    let mut sim = trio(BELL);
    act(&mut sim, BOB, ". bell <- ring()");
    save(&mut sim, &BELL.replace("rung = 0", r#"rung: string = "never""#));
    all_see(&mut sim, "bell.rung", r#""never""#);
    assert_told(&sim, ANN, "rung");
    save(&mut sim, BELL);
    all_see(&mut sim, "bell.rung", "1");
}

#[test]
fn what_was_typed_and_a_visitors_variation_stay() {
    let mut sim = trio(BELL);
    act(&mut sim, ANN, "object gong : Solid { method hit() { . bell <- ring() } }");
    act(&mut sim, BOB, "object echo { method hit() { . bell <- ring() } }; @ bell <- set-scale(3)");
    save(&mut sim, &BELL.replace("+= 1", "+= 2"));
    act(&mut sim, CAT, ". gong <- hit(); . echo <- hit()");
    assert_eq!(views(&mut sim, "[bell.rung, bell.scale]"), ["[4, 1]", "[4, 3]", "[4, 1]"]);
}

#[test]
fn a_claimed_frame_and_a_newcomer_get_the_new_edition() {
    let source = BELL.replace("slot rung", "movable = true; slot rung");
    let mut sim = trio(&source);
    act(&mut sim, BOB, "claim(bell); . bell <- ring()");
    save(&mut sim, &source.replace("low", "high").replace("+= 1", "+= 10"));
    let dan = sim.start("dan", None);
    act(&mut sim, dan, ". bell <- ring()");
    all_see(&mut sim, "[bell.rung, bell.tone, owner-of(bell).name]", r#"[11, "high", "bob"]"#);
}

#[test]
fn editions_and_sends_that_cross_on_a_rough_network_all_count() {
    for seed in 0..8 {
        let mut sim = seeded_trio(seed, BELL);
        sim.set_faults(Faults::ROUGH);
        sim[BOB].type_line("for i in 0..40 { . bell <- ring(); wait(0.05) }");
        for edition in 0..10 {
            sim[ANN]
                .save_source(&BELL.replace("slot rung", &format!("slot s{edition} = {edition}; slot rung")));
            sim.run(0.17);
        }
        sim.run(8.0);
        all_see(&mut sim, "[bell.rung, bell.s9]", "[40, 9]");
        assert_no_errors(&sim);
    }
}

#[test]
fn an_edited_init_is_explained() {
    let source = "object bell { slot n = 0; method init() { self.n = 1 } }";
    let mut sim = trio(source);
    save(&mut sim, &source.replace('1', "2"));
    assert_told(&sim, ANN, "`init` has changed for bell");
    act(&mut sim, ANN, "destroy(bell); reload()");
    all_see(&mut sim, "bell.n", "2");
}

#[test]
fn every_world_is_the_same_after_a_reload() {
    for world in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../worlds")).unwrap() {
        let Some(path) =
            world.ok().map(|it| it.path()).filter(|it| it.extension().is_some_and(|it| it == "goal"))
        else {
            continue;
        };
        let source = std::fs::read_to_string(&path).unwrap();
        let mut sim = trio(&source);
        sim.run(1.0);
        let census = "[len(instances(Thing)), len(instances(Part)), len(symbols()), len(tasks())]";
        let before = views(&mut sim, census);
        save(&mut sim, &(source + "\n# edited"));
        assert_told(&sim, ANN, "reloaded ann");
        assert_eq!(views(&mut sim, census), before, "{}", path.display());
        assert_no_errors(&sim);
    }
}
