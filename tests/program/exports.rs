//! `orbi export`, as assimp reads it.

use std::fs;
use std::process::Command;

use crate::support::{Peer, World, finish};

const LAND: &str = r#"
object hill : Terrain { heights = [[0, 0, 0], [0, 4, 0], [0, 0, 0]]; size = [20, 1, 20] }
object crate : Thing { shape = "box"; color = "red"; pos = [30, 1, 0]; size = 2 }
object sign : Thing { model = "sign.obj"; pos = [0, 0, -15] }
"#;

/// Its faces, and its least and its greatest corner.
fn summary(world: &World, file: &str) -> [String; 3] {
    let report = finish(Command::new("assimp").arg("info").arg(world.path(file))).succeeded().out;
    ["Faces:", "Minimum point", "Maximum point"].map(|label| {
        let line = report.lines().find_map(|it| it.strip_prefix(label)).unwrap_or_else(|| panic!("{report}"));
        line.trim().replace(".000000", "")
    })
}

#[test]
fn assimp_opens_the_terrain_and_geometry_of_a_kingdom_and_of_a_recording_that_has_its_own_files() {
    let world = World::new();
    world.write("land/main.goal", LAND);
    world.write("land/sign.obj", "v 0 0 0\nv 1 0 0\nv 0 7 0\nf 1 2 3\n");
    let whole = ["21", "(-10 0 -15)", "(31 7 10)"];
    for file in ["land.glb", "land.gltf", "my land.obj"] {
        finish(world.orbi("export land").arg(file)).succeeded();
        assert_eq!(summary(&world, file), whole, "{file}");
    }

    let mut ann = Peer::start(&mut world.headless("ann", "run land --record land.db"));
    ann.output_of("me.avatar.visible = false; wait(1.5); crate.pos.x = 40");
    ann.quit();
    ["land", "data"].into_iter().for_each(|it| fs::remove_dir_all(world.path(it)).unwrap());
    finish(&mut world.orbi("export land.db end.glb")).succeeded();
    assert_eq!(summary(&world, "end.glb"), [whole[0], whole[1], "(41 7 10)"]);
    finish(&mut world.orbi("export land.db land.stl")).refused(1, &["must end in .glb, .gltf, .obj or .csv"]);
}
