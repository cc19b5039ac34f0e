//! Files that are saved while their kingdom runs, in each way that editors save.

use std::fs::{self, File};
use std::io::Write;

use crate::support::{Peer, World};

fn sign(word: &str) -> String {
    format!("object sign {{ slot word = \"{word}\"; slot reads = 0; method read() {{ self.reads += 1 }} }}\n")
}

#[test]
fn every_way_of_saving_reaches_a_visitor_and_keeps_the_state() {
    let world = World::new();
    let (ann, bob) = (world.author("ann", &sign("first")), world.visitor("bob", "sign"));
    let (file, other) = (world.path("land_of_ann.goal"), world.path("other"));
    bob.enter(". sign <- read()");
    ann.until("sign.reads", "1");

    fs::write(&file, sign("in place")).unwrap();
    bob.until("sign.word", "in place");

    fs::write(&other, sign("renamed over")).unwrap();
    fs::rename(&other, &file).unwrap();
    bob.until("sign.word", "renamed over");

    fs::rename(&file, &other).unwrap();
    fs::write(&file, sign("with a backup")).unwrap();
    bob.until("sign.word", "with a backup");

    fs::remove_file(&file).unwrap();
    ann.says("cannot read land_of_ann.goal");
    let utf16 = format!("\u{feff}{}", sign("Notepad").replace('\n', "\r\n"));
    fs::write(&file, utf16.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).unwrap();
    bob.until("sign.word", "Notepad");

    let mut slow = File::create(&file).unwrap();
    slow.write_all(b"let half = 1\n").unwrap();
    assert_eq!(bob.ask("sign.word"), "Notepad");
    slow.write_all(sign("in two halves").as_bytes()).unwrap();
    drop(slow);
    bob.until("sign.word", "in two halves");

    fs::write(&file, "").unwrap();
    ann.says("is empty");
    fs::write(&file, sign("wrong") + "print(nowhere)").unwrap();
    ann.says("`nowhere`");
    assert_eq!(bob.ask("[sign.word, sign.reads]"), r#"["in two halves", 1]"#);
}

#[test]
fn imports_and_assets_are_followed_also_those_that_come_later() {
    let world = World::new();
    let hill = |level| {
        let mut bytes = Vec::new();
        png::Encoder::new(&mut bytes, 2, 2).write_header().unwrap().write_image_data(&[level; 4]).unwrap();
        bytes
    };
    let main = "object hill : Terrain { height = \"maps/hill.png\"; size = [8, 10, 8] }\n";
    world.write("yard/main.goal", main);
    let ann = Peer::start(&mut world.headless("ann", "run yard"));
    let bob = world.visitor("bob", "hill");
    let height = r#"round(get(raycast([0, 20, 0], [0, -1, 0]) or [:], "point", [0, -1, 0]).y)"#;
    ann.says("maps/hill.png");
    world.write("yard/maps/hill.png", hill(255));
    bob.until(height, "10");
    world.write("yard/maps/hill.png", hill(51));
    bob.until(height, "2");

    world.write("yard/main.goal", format!("{main}import \"parts/sign.goal\""));
    ann.says("cannot read parts/sign.goal");
    world.write("yard/parts/sign.goal", sign("first"));
    bob.until_it_holds("sign");
    world.write("yard/parts/sign.goal", sign("second"));
    bob.until("sign.word", "second");

    world.write("next/main.goal", sign("swapped"));
    fs::rename(world.path("yard"), world.path("old")).unwrap();
    ann.says("cannot read yard/main.goal");
    fs::rename(world.path("next"), world.path("yard")).unwrap();
    bob.until("sign.word", "swapped");
    world.write("yard/main.goal", sign("followed"));
    bob.until("sign.word", "followed");
}

#[test]
fn an_export_runs_and_never_overwrites() {
    let world = World::new();
    let ann = world.newcomer("ann");
    ann.enter("spawn Solid(pos = [1, 2, 3]).color = \"red\"\n:export my yard.goal");
    ann.says("wrote my yard.goal");
    ann.enter("spawn Solid()\n:export my yard.goal");
    ann.says("exists already");
    let source = fs::read_to_string(world.path("my yard.goal")).unwrap();
    assert_eq!(source, "let solid_1 = spawn Solid(pos = [1, 2, 3], color = \"red\")\n");
    crate::support::finish(world.orbi("check").arg("my yard.goal")).succeeded();
}

#[test]
fn an_export_names_the_kingdoms_that_it_borrows_from_and_keeps_a_clones_code() {
    let world = World::new();
    world.write(
        "mint.goal",
        "class Coin : Thing { }\nlet step = 3\nobject till { slot n = 0; method add() { self.n += step } }",
    );
    let mut ann = Peer::start(&mut world.headless("ann", "run mint.goal"));
    ann.enter("let mine = clone(till); mine <- add(); for i in 0..150 { relate(spawn Coin(), \"in\", till) }\n:export shop.goal");
    ann.says("wrote shop.goal");
    ann.quit();
    let bob = Peer::start(&mut world.headless("bob", "run mint.goal shop.goal"));
    bob.until_it_holds("mine");
    bob.enter(". mine <- add()");
    bob.until("[mine.n, till.n, len(related-to(till, \"in\"))]", "[6, 0, 150]");
}

#[test]
fn guests_join_late_by_the_lag_and_end_with_their_host() {
    let world = World::new();
    world.write("yard.goal", sign("here"));
    let mut ann = Peer::start(&mut world.headless("ann", "run yard.goal --peers 3 --lag 200ms"));
    let bob = world.visitor("bob", "sign");
    ann.until("len(peers())", "4");
    ann.enter(":as guest-2 while find(\"sign\") == nil { wait(0.1) }\n:as guest-2 print(sign.word)");
    ann.prints(0, "guest-2: here");
    let (seen, start) = (ann.out.len(), std::time::Instant::now());
    ann.enter(":as guest-2 . sign <- read()\nwhile sign.reads == 0 { wait(0) }\nprint(\"read\")");
    assert!((ann.prints(seen, "read") - start).as_millis() >= 200);
    ann.enter(":as guest-3 1");
    ann.says("guest-1 to guest-2");
    ann.kill();
    bob.until("len(peers())", "1");
}
