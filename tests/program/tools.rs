//! `orbi new`, `check`, `fmt`, `test` and `completions`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::Value;

use crate::support::{World, finish};

/// Each finding's line, and its code or "error".
fn findings(source: &str) -> Vec<String> {
    let world = World::new();
    world.write("k.goal", source);
    let ended = finish(&mut world.orbi("check --json k.goal"));
    let report: Value = serde_json::from_str(&ended.out).unwrap();
    let findings = report["findings"].as_array().unwrap();
    assert_eq!(
        (ended.status, &*ended.err),
        (Some(findings.iter().any(|it| it["severity"] == "error").into()), "")
    );
    findings.iter().map(|it| format!("{} {}", it["line"], it["code"].as_str().unwrap_or("error"))).collect()
}

#[test]
fn a_new_kingdom_is_clean_and_passes_its_test() {
    let world = World::new();
    finish(world.orbi("new").arg("my café")).succeeded();
    for command in ["check", "fmt --check"] {
        let ended = finish(world.orbi(command).arg("my café")).succeeded();
        assert_eq!(ended.out + &ended.err, "");
    }
    assert!(finish(world.orbi("test").arg("my café")).succeeded().out.contains("1 passed, 0 failed"));
    world.write("my café/main.goal", "# mine");
    finish(world.orbi("new").arg("my café")).refused(1, &["my café", "main.goal already"]);
    assert_eq!(fs::read_to_string(world.path("my café/main.goal")).unwrap(), "# mine");
}

#[test]
fn check_gives_errors_of_every_kind_at_once() {
    let source = "let a = (1 +\n)\nprint(nowhere)\n\nspawn Thing(model = \"gone.glb\")\nfn f() { len() }";
    assert_eq!(findings(source), ["2 error", "3 error", "5 error", "6 error"]);
    // The missing file may declare `nowhere`.
    let source = source.replace("\n\n", "\nimport \"gone.goal\"\n");
    assert_eq!(findings(&source), ["2 error", "4 error", "5 error", "6 error"]);
}

#[test]
fn check_warns_of_each_trap_where_the_comment_says() {
    let source = r#"
        var speed = 1
        let fixed = 2
        fn pace() { return speed }                                   # replicated-var
        object board : Thing { slot n = 0; slot log = []; local slot seen = 0; method add() { board.n += 1 } }
        class Wheel : Thing { mode = "replicated" }
        class Cog : Wheel {
          every tick { self.rot.y += pace() * fixed }
          every 1 { board.pos.y = 1 }                                # dropped-write
          method init() { board.n = speed }
          @ on click { . self <- set-scale(self.scale + 1) }         # read-modify-write
        }
        object lever : Thing {
          slot on = false
          every 1 { board.n = speed }
          method pull() { board.log <- push(1) }                     # dropped-write
          method peek() { board.seen = 1; var v = [0, 0, 0]; v.x += 1; . board <- add() }
          method later() { task { board.n = 1 }; wait(1); board.n = 2 }
          method meant() { board.n = 1 }                             # allow(dropped-write)
          daemon on { board.n = 0 }                                  # dropped-write
          @ on hover { board.color = "red" }
        }
        fn score() { board.n = board.n + 1 }                         # read-modify-write
        fn nudge(it) { . it <- set-position(it.pos + [1, 0, 0]) }    # read-modify-write
        fn habit() { lever.pull() }                                  # dotted-send
        board.n = 1
        board.n += 1                                                 # repeated-write
        board.log <- push(1)                                         # repeated-write
    "#;
    let marked = source
        .lines()
        .zip(1..)
        .filter_map(|(line, number)| Some(format!("{number} {}", line.split_once("# ")?.1)));
    assert_eq!(findings(source), marked.filter(|it| !it.contains("allow")).collect::<Vec<_>>());
}

#[test]
fn check_knows_the_kingdoms_that_come_before() {
    let world = World::new();
    world.write("mint.goal", "class Coin : Thing { }\nspawn mint.Coin()");
    world.write("shop.goal", "spawn mint.Coin()");
    finish(&mut world.orbi("check mint.goal shop.goal")).succeeded();
    finish(&mut world.orbi("check shop.goal")).refused(1, &["unknown kingdom `mint`"]);
}

#[test]
fn decomposed_accents_run_as_composed_ones() {
    let world = World::new();
    world.write("tu\u{308}r.goal", "object cafe\u{301} { }");
    world.write("k.goal", "import \"tu\u{308}r.goal\"\nprint(find(\"cafe\u{301}\") == café, len(\"e\u{301}\"), len(\"e\\u{301}\"))");
    assert_eq!(finish(&mut world.orbi("exec k.goal")).succeeded().out, "true 1 2\n");
}

#[test]
fn the_habits_of_other_languages_get_goals_spelling() {
    let world = World::new();
    for (source, hint) in [
        ("// note", "`#`"),
        ("--print(2)", "`#`"),
        ("let a = 1 -- a", "`#`"),
        ("function f() { }", "`fn"),
        ("print(true && false)", "`and`"),
        ("if true { } elif false { }", "else if"),
        ("object a { method go() { } }\na.go()", "<- go()"),
        ("print(\"a\".upper())", "upper(value"),
        ("print(“a”)", "U+201C"),
        ("print(\"a”)", "U+201D"),
    ] {
        world.write("k.goal", source);
        finish(&mut world.orbi("exec k.goal")).refused(1, &[hint, "k.goal:"]);
    }
}

