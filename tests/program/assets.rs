//! Real files between real peers. The statue is the only magenta thing, so the tests find it by its colour.

use std::fs::{self, File};
use std::io::BufReader;
use std::path::PathBuf;

use crate::support::{Peer, World, eventually, finish};

const GALLERY: &str = r#"object statue : Thing { model = "models/Old Stätue.obj"; color = "white" }"#;

/// A wall that faces the newcomer, with enough idle text to take many chunks.
fn write_statue(world: &World) {
    let wall = "mtllib paint.mtl\nusemtl paint\nv -2 0 0\nv 2 0 0\nv 2 3 0\nv -2 3 0\nf 1 2 3 4\n";
    world.write("models/Old Stätue.obj", wall.to_owned() + &"# padding\n".repeat(30_000));
    world.write("models/paint.mtl", "newmtl paint\nKd 1 0 1\n");
}

fn grey_png(width: u32, levels: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut writer =
        png::Encoder::new(&mut bytes, width, levels.len() as u32 / width).write_header().unwrap();
    writer.write_image_data(levels).unwrap();
    writer.finish().unwrap();
    bytes
}

#[track_caller]
fn assert_statue_in(world: &World, screenshot: &str) {
    let file = BufReader::new(File::open(world.path(screenshot)).unwrap());
    let mut reader = png::Decoder::new(file).read_info().unwrap();
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    let samples = reader.next_frame(&mut bytes).unwrap().color_type.samples();
    let is_magenta = |rgb: &&[u8]| rgb[0].min(rgb[2]) > 60 && rgb[1] < rgb[0].min(rgb[2]) / 2;
    let pixels = bytes.chunks(samples).filter(is_magenta).count();
    assert!(pixels > 10_000, "{pixels} pixels of {screenshot} are the statue's");
}

fn cached(world: &World, peer: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(world.path(&format!("data/{peer}/assets/1/bundles"))).into_iter().flatten();
    entries.map(|it| it.unwrap().path()).filter(|it| it.file_name().unwrap().len() == 64).collect()
}

#[track_caller]
fn await_cache(world: &World, peer: &str) -> PathBuf {
    eventually(|| cached(world, peer).pop().ok_or(format!("{peer} has cached nothing")))
}

#[track_caller]
fn visit(world: &World, name: &str) -> Peer {
    let mut peer = Peer::start(&mut world.headless(name, "join --screenshot visit.png"));
    peer.until_it_holds("statue");
    await_cache(world, name);
    peer.quit();
    assert_statue_in(world, "visit.png");
    peer
}

#[test]
fn the_shortest_run_shows_the_authors_model() {
    let world = World::new();
    write_statue(&world);
    world.write("gallery.goal", GALLERY);
    let ended = finish(&mut world.headless("ann", "run gallery.goal --for 0 --screenshot own.png"));
    assert_eq!(ended.status, Some(0), "{}", ended.err);
    assert_statue_in(&world, "own.png");
}

#[test]
fn a_headless_peer_keeps_a_model_for_those_who_come_after_its_author() {
    let world = World::new();
    write_statue(&world);
    let mut ann = world.author("ann", GALLERY);
    let bob = world.visitor("bob", "statue");
    await_cache(&world, "bob");
    ann.quit();
    bob.until("owner-of(statue) == me", "true");
    visit(&world, "cat");

    // A cached file that has gone bad is fetched again.
    let file = await_cache(&world, "cat");
    let whole = fs::read(&file).unwrap();
    fs::write(&file, &whole[..100]).unwrap();
    visit(&world, "cat");
    assert!(fs::read(&file).unwrap() == whole);
}

#[test]
fn a_cache_that_cannot_be_written_is_reported_and_the_files_still_travel() {
    let world = World::new();
    write_statue(&world);
    world.write("data/ann/assets", "a file where the folder should be");
    let ann = world.author("ann", GALLERY);
    ann.says("cannot keep files in data/ann/assets/1/bundles");
    visit(&world, "bob");
}

#[test]
fn bad_files_are_told_to_a_headless_author_and_by_check() {
    let world = World::new();
    world.write("outside.png", grey_png(1, &[0]));
    world.write("park/torn.png", &grey_png(1, &[0])[..30]);
    world.write("park/scene.blend", "BLENDER");
    let source = r#"object a : Thing { model = "gone.glb" }
        object b : Thing { texture = "torn.png" }
        object c : Thing { model = "scene.blend" }
        object d : Thing { texture = "../outside.png" }
        print("only a mention of notes.png")"#;
    world.write("park/main.goal", source);
    let ann = Peer::start(&mut world.headless("ann", "run park"));
    let checked = finish(&mut world.orbi("check park"));
    let faults = ["model of a", "texture of b", "model of c", "texture of d"];
    for (line, (user, file)) in
        (1..).zip(faults.iter().zip(["gone.glb", "torn.png", "scene.blend", "../outside.png"]))
    {
        ann.says(&format!("the {user}: cannot load {file}: "));
        let told = checked.err.split("error: ").nth(line).unwrap();
        assert!(
            told.starts_with(&format!("cannot load {file}: "))
                && told.contains(&format!("main.goal:{line}:"))
        );
    }
    assert_eq!((checked.status, checked.err.matches("error: ").count()), (Some(1), 4), "{}", checked.err);
    assert_eq!(ann.ask("alive(a)"), "true");
    assert_eq!(ann.complaints().matches("cannot load").count(), 4, "{}", ann.complaints());
    assert_eq!(cached(&world, "ann"), [""; 0].map(PathBuf::from));
}

#[test]
fn exec_reads_a_height_map() {
    let world = World::new();
    world.write("hills.png", grey_png(2, &[0, 255, 0, 0]));
    let source = r#"object hills : Terrain { height = "hills.png" }
        while len(hills.heights) == 0 { wait(0) }
        print(hills.heights[0][0], hills.heights[0][len(hills.heights[0]) - 1], hills.heights[len(hills.heights) - 1][0])"#;
    world.write("hills.goal", source);
    let ended = finish(&mut world.orbi("exec hills.goal --ticks 10"));
    assert_eq!((ended.out.as_str(), ended.err.as_str()), ("0 1 0\n", ""));
}
