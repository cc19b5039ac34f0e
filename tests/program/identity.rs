//! Who a peer is, from one start to the next.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::{Peer, World, finish};

#[test]
fn a_peer_keeps_its_id_in_a_private_file() {
    let world = World::new();
    let first = world.newcomer("ann").ask("me.id");
    assert_eq!(world.newcomer("ann").ask("me.id"), first);
    assert_ne!(world.newcomer("bob").ask("me.id"), first);
    let mode = fs::metadata(world.path("data/ann/identity")).unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
}

#[test]
fn two_bare_copies_are_two_people() {
    let world = World::new();
    let start =
        || Peer::start(world.orbi(&format!("join --headless --world {}", world.name)).env("USER", "ann"));
    let first = start();
    assert_eq!(first.ask("me.name"), "ann");
    let second = start();
    assert_eq!(second.ask("me.name"), "ann-2");
    assert_ne!(first.ask("me.id"), second.ask("me.id"));
    first.until("len(peers())", "2");
    assert!(world.path("home/data/orbi/profile-2/identity").exists());
}

#[test]
fn an_unusable_key_is_reported_and_left_alone() {
    let world = World::new();
    world.newcomer("ann").quit();
    let file = world.path("data/ann/identity");
    let good = fs::read_to_string(&file).unwrap();
    let mut flipped = good.clone().into_bytes();
    flipped[20] = if flipped[20] == b'0' { b'1' } else { b'0' };
    for (bad, word) in [
        (Vec::new(), "damaged"),
        (good[..50].into(), "damaged"),
        (flipped, "damaged"),
        (vec![0xff; 100], "damaged"),
        (good.replace("identity 1", "identity 2").into(), "newer"),
    ] {
        fs::write(&file, &bad).unwrap();
        finish(&mut world.headless("ann", "join --for 0 --fresh")).refused(1, &["data/ann/identity", word]);
        assert_eq!(fs::read(&file).unwrap(), bad);
    }
}
