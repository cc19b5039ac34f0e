//! Which peers meet, when they are on hosts of their own.

use crate::SMITHY;
use crate::hosts::{Lan, lan};
use crate::support::{World, finish};

#[test]
fn two_hosts_share_a_world() {
    let Lan { switch: _switch, hosts: [left, right] } = lan();
    for flag in ["--lan", "--interface eth0"] {
        let world = World::new();
        world.write("smithy.goal", SMITHY);
        let author = left.peer(&world, "ann", &format!("run smithy.goal {flag}"));
        let visitor = right.peer(&world, "bob", &format!("join {flag}"));
        visitor.until_it_holds("anvil");
        visitor.enter(". anvil <- set-position([1.0, 1.0, 1.0])");
        author.until("anvil.pos", "[1, 1, 1]");
    }
}

#[test]
fn without_the_flag_nothing_crosses_the_network() {
    let Lan { switch: _switch, hosts: [left, right] } = lan();
    let world = World::new();
    world.write("smithy.goal", SMITHY);
    let author = left.peer(&world, "ann", "run smithy.goal");
    let seeker = right.peer(&world, "bob", "join --lan");
    seeker.until("true", "true");
    author.says("--lan");
    assert_eq!(author.ask("len(peers())"), "1");
    assert_eq!(seeker.ask("[len(peers()), find(\"anvil\")]"), "[1, nil]");
}

#[test]
fn an_unknown_adapter_is_named() {
    let Lan { switch: _switch, hosts: [host, _] } = lan();
    let world = World::new();
    finish(&mut host.inside(&world.headless("ann", "join --for 0 --interface wifi9"))).refused(1, &["wifi9"]);
}
