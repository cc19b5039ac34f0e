use glam::{DVec3, Vec3};
use goal_low::Datum;

use super::*;
use crate::shape::Ray;
use crate::testing::text;

fn rows(rows: &[&[f64]]) -> Datum {
    Datum::List(
        rows.iter().map(|row| Datum::List(row.iter().copied().map(Datum::Number).collect())).collect(),
    )
}

fn map(entries: &[(&str, Datum)]) -> Datum {
    Datum::Map(entries.iter().map(|(key, value)| (text(key), value.clone())).collect())
}

fn triangles(mesh: &Mesh) -> impl Iterator<Item = [Vec3; 3]> {
    mesh.triangles.iter().map(|triangle| triangle.map(|at| mesh.points[at as usize].into()))
}

fn height(mesh: &Mesh, tree: Option<&Tree>, x: f64, z: f64) -> Option<f64> {
    let ray = Ray { from: DVec3::new(x, 100.0, z), along: DVec3::NEG_Y };
    hit_mesh(mesh, mesh.bounds, None, tree, &ray).map(|(t, _)| 100.0 - t)
}

#[test]
fn a_terrain_cell_is_split_as_collisions_split_it() {
    let mesh = terrain::build(&rows(&[&[0.0, 0.0], &[0.0, 8.0]]), None).unwrap();
    assert_eq!([0.0, 0.25].map(|at| height(&mesh, None, at, at)), [Some(0.0), Some(4.0)]);
    let (hill, skirt): (Vec<_>, Vec<_>) =
        triangles(&mesh).partition(|&[a, b, c]| (b - a).cross(c - a).y > 0.0);
    assert_eq!((hill.len(), skirt.len()), (2, 4));
    assert!(skirt.iter().all(|&[a, b, c]| (b - a).cross(c - a).dot(a) >= 0.0), "a wall faces inward");
    assert!(terrain::build(&rows(&[&[0.0, 0.0], &[0.0]]), None).is_err());
}

#[test]
fn the_tree_finds_what_trying_every_triangle_finds() {
    let row = |z: u32| Datum::List((0..23).map(|x| Datum::Number(f64::from((x * x + 7 * z) % 5))).collect());
    let mesh = terrain::build(&Datum::List((0..19).map(row).collect()), None).unwrap();
    let tree = Tree::new(&mesh);
    for step in 0..200 {
        let [x, z] = [0.618, 0.377].map(|stride| (f64::from(step) * stride).fract() - 0.499);
        let [quick, slow] = [Some(&tree), None].map(|tree| height(&mesh, tree, x * 0.99, z * 0.99).unwrap());
        assert!((quick - slow).abs() < 1e-6);
    }
}

#[test]
fn a_concave_face_keeps_its_area_and_its_side() {
    let corners = [[2.0, 0.0], [2.0, 1.0], [1.0, 1.0], [1.0, 2.0], [0.0, 2.0], [0.0, 0.0]];
    let points = Datum::List(corners.map(|[x, y]| Datum::vector([x, y, 0.0])).into());
    let mesh =
        polygons::build(&map(&[("points", points), ("faces", rows(&[&[0.0, 1.0, 2.0, 3.0, 4.0, 5.0]]))]))
            .unwrap();
    let areas: Vec<_> = triangles(&mesh).map(|[a, b, c]| (b - a).cross(c - a).z / 2.0).collect();
    assert!(areas.iter().all(|&area| area >= 0.0) && areas.iter().sum::<f32>() == 3.0, "{areas:?}");
}

#[test]
fn a_wrong_mesh_is_told_what_is_wrong() {
    let points = ("points", rows(&[&[0.0, 0.0, 0.0], &[1.0, 0.0, 0.0], &[0.0, 1.0, 0.0]]));
    let faces = ("faces", rows(&[&[0.0, 1.0, 2.0]]));
    let cases = [
        (text("cube"), "must be a map"),
        (map(std::slice::from_ref(&points)), r#"no "faces""#),
        (map(&[("vertices", Datum::Nil)]), r#""vertices" is not a key"#),
        (map(&[points.clone(), ("faces", rows(&[&[0.0, 1.0, 3.0]]))]), "whole numbers below 3"),
        (map(&[("points", rows(&[&[0.0, f64::NAN, 0.0]])), faces.clone()]), r#"item 0 of "points""#),
        (map(&[points, faces, ("colors", Datum::List(vec![text("red")]))]), r#"1 "colors" for 3 points"#),
    ];
    for (mesh, words) in cases {
        let fault = polygons::build(&mesh).unwrap_err();
        assert!(fault.contains(words), "{fault}");
    }
}

#[test]
fn letters_of_every_font_are_closed_solids_about_the_middle() {
    for sign in ["O", "é", "Ж", "Ω", "→", "😀", "漢"] {
        let mesh = lettering::build(&text(sign)).unwrap();
        let volume = |origin: Vec3| {
            triangles(&mesh)
                .map(|[a, b, c]| (a - origin).dot((b - origin).cross(c - origin)) / 6.0)
                .sum::<f32>()
        };
        assert!(volume(Vec3::ZERO) > 1e-3 && (volume(Vec3::ONE) - volume(Vec3::ZERO)).abs() < 1e-3, "{sign}");
    }
    let [low, high] = lettering::build(&text("HHH\nH")).unwrap().bounds;
    assert!((low + high).length() < 0.06 && (high - low).y > 1.8, "{low} {high}");
    assert!(lettering::build(&text(&"a".repeat(1001))).is_err());
}
