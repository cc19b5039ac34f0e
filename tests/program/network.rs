//! Real peers on a network that loses packets, splits, or has several paths.

use crate::hosts::{Host, Lan, lan};
use crate::support::{Peer, World};

const FOLD: &str = r#"
class Sheep : Thing { slot tag = "" }
object tally : Thing {
  slot count = 0
  slot note = ""
  method add(n) { self.count += n }
  method keep(text) { self.note = text }
}
object clock : Thing {
  slot ticks = 0
  slot rung = 0
  every 0.1 { self.ticks += 1 }
  method ring() { self.rung += 1 }
}
object shepherd : Thing {
  method rear(tag) { spawn Sheep(tag = tag) }
  method cull(tag) { for it in instances(Sheep) { if it.tag == tag { destroy(it) } } }
}
for tag in ["a", "b", "c"] { spawn Sheep(tag = tag) }
fn tags() { return sort(map(instances(Sheep), fn(it) { return it.tag })) }
"#;

/// Ann runs the fold on the first host. Bob and Cy visit from the others.
fn gather<const N: usize>(world: &World, hosts: &[Host; N]) -> [Peer; N] {
    world.write("fold.goal", FOLD);
    let starts = [("ann", "run fold.goal --lan"), ("bob", "join --lan"), ("cy", "join --lan")];
    let peers = std::array::from_fn(|at| hosts[at].peer(world, starts[at].0, starts[at].1));
    for peer in &peers {
        peer.until("len(peers())", &N.to_string());
        ["tally", "clock", "shepherd"].iter().for_each(|frame| peer.until_it_holds(frame));
        peer.until("len(instances(Sheep))", "3");
    }
    peers
}

/// Each send takes effect once, whatever its size, and nobody is taken for gone.
fn stay_in_step(peers: &[Peer; 3]) {
    for peer in peers {
        peer.enter("for i in 0..100 { . tally <- add(1); wait(0) }");
    }
    peers[1].enter("var saga = \"x\"; for i in 0..13 { saga = \"{saga}{i}{saga}\" }\n. tally <- keep(saga)");
    let expected = format!("[300, {}]", peers[1].ask("len(saga)"));
    peers.iter().for_each(|peer| peer.until("[tally.count, len(tally.note)]", &expected));

    // Whatever was going to be doubled has come by the time that each peer's next send has.
    peers.iter().for_each(|peer| peer.enter(". tally <- add(1000)"));
    for peer in peers {
        peer.until("[tally.count, owner-of(tally).name]", "[3300, \"ann\"]");
        assert!(!peer.complaints().contains("left"), "{}", peer.complaints());
    }
}

#[test]
fn the_world_is_the_same_everywhere_at_40_percent_loss() {
    let (world, lan) = (World::new(), lan());
    lan.hosts.iter().for_each(|host| host.lose("numgen random mod 100 < 40"));
    stay_in_step(&gather(&world, &lan.hosts));
    lan.hosts.iter().for_each(Host::heal);
}

const MULTICAST: &str = "ip daddr 224.0.0.0/4";

#[test]
fn the_world_is_the_same_everywhere_when_multicast_stops() {
    let (world, lan) = (World::new(), lan());
    let peers = gather(&world, &lan.hosts);
    lan.hosts.iter().for_each(|host| host.lose(MULTICAST));
    stay_in_step(&peers);
    lan.hosts.iter().for_each(Host::heal);
}

#[test]
fn peers_meet_where_multicast_never_worked() {
    let (world, lan) = (World::new(), lan());
    lan.hosts.iter().for_each(|host| host.lose(MULTICAST));
    stay_in_step(&gather(&world, &lan.hosts));
    lan.hosts.iter().for_each(Host::heal);
}

/// Ann and Bob, each alone, and each the owner of the fold.
fn split(world: &World, hosts: &[Host; 2]) -> [Peer; 2] {
    let [ann, bob] = gather(world, hosts);
    hosts.iter().for_each(|host| host.lose("iifname eth0"));
    ann.until("[len(peers()), owner-of(tally).name]", "[1, \"ann\"]");
    for frame in ["tally", "clock", "shepherd"] {
        bob.until(&format!("[len(peers()), owner-of({frame}).name]"), "[1, \"bob\"]");
    }
    [ann, bob]
}

#[test]
fn what_each_side_of_a_partition_made_and_destroyed_stays_so() {
    let (world, lan) = (World::new(), lan());
    let [ann, bob] = split(&world, &lan.hosts);
    ann.enter(". shepherd <- rear(\"ann\")\n. shepherd <- cull(\"a\")");
    bob.enter(". shepherd <- rear(\"bob\")\n. shepherd <- cull(\"b\")");
    ann.until("tags()", r#"["ann", "b", "c"]"#);
    bob.until("tags()", r#"["a", "bob", "c"]"#);
    let times = [&ann, &bob].map(|peer| {
        peer.until(&format!("clock.ticks > {} + 3", peer.ask("clock.ticks")), "true");
        peer.ask("time()")
    });

    lan.hosts.iter().for_each(Host::heal);
    for (peer, time) in [&ann, &bob].into_iter().zip(times) {
        peer.until("[len(peers()), tags(), owner-of(tally).name]", r#"[2, ["ann", "bob", "c"], "ann"]"#);
        assert_eq!(peer.ask(&format!("time() >= {time}")), "true");
    }
    bob.enter(". tally <- add(1)");
    ann.until("tally.count", "1");
}

#[test]
fn after_a_partition_people_beat_behaviours_and_else_the_author_wins() {
    let (world, lan) = (World::new(), lan());
    let [ann, bob] = split(&world, &lan.hosts);
    ann.enter(". tally <- add(1)");
    bob.enter(". tally <- add(20)\n. tally <- keep(\"bob's\")\n. clock <- ring()");
    ann.until("[tally.count, clock.rung]", "[1, 0]");
    bob.until("[tally.count, clock.rung]", "[20, 1]");
    let told = bob.err.len();

    lan.hosts.iter().for_each(Host::heal);
    for peer in [&ann, &bob] {
        peer.until("[tally.count, tally.note, clock.rung]", r#"[1, "", 1]"#);
        peer.until("[owner-of(tally).name, owner-of(clock).name]", r#"["ann", "ann"]"#);
    }
    bob.says_from(told, "lost");
}

#[test]
fn with_two_adapters_each_peer_is_there_once_and_either_may_go_down() {
    for down in ["eth0", "eth1"] {
        let (world, lan): (_, Lan<2>) = (World::new(), lan());
        lan.wire(1);
        let [ann, bob] = gather(&world, &lan.hosts);
        bob.enter(". tally <- add(1)");
        ann.until("tally.count", "1");

        lan.hosts[1].run(&format!("ip link set {down} down"));
        bob.enter(". tally <- add(10)");
        ann.enter(". tally <- add(100)");
        for peer in [&ann, &bob] {
            peer.until("[tally.count, owner-of(tally).name]", "[111, \"ann\"]");
            assert_eq!(peer.output_of(":peers").len(), 2);
        }
        for peer in [ann, bob] {
            assert!(!peer.complaints().contains("left"), "{}", peer.complaints());
        }
    }
}
