//! Hosts that share out a kingdom, and interest beyond one radius.

use orbi_sim::{Detail, Launch};

use crate::*;

/// Walkers go round a square of 1 km that lies out of everybody's view, or with a `goal` go there.
const PLAIN: &str = r#"
allow-hosts(true)
class Walker : Thing {
  slot n = 0
  slot way = [0, 0, 0]
  slot goal = nil
  slot steps = 0
  slot rings = 0
  slot taps = 0
  slot heard = 0
  slot friend = nil

  method init() { after 1 ring() }
  method ring() { self.rings += 1; after 1 ring() }
  method tap() { self.taps += 1 }
  method meet(point) { self.goal = point }
  method wave(other) { . other <- hear(); other.friend = self }
  private method hear() { self.heard += 1 }

  every 0.5 {
    self.steps += 1
    if self.goal != nil { self.pos = lerp(self.pos, self.goal, 0.5); return }
    let next = self.pos + self.way
    self.pos = [1000 + next.x % 1000, 0, 1000 + next.z % 1000]
  }
}
fn hatch(count) {
  for n in 0..count {
    let way = random-direction() * 12
    spawn Walker(n = n, pos = [1000 + 1000 * random(), 0, 1000 + 1000 * random()], way = way)
  }
}
fn all() { return instances(Walker) }
fn own() { return map(filter(all(), fn(it) { return owner-of(it) == me }), fn(it) { return it.n }) }
"#;

fn plain(faults: Faults, hosts: usize, walkers: usize) -> Sim {
    let mut sim = Sim::lean(1, faults, Detail::Silent);
    sim.start("ann", Some(PLAIN));
    for at in 1..=hosts {
        sim.launch(&format!("host-{at}"), Launch { hosts: true, ..Launch::default() });
    }
    sim.run(1.0);
    act(&mut sim, ANN, &format!("hatch({walkers}); while len(own()) > 0 {{ wait(0.5) }}"));
    sim.run(2.0);
    sim
}

/// The walkers' numbers that each of these owns, at one instant.
fn owned(sim: &mut Sim, peers: &[usize]) -> Vec<Vec<usize>> {
    peers.iter().for_each(|&at| sim[at].type_line("print(own())"));
    assert!(sim.run_until(5.0, |sim| peers.iter().all(|&at| sim[at].is_idle())));
    let numbers = |line: &str| line.split(['[', ']', ',', ' ']).filter_map(|it| it.parse().ok()).collect();
    peers.iter().map(|&at| numbers(sim[at].record.printed.last().unwrap())).collect()
}

fn busiest(shares: &[Vec<usize>]) -> f64 {
    let (most, all) =
        (shares.iter().map(Vec::len).max().unwrap(), shares.iter().map(Vec::len).sum::<usize>());
    (most * shares.len()) as f64 / all as f64
}

fn assert_calm(sim: &Sim, peers: &[usize]) {
    for &at in peers {
        assert_eq!(sim[at].record.errors.first(), None);
        assert_eq!(sim[at].record.notices.iter().find(|it| it.contains("lost")), None);
    }
}

