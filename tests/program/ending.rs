//! Every way that a peer ends.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rustix::io::ioctl_fionread;
use rustix::process::Signal;

use crate::SMITHY;
use crate::support::{Process, World, eventually, finish};

const FLOOD: &str = "while true { print(\"a line of some length, which soon fills any pipe\") }";

#[track_caller]
fn quits_promptly(process: &mut Process, signal: Signal) {
    let start = Instant::now();
    process.signal(signal);
    assert_eq!(process.wait(), Some(0));
    assert!(start.elapsed() < Duration::from_secs(2), "quitting took {:?}", start.elapsed());
}

fn start(mut command: Command, out: impl Into<Stdio>) -> Process {
    Process::spawn(command.stdin(Stdio::null()).stdout(out).stderr(Stdio::piped()))
}

fn flooders(world: &World) -> [Command; 2] {
    world.write("flood.goal", FLOOD);
    [world.orbi("exec flood.goal"), world.headless("ann", "run flood.goal")]
}

#[test]
fn a_peer_outlives_its_input_until_its_time_is_up() {
    let world = World::new();
    world.write("late.goal", "wait(0.1)\nprint(\"still here\")");
    let start = Instant::now();
    let ended = finish(&mut world.headless("ann", "run late.goal --for 1.5")).succeeded();
    assert_eq!(ended.out, "still here\n");
    assert!(start.elapsed() >= Duration::from_millis(1500));
}

#[test]
fn a_signal_ends_a_peer_with_a_goodbye_even_in_a_runaway_line() {
    for signal in [Signal::INT, Signal::TERM] {
        let world = World::new();
        let author = world.author("ann", SMITHY);
        let mut visitor = world.visitor("bob", "anvil");
        author.until("len(peers())", "2");
        visitor.enter("print(\"spinning\"); while true { try { while true { } } catch e { } }");
        visitor.prints(0, "spinning");
        quits_promptly(&mut visitor.process, signal);
        let gone = Instant::now();
        author.until("len(peers())", "1");
        assert!(gone.elapsed() < Duration::from_secs(1), "only a timeout showed that bob had left");
    }
}

#[test]
fn a_signal_ends_a_peer_whose_output_is_blocked() {
    let world = World::new();
    let [_, peer] = flooders(&world);
    let mut process = start(peer, Stdio::piped());
    let unread = process.0.stdout.take().unwrap();
    let mut before = 0;
    eventually(|| {
        let held = ioctl_fionread(&unread).unwrap();
        let is_full = held >= 4000 && held == std::mem::replace(&mut before, held);
        is_full.then_some(()).ok_or(format!("the pipe holds {held} bytes"))
    });
    quits_promptly(&mut process, Signal::TERM);
}

#[test]
fn a_closed_pipe_ends_the_program_quietly() {
    let world = World::new();
    for command in flooders(&world) {
        let mut process = start(command, Stdio::piped());
        let first = BufReader::new(process.0.stdout.take().unwrap()).lines().next();
        assert!(first.unwrap().unwrap().starts_with("a line"));
        assert_eq!(process.wait(), Some(0));
        let err = io::read_to_string(process.0.stderr.take().unwrap()).unwrap();
        assert!(!err.contains("error") && !err.contains("panic"), "{err}");
    }
}

#[test]
fn a_full_disk_is_an_error() {
    let world = World::new();
    for command in flooders(&world) {
        let mut process = start(command, File::options().write(true).open("/dev/full").unwrap());
        assert_eq!(process.wait(), Some(1));
        let err = io::read_to_string(process.0.stderr.take().unwrap()).unwrap();
        assert_eq!(err.matches("cannot write to standard output").count(), 1, "{err}");
    }
}
