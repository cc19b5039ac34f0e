//! Solids of two kingdoms, on loopback.

use crate::support::World;

#[test]
fn the_feather_yields_to_the_anvil_in_another_kingdom() {
    let world = World::new();
    let ann = world.author("ann", "object anvil : Solid { movable = true; pos = [-5, 0, 0] }");
    ann.until_it_holds("anvil");
    let bob = world.author("bob", "object feather : Solid { movable = true; pos = [5, 0, 0] }");
    let cy = world.visitor("cy", "feather");
    // Bob's plot is the next along X, as soon as he has heard of Ann's.
    bob.until("me.avatar.pos.x", "64");
    for peer in [&ann, &bob, &cy] {
        peer.until_it_holds("anvil");
        peer.until_it_holds("feather");
    }
    cy.enter(". anvil <- set-position([32, 0, 0]); . feather <- set-position([-32, 0, 0])");
    for peer in [&ann, &bob, &cy] {
        peer.until("[anvil.pos, feather.pos, touching(anvil)]", "[[32, 0, 0], [-31, 0, 0], [feather]]");
    }
    cy.says("feather was stopped by anvil");
}
