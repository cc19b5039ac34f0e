//! Things with a look of their own, from a script to the picture.

use crate::support::{Peer, World};
use crate::window_desktop::{Picture, is_magenta};

#[test]
fn every_form_reaches_a_screenshot() {
    let forms = [
        r#"Text { text = "Hi"; size = 3 }"#,
        "Terrain { size = [6, 1, 6]; detail = 4; height = fn(x, z) { return -z / 3 } }",
        "Particles { rate = 300; size = 1 }",
        r#"Thing { shape = "mesh"; mesh = ["points": [[0, 0, 0], [0, 2, 0], [2, 0, 0]], "faces": [[0, 1, 2]]] }"#,
    ];
    for form in forms {
        let world = World::new();
        world.write("show.goal", format!("object it : {form}\nit.pos = [0, 1, 0]\nit.color = \"magenta\""));
        let mut peer = Peer::start(&mut world.headless("ann", "run show.goal --screenshot seen.png"));
        peer.until("it.color", "magenta");
        peer.quit();
        assert!(Picture::from_png(&world.path("seen.png")).find(is_magenta).is_ok(), "{form}");
    }
}

#[test]
fn a_wrong_mesh_is_reported_though_nothing_else_happens() {
    let world = World::new();
    world.write("show.goal", r#"object roof : Thing { shape = "mesh"; mesh = ["points": []] }"#);
    let peer = Peer::start(&mut world.headless("ann", "run show.goal --screenshot seen.png"));
    peer.says(r#"roof.mesh: it has no "faces""#);
}
