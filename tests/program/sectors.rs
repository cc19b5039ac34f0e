//! Hosts and arenas, with real processes.

use crate::support::{Peer, World};

const RING: &str = r#"
allow-hosts(true)
class Runner : Thing {
  slot turn = 0
  slot taps = 0
  slot owners = []
  method tap() { self.taps += 1 }
  every 0.1 {
    self.turn += 0.05
    self.pos = [300 * cos(self.turn), 0, 300 * sin(self.turn)]
    if last(self.owners) != me.name { self.owners <- push(me.name) }
  }
}
for n in 0..30 { spawn Runner(turn = n * tau / 30) }
fn poll(ask) { return unique(map(instances(Runner), ask)) }"#;

#[test]
fn frames_are_handed_between_hosts_with_every_send_and_outlive_one_of_them() {
    let world = World::new();
    let ann = world.author("ann", RING);
    let mut hosts =
        ["east", "west", "north"].map(|name| Peer::start(&mut world.headless(name, "join --host")));
    ann.until("len(hosts(instances(Runner)[0]))", "3");
    ann.enter("task { for round in 0..50 { for it in instances(Runner) { . it <- tap() }; wait(0.1) } }");
    ann.until("poll(fn(it) { return len(it.owners) > 2 })", "[true]");
    ann.enter("task { for round in 0..20 { for it in instances(Runner) { . it <- tap() }; wait(0.1) } }");
    hosts[2].kill();
    ann.until("sort(poll(fn(it) { return owner-of(it).name }))", r#"["east", "west"]"#);
    ann.until("[len(instances(Runner)), poll(fn(it) { return it.taps })]", "[30, [70]]");
    assert_eq!(hosts[0].ask("[len(instances(Runner)), poll(fn(it) { return it.taps })]"), "[30, [70]]");
}

#[test]
fn at_600_ms_the_pilot_answers_in_a_tick_no_car_is_seen_in_the_river_and_all_have_the_same_bits() {
    let world = World::new();
    world.write("river.goal", include_str!("../../worlds/river.goal"));
    let peers = [("ann", "run river.goal"), ("bob", "join"), ("cat", "join")]
        .map(|(name, line)| Peer::start(&mut world.headless(name, &format!("{line} --lag 600ms"))));
    for peer in &peers {
        peer.until(
            r#"find("shore") != nil and find("red") != nil and find("shore") <- time-of(find("red")) != nil"#,
            "true",
        );
        peer.enter("var nearest = 0; task { while true { nearest = min(nearest, red.pos.z); wait(0) } }");
    }
    let bob = &peers[1];
    assert_eq!(bob.ask("take-controls(red)"), "true");
    assert_eq!(bob.output_of("let then = shore <- time-of(red); steer(red, [1, 0]); while (shore <- time-of(red)) == then { wait(0) }; print(red.velocity.z < -0.1)"), ["true"]);
    bob.output_of(
        "while red.pos.z > -22 { wait(0) }; steer(red, [1, -1]); wait(1.1); steer(red, nil); wait(3)",
    );
    bob.output_of("leave-controls(red)");
    for peer in &peers {
        assert_eq!(peer.ask("[nearest < -25, nearest > -30, shore <- repairs()]"), "[true, true, 0]");
        peer.enter("var sums = [:]; task { while true { let it = shore <- checksum(); sums[it[0]] = it[1]; wait(0) } }");
    }
    peers[0].output_of("wait(3)");
    let sums = peers[0].ask("entries(sums)");
    for peer in &peers[1..] {
        let common = format!("filter({sums}, fn(it) {{ return has(sums, it[0]) }})");
        assert_eq!(
            peer.ask(&format!("unique(map({common}, fn(it) {{ return sums[it[0]] == it[1] }}))")),
            "[true]"
        );
    }
}
