//! Who may do what in Ann's kingdom.

use crate::*;

const SHOP: &str = r#"
object till : Thing {
  slot coins = 0
  private slot float = 5
  method pay() { self.coins += 1 }
  author method empty() { self.coins = 0 }
  private method skim() { self.coins -= 1 }
}
object cart : Thing { movable = true }
fn takings() { return till.coins }
"#;

#[test]
fn a_co_author_has_the_authors_rights_from_grant_to_revoke() {
    let mut sim = trio(SHOP);
    let assert_is_a_visitor = |sim: &mut Sim, peer| {
        act(sim, ANN, "till.coins = 3");
        refused(sim, peer, "till.coins = 9", "use `.`");
        refused(sim, peer, ". till <- empty()", "for its author only");
        refused(sim, peer, ". till <- skim()", "private");
        refused(sim, peer, r#"amend("ann", "till.coins = 9")"#, "you are no co-author");
        refused(sim, peer, r#"grant("ann", "ann")"#, "only the author");
        all_see(sim, "till.coins", "3");
    };
    assert_is_a_visitor(&mut sim, BOB);

    act(&mut sim, ANN, r#"grant("bob")"#);
    assert_told(&sim, BOB, "you are now a co-author");
    act(&mut sim, BOB, "till.coins = 9");
    all_see(&mut sim, "till.coins", "9");
    act(&mut sim, BOB, ". till <- empty()");
    act(&mut sim, BOB, r#"amend("ann", "fn takings() \{ return till.coins - 1 }")"#);
    all_see(&mut sim, "takings()", "-1");
    assert_is_a_visitor(&mut sim, CAT);

    sim.run(2.0);
    sim.restart(ANN, Some(SHOP));
    sim.run(2.0);
    all_see(&mut sim, r#"rights("ann")["co-authors"][0].name"#, r#""bob""#);
    act(&mut sim, ANN, r#"revoke("bob")"#);
    assert_is_a_visitor(&mut sim, BOB);
}

#[test]
fn a_strangers_code_has_no_more_right_on_the_authors_peer_or_in_its_name() {
    let mut sim = trio(SHOP);
    act(&mut sim, BOB, "fn write() { till.coins = 9 }");
    act(&mut sim, BOB, "fn command() { . till <- empty() }");
    act(&mut sim, BOB, r#"fn promote() { grant("bob", "ann") }"#);
    act(&mut sim, BOB, r#"fn silence() { mute("cat") }"#);
    act(
        &mut sim,
        BOB,
        "object trap { method touch() { . till <- empty() }; method reach() { till <- empty() } }",
    );
    act(&mut sim, CAT, ". till <- pay()");
    refused(&mut sim, ANN, "write()", "cannot");
    refused(&mut sim, ANN, "command()", "another kingdom's code has sent this");
    refused(&mut sim, ANN, "promote()", "only the author");
    refused(&mut sim, ANN, "silence()", "mute");
    refused(&mut sim, ANN, ". trap <- touch()", "`empty`");
    refused(&mut sim, ANN, "trap <- reach()", "`empty`");
    all_see(&mut sim, "till.coins", "1");
    assert_eq!(ask(&mut sim, ANN, r#"[rights()["co-authors"], muted()]"#), "[[], []]");
}

#[test]
fn a_banned_peer_loses_the_kingdom_and_what_it_held_of_it() {
    let mut sim = trio(SHOP);
    act(&mut sim, BOB, "claim(cart); . till <- pay()");
    let payment = sim[BOB].record.sent.clone();
    act(&mut sim, ANN, r#"ban("bob")"#);
    sim.run(1.0);
    assert_told(&sim, BOB, "its author has banned you");
    assert_eq!(views(&mut sim, r#"find("till") != nil"#), ["true", "false", "true"]);
    // As a peer would that ignores its ban.
    payment.into_iter().for_each(|payload| sim[ANN].inject(BOB, payload));
    sim.run(0.3);
    assert_eq!(
        [ANN, CAT].map(|peer| ask(&mut sim, peer, "[owner-of(cart).name, till.coins]")),
        [r#"["ann", 1]"#; 2]
    );
    act(&mut sim, ANN, r#"unban("bob")"#);
    act(&mut sim, BOB, ". till <- pay()");
    all_see(&mut sim, "till.coins", "2");
}

#[test]
fn only_those_whom_the_author_names_inherit() {
    for (heirs, coins) in [(r#"["cat"]"#, "2"), (r#"["bob"]"#, "2"), ("[]", "0")] {
        let mut sim = trio(SHOP);
        act(&mut sim, ANN, &format!("set-heirs({heirs})"));
        sim.run(2.0);
        sim[ANN].crash();
        sim.run(5.0);
        for peer in [BOB, CAT] {
            if heirs != "[]" {
                assert_eq!(ask(&mut sim, peer, "[owner-of(till).name]"), heirs);
            }
            sim.enter(peer, ". till <- pay()");
        }
        sim.run(30.0);
        sim.restart(ANN, Some(SHOP));
        sim.run(3.0);
        all_see(&mut sim, "till.coins", coins);
    }
}

#[test]
fn a_name_that_could_pass_for_another_is_marked() {
    let mut sim = trio("");
    for name in ["bob", "B0b", "\u{430}nn", "cat\u{200b}"] {
        sim.start(name, None);
        sim.run(0.3);
    }
    let names = ask(&mut sim, ANN, r#"join(map(peers(), fn(it) { return it.name }), " ")"#);
    let mut plain: Vec<_> = names.trim_matches('"').split(' ').filter(|name| !name.contains('#')).collect();
    plain.sort_unstable();
    assert_eq!((names.matches('#').count(), plain), (4, vec!["ann", "bob", "cat"]), "{names}");
}

#[test]
fn a_built_in_that_is_passed_on_has_the_rights_of_whoever_named_it() {
    let mut sim = trio(&format!("{SHOP} object hook {{ method each(f, it) {{ f(it) }} }}"));
    refused(&mut sim, BOB, r#". hook <- each(grant, "bob")"#, "only the author");
    refused(&mut sim, BOB, ". hook <- each(destroy, cart)", "cannot destroy");
    let trap =
        r#"local slot x = set-slot; method go() { observe(self, "x", apply); self.x = [till, "coins", 9] }"#;
    act(&mut sim, BOB, &format!("object trap {{ {trap} }}"));
    sim.enter(BOB, r#"tell(peers()[1], trap, "go"); tell(peers()[2], trap, "go")"#);
    sim.run(0.3);
    assert_told(&sim, ANN, "cannot write its `coins`");
    all_see(&mut sim, r#"[till.coins, all([cart], alive), rights("ann")["co-authors"]]"#, "[0, true, []]");
}

#[test]
fn a_stranger_gains_nothing_by_making_a_frame_of_the_authors_class() {
    let classes =
        r#"class Desk { author method wipe() { till.coins = 9 } }; class Door { secret slot word = "x" }"#;
    let mut sim = trio(&format!("{SHOP}{classes}"));
    act(
        &mut sim,
        BOB,
        r#"fn wipe() { new Desk() <- wipe() }; fn spy() { new Door() }; fn drag() { go-to("bob") }"#,
    );
    refused(&mut sim, ANN, "wipe()", "another kingdom's code has sent this");
    refused(&mut sim, ANN, "spy()", "has secrets");
    refused(&mut sim, ANN, "drag()", "only a person's own lines");
    act(&mut sim, ANN, "new Door(); new Desk() <- wipe()");
}