#[test]
fn ten_thousand_frames_cross_the_borders_of_eight_hosts_that_die_and_none_is_lost_or_doubled() {
    let count = 10_000;
    let (mut sim, mut hosts) = (plain(Faults::NONE, 8, count), (1..=8).collect::<Vec<_>>());
    let before = owned(&mut sim, &hosts);
    // From now on the hosts alone hold them.
    sim[ANN].crash();
    sim.run(4.0);
    for dead in [3, 7, 1] {
        sim[dead].crash();
        hosts.retain(|&it| it != dead);
        sim.run(5.0);
    }
    // At any instant some are on their way between two hosts, so each must be owned at one of two.
    let mut numbers = [0.6, 0.0].map(|pause| (owned(&mut sim, &hosts).concat(), sim.run(pause)).0).concat();
    numbers.sort_unstable();
    numbers.dedup();
    assert_eq!(numbers.len(), count);
    sim.restart(ANN, Some(PLAIN));
    sim.run(8.0);
    let steps = "sum(map(all(), fn(it) { return it.steps }))";
    let earlier: usize = ask(&mut sim, ANN, steps).parse().unwrap();
    act(&mut sim, ANN, "for it in all() { . it <- meet(it.pos) }; wait(4)");

    let after = owned(&mut sim, &hosts);
    let mut numbers = after.concat();
    numbers.sort_unstable();
    assert!(numbers.iter().copied().eq(0..count), "{} are owned", numbers.len());
    let stayed = before[1].iter().filter(|it| after[0].contains(it)).count();
    assert!(stayed < before[1].len() && busiest(&after) < 1.5);
    assert_eq!(ask(&mut sim, ANN, "[len(all()), len(own())]"), format!("[{count}, 0]"));
    // None has stalled or run twice: each has had every timer, and all but the steps of its hosts' deaths.
    assert!(ask(&mut sim, ANN, steps).parse::<usize>().unwrap() >= earlier + 7 * count);
    let spread = "let counts = map(all(), fn(it) { return it.steps }); max(counts) - min(counts)";
    let spread: f64 = ask(&mut sim, ANN, spread).parse().unwrap();
    assert!(
        spread <= 24.0,
        "{}",
        ask(
            &mut sim,
            ANN,
            "sort(map(entries(group-by(all(), fn(it) { return it.steps })), fn(it) { return [it[0], len(it[1])] }))"
        )
    );
    let rings = "map([min, max], fn(pick) { return pick(map(all(), fn(it) { return it.rings })) })";
    let (now, rings) = (sim.now(), ask(&mut sim, ANN, rings));
    let rings: Vec<f64> = rings.trim_matches(['[', ']']).split(", ").map(|it| it.parse().unwrap()).collect();
    assert!(rings[0] > now - 16.0 && rings[1] < now, "{rings:?} in {now} s");
    assert_calm(&sim, &hosts);
}

#[test]
fn a_crowd_that_converges_on_one_spot_is_shared_out_again() {
    let (mut sim, hosts) = (plain(Faults::NONE, 8, 2000), (1..=8).collect::<Vec<_>>());
    act(&mut sim, ANN, "for it in all() { . it <- meet([1040, 0, 1040]) }");
    sim.run(9.5);
    let shares = owned(&mut sim, &hosts);
    assert!(busiest(&shares) < 1.5, "{:?}", shares.iter().map(Vec::len).collect::<Vec<_>>());
    assert_eq!(ask(&mut sim, ANN, "unique(map(all(), fn(it) { return it <- cell() }))"), "[[32, 32]]");
    assert_eq!(shares.concat().len(), 2000);
}

#[test]
fn every_send_counts_once_through_crossings_loss_and_a_hosts_death() {
    let mut sim = plain(Faults { loss: 0.05, ..Faults::ROUGH }, 3, 30);
    // It holds none of them, so it has only their owners' answers.
    let visitor = sim.start("bob", None);
    act(
        &mut sim,
        ANN,
        "for it in all() { it.way *= 8 }; object board : Thing { slot list = all() }; wait(2)",
    );
    sim[visitor].type_line("for round in 0..40 { for it in board.list { . it <- tap() }; wait(0.2) }");
    sim.run(4.0);
    sim[2].crash();
    sim.run(14.0);
    assert_eq!(ask(&mut sim, ANN, "unique(map(all(), fn(it) { return it.taps }))"), "[40]");
    assert_calm(&sim, &[ANN, 1, 3, visitor]);
}

