//! The aspects of one frame, in two processes.

use crate::support::World;

const GHOST: &str = r#"
object ghost : Thing {
  pos = [0, 2, 0]
  slot fear = 0
  method scare() { self.fear += 1 }
}
add-aspect(ghost, "physics", [:])
"#;

const PHYSICS: &str = r#"
converter("centimetres", "metres", fn(v) { return v / 100 }, fn(v) { return v * 100 })
class Ball : Part {
  slot pos: vector
  slot fear = 0
  daemon fear { self.pos.y += 50 }
}
object engine : Component { part = Ball; provides = ["pos": "centimetres"]; requires = ["fear"] }
register("physics", engine)
"#;

#[test]
fn two_peers_each_own_one_aspect_of_one_frame_through_a_converter() {
    let world = World::new();
    let (ann, bob) = (world.author("ann", GHOST), world.author("bob", PHYSICS));
    bob.until_it_holds("ghost");
    for peer in [&ann, &bob] {
        peer.until(r#"alive(aspect-of(ghost, "physics"))"#, "true");
        assert_eq!(
            peer.ask(r#"[owner-of(ghost, "pos").name, owner-of(ghost, "fear").name]"#),
            r#"["bob", "ann"]"#
        );
    }

    ann.enter(". ghost <- scare()");
    for peer in [&ann, &bob] {
        peer.until(
            r#"[ghost.fear, ghost.pos, aspect-of(ghost, "physics").pos]"#,
            "[1, [0, 2.5, 0], [0, 250, 0]]",
        );
    }
    ann.enter(r#"try { ghost.pos.x = 1 } catch e { print(e["message"]) }"#);
    assert_eq!(ann.ask("ghost.pos"), "[0, 2.5, 0]");
    assert_eq!(ann.out.count("`pos` of ghost belongs to the component engine at bob"), 1);

    drop(bob);
    ann.until(r#"[owner-of(ghost, "pos").name, aspect-of(ghost, "physics") != nil]"#, r#"["ann", true]"#);
    assert_eq!(ann.ask(r#"aspect-of(ghost, "physics").pos"#), "[0, 250, 0]");
}
