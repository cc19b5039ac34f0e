//! The commands, and each kind of bad input to them.

use std::net::UdpSocket;
use std::os::unix::fs::symlink;

use crate::support::{Peer, World, eventually, finish};

/// `run` has a lifetime, so that a kingdom that is wrongly accepted fails the test at once.
#[track_caller]
fn every_command_refuses(world: &World, path: &str, words: &[&str]) {
    finish(&mut world.orbi(&format!("exec {path}"))).refused(1, words);
    finish(&mut world.orbi(&format!("check {path}"))).refused(1, words);
    finish(&mut world.windowed("ann", &format!("run {path} --for 0"))).refused(1, words);
}

#[test]
fn help_names_the_commands_and_flags() {
    let help = finish(&mut World::new().orbi("--help")).succeeded().out;
    for word in ["run", "join", "exec", "check", "--world", "--headless", "--screenshot", "--lan"] {
        assert!(help.contains(word), "no {word} in: {help}");
    }
}

#[test]
fn no_command_runs_the_demo() {
    let world = World::new();
    let mut peer = Peer::start(&mut world.headless("ann", "--fresh --at -5,3"));
    assert_eq!(peer.ask("meadow.anvil.movable"), "true", "{}", peer.complaints());
    peer.quit();
}

#[test]
fn run_publishes_files_and_folders_under_their_names() {
    let world = World::new();
    world.write("forge.goal", "object anvil : Thing { slot mass = 50 }");
    world.write("farm/main.goal", "import \"pens/sheep.goal\"\nobject dolly : Sheep { }");
    world.write("farm/pens/sheep.goal", "class Sheep : Thing { slot legs = 4 }");
    let peer = Peer::start(&mut world.headless("ann", "run forge.goal farm/"));
    assert_eq!(peer.ask("[forge.anvil.mass, farm.dolly.legs]"), "[50, 4]", "{}", peer.complaints());
}

#[test]
fn exec_runs_in_virtual_time() {
    let world = World::new();
    world.write("nap.goal", "wait(600)\nprint(\"awake\")");
    let ended = finish(&mut world.orbi("exec nap.goal")).succeeded();
    assert_eq!((ended.out.as_str(), ended.err.as_str()), ("awake\n", ""));
    assert_eq!(finish(&mut world.orbi("exec nap.goal --ticks 60")).succeeded().out, "");
    assert!(!world.path("home").exists(), "exec stored something");
}

#[test]
fn exec_fails_when_a_task_does() {
    let world = World::new();
    world.write("bad.goal", "task { wait(1); print(\"on\") }\nthrow \"broken\"");
    let ended = finish(&mut world.orbi("exec bad.goal"));
    assert_eq!((ended.status, ended.out.as_str()), (Some(1), "on\n"));
    assert!(ended.err.contains("bad.goal:2") && ended.err.contains("broken"), "{}", ended.err);
}

#[test]
fn check_runs_nothing_and_reports_every_kingdom() {
    let world = World::new();
    world.write("good.goal", "print(\"ran\")");
    let ended = finish(&mut world.orbi("check good.goal")).succeeded();
    assert_eq!((ended.out.as_str(), ended.err.as_str()), ("", ""));

    world.write("bad.goal", "print(nobody)");
    let ended = finish(&mut world.orbi("check lost.goal good.goal bad.goal"));
    assert_eq!(ended.status, Some(1));
    assert!(ended.err.contains("lost.goal") && ended.err.contains("nobody"), "{}", ended.err);
}

#[test]
fn a_missing_file_is_named() {
    let world = World::new();
    every_command_refuses(&world, "lost.goal", &["lost.goal", "No such file"]);
    world.write("needy.goal", "import \"lost.goal\"");
    every_command_refuses(&world, "needy.goal", &["lost.goal", "No such file"]);
}

#[test]
fn a_folder_needs_a_main_file() {
    let world = World::new();
    world.write("farm/sheep.goal", "");
    every_command_refuses(&world, "farm", &["farm", "no main.goal"]);
}

#[test]
fn a_syntax_error_shows_its_line() {
    let world = World::new();
    world.write("typo.goal", "print(\"first\")\nlet x = = 2\n");
    every_command_refuses(&world, "typo.goal", &["typo.goal:2", "let x = = 2"]);
    assert!(!finish(&mut world.orbi("check typo.goal")).err.contains('\x1b'), "colour in a pipe");
}

#[test]
fn source_must_be_utf8() {
    let world = World::new();
    world.write("latin.goal", b"print(\"caf\xe9\")\n");
    every_command_refuses(&world, "latin.goal", &["latin.goal", "UTF-8"]);
}

#[test]
fn a_file_without_an_end_is_refused() {
    every_command_refuses(&World::new(), "/dev/zero", &["/dev/zero", "16 MiB"]);
}

#[test]
fn an_import_stays_in_its_kingdom() {
    let world = World::new();
    world.write("diary.goal", "print(\"private\")");
    let absolute = world.path("diary.goal").display().to_string();
    world.write("farm/main.goal", "");
    symlink("../diary.goal", world.path("farm/link.goal")).unwrap();
    symlink("..", world.path("farm/up")).unwrap();
    for path in ["../diary.goal", &absolute, "link.goal", "up/diary.goal"] {
        world.write("farm/main.goal", format!("import \"{path}\""));
        every_command_refuses(&world, "farm", &[path, "folder"]);
    }
}

#[test]
fn a_bad_flag_is_named() {
    let world = World::new();
    for (arguments, words) in [
        ("join --healdess", ["--healdess", "--headless"]),
        ("jion", ["jion", "join"]),
        ("lamp.goal", ["is not a command", "`orbi run lamp.goal`"]),
        ("--headless lamp.goal", ["is not a command", "`orbi run lamp.goal`"]),
        ("join --screenshot a.jpg", ["a.jpg", ".png"]),
        ("join --for soon", ["soon", "seconds"]),
        ("join --for -1", ["-1", "seconds"]),
        ("join --for NaN", ["NaN", "seconds"]),
        ("join --at 5", ["--at", "two numbers"]),
        ("join --at 1,inf", ["--at", "two numbers"]),
        ("join --world=", ["--world", "1 to"]),
        ("exec a.goal --ticks 1.5", ["1.5", "whole number"]),
        ("new", ["required", "NAME"]),
    ] {
        finish(&mut world.orbi(arguments)).refused(2, &words);
    }
}

#[test]
fn a_busy_port_is_named() {
    // A world's port may be any program's, so the test looks for a world whose port it can take.
    let (world, port, _taken) = eventually(|| {
        let world = World::new();
        let port = orbi_net::port_of(&world.name);
        let socket =
            UdpSocket::bind((orbi_net::group_of(&world.name), port)).map_err(|error| error.to_string())?;
        Ok((world, port, socket))
    });
    finish(&mut world.headless("ann", "join --for 0")).refused(1, &[&port.to_string(), "--world"]);
}

#[test]
fn a_data_folder_that_cannot_be_made_is_named() {
    let world = World::new();
    world.write("data", "a file");
    finish(&mut world.headless("ann", "join --for 0")).refused(1, &["data/ann", "--data"]);
}