#[test]
fn frames_reach_one_another_across_a_border_and_come_home_when_hosts_are_no_longer_allowed() {
    let mut sim = plain(Faults::NONE, 2, 20);
    act(&mut sim, ANN, "for it in all() { . it <- meet([1040, 0, 1040]) }; wait(8)");
    act(
        &mut sim,
        ANN,
        "let a = all()[0]; let b = first-where(all(), fn(it) { return owner-of(it) != owner-of(a) })",
    );
    act(&mut sim, ANN, r#"let hat = attach(a, "box", "red", [0, 1, 0], 1); wait(3)"#);
    act(&mut sim, ANN, ". a <- wave(b)");
    assert_eq!(
        ask(
            &mut sim,
            ANN,
            "[b.heard, b.friend == a, owner-of(hat) == owner-of(a), hosts(a)[owner-of(a)] == owner-of(b)]"
        ),
        "[1, true, true, true]"
    );
    act(&mut sim, ANN, "destroy(b)");
    act(&mut sim, ANN, "allow-hosts(false); wait(1)");
    assert_eq!(owned(&mut sim, &[ANN, 1, 2]).iter().map(Vec::len).collect::<Vec<_>>(), [19, 0, 0]);
    assert_calm(&sim, &[ANN, 1, 2]);
}

#[test]
fn a_host_that_is_no_heir_gets_nothing() {
    let mut sim = plain(Faults::NONE, 2, 20);
    act(&mut sim, ANN, r#"set-heirs(["host-2"]); wait(3)"#);
    assert_eq!(owned(&mut sim, &[ANN, 1, 2]).iter().map(Vec::len).collect::<Vec<_>>(), [0, 0, 20]);
}

const COUNTRY: &str = r#"
class House : Thing { method init() { attach(self, "box", "red", [0, 1, 0], 1) } }
class Tower : House { }
class Tree : Thing { }
for x in [50, 400, 1500, 9000, 300000] { spawn Tower(pos = [x, 0, 0]); spawn Tree(pos = [x, 0, 0]) }
fn held() { return [len(instances(House)), len(instances(Tree)), count-where(instances(Thing), fn(it) { return it.parent != nil })] }
"#;

#[test]
fn a_viewer_has_a_distance_for_each_class() {
    let mut sim = trio(COUNTRY);
    for (line, held) in [
        ("nil", "[1, 1, 1]"),
        ("set-distance(House, 2000); set-distance(Tree, 500)", "[3, 2, 3]"),
        ("set-distance(Tower, 10000); me.radius = 2000", "[4, 2, 4]"),
        ("set-distance(Tree, nil); set-distance(Tower, 10)", "[1, 3, 1]"),
    ] {
        act(&mut sim, BOB, line);
        assert_eq!(ask(&mut sim, BOB, "held()"), held, "{line}");
    }
    refused(&mut sim, BOB, "set-distance(Tree, -1)", "needs a distance");
}

#[test]
fn a_frames_radius_goes_with_it_to_its_owner() {
    let mut sim = trio(COUNTRY);
    act(&mut sim, BOB, "let radar = spawn Thing(movable = true); set-radius(radar, 350000)");
    assert_eq!(views(&mut sim, "held()")[1..], ["[5, 5, 5]", "[1, 1, 1]"]);
    act(&mut sim, CAT, "claim(radar); wait(0.5)");
    assert_eq!(views(&mut sim, "held()")[1..], ["[1, 1, 1]", "[5, 5, 5]"]);
}

#[test]
fn five_thousand_kilometres_out_a_frame_still_creeps_by_millimetres() {
    let mut sim = trio("object snail : Thing { pos = [5e6, 0, -5e6]; every 0.1 { self.pos.x += 0.001 } }");
    act(&mut sim, BOB, "me.avatar.pos = [5e6, 0, -5e6]; wait(1)");
    let watch = "var steps = []; for n in 0..120 { let old = snail.pos.x; wait(0); steps <- push(round(snail.pos.x - old, 6)) }";
    assert_eq!(ask(&mut sim, BOB, &format!("{watch}; sort(unique(steps))")), "[0, 0.001]");
}
