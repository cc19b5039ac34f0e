//! What outlives a peer.

use std::thread;
use std::time::Duration;

use crate::SMITHY;
use crate::hosts::Host;
use crate::support::{Peer, World, finish};

/// One turn moves money between all the accounts, replaces the receipt, and counts itself.
const BANK: &str = r#"
class Account : Thing { slot balance = 100; slot turn = 0 }
class Receipt : Thing { slot turn = 0 }
for i in 0..40 { spawn Account() }
object bank : Thing {
  slot turn = 0
  every 0.05 {
    self.turn += 1
    let accounts = instances(Account)
    for i in 0..len(accounts) {
      let sum = floor(random() * 10)
      accounts[i].balance -= sum
      accounts[(i + 7) % len(accounts)].balance += sum
      accounts[i].turn = self.turn
    }
    for it in instances(Receipt) { destroy(it) }
    spawn Receipt(turn = self.turn)
    print("turn", self.turn)
  }
}

if bank.turn == 0 { spawn Receipt() }

fn audit() {
  var money = 0
  var astray = 0
  for it in instances(Account) { money += it.balance; if it.turn != bank.turn { astray += 1 } }
  for it in instances(Receipt) { if it.turn != bank.turn { astray += 1 } }
  return [len(instances(Account)), len(instances(Receipt)), money, astray]
}
"#;

const SOUND: &str = "[40, 1, 4000, 0]";

fn turns(lines: Vec<String>) -> impl Iterator<Item = u64> {
    lines.into_iter().filter_map(|line| line.strip_prefix("turn ")?.parse().ok())
}

fn survives_kills(seed: u64, kills: usize) {
    let (world, mut random) = (World::new(), fastrand::Rng::with_seed(seed));
    world.write("bank.goal", BANK);
    let start = |flags| Peer::start(&mut world.headless("ann", &format!("run bank.goal {flags}")));
    let (mut promised, mut reached) = (0, 0);
    for kill in 0..kills {
        let mut ann = start("");
        // One kill in five falls about the start, and the first about the making of the save.
        if kill % 5 == 0 {
            thread::sleep(Duration::from_millis(random.u64(..600)));
        } else {
            assert_eq!(ann.ask("audit()"), SOUND, "seed {seed}, kill {kill}: {}", ann.complaints());
            thread::sleep(Duration::from_millis(random.u64(..2500)));
        }
        let killed = ann.kill();
        let what = format!("seed {seed}, kill {kill}: {}", ann.complaints());
        assert!(!ann.complaints().contains("error"), "{what}");

        // The first turn shows where the last kill left the save. Output too may lag, by some turns.
        if let Some(first) = turns(ann.out.since(0)).next() {
            let saved = first - 1;
            assert!(
                (promised..=reached + 10).contains(&saved),
                "{saved} is not in {promised}..={reached}; {what}"
            );
            promised = turns(ann.out.before(killed - Duration::from_secs(1))).last().unwrap_or(saved);
            reached = turns(ann.out.since(0)).last().unwrap();
        }
    }
    let ann = start("--safe");
    assert!(promised > 0, "no peer lived long enough to promise anything");
    assert_eq!(ann.ask(&format!("[audit(), bank.turn >= {promised}]")), format!("[{SOUND}, true]"));
}

#[test]
fn a_hundred_kills_each_cost_at_most_a_second_and_tear_no_turn() {
    thread::scope(|scope| (0..4).for_each(|seed| drop(scope.spawn(move || survives_kills(seed, 25)))));
}

#[test]
fn an_orderly_end_loses_nothing() {
    let world = World::new();
    for count in 0..3 {
        let mut ann = world.author("ann", SMITHY);
        assert_eq!(ann.ask("tally.count"), count.to_string());
        ann.enter(". tally <- add(1)");
        ann.quit();
    }
}

const FARM: &str = r#"
let rate = 3
class Sheep : Thing { }
object herd : Thing {
  slot rule = nil
  slot woken = 0
  method learn(n) { self.rule = fn(x) { return x * rate + n } }
  method doze(seconds) { after seconds wake() }
  method wake() { self.woken += 1 }
}
for i in 0..3 { relate(spawn Sheep(), "member-of", herd) }
"#;

