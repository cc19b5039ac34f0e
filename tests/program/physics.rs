//! Bodies of two processes.

use crate::support::World;

const TOWER: &str = r#"
object base : Body { pos = [0, 0.5, 0] }
object top : Body {
  pos = [0, 1.5, 0]
  slot struck = false
  on contact(other) { if other != base { self.struck = true } }
}
"#;

const STATE: &str = "[base.pos, base.rot, top.pos, top.rot]";

#[test]
fn a_visitors_ball_topples_the_tower_and_an_heir_goes_on() {
    let world = World::new();
    let mut ann = world.author("ann", TOWER);
    let bob = world.visitor("bob", "top");
    bob.until_it_holds("base");
    // Slow and weightless, so that a loaded machine has time to hand it over.
    bob.enter("let ball = spawn Body(mass = 500, gravity = 0, pos = [-4, 1.7, 0], velocity = [2, 0, 0])");
    for peer in [&ann, &bob] {
        peer.until(
            "[top.struck, top.pos.y < 1, top.velocity, base.velocity]",
            "[true, true, [0, 0, 0], [0, 0, 0]]",
        );
    }
    bob.enter("destroy(ball)");
    ann.until("len(instances(Body))", "2");
    crate::support::eventually(|| {
        let states = [ann.ask(STATE), bob.ask(STATE)];
        if states[0] == states[1] { Ok(()) } else { Err(states.join(" against ")) }
    });

    ann.kill();
    bob.until("owner-of(top).name", "bob");
    bob.enter("top <- set-position([5, 3, 5])");
    bob.until("[round(top.pos.x), top.pos.y < 1]", "[5, true]");
}
