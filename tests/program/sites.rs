//! Three sites that share no multicast, 300 ms and 10 Mbit/s apart.

use crate::hosts::sites;
use crate::links::private_world;
use crate::support::Peer;

const MARKET: &str = r#"
object till : Thing {
  slot log = []
  slot load = ""
  method add(entry) { self.log <- push(entry) }
  method stuff(size) { self.load = repeat("x", size) }
}
object mill : Thing { mode = "replicated"; slot turns = 0; every 0.1 { if self.turns < 30 { self.turns += 1 } } }
object cart : Solid { movable = true; pos = [5, 0, 0] }
"#;

#[test]
fn the_promises_hold_across_slow_links_a_cut_and_a_reconnection() {
    let (world, sites) = (private_world(), sites::<3, 2>(0.3));
    world.write("market.goal", MARKET);
    let start = |site: usize, host: usize, name, line: &str| {
        sites.lans[site].hosts[host].peer(&world, name, &format!("{line} --key club.key --interface eth0"))
    };
    let _hub = start(0, 0, "hub", "join --listen 203.0.113.1:7447");
    let ann = start(0, 1, "ann", "run market.goal");
    ann.until("len(peers())", "2");
    let bob = start(1, 0, "bob", "join --connect 203.0.113.1:7447");
    let _gate = start(2, 0, "gate", "join --connect 203.0.113.1:7447");
    let cat = start(2, 1, "cat", "join");
    let all_see =
        |line: &str, value: &str| [&ann, &bob, &cat].iter().for_each(|peer| peer.until(line, value));
    all_see("[len(peers()), find(\"till\") != nil]", "[5, true]");

    // At once, once, and in each sender's order.
    let sends = |peer: &Peer, from: u32| {
        let line = format!("for n in {from}..{} {{ . till <- add([me.name, n]) }}", from + 50);
        let seen = peer.output_of(&format!("{line}; print(contains(till.log, [me.name, {}]))", from + 49));
        assert_eq!(seen, ["true"]);
    };
    let has_in_order = |name: &str, count: u32| {
        let of = format!("filter(till.log, fn(it) {{ return it[0] == {name:?} }})");
        all_see(&format!("map({of}, fn(it) {{ return it[1] }}) == range(0, {count})"), "true");
    };
    [&bob, &cat].into_iter().for_each(|peer| sends(peer, 0));
    ["bob", "cat"].into_iter().for_each(|name| has_in_order(name, 50));

    // A large state, code, a claim and a replicated frame.
    bob.enter(". till <- stuff(1_000_000)");
    cat.enter("fn tip() { return 7 }; claim(cart); . cart <- set-position([6, 0, 1])");
    all_see(
        "[len(till.load), mill.turns, owner-of(cart).name, cart.pos]",
        r#"[1000000, 30, "cat", [6, 0, 1]]"#,
    );
    all_see("tip()", "7");

    // Each side goes on alone, and the author's side wins. Those who lose by that are told.
    let gate = &sites.lans[2].hosts[0];
    gate.lose("iif wan");
    ann.until("len(peers())", "3");
    cat.until("[len(peers()), owner-of(till).name != \"ann\"]", "[2, true]");
    sends(&bob, 50);
    sends(&cat, 50);
    gate.heal();
    all_see("[len(peers()), owner-of(till).name]", r#"[5, "ann"]"#);
    has_in_order("bob", 100);
    has_in_order("cat", 50);
    cat.says("till");
    sends(&cat, 50);
    has_in_order("cat", 100);
}
