//! `orbi key`, and `--key`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::SMITHY;
use crate::hosts::Host;
use crate::support::{Peer, World, finish};

#[test]
fn a_key_is_its_owners_alone_and_replaces_nothing() {
    let world = World::new();
    finish(&mut world.orbi("key club.key")).succeeded();
    let key = fs::read(world.path("club.key")).unwrap();
    assert_eq!(fs::metadata(world.path("club.key")).unwrap().permissions().mode() & 0o777, 0o600);
    finish(&mut world.orbi("key club.key")).refused(1, &["club.key exists already"]);
    finish(&mut world.orbi("key no/club.key")).refused(1, &["cannot write no/club.key"]);
    assert_eq!(fs::read(world.path("club.key")).unwrap(), key);
}

#[test]
fn each_unusable_key_has_its_own_message() {
    let world = World::new();
    finish(&mut world.orbi("key club.key")).succeeded();
    let key = fs::read_to_string(world.path("club.key")).unwrap();
    let join = |file: &str| finish(&mut world.headless("ann", &format!("join --for 0 --key {file}")));
    world.write("mailed.key", format!("\u{feff}{}", key.replace('\n', " \r\n\r\n")));
    join("mailed.key").succeeded();
    world.write("cut.key", &key[..key.len() - 5]);
    world.write("newer.key", key.replace("key 1", "key 2"));
    world.write("empty.key", "");
    for (file, words) in [
        ("missing.key", "there is no key file"),
        ("data", "cannot read the key"),
        ("cut.key", "is damaged"),
        ("newer.key", "newer orbi"),
        ("empty.key", "is not a world key"),
        ("/dev/zero", "is not a world key"),
        ("data/ann/identity", "a person's identity"),
    ] {
        join(file).refused(1, &[file, words]);
    }
}

#[test]
fn only_those_with_the_key_meet_and_the_others_are_told_why() {
    let (world, host) = (World::new(), Host::alone());
    world.write("smithy.goal", SMITHY);
    ["club.key", "other.key"]
        .iter()
        .for_each(|key| _ = finish(&mut world.orbi(&format!("key {key}"))).succeeded());
    let ann = host.peer(&world, "ann", "run smithy.goal --key club.key --peers 2");
    ann.until("len(peers())", "2");
    let bob = host.peer(&world, "bob", "join --key club.key");
    bob.until_it_holds("tally");
    bob.enter(". tally <- add(1)");
    let outsiders: [Peer; 2] =
        [("cat", "join"), ("dan", "join --key other.key")].map(|(name, line)| host.peer(&world, name, line));
    outsiders[0].says("get its key and pass --key FILE");
    outsiders[1].says("has a different key for this world");
    ann.says("with no key, and is kept out");
    ann.until("[len(peers()), tally.count]", "[3, 1]");
    outsiders.iter().for_each(|peer| assert_eq!(peer.ask("[len(peers()), find(\"tally\")]"), "[1, nil]"));
}
