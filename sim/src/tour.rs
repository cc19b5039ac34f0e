//! A short history in which every kind of message is sent. Its payloads and saved
//! records are what tests and the fuzzer damage.

use goal_low::Datum;
use orbi_kernel::messages_in;
use orbi_proc::{Input, Request};

use crate::{Faults, Launch, Sim};

pub const NAMES: [&str; 3] = ["ann", "bob", "cat"];
pub const SOURCES: [&str; 3] = [ANNS, BOBS, ""];

/// A payload's version and clock.
pub const HEADER: usize = 9;

const ANN: usize = 0;
const BOB: usize = 1;
const CAT: usize = 2;

const ANNS: &str = r#"
let toll = 2
var local-luck = 0
class Bead { slot n = 0 }
class Till : Solid {
  movable = true
  slot log = []
  slot rule = nil
  slot load = ""
  method add(it) { self.log <- push(it) }
  method pass(it, to) { . to <- add(it) }
  method later(it) { after 30 add(it) }
  method grow() { relate(self, "has", spawn Bead(n = random())) }
  method shrink() { destroy(related(self, "has")[0]) }
  method learn(rule) { self.rule = rule }
  method stuff(size) { self.load = repeat("x", size) }
  method fail() { wait(0.1); error("jammed") }
}
object till : Till { }
object chest : Till { pos = [3, 0, 0] }
object wreck : Till { pos = [1000, 0, 0] }
object mill : Thing { mode = "replicated"; slot turns = 0; every 0.25 { self.turns += 1 + local-luck } }
object kite : Thing { every 0.25 { self.pos.y += 0.1 } }
object bale : Body { pos = [0, 0.5, -5] }
object radio : Group { on beep(n) { print(n) } }
"#;

const BOBS: &str = r#"
object cart : Solid {
  movable = true
  slot log = []
  method add(it) { self.log <- push(it) }
}
object drum : Group { on beep(n) { print(n) } }
"#;

/// Three peers that have met.
pub fn opening(seed: u64) -> Sim {
    let mut sim = Sim::new(seed, Faults::NONE);
    for (name, source) in NAMES.into_iter().zip(SOURCES) {
        sim.launch(name, Launch { source: Some(source), hosts: name != NAMES[CAT], ..Launch::default() });
        sim.run(0.1);
    }
    sim.run(0.3);
    sim
}

fn act(sim: &mut Sim, peer: usize, line: &str) {
    let before = sim[peer].record.errors.len();
    sim.enter(peer, line);
    assert_eq!(sim[peer].record.errors[before..].join("\n"), "", "{line}");
    sim.run(0.3);
}

/// Goes on from the opening. Gives each peer's payloads in all its lives, and ends with all three running.
pub fn tour(sim: &mut Sim) -> [Vec<Vec<u8>>; 3] {
    act(sim, BOB, "radio <- join(); drum <- join(); . till <- add(1); . till <- pass([\"a\": 2], cart)");
    act(
        sim,
        CAT,
        ". radio <- beep(1); . drum <- beep(2); . wreck <- add(3); . cart <- set-position([0, 0, 5])",
    );
    act(sim, CAT, ". till <- grow(); . till <- grow(); . till <- later(4); . chest <- stuff(70_000)");
    act(sim, CAT, "for n in [5] { . till <- learn(fn() { return n }) }; . chest <- learn(shuffle)");
    act(
        sim,
        BOB,
        "for i in 0..100 { cart <- add(i) }; wait(0.1); cart <- add(0); add-slot(cart, \"tag\", Till)",
    );
    act(sim, CAT, "claim(cart); wait(0.2); . cart <- add(5)");
    act(sim, BOB, "cart.log <- push(6); cart.pos.x = 1");
    act(sim, CAT, "release(cart); claim(till)");
    act(
        sim,
        ANN,
        "local-luck = 1; till.log = [7]; till.log = [8]; kite.pos.x = 500; wait(1.5); local-luck = 0",
    );
    act(sim, CAT, "release(till)");
    sim.enter(BOB, ". till <- fail()");
    sim.run(0.5);

    // Ann steps Bob's body too, once it is about to land on hers.
    act(sim, BOB, "spawn Body(pos = [0, 3, -5], size = 0.5); wait(1)");
    act(sim, CAT, ". bale <- push([0, 3, 0])");

    // Each asks for four files at once, and is turned away with some. One is not there.
    for n in 0..4 {
        sim[ANN].files.folder.insert(format!("{n}.glb"), vec![n + 1; 40_000]);
    }
    act(sim, ANN, "for n in 0..5 { spawn Thing(model = \"{n}.glb\") }");

    act(sim, ANN, "grant(\"bob\")");
    act(sim, BOB, "amend(\"ann\", \"till.log = []\")");
    act(sim, ANN, "revoke(\"bob\")");
    act(sim, CAT, "mute(\"bob\"); wait(0.1); unmute(\"bob\")");

    act(sim, ANN, "let arm = spawn Bone()");
    act(sim, CAT, "let mapped = open-link(\"ann\", arm, nil, \"pull\")");
    act(sim, ANN, "arm.rot = [1, 0, 0]");

    act(sim, ANN, "allow-hosts(true); wait(1); allow-hosts(false); wait(1)");
    let speech = vec![Datum::Number(0.0), Datum::Text("b3B1cw==".into())];
    sim[BOB].give(Input::Window(Request::Call { function: "_voice", args: speech }));

    // Bob misses Ann before Cat does, and asks who owns her frames.
    sim.cut(ANN, BOB);
    sim.run(4.0);
    sim.mend();
    sim.run(1.0);

    sim.partition(&[ANN]);
    act(sim, ANN, ". till <- add(9)");
    act(sim, BOB, ". till <- add(10); . wreck <- add(11)");
    sim.run(4.0);
    act(sim, CAT, ". till <- add(12); . till <- shrink()");
    act(sim, BOB, ". till <- add(13)");
    sim.mend();
    sim.run(3.0);

    // Cat comes back without the line that it stored, and Bob, the heir, with Ann's kingdom in his save.
    let mut sent = [ANN, BOB, CAT].map(|_| Vec::new());
    let mut restart = |sim: &mut Sim, peer: usize| {
        sent[peer].append(&mut sim[peer].record.sent);
        sim.restart(peer, Some(SOURCES[peer]));
        sim.run(1.5);
    };
    restart(sim, CAT);
    sim[ANN].crash();
    sim.run(4.0);
    restart(sim, BOB);
    restart(sim, ANN);
    (0..3).for_each(|peer| sent[peer].append(&mut sim[peer].record.sent));
    sent
}

/// Each message of these payloads as a payload of its own, with its sender, by its kind. Every kind has a list.
pub fn by_kind(sent: &[Vec<Vec<u8>>; 3]) -> Vec<Vec<(usize, Vec<u8>)>> {
    // A run of zeros, or one of ones, makes a message of any kind that there is.
    let blank = |kind, filler| [&[0; HEADER][..], &[kind], &[filler; 500]].concat();
    let is_kind = |&kind: &u8| (0..2).any(|filler| messages_in(&blank(kind, filler)).next().is_some());
    let mut kinds = vec![Vec::new(); (0..128).take_while(is_kind).count()];
    for (from, payload) in
        sent.iter().enumerate().flat_map(|(from, all)| all.iter().map(move |it| (from, it)))
    {
        for message in messages_in(payload) {
            kinds[usize::from(message[0])].push((from, [&payload[..HEADER], message].concat()));
        }
    }
    kinds
}
