//! `--record`, `orbi replay`, and tables as CSV.

use std::fs;

use crate::support::{Peer, World, finish};

pub(crate) const FARM: &str = r#"
class Sheep : Thing {
  slot name = nil
  shape = "sphere"
  method feed(what) { self.size += 1 }
}
object barn : Thing { slot flock = []; slot day = 0; slot rule = nil; secret slot code = 1234; shape = "box" }
let gate = spawn Thing(label = "gate")
fn names() { return map(barn.flock, fn(it) { return it.name }) }
fn dawn(name) {
  let sheep = spawn Sheep(name = name, pos = [barn.day, 0, 0])
  barn.day += 1
  barn.flock <- push(sheep)
  barn.rule = fn() { return name }
  relate(sheep, "in", barn)
}"#;

/// Bob records three days at Ann's farm, with a bookmark after each. On the third Dolly goes.
pub(crate) fn record_farm(world: &World) {
    let mut ann = world.author("ann", FARM);
    let mut bob = Peer::start(&mut world.headless("bob", "join --record farm.db"));
    bob.until_it_holds("barn");
    bob.output_of(r#"log-slot(barn, "day"); log-sends(Sheep, "feed")"#);
    for (day, line) in [
        (1, r#"dawn("Dolly")"#),
        (2, r#"dawn("=1+1")"#),
        (3, "destroy(barn.flock <- remove(0)); barn.day = 3"),
    ] {
        ann.output_of(line);
        bob.until("barn.day", &day.to_string());
        bob.output_of(&format!("wait(0.3); bookmark(\"day {day}\"); wait(0.1)"));
    }
    ann.output_of(r#". barn.flock[0] <- feed("hay")"#);
    bob.until("barn.flock[0].size", "2");
    bob.output_of(r#"for it in ["=cmd|x", " @SUM(A1)", -2, "-2+3", "a;=b"] { log-event("note", it) }"#);
    ann.quit();
    bob.until("len(peers())", "1");
    bob.quit();
}

fn replay(world: &World, flags: &str) -> Peer {
    Peer::start(&mut world.headless("cat", &format!("replay {flags}")))
}

#[track_caller]
fn shows_the_farm(cat: &Peer) {
    let query = r#"[barn.day, names(), len(instances(Sheep)), barn.rule and apply(barn.rule, []), len(related-to(barn, "in")), gate.label]"#;
    for (when, seen) in [
        ("day 2", r#"[2, ["Dolly", "=1+1"], 2, "=1+1", 2, "gate"]"#),
        ("end", r#"[3, ["=1+1"], 1, "=1+1", 1, "gate"]"#),
        ("day 1", r#"[1, ["Dolly"], 1, "Dolly", 1, "gate"]"#),
    ] {
        cat.enter(&format!(":seek {when}"));
        assert_eq!(cat.ask(query), seen, "{when}");
    }
}

#[test]
fn a_replay_seeks_plays_rewinds_and_answers_queries_and_a_guest_follows_it() {
    let world = World::new();
    record_farm(&world);
    ["land_of_ann.goal", "data/ann"]
        .map(|it| world.path(it))
        .iter()
        .for_each(|it| fs::rename(it, it.with_extension("gone")).unwrap());
    let mut cat = replay(&world, "farm.db --paused");
    assert_eq!(cat.ask(r#"[timeline()["time"], timeline()["speed"]]"#), "[0, 0]");
    shows_the_farm(&cat);
    let mut dan = world.visitor("dan", "barn");
    dan.until("names()", r#"["Dolly"]"#);
    cat.enter(":play");
    dan.until("[barn.day, len(instances(Sheep)), instances(Sheep)[0].size]", "[3, 1, 2]");
    cat.enter(":speed -4");
    cat.until(r#"[timeline()["time"], len(instances(Sheep))]"#, "[0, 0]");
    dan.until("len(instances(Sheep))", "0");
    cat.enter(":seek day 2\n:bookmark again");
    dan.until("names()", r#"["Dolly", "=1+1"]"#);

    dan.enter(r#". barn.flock[0] <- feed("oats"); follow("cat")"#);
    dan.says("is part of a recording");
    cat.enter("barn.day = 9\n:seek teatime\n. me.avatar <- walk([400, 0, 0], [0, 0, 0])");
    ["barn is part of a recording", "there is no \"teatime\" to go to"]
        .into_iter()
        .for_each(|it| cat.says(it));
    dan.until("me.avatar.pos.x > 350", "true");
    dan.quit();
    cat.quit();
    assert_eq!(replay(&world, "farm.db").ask(r#"has(timeline()["bookmarks"], "again")"#), "true");
    assert!(!fs::read(world.path("farm.db")).unwrap().windows(6).any(|it| it == b"= 1234"));
}

#[test]
fn a_recording_of_format_1_is_whole() {
    let world = World::new();
    world.write("farm.db", include_bytes!("../golden/farm.recording"));
    shows_the_farm(&replay(&world, "farm.db --paused"));
}

#[test]
#[ignore = "replaces the golden recording"]
fn write_the_golden_recording() {
    let world = World::new();
    record_farm(&world);
    let golden = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/golden/farm.recording");
    fs::remove_file(golden).unwrap();
    let file = rusqlite::Connection::open(world.path("farm.db")).unwrap();
    file.execute_batch(&format!("PRAGMA page_size = 512; VACUUM INTO '{golden}'")).unwrap();
}

#[test]
fn a_recording_that_is_cut_off_plays_up_to_its_last_second() {
    let world = World::new();
    world.write("clock.goal", "object clock : Thing { slot ticks = 0; every tick { self.ticks += 1 } }");
    let mut ann = Peer::start(&mut world.headless("ann", "run clock.goal --record cut.db"));
    let last: u32 = ann.ask("wait(3) or clock.ticks").parse().unwrap();
    ann.kill();
    fs::copy(world.path("cut.db"), world.path("copy.db")).unwrap();
    assert_eq!(replay(&world, "copy.db --paused").ask(r#"timeline()["length"] > 1"#), "true");
    let cat = replay(&world, "cut.db --paused");
    cat.enter(":seek end");
    let end: u32 = cat.ask("clock.ticks").parse().unwrap();
    assert!(end + 60 > last, "{end} of {last}");
    assert_eq!(cat.ask("wait(0.2) or clock.ticks"), end.to_string());
}

#[test]
fn tables_export_as_csv_in_which_no_text_is_a_formula() {
    let world = World::new();
    record_farm(&world);
    let table = |name: &str, columns: &[usize]| {
        finish(&mut world.orbi(&format!("export farm.db out.csv --table {name}"))).succeeded();
        let pick = |line: &str| {
            columns.iter().map(|&at| line.split(',').nth(at).unwrap()).collect::<Vec<_>>().join(" ")
        };
        fs::read_to_string(world.path("out.csv"))
            .unwrap()
            .lines()
            .skip(1)
            .map(pick)
            .collect::<Vec<_>>()
            .join("|")
            .replace('"', "")
    };
    assert_eq!(table("attendance", &[1, 3]), "bob came|ann came|ann left|bob left");
    assert_eq!(table("slots", &[1, 3, 4]), "barn day 1|barn day 2|barn day 3");
    assert_eq!(
        table("events", &[3, 4, 5]),
        "feed [hay] ann|note '=cmd|x bob|note ' @SUM(A1) bob|note -2 bob|note '-2+3 bob|note a;=b bob"
    );
    assert!(fs::read_to_string(world.path("out.csv")).unwrap().contains("\"a;=b\""));
}

#[test]
fn a_bad_recording_is_refused_and_none_is_replaced() {
    let world = World::new();
    world.write("notes.txt", "my notes");
    world.write("newer.db", include_bytes!("../golden/farm.recording"));
    rusqlite::Connection::open(world.path("newer.db"))
        .unwrap()
        .pragma_update(None, "user_version", 2)
        .unwrap();
    world.write("save.db", include_bytes!("../golden/ann.db"));
    for (line, words) in [
        ("join --record notes.txt", "cannot record to notes.txt: File exists"),
        ("replay notes.txt", "it is no recording"),
        ("replay save.db", "it is no recording"),
        ("replay nothing.db", "No such file"),
        ("replay newer.db", "from a newer orbi"),
    ] {
        finish(&mut world.headless("ann", line)).refused(1, &[words]);
    }
    assert_eq!(fs::read_to_string(world.path("notes.txt")).unwrap(), "my notes");
}

#[test]
fn a_guest_arrives_at_a_far_replay_and_knows_its_time() {
    let world = World::new();
    world.write("far.goal", "object ball : Thing { }");
    let mut ann = Peer::start(&mut world.headless("ann", "run far.goal --at 5000,5000 --record far.db"));
    ann.output_of("wait(0.5)");
    ann.quit();
    let cat = replay(&world, "far.db --paused");
    cat.enter(":seek 0.25");
    let dan = world.visitor("dan", "ball");
    dan.until(r#"timeline()["time"]"#, "0.25");
    dan.enter(":play");
    dan.says("only its presenter can work a replay");
}
