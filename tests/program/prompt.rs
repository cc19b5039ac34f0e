//! The prompt, as a person uses it.

use std::fs::{self, File};

use rustix::process::Signal;

use crate::SMITHY;
use crate::pty::Terminal;
use crate::support::World;

const UP: &str = "\x1b[A";
const CTRL_C: &str = "\x03";
const CTRL_D: &str = "\x04";

fn smithy(world: &World) -> Terminal {
    world.write("smithy.goal", SMITHY);
    Terminal::start(&world.headless("ann", "run smithy.goal"))
}

#[test]
fn values_are_shown_and_names_last() {
    let world = World::new();
    let terminal = smithy(&world);
    terminal.enter("var n = 6");
    terminal.enter("n += 1");
    terminal.enter("print(nobody)");
    terminal.enter("n * 6");
    terminal.shows("42");
}

#[test]
fn history_outlives_the_peer() {
    let world = World::new();
    let mut terminal = smithy(&world);
    terminal.enter("100 + 23");
    terminal.begin(UP);
    terminal.edits("100 + 23");
    terminal.press(CTRL_C);
    terminal.begin(CTRL_D);
    assert_eq!(terminal.process.wait(), Some(0));

    let terminal = smithy(&world);
    terminal.begin(&format!("{UP}\r"));
    terminal.shows("123");
}

#[test]
fn tab_completes_names_slots_methods_and_commands() {
    let world = World::new();
    let terminal = smithy(&world);
    for (typed, completed) in [
        ("anv", "anvil"),
        ("print(anvil.mova", "print(anvil.movable"),
        (". anvil <- set-pos", ". anvil <- set-position"),
        (":pe", ":peers"),
        (":inspect tall", ":inspect tally"),
    ] {
        terminal.begin(&format!("{typed}\t"));
        terminal.edits(completed);
        terminal.press(CTRL_C);
    }
}

#[test]
fn an_open_block_takes_more_lines() {
    let world = World::new();
    let terminal = smithy(&world);
    terminal.begin("fn twice(n) {\r  return n * 2\r}\rtwice(21)\r");
    terminal.shows("42");
    terminal.begin(&format!("{UP}{UP}"));
    terminal.mentions("42\ngoal> fn twice(n) {\n  return n * 2\n}");
}

#[test]
fn output_goes_above_the_line_being_typed() {
    let world = World::new();
    let terminal = smithy(&world);
    let visitor = world.visitor("bob", "anvil");
    terminal.begin("1000 +");
    terminal.edits("1000 +");
    visitor.enter(". anvil <- set-position([1, 1, 1])");
    terminal.shows("anvil at [1, 1, 1]");
    terminal.edits("1000 +");
    terminal.press(" 234\r");
    terminal.shows("1234");
}

#[test]
fn the_prompt_works_under_a_flood() {
    let world = World::new();
    let terminal = smithy(&world);
    terminal.begin("task { while tally.count == 0 { print(\"flood\") } }\r");
    terminal.shows("flood");
    terminal.begin("tally.count = 7; print(\"dry\", tally.count");
    terminal.edits("tally.count = 7; print(\"dry\", tally.count");
    terminal.press(")\r");
    terminal.enter("tally.count * 6");
    terminal.shows("42");
}

#[test]
fn ctrl_c_stops_a_runaway_line_and_clears_a_typed_one() {
    let world = World::new();
    let terminal = smithy(&world);
    terminal.enter("print(\"spinning\"); while true { try { while true { } } catch e { } }");
    terminal.shows("spinning");
    terminal.press(CTRL_C);
    terminal.begin("tally.count = 9");
    terminal.edits("tally.count = 9");
    terminal.press(CTRL_C);
    terminal.enter("tally.count + 100");
    terminal.shows("100");
}

#[test]
fn the_terminal_is_restored_however_the_peer_ends() {
    let world = World::new();
    for signal in [Some(Signal::TERM), Some(Signal::INT), Some(Signal::HUP), None] {
        let arguments = if signal.is_some() { "join" } else { "join --for 4" };
        let mut terminal = Terminal::start(&world.headless("ann", arguments));
        terminal.begin("half a li");
        terminal.edits("half a li");
        assert!(!terminal.is_cooked());
        signal.inspect(|&signal| terminal.process.signal(signal));
        assert_eq!(terminal.process.wait(), Some(0));
        assert!(terminal.is_cooked(), "after {signal:?}");
        terminal
            .until("no prompt", |screen| !screen.bracketed_paste() && !screen.contents().contains("goal>"));
    }
}

#[test]
fn redirected_output_holds_only_what_is_printed() {
    let world = World::new();
    let log = File::create(world.path("log")).unwrap();
    let terminal = Terminal::start_with(&world.headless("ann", "join"), Some(log.into()));
    terminal.enter("print(\"for\", \"the log\")");
    terminal.enter("6 * 7");
    terminal.shows("42");
    assert_eq!(fs::read_to_string(world.path("log")).unwrap(), "for the log\n");
}

#[test]
fn a_dumb_terminal_gets_a_plain_prompt() {
    let world = World::new();
    let mut terminal = Terminal::start(world.headless("ann", "join").env("TERM", "dumb"));
    terminal.mentions("goal>");
    terminal.press("6 * 7\r");
    terminal.shows("42");
    terminal.press(CTRL_D);
    assert_eq!(terminal.process.wait(), Some(0));
}

#[test]
fn errors_have_colour_unless_it_is_refused() {
    let world = World::new();
    world.write("bad.goal", "print(nobody)");
    for (no_color, coloured) in [("", true), ("1", false)] {
        let terminal = Terminal::start(world.orbi("check bad.goal").env("NO_COLOR", no_color));
        terminal.mentions("print(nobody)");
        let first = terminal.screen().cell(0, 0).unwrap().fgcolor();
        assert_eq!(first != vt100::Color::Default, coloured);
    }
}
