//! Paths, and the bundle.

use super::*;

fn textured(path: &[u8]) -> Kingdom {
    let kingdom = Kingdom::new().with("models/a.obj", format!("mtllib my a.mtl\r\nusemtl m\r\n{TRIANGLE}"));
    kingdom.with("models/my a.mtl", [b"newmtl m\r\nmap_Kd ", path, b"\r\n"].concat())
}

#[test]
fn a_texture_is_found_however_its_modeller_wrote_its_name() {
    let cases: [(&[u8], &str); 8] = [
        (b"maps\\Wood.PNG", "models/Maps/wood.png"),
        (b"..\\textures\\wood.png", "textures/wood.png"),
        (b"C:\\Users\\Ann\\My Art\\wood.png", "models/wood.png"),
        (b"/home/ann/art/maps/wood.png", "models/maps/wood.png"),
        (b"wood.png", "models/textures/wood.png"),
        (b"ch\xeane.png", "models/ch\u{ea}ne.png"),
        ("ch\u{ea}ne.png".as_bytes(), "models/che\u{302}ne.png"),
        ("\"che\u{302}ne clair.png\"".as_bytes(), "models/ch\u{ea}ne clair.png"),
    ];
    for (written, saved) in cases {
        let piece = textured(written).with(saved, red_png()).piece("Models\\A.OBJ");
        assert!(piece.material.texture.is_some(), "{saved}");
    }
}

#[test]
fn a_path_cannot_leave_the_folder() {
    let kingdom = textured(b"../../t.png").with("../t.png", red_png());
    kingdom.warns("models/a.obj", "outside");
    for path in ["../t.png", "models/../../t.png", "..\\t.png", "C:\\t.png"] {
        kingdom.refuses(path, "outside");
    }
    let outside = kingdom.0.path().join("t.png").display().to_string();
    kingdom.refuses(&outside, "outside");
    assert_eq!(textured(outside.as_bytes()).gather("models/a.obj").warnings.len(), 1);
    textured(b"../.private/t.png").with(".private/t.png", red_png()).warns("models/a.obj", "hidden");
}

#[cfg(unix)]
#[test]
fn links_stay_inside_and_pipes_are_not_waited_for() {
    let kingdom = textured(b"up/t.png").with("../t.png", red_png()).with("own.png", red_png());
    for (link, target) in [("out.png", "../t.png"), ("models/up", "../.."), ("in.png", "own.png")] {
        std::os::unix::fs::symlink(target, kingdom.path(link)).unwrap();
    }
    kingdom.refuses("out.png", "outside");
    kingdom.warns("models/a.obj", "outside");
    kingdom.content("in.png");
    assert!(std::process::Command::new("mkfifo").arg(kingdom.path("pipe.obj")).status().unwrap().success());
    kingdom.refuses("pipe.obj", "not a file");
}

#[test]
fn a_bundle_depends_only_on_what_is_in_the_files() {
    let [here, there] = [(); 2].map(|()| textured(b"t.png").with("models/t.png", red_png()));
    fs::rename(there.path("models/a.obj"), there.path("models/b.OBJ")).unwrap();
    fs::rename(there.path("models"), there.path("art")).unwrap();
    let mut bundle = here.gather("models/a.obj").bundle;
    assert_eq!(bundle, there.gather("art/b.OBJ").bundle);
    assert!(decode(&bundle[..bundle.len() - 1]).unwrap_err().contains("damaged"));
    bundle[4] += 1;
    assert!(decode(&bundle).unwrap_err().contains("another version"));
}
