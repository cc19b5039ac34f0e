//! `orbi check` of models, images and sounds.

use crate::support::{World, finish};

const CUBE: &str = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nv 0 0 1\nv 1 0 1\nv 1 1 1\nv 0 1 1
f 4 3 2 1\nf 5 6 7 8\nf 1 2 6 5\nf 3 4 8 7\nf 2 3 7 6\nf 1 5 8 4\n";

/// One white pixel.
const TGA: [u8; 21] = [0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 1, 0, 24, 0, 255, 255, 255];

#[track_caller]
fn check(world: &World, paths: &str) -> (String, String) {
    let ended = finish(&mut world.orbi(&format!("check {paths}"))).succeeded();
    (ended.out, ended.err)
}

#[test]
fn a_model_is_one_line_and_its_warnings_go_aside() {
    let world = World::new();
    world.write("cube.OBJ", format!("mtllib lost.mtl\n{CUBE}"));
    let (out, err) = check(&world, "cube.OBJ");
    assert_eq!(out, "12 triangles, from [0, 0, 0] to [1, 1, 1]\n");
    assert_eq!(err, "warning: cube.OBJ: cannot load the materials lost.mtl: there is no such file\n");
    world.write("one.obj", "v -0 0.1 0\nv 1e-7 0.3 0\nv 0 0.2 -1234.567\nf 1 2 3");
    assert_eq!(check(&world, "one.obj").0, "1 triangle, from [0, 0.1, -1234.567] to [0, 0.3, 0]\n");
}

#[test]
fn several_files_are_told_apart_and_a_bad_one_hides_none() {
    let world = World::new();
    world.write("cube.obj", CUBE);
    world.write("dot.tga", TGA);
    world.write("farm.goal", "print(1)");
    let ended = finish(&mut world.orbi("check cube.obj lost.glb farm.goal dot.tga"));
    assert_eq!(ended.out, "cube.obj: 12 triangles, from [0, 0, 0] to [1, 1, 1]\ndot.tga: 1 x 1 pixels\n");
    assert_eq!(
        (ended.status, &*ended.err),
        (Some(1), "error: cannot load lost.glb: there is no such file\n")
    );
}

#[test]
fn a_bad_file_is_refused_by_name_and_cause() {
    let world = World::new();
    world.write("art/torn.obj", "v 0 0 0\nf 1 2 \x1b[2J");
    world.write("art/horse.fbx", "Kaydara");
    finish(&mut world.orbi("check art/torn.obj")).refused(1, &["art/torn.obj", "line 2", "point 2"]);
    finish(&mut world.orbi("check art/horse.fbx")).refused(1, &["art/horse.fbx", "not supported", ".glb"]);
}

#[test]
fn textures_may_lie_beside_the_models_but_not_outside_their_kingdom() {
    let world = World::new();
    world.write("models/cube.obj", format!("mtllib cube.mtl\nusemtl wood\n{CUBE}"));
    world.write("models/cube.mtl", "newmtl wood\nmap_Kd ..\\textures\\wood.tga");
    world.write("textures/wood.tga", TGA);
    assert_eq!(check(&world, "models/cube.obj").1, "");
    world.write("models/main.goal", "");
    assert!(check(&world, "models/cube.obj").1.contains("wood.tga: it lies outside the kingdom's folder"));
}