#[test]
fn an_inherited_kingdom_outlives_all_its_peers() {
    const STATE: &str =
        r#"[len(instances(Sheep)), len(related-to(herd, "member-of")), (herd.rule)(10), rex <- bark()]"#;
    const WHOLE: &str = r#"[3, 4, 34, "woof 5"]"#;
    let world = World::new();
    let (mut ann, mut bob) = (world.author("ann", FARM), world.visitor("bob", "herd"));
    ann.enter("class Dog : Thing { slot age = 1; method bark() { return \"woof {self.age}\" } }");
    ann.enter("object rex : Dog { }\nrex.age = 5\nrelate(rex, \"member-of\", herd)\n. herd <- learn(4)");
    bob.until(STATE, WHOLE);
    ann.enter(". herd <- doze(10)");
    ann.quit();
    bob.until("[owner-of(herd).name, owner-of(rex).name, herd.woken]", r#"["bob", "bob", 0]"#);
    bob.quit();

    let mut bob = world.visitor("bob", "herd");
    assert_eq!(bob.ask(STATE), WHOLE, "{}", bob.complaints());
    let mut cy = world.visitor("cy", "herd");
    cy.until(STATE, WHOLE);
    cy.until("herd.woken", "1");
    cy.enter(". herd <- learn(5)");
    bob.until("(herd.rule)(10)", "35");
    cy.quit();
    bob.quit();

    // Ann's own save is older, and still has the alarm set.
    let (bob, ann) = (world.visitor("bob", "herd"), world.author("ann", FARM));
    for peer in [&ann, &bob] {
        peer.until("[owner-of(herd).name, herd.woken]", r#"["ann", 1]"#);
        peer.until(STATE, &WHOLE.replace("34", "35"));
    }
}

#[test]
fn a_fresh_start_is_the_same_person_and_the_old_save_can_be_put_back() {
    let world = World::new();
    let mut ann = world.author("ann", SMITHY);
    ann.enter(". tally <- add(4)");
    let id = ann.ask("me.id");
    ann.quit();

    let mut ann = Peer::start(&mut world.headless("ann", "run land_of_ann.goal --fresh"));
    assert_eq!([ann.ask("tally.count"), ann.ask("me.id")], ["0", &id]);
    ann.says(".old-1.db");
    ann.quit();
    std::fs::rename(world.save_of("ann").with_extension("old-1.db"), world.save_of("ann")).unwrap();
    assert_eq!(world.author("ann", SMITHY).ask("tally.count"), "4");
}

#[test]
fn safe_mode_is_a_way_into_a_world_whose_code_spins_or_fails() {
    const MILL: &str =
        "object mill : Thing { slot turns = 0; slot sails = 4; every tick { self.turns += 1 } }";
    for fault in ["while true { }", "error(\"broken\")"] {
        let world = World::new();
        let mut ann = world.author("ann", &format!("{MILL}\nprint(\"top\")\n{fault}"));
        ann.until("mill.turns > 3", "true");
        ann.quit();

        let mut ann = Peer::start(&mut world.headless("ann", "run land_of_ann.goal --safe"));
        assert_eq!(ann.ask("mill.turns > 3"), "true", "{}", ann.complaints());
        let turns = ann.ask("mill.turns");
        ann.enter("wait(0.2)\nmill.sails = 6");
        assert_eq!(ann.ask("mill.turns"), turns);
        assert!(ann.out.count("top") == 0 && !ann.complaints().contains("broken"), "{}", ann.complaints());
        ann.quit();

        let ann = world.author("ann", MILL);
        ann.until(&format!("[mill.sails, mill.turns > {turns}]"), "[6, true]");
    }
}

#[test]
fn safe_mode_opens_no_socket_and_says_so() {
    let (world, host) = (World::new(), Host::alone());
    for (flags, is_online) in [("", true), ("--safe", false), ("--safe --lan", false)] {
        let mut ann = host.peer(&world, "ann", &format!("join {flags}"));
        ann.until("len(peers())", "1");
        assert_eq!(!host.run("ss --no-header --all --udp --tcp").is_empty(), is_online);
        if !is_online {
            ann.says("scripts are off");
            ann.enter(":net");
            ann.prints(0, "this peer is off the network, because of --safe");
        }
        ann.quit();
    }
    finish(&mut world.headless("ann", "run --safe --for 0")).succeeded();
}

#[test]
fn what_one_kingdom_has_another_make_is_found_again() {
    let world = World::new();
    world.write("pottery.goal", "class Pot { slot n = 0 }; fn throw-pot() { return spawn Pot() }");
    world.write("inn.goal", "let pot = pottery.throw-pot()");
    for count in ["[1, 1]", "[2, 1]"] {
        let mut ann = Peer::start(&mut world.headless("ann", "run pottery.goal inn.goal"));
        assert_eq!(ann.ask("[(fn() { pot.n += 1; return pot.n })(), len(instances(Pot))]"), count);
        ann.quit();
    }
}
