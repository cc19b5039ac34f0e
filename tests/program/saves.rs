//! A save as a file: refused, set aside, or on a full disk.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use orbi_proc::{SAVE_FORMAT, Shelf};
use orbi_store::Save;
use rusqlite::Connection;

use crate::SMITHY;
use crate::hosts::Host;
use crate::support::{Peer, World, finish};

/// Gives Ann a save that is whole, though no kernel wrote its records.
fn plant(world: &World) -> PathBuf {
    let file = world.save_of("ann");
    let nonsense =
        [Shelf::World, Shelf::Kingdom, Shelf::Frame].map(|shelf| ((shelf, 0), Some(vec![0xff; 99])));
    Save::open(&file).unwrap().0.write(&nonsense.into()).unwrap();
    file
}

#[track_caller]
fn is_refused_until_set_aside(world: &World, word: &str) {
    let file = world.save_of("ann");
    let (name, before) = (file.file_name().unwrap().to_str().unwrap(), fs::read(&file).unwrap());
    for command in ["join", "run --safe"] {
        finish(&mut world.headless("ann", &format!("{command} --for 0")))
            .refused(1, &[name, word, "--fresh"]);
    }
    assert!(fs::read(&file).unwrap() == before);

    let said = finish(&mut world.headless("ann", "join --for 0 --fresh")).succeeded().err;
    let aside = said.lines().find_map(|line| line.strip_prefix("the old save is set aside as "));
    assert!(fs::read(world.path(aside.expect(&said))).unwrap() == before);
    finish(&mut world.headless("ann", "join --for 0")).succeeded();
}

#[test]
fn an_unusable_save_is_named_and_left_alone_until_it_is_set_aside() {
    let world = World::new();
    let file = plant(&world);
    let good = fs::read(&file).unwrap();
    let (mut flipped, mut newer) = (good.clone(), good.clone());
    flipped[good.windows(99).position(|bytes| bytes == [0xff; 99]).unwrap()] ^= 1;
    newer[60..64].copy_from_slice(&(SAVE_FORMAT + 1).to_be_bytes());
    for (bad, word) in [
        (Vec::new(), "empty"),
        (b"my diary".into(), "damaged"),
        (good[..good.len() / 2].into(), "damaged"),
        (flipped, "damaged"),
        (newer, "newer"),
    ] {
        fs::write(&file, bad).unwrap();
        is_refused_until_set_aside(&world, word);
    }
    fs::write(&file, good).unwrap();
    fs::set_permissions(&file, PermissionsExt::from_mode(0o444)).unwrap();
    is_refused_until_set_aside(&world, "read-only");
    assert!(file.with_extension("old-6.db").exists(), "one old save took another's place");
}

#[test]
fn records_that_the_kernel_cannot_read_are_damage() {
    let world = World::new();
    plant(&world);
    is_refused_until_set_aside(&world, "damaged");
}

#[test]
fn an_unreadable_save_is_named() {
    let world = World::new();
    let file = plant(&world);
    fs::set_permissions(&file, PermissionsExt::from_mode(0o200)).unwrap();
    // In a user namespace that maps nobody, even root has only an owner's rights.
    let peer = world.headless("ann", "join --for 0");
    let mut unshare = Command::new("unshare");
    unshare.arg("--user").arg(peer.get_program()).args(peer.get_args()).current_dir(world.path(""));
    finish(&mut unshare).refused(1, &["data/ann/worlds", "Permission denied", "rights"]);
}

#[test]
fn a_locked_save_is_neither_opened_nor_set_aside() {
    let world = World::new();
    let file = plant(&world);
    let before = fs::read(&file).unwrap();
    let other = Connection::open(&file).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    for command in ["join --for 0", "join --for 0 --fresh"] {
        finish(&mut world.headless("ann", command)).refused(1, &["data/ann/worlds", "locked", "close"]);
    }
    assert!(fs::read(&file).unwrap() == before);
}

#[test]
fn a_start_that_fails_sets_nothing_aside() {
    let world = World::new();
    let file = plant(&world);
    world.write("bad.goal", "let = 1");
    finish(&mut world.headless("ann", "run bad.goal --fresh")).refused(1, &["bad.goal"]);
    assert!(file.exists());
}

/// A host whose data folder is a small disk, where Ann has run the smithy and counted to 1.
struct SmallDisk {
    host: Host,
    world: World,
}

impl SmallDisk {
    fn new() -> Self {
        let disk = Self { host: Host::alone(), world: World::new() };
        disk.world.write("smithy.goal", SMITHY);
        disk.run("mkdir data && mount -t tmpfs -o size=2m small data");
        let mut ann = disk.start();
        ann.enter(". tally <- add(1)");
        ann.quit();
        disk
    }

    fn run(&self, line: &str) {
        self.host.run(&format!("cd '{}' && {line}", self.world.path("").display()));
    }

    fn fill(&self) {
        self.run("! head -c 3M /dev/zero > data/filler");
    }

    fn start(&self) -> Peer {
        let ann = self.host.peer(&self.world, "ann", "run smithy.goal");
        ann.until_it_holds("tally");
        ann
    }
}

/// More than fits in whatever room the save has claimed already.
const GROW: &str = ". tally <- add(1)\n. tally <- keep(pad-end(\"\", 300000, \"x\"))";

#[test]
fn a_full_disk_keeps_nobody_out() {
    let mut disk = SmallDisk::new();
    disk.fill();
    disk.start();
    disk.world.name.push_str("-new");
    disk.start();
}

#[test]
fn a_full_disk_is_reported_once_and_the_world_goes_on_until_there_is_room() {
    let disk = SmallDisk::new();
    let mut ann = disk.start();
    disk.fill();
    ann.enter(GROW);
    ann.says("the disk is full");
    ann.enter("for i in 0..8 { . tally <- add(1); wait(0.2) }");
    ann.until("tally.count", "10");
    disk.run("rm data/filler");
    ann.says("works again");
    assert_eq!(ann.complaints().matches("cannot save to data/ann/worlds").count(), 1, "{}", ann.complaints());
    ann.kill();
    assert_eq!(disk.start().ask("[tally.count, len(tally.note)]"), "[10, 300000]");
}

#[test]
fn changes_that_are_unsaved_at_the_end_are_an_error_and_the_last_good_save_stays() {
    let disk = SmallDisk::new();
    disk.fill();
    let mut ann = disk.start();
    assert_eq!(ann.ask("tally.count"), "1");
    ann.enter(&format!("{GROW}\n:quit"));
    assert_eq!(ann.process.wait(), Some(1));
    ann.says("were not saved to data/ann/worlds");
    assert_eq!(disk.start().ask("[tally.count, len(tally.note)]"), "[1, 0]");
}

#[test]
fn a_limit_on_the_size_of_files_does_not_end_a_peer() {
    let world = World::new();
    let ann = world.author("ann", SMITHY);
    finish(Command::new("prlimit").args(["--fsize=100000", &format!("--pid={}", ann.process.0.id())]))
        .succeeded();
    ann.enter(GROW);
    ann.says("cannot save to data/ann/worlds");
    assert_eq!(ann.ask("tally.count"), "1");
}
