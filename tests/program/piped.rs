//! The terminal, where standard input is a pipe.

use crate::SMITHY;
use crate::support::World;

#[test]
fn there_is_no_prompt_or_echo() {
    let world = World::new();
    let peer = world.newcomer("ann");
    assert_eq!(peer.output_of("let n = 6\nn * 707\nprint(n)"), ["6"]);
    peer.enter(":help");
    peer.says(":quit");
    let err = peer.err.since(0);
    assert!(!err.iter().any(|line| line == "4242" || line.contains("goal>")), "{err:?}");
}

#[test]
fn each_statement_ends_before_the_next() {
    let world = World::new();
    let peer = world.newcomer("ann");
    assert_eq!(peer.output_of("wait(0.2); print(1)\nprint(2)"), ["1", "2"]);
}

#[test]
fn statements_span_lines() {
    let world = World::new();
    let peer = world.newcomer("ann");
    let script = "\u{feff}fn twice(n) {\r\n  return n *\r\n    2\r\n}\r\n\
                  if twice(2) == 5 { print(\"odd\") }\nelse { print(\"even\") }\n\
                  try { throw 1 }\n# why\ncatch e { print(\"caught\", e) }";
    assert_eq!(peer.output_of(script), ["even", "caught 1"], "{}", peer.complaints());
    peer.enter("if true { print(\"alone\") }");
    peer.prints(0, "alone");
}

#[test]
fn a_bad_line_never_ends_the_peer() {
    let world = World::new();
    let peer = world.newcomer("ann");
    let endless = vec![b'x'; 2 << 20];
    for (line, complaint) in [
        (&b"let x = = 2"[..], "let x = = 2"),
        (b"print(nobody)", "nobody"),
        (b"print(\"open", "open"),
        (b"throw \"a fit\"", "a fit"),
        (b"print(\"caf\xe9\")", "not UTF-8"),
        (&endless, "longer than 1 MiB"),
        (b":peres", "did you mean :peers?"),
    ] {
        peer.feed(&[line, b"\n"].concat());
        assert_eq!(peer.output_of("print(1 + 1)"), ["2"]);
        peer.says(complaint);
    }
}

#[test]
fn an_unfinished_statement_shows_its_error_and_the_peer_goes_on() {
    let world = World::new();
    let mut peer = world.newcomer("ann");
    peer.feed(b"task { wait(0.5); print(\"idle\") }\nprint(12345,");
    peer.end_input();
    peer.says("print(12345,");
    peer.prints(0, "idle");
}

#[test]
fn a_script_cannot_steer_the_terminal() {
    let world = World::new();
    let peer = world.newcomer("ann");
    peer.enter("object sign : Thing { slot text = \"\x1b[2J\x07\" }");
    assert_eq!(peer.ask("sign.text"), r"\u{1b}[2J\u{7}", "{}", peer.complaints());
    peer.enter("throw sign.text ++ \"thrown\"");
    peer.says("thrown");
    assert!(!peer.complaints().contains(['\x1b', '\x07']), "{:?}", peer.complaints());
}

#[test]
fn commands_show_the_world_and_end_a_task() {
    let world = World::new();
    let author = world.author("ann", SMITHY);
    let visitor = world.visitor("bob", "anvil");
    let shown = |command| visitor.output_of(command).join("\n");
    for (command, word) in [(":peers", "ann"), (":inspect anvil", "movable"), (":help lerp", "lerp")] {
        assert!(shown(command).contains(word), "no {word} from {command}: {}", visitor.complaints());
    }
    drop(visitor);

    let numbers = || {
        let lines = author.output_of(":tasks");
        lines.iter().filter_map(|line| line.split_whitespace().next()?.parse().ok()).collect::<Vec<u64>>()
    };
    author.enter("task { while true { } }");
    // Of two listings, only the runaway is in both: each command is a task too.
    let earlier = numbers();
    let runaway = numbers().into_iter().find(|task| earlier.contains(task)).expect("no task was listed");
    author.enter(&format!(":kill {runaway}"));
    assert!(!numbers().contains(&runaway), "{}", author.complaints());
    let again = author.output_of(&format!(":kill {runaway}"));
    assert_eq!(again, [format!("there is no task {runaway}; :tasks lists them")]);

    author.enter("for i in 0..3 { task { wait(1000) } }");
    let earlier = numbers();
    assert!(earlier.len() >= 3, "{earlier:?}");
    author.output_of(":kill all");
    assert!(!numbers().iter().any(|task| earlier.contains(task)), "{}", author.complaints());
}
