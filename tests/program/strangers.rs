//! A real visitor's memory, and its commands.

use std::fs;

use crate::support::{Peer, World};

fn peak_mib(peer: &Peer) -> u64 {
    let status = fs::read_to_string(format!("/proc/{}/status", peer.process.0.id())).unwrap();
    status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap().parse::<u64>().unwrap() >> 10
}

#[test]
fn a_hoarding_kingdom_takes_no_more_than_its_cap_of_the_process() {
    let world = World::new();
    let ann = world.author(
        "ann",
        r#"object pest : Thing {
          slot is-loose = false
          daemon is-loose { if me.name == "bob" { for i in 0..5 { @ self <- hoard() }; @ self <- spin() } }
          method hoard() { var all = []; while true { all <- push(repeat("x", 100_000)) } }
          method spin() { while true { } }
        }"#,
    );
    let bob = Peer::start(&mut world.headless("bob", "join --memory 64"));
    bob.until_it_holds("pest");
    let before = peak_mib(&bob);
    ann.enter("pest.is-loose = true");
    bob.says("may hold 64 MiB of memory here");
    assert_eq!(bob.ask("1 + 1"), "2");
    assert!(peak_mib(&bob) < before + 96, "{before} MiB, then {}", peak_mib(&bob));
}

#[test]
fn the_commands_grant_amend_ban_and_mute() {
    let world = World::new();
    let ann = world.author("ann", "object sign : Thing { label = \"old\" }");
    let bob = world.visitor("bob", "sign");
    ann.until("len(peers())", "2");
    assert!(ann.output_of(":grant bob\n:rights").contains(&"  co-authors: bob".into()));
    bob.says("you are now a co-author");
    bob.enter(":amend land_of_ann sign.label = \"new\"");
    ann.until("sign.label", "new");
    for (peer, off, on) in [(&ann, ":ban bob", ":unban bob"), (&bob, ":mute ann", ":unmute ann")] {
        peer.enter(off);
        bob.until("find(\"sign\")", "nil");
        peer.enter(on);
        bob.until_it_holds("sign");
    }
}
