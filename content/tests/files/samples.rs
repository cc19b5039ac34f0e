//! Files that other programs wrote, which are not ours to keep.

use std::io::{Write, stderr};
use std::path::Path;

use super::*;

#[expect(clippy::explicit_write, reason = "the test harness hides what `eprintln` prints")]
fn sample(name: &str) -> Option<Arc<Model>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/samples");
    if !folder.is_dir() {
        writeln!(stderr(), "skipped {name}: there is no {}", folder.display()).unwrap();
        return None;
    }
    let content = decode(&gather(&folder, name).unwrap().bundle);
    let Ok(Content::Model(model)) = content else { panic!("{name}: {content:?}") };
    Some(model)
}

#[test]
fn each_has_its_triangles() {
    for (name, triangles) in [
        ("gltf/gltf_triangle_without_indices.gltf", 1),
        ("gltf/gltf_spider.gltf", 500),
        ("gltf/gltf_multi_track_1.glb", 36),
        ("obj/box_without_lineending.obj", 12),
        ("obj/cube_with_vertexcolors.obj", 12),
        ("obj/multiple_spaces.obj", 1),
    ] {
        let Some(model) = sample(name) else { return };
        assert_eq!(model.measure().triangles, triangles, "{name}");
    }
}

#[test]
fn strips_fans_and_lists_make_the_same_square() {
    for mode in ["04", "05", "06", "13"] {
        let Some(model) = sample(&format!("gltf/Mesh_PrimitiveMode_{mode}.gltf")) else { return };
        assert_eq!(areas(&model.pose(None)[0].mesh), [Vec3::Z / 2.0; 2], "{mode}");
    }
}

#[test]
fn each_clip_bends_the_skin_in_its_own_way() {
    let Some(model) = sample("gltf/gltf_multi_track_1.glb") else { return };
    assert_eq!(model.clips().map(|clip| clip.0).collect::<Vec<_>>(), ["bone1_spin", "bone2_spin"]);
    let at = |clip| Some(orbi_content::Playing { clip, seconds: model.clips().nth(clip).unwrap().1 / 3.0 });
    let [rest, one, two] = [None, at(0), at(1)].map(|it| model.pose(it)[0].joints.clone().unwrap());
    assert!(rest != one && rest != two && one != two);
}

#[test]
fn points_keep_their_colours() {
    let Some(model) = sample("obj/cube_with_vertexcolors.obj") else { return };
    let mesh = &model.pose(None)[0].mesh;
    assert_eq!(mesh.colors.len(), mesh.points.len());
    let red = mesh.points.iter().position(|&point| point == [0.0, 1.0, 1.0]).unwrap();
    assert!(Vec3::from_slice(&mesh.colors[red]).abs_diff_eq(Vec3::new(0.745, 0.0, 0.003), 0.001));
}

#[test]
fn the_hole_in_the_ring_stays_open() {
    let Some(model) = sample("obj/concave_polygon.obj") else { return };
    // Its outline's area by the shoelace formula. Triangles that covered the hole would add up to more.
    let area: f32 = areas(&model.pose(None)[0].mesh).iter().map(|area| area.length()).sum();
    assert!((area - 0.2455).abs() < 1e-4, "{area}");
}
