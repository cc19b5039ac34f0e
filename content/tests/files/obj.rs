//! OBJ and MTL.

use glam::Vec4;
use orbi_content::Alpha;

use super::*;

fn mesh(text: impl AsRef<[u8]>) -> Arc<Mesh> {
    Kingdom::new().with("a.obj", text).piece("a.obj").mesh
}

fn dressed(statements: &str) -> Piece {
    let kingdom = Kingdom::new().with("a.obj", format!("mtllib a.mtl\nusemtl old wood\n{TRIANGLE}"));
    kingdom
        .with("a.mtl", format!("newmtl old wood\n{statements}"))
        .with("red 1.png", red_png())
        .piece("a.obj")
}

#[test]
fn every_dialect_gives_the_same_triangle() {
    let wide: Vec<_> = format!("\u{feff}{TRIANGLE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        format!("\u{feff}{TRIANGLE}"),
        TRIANGLE.replace('\n', "\r\n"),
        TRIANGLE.replace('\n', "\r"),
        TRIANGLE.replace(' ', " \t "),
        TRIANGLE.replace('\n', " # so\n"),
        TRIANGLE.replace("1/1 2/2 3/3", "-3/-3 -2/-2 \\\r\n -1/-1"),
        TRIANGLE.replace("v 1 0 0", "v 1,0 +0.0e0 0 1"),
        TRIANGLE.replace("3/3", "3/3/3"),
        format!("# from C:\\models\\\n{TRIANGLE}"),
    ];
    let latin = [b"o caf\xe9\n", TRIANGLE.as_bytes()].concat();
    for text in texts.map(String::into_bytes).into_iter().chain([wide, latin]) {
        let mesh = mesh(&text);
        assert_eq!(areas(&mesh), [Vec3::Z / 2.0], "{}", text.escape_ascii());
        assert_eq!(mesh.uvs, [[0.0, 1.0], [1.0, 1.0], [0.0, 0.0]]);
    }
}

#[test]
fn a_concave_face_keeps_its_area_and_its_side() {
    let points = "v 0 0 0\nv 4 0 0\nv 4 0 4\nv 0 0 4\nv 1 0 1\nv 3 0 1\nv 3 0 3\nv 1 0 3\n";
    for (face, area) in [("2 5 4 1", -4.0), ("1 4 5 2", 4.0), ("1 2 3 4 1 5 8 7 6 5", -12.0)] {
        let areas = areas(&mesh(format!("{points}f {face}")));
        assert_eq!(areas.iter().sum::<Vec3>(), Vec3::Y * area, "{face}");
        assert!(areas.iter().all(|it| it.y * area >= 0.0), "{face}");
    }
}

#[test]
fn faces_are_smooth_only_within_a_group() {
    let ridge = |first, second| {
        let points = "v 0 1 0\nv 0 1 1\nv 1 0 0\nv -1 0 0\nvt 0 0\nvt 1 1";
        mesh(format!("{points}\ns {first}\nf 1/1 2/1 3/1\ns {second}\nf 2/2 1/2 4/2")).normals[0][0]
    };
    assert_eq!(ridge("1", "1"), 0.0);
    assert!(ridge("off", "off") > 0.7 && ridge("1", "2") > 0.7);
}

#[test]
fn faces_may_differ_in_their_attributes() {
    let mesh = mesh(format!("v 0 0 0 255 0 0 255\nv 1 0 0\nv 0 1 0\nvn 2 0 0\nf 1//1 2//1 3//1\n{TRIANGLE}"));
    assert_eq!((mesh.normals[0], mesh.normals[3]), ([1.0, 0.0, 0.0], [0.0, 0.0, 1.0]));
    assert_eq!((mesh.uvs.len(), mesh.uvs[4]), (6, [1.0, 1.0]));
    assert_eq!(mesh.colors[..2], [[1.0, 0.0, 0.0, 1.0], [1.0; 4]]);
}

#[test]
fn a_material_has_colour_opacity_glow_and_gloss() {
    let material =
        dressed("Kd 0.5\nKa spectral x.rfl\nTr 0.25\nKe 0 1 0\nKs 1 1 1\nNs 250\nillum two").material;
    assert_eq!((material.color, material.alpha), (Vec4::new(0.5, 0.5, 0.5, 0.75), Alpha::Blend));
    assert_eq!((material.glow, material.gloss), (Vec3::Y, 0.5));
}

#[test]
fn options_may_come_before_a_textures_path() {
    let piece = dressed("Kd 0 0 0\nmap_kd -clamp on -s 2 2 1 -o 0.5 -bm 1.0 red 1.png");
    assert_eq!(piece.material.texture.as_ref().unwrap().rgba, [255, 0, 0, 255]);
    assert_eq!((piece.material.color, piece.mesh.uvs[1]), (Vec4::ONE, [2.5, 1.0]));
}

#[test]
fn what_can_be_done_without_is_a_warning() {
    let kingdom = Kingdom::new().with("a.obj", format!("mtllib a.mtl\nusemtl m\n{TRIANGLE}"));
    kingdom.warns("a.obj", "a.mtl: there is no such file");
    let kingdom = kingdom.with("a.mtl", "newmtl n");
    kingdom.warns("a.obj", "no material called m");
    let kingdom = kingdom.with("a.mtl", "newmtl m\nmap_Kd t.png");
    kingdom.warns("a.obj", "t.png: there is no such file");
    let kingdom = kingdom.with("t.png", "a secret");
    kingdom.warns("a.obj", "t.png: it is not a PNG");
    assert!(!kingdom.gather("a.obj").bundle.ends_with(b"a secret"));
}

#[test]
fn an_error_names_its_line() {
    for (text, cause) in [
        ("v 0 0 0\n\nv 1 x 0", "line 3: `x` is not a number"),
        ("v 0 nan 0", "line 1: `nan` is not a number"),
        ("v 0 0", "three numbers"),
        ("v 0 0 0\nf 1 1 -2", "line 2: a face names point -2"),
        ("v 0 0 0\nf 0 1 1", "names point 0"),
        ("v 0 0 0\nf 1 1", "three corners"),
        ("v 0 0 0", "no triangles"),
        ("\x7fELF\0\0\x01", "not a Wavefront OBJ"),
        ("", "empty"),
    ] {
        Kingdom::new().with("a.obj", text).refuses("a.obj", cause);
    }
}
