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

/// A peer in the one data folder that all of these share, and its id.
fn housemate(world: &World, arguments: &str) -> (Peer, String) {
    let peer = Peer::start(&mut world.orbi(&format!("{arguments} --headless --world {}", world.name)));
    let id = peer.ask("me.id");
    (peer, id)
}

fn house() -> World {
    let world = World::new();
    for file in ["forge.goal", "farm.goal", "elsewhere/farm.goal"] {
        world.write(file, "");
    }
    world
}

#[test]
fn peers_get_their_profiles_back_in_any_order() {
    for starts in [
        ["run forge.goal", "run farm.goal", "join"],
        ["run farm.goal", "run elsewhere/farm.goal", "join --name cy"],
        ["run farm.goal --name ann", "run farm.goal --name bob", "join --name ann"],
        ["join --name ann", "join --name bob", "join --name cy"],
    ] {
        let world = house();
        let ids = starts.map(|start| housemate(&world, start)).map(|(_, id)| id);
        let again = [2, 1, 0].map(|at| housemate(&world, starts[at])).map(|(_, id)| id);
        assert!(ids.iter().eq(again.iter().rev()), "{starts:?}");
    }
}

#[test]
fn a_lone_user_is_one_person_whatever_they_run() {
    let world = house();
    let id = housemate(&world, "run forge.goal").1;
    for start in ["join", "run farm.goal --name ann", "join --name ann", "run farm.goal --name anna"] {
        assert_eq!(housemate(&world, start).1, id, "{start}");
    }
}

#[test]
fn a_newcomer_takes_no_absent_peers_profile() {
    let world = house();
    let [ann, bob] = ["join --name ann", "run farm.goal"].map(|it| housemate(&world, it)).map(|(_, id)| id);
    let cy = housemate(&world, "join --name cy").1;
    assert!(cy != ann && cy != bob);
}

#[test]
fn a_kingdom_whose_profile_is_in_use_is_told_and_gets_it_back_later() {
    let world = house();
    let id = housemate(&world, "run farm.goal").1;
    let visitor = housemate(&world, "join");
    housemate(&world, "run farm.goal").0.says("another peer is using the profile");
    drop(visitor);
    assert_eq!(housemate(&world, "run farm.goal").1, id);
}

#[test]
fn a_damaged_list_of_profiles_keeps_nobody_out() {
    let world = house();
    let id = housemate(&world, "join").1;
    let lines = ["0", "7", "-1", "99999999999"].map(|number| format!("{number}\t{}\t\t\t\n", world.name));
    world.write("home/data/orbi/profiles", [lines.concat().as_bytes(), b"\xff\t\n2\tcut"].concat());
    assert_eq!(housemate(&world, "join").1, id);
}