#[test]
fn the_worlds_have_no_finding_and_are_formatted() {
    let files = walkdir::WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/worlds")).into_iter();
    let files = files.map(|it| it.unwrap().into_path());
    let worlds: Vec<_> = files.filter(|it| it.extension().is_some_and(|it| it == "goal")).collect();
    for command in ["check", "fmt --check"] {
        let ended = finish(World::new().orbi(command).args(&worlds));
        assert_eq!((ended.status, ended.out + &ended.err), (Some(0), String::new()));
    }
}

#[test]
fn fmt_rewrites_what_parses_and_touches_nothing_else() {
    let world = World::new();
    let (untidy, tidy) =
        ("\u{feff}object a{\r\n\tslot n=1 #one\r\n}", "object a {\n  slot n = 1    #one\n}\n");
    for name in ["k/a.goal", "k/parts/b.goal", "k/.hidden/c.goal", "k/notes.txt", "linked.goal"] {
        world.write(name, untidy);
    }
    world.write("k/broken.goal", "let  = 1");
    fs::set_permissions(world.path("k/a.goal"), PermissionsExt::from_mode(0o640)).unwrap();
    symlink("linked.goal", world.path("link.goal")).unwrap();
    let read = |name| fs::read_to_string(world.path(name)).unwrap();

    let checked = finish(&mut world.orbi("fmt --check k"));
    assert_eq!(
        (checked.status, &*checked.out, &*read("k/a.goal")),
        (Some(1), "k/a.goal\nk/parts/b.goal\n", untidy)
    );
    finish(&mut world.orbi("fmt k link.goal")).refused(1, &["k/broken.goal:1"]);
    assert_eq!(["k/a.goal", "k/parts/b.goal", "linked.goal"].map(read), [tidy; 3]);
    assert_eq!(["k/.hidden/c.goal", "k/notes.txt", "k/broken.goal"].map(read), [untidy, untidy, "let  = 1"]);
    assert_eq!(fs::metadata(world.path("k/a.goal")).unwrap().permissions().mode() & 0o777, 0o640);
    assert!(world.path("link.goal").is_symlink());
}

#[test]
fn a_test_fails_for_each_reason_and_says_which() {
    let world = World::new();
    world.write("bell.goal", "object bell { slot n = 0; method ring() { self.n += 1; print(\"dong\") }; author method mute() { } }");
    let tests = r#"
        import "bell.goal"
        fn test-lag-delays() {
          let ann = add-visitor("ann")
          set-lag(1)
          as-peer(ann, fn() { . bell <- ring() })
          wait(0.8)
          assert-equal([bell.n, take-printed(ann)], [0, ["dong"]])
          wait(0.3)
          assert-equal(find("bell.bell").n, 1)
        }
        fn test-errors-can-be-expected() {
          let ann = add-visitor("ann")
          assert(contains(expect-error(fn() { as-peer(ann, fn() { bell.n = 5 }) }), "at ann"))
          crash(ann)
          eventually(fn() { return len(peers()) == 1 })
        }
        fn test-wrong-value() { . bell <- ring(); assert-equal(bell.n, 2) }
        fn test-error-at-a-visitor() { as-peer(add-visitor("ann"), fn() { task { [][1] } }) }
        fn test-total-loss() {
          let ann = add-visitor("ann")
          set-loss(1)
          . bell <- ring()
          wait(1)
          assert-equal(as-peer(ann, fn() { return bell.n }), 1)
        }
        fn test-endless() { while true { wait(1) } }
    "#;
    world.write("bell.test.goal", tests);
    let ended = finish(&mut world.orbi("test --timeout 30"));
    assert_eq!(ended.status, Some(1));
    for words in [
        "ok    bell.test.goal: test-lag-delays",
        "ok    bell.test.goal: test-errors-can-be-expected",
        "author: dong",
        "expected 2, but found 1",
        "bell.test.goal:18",
        "at ann: error: index 1",
        "expected 1, but found 0",
        "after 30 simulated seconds",
        "2 passed, 4 failed",
    ] {
        assert!(ended.out.contains(words), "no {words:?} in {}", ended.out);
    }
    finish(&mut world.orbi("test bell.goal --only lag")).succeeded();
    finish(&mut world.orbi("test --only nothing")).refused(1, &["no test"]);
}

#[test]
fn a_release_archive_runs_its_demo_anywhere_and_completes_commands() {
    let world = World::new();
    let mut release = std::process::Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/release"));
    // The unoptimised program is large.
    release.arg(crate::support::ORBI).env("CARGO_TARGET_DIR", world.path("out")).env("GZIP", "-1");
    let archive = finish(&mut release).succeeded().out;
    let script = r#"tar -xf "$0" --strip-components 1; source completions/orbi.bash
        COMP_WORDS=(orbi fm); COMP_CWORD=1; _orbi orbi fm orbi; echo "${COMPREPLY[@]}""#;
    let mut shell = std::process::Command::new("bash");
    assert_eq!(
        finish(shell.args(["-c", script, archive.trim()]).current_dir(world.path(""))).succeeded().out,
        "fmt\n"
    );
    let installed = World::with_copy_of(&world.path("orbi"));
    crate::support::Peer::start(&mut installed.headless("ann", "")).until_it_holds("anvil");
}
