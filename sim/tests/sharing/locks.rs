//! Locks on Ann's Things.

use crate::*;

const YARD: &str = r#"
object cart : Thing { movable = true; slot freed = []; on unlock(holder) { self.freed <- push(holder.name) } }
object post : Thing { }
"#;

#[test]
fn a_locked_thing_obeys_its_holder_alone_until_that_unlocks_loses_or_leaves_it() {
    let mut sim = trio(YARD);
    assert_eq!([BOB, CAT].map(|peer| ask(&mut sim, peer, "lock(cart)")), ["true", "false"]);
    act(&mut sim, CAT, r#"when-unlocked(cart, fn() { print("free") }); wait(2)"#);
    refused(&mut sim, CAT, ". cart <- set-position([9, 0, 0])", "is locked by bob");
    act(&mut sim, BOB, ". cart <- set-position([1, 0, 0])");
    all_see(&mut sim, "cart.pos.x", "1");
    assert_eq!(printed(&sim)[CAT], "");
    act(&mut sim, BOB, "unlock(cart)");
    assert_eq!(printed(&sim)[CAT], "free");

    act(&mut sim, BOB, "lock(cart)");
    act(&mut sim, CAT, "take-lock(cart)");
    assert!(printed(&sim)[BOB].contains("cat has taken over your lock"));
    sim.restart(CAT, None);
    sim.run(2.0);
    all_see(&mut sim, "[lock-holder(cart), cart.freed]", r#"[nil, ["bob", "cat"]]"#);
    refused(&mut sim, BOB, "lock(post)", "is not movable");
}
