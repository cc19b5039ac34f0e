//! The anvil and the feather: of two Solids that are moved to one place, the later yields.

use goal_low::{Datum, Instruction, Reach};
use orbi_sim::Launch;

use crate::*;

const DAN: usize = 3;

/// Each Solid's name, and where it starts in the world.
const SOLIDS: [(&str, [f64; 2]); 3] =
    [("anvil", [-5.0, 0.0]), ("feather", [5.0, 0.0]), ("brick", [0.0, 5.0])];

/// Which of ann and bob own each of `SOLIDS`.
const OWNERS: [[usize; 3]; 4] = [[ANN, ANN, ANN], [ANN, BOB, ANN], [BOB, ANN, ANN], [ANN, BOB, BOB]];

/// Two authors with different origins, and two visitors. Places are the world's.
struct Smithy {
    sim: Sim,
    owners: [usize; 3],
}

/// The mover, the Solid, and where to.
type Move = (usize, usize, [f64; 2]);

impl Smithy {
    fn new(seed: u64, owners: [usize; 3]) -> Self {
        let mut sim = Sim::new(seed, Faults::NONE);
        for (author, name) in [(ANN, "ann"), (BOB, "bob")] {
            let own = SOLIDS.iter().zip(owners).filter(|(_, owner)| *owner == author);
            let objects = own.map(|((name, [x, z]), _)| {
                format!(
                    "object {name} : Solid {{ movable = true; pos = [{}, 0, {z}]\n\
                     on blocked(other) {{ print(self, \"met\", other) }} }}\n",
                    x - origin(author)
                )
            });
            let source = objects.collect::<String>();
            sim.launch(
                name,
                Launch { source: Some(&source), at: Some([origin(author), 0.0]), ..Launch::default() },
            );
        }
        sim.start("cat", None);
        sim.start("dan", None);
        sim.run(0.5);
        Self { sim, owners }
    }

    fn play(&mut self, moves: &[Move], gap: f64) {
        for &(mover, solid, [x, z]) in moves {
            let (name, x) = (SOLIDS[solid].0, x - origin(self.owners[solid]));
            ask(&mut self.sim, mover, &format!(". {name} <- set-position([{x}, 0, {z}])"));
            if gap > 0.0 {
                self.sim.run(gap);
            }
        }
    }

    /// Where all agree that the Solids are.
    #[track_caller]
    fn places(&mut self) -> String {
        let place = |at: usize| format!("{}.pos + [{}, 0, 0]", SOLIDS[at].0, origin(self.owners[at]));
        let line = format!("[{}, {}, {}]", place(0), place(1), place(2));
        let places = agreed(&mut self.sim, &line);
        assert_eq!(ask(&mut self.sim, DAN, &line), places);
        places
    }

    #[track_caller]
    fn assert_still(&mut self) {
        let sent = |sim: &Sim| [ANN, BOB].map(|peer| states_sent(sim, peer));
        let before = sent(&self.sim);
        self.sim.run(10.0);
        assert_eq!(sent(&self.sim), before, "an owner still speaks");
    }
}

fn origin(author: usize) -> f64 {
    64.0 * author as f64
}

/// Plays the moves with each mover slow or quick to reach each owner, and the owners slow or quick with each other.
#[track_caller]
fn assert_every_order_gives(moves: &[Move], places: &str) {
    let links = [(CAT, ANN), (CAT, BOB), (DAN, ANN), (DAN, BOB), (ANN, BOB), (BOB, ANN)];
    for owners in OWNERS {
        let mut smithy = Smithy::new(1, owners);
        for slow in [0, 0b11, 0b1100, 0b1001, 0b0110, 0b11_0000, 0b01_0011, 0b10_1100] {
            smithy.play(&[0, 1, 2].map(|solid| (owners[solid], solid, SOLIDS[solid].1)), 0.0);
            smithy.sim.run(1.0);
            for (bit, (from, to)) in links.into_iter().enumerate() {
                smithy.sim.set_link(from, to, Faults::slow(if slow >> bit & 1 == 1 { 0.4 } else { 0.002 }));
            }
            smithy.play(moves, 0.02);
            smithy.sim.run(2.0);
            assert_eq!(smithy.places(), places, "owners {owners:?}, slow links {slow:06b}");
        }
    }
}

const HERE: [f64; 2] = [0.0, 0.0];

#[test]
fn the_later_move_yields() {
    assert_every_order_gives(&[(CAT, 0, HERE), (DAN, 1, HERE)], "[[0, 0, 0], [1, 0, 0], [0, 0, 5]]");
}

#[test]
fn a_move_gets_its_place_if_the_other_had_left() {
    let moves = [(DAN, 0, HERE), (CAT, 0, [0.0, -4.0]), (DAN, 1, HERE)];
    assert_every_order_gives(&moves, "[[0, 0, -4], [0, 0, 0], [0, 0, 5]]");
}

#[test]
fn what_leaves_later_still_blocked() {
    let moves = [(CAT, 0, HERE), (DAN, 1, HERE), (DAN, 0, [0.0, -4.0])];
    assert_every_order_gives(&moves, "[[0, 0, -4], [1, 0, 0], [0, 0, 5]]");
}

#[test]
fn a_move_is_never_pushed_into_a_third() {
    let moves = [(CAT, 0, HERE), (DAN, 2, [1.5, 0.0]), (CAT, 1, HERE)];
    assert_every_order_gives(&moves, "[[0, 0, 0], [2.5, 0, 0], [1.5, 0, 0]]");
}

#[test]
fn moves_at_one_time_go_by_peer_and_then_in_the_order_made() {
    for owners in OWNERS {
        let mut smithy = Smithy::new(1, owners);
        let [feather, anvil] =
            [1, 0].map(|at| format!(". {} <- set-position([{}, 0, 0])", SOLIDS[at].0, -origin(owners[at])));
        smithy.sim.set_link(CAT, owners[1], Faults::slow(0.3));
        ask(&mut smithy.sim, CAT, &format!("{feather}; {anvil}"));
        smithy.sim.run(2.0);
        assert_eq!(smithy.places(), "[[-1, 0, 0], [0, 0, 0], [0, 0, 5]]", "{owners:?}");

        let mut smithy = Smithy::new(1, owners);
        smithy.sim.set_link(CAT, owners[1], Faults::slow(0.3));
        smithy.sim[DAN].type_line(&format!("wait(1 - time()); {anvil}"));
        smithy.sim[CAT].type_line(&format!("wait(1 - time()); {feather}"));
        smithy.sim.run(3.0);
        assert_eq!(smithy.places(), "[[-1, 0, 0], [0, 0, 0], [0, 0, 5]]", "{owners:?}");
    }
}

#[test]
fn a_rough_network_ends_as_a_perfect_one_does() {
    for seed in 0..24 {
        let mut chance = fastrand::Rng::with_seed(seed);
        let mut part = || f64::from(chance.i8(-3..=3)) / 4.0;
        let spots: Vec<_> = (0..7).map(|_| [part(), part()]).collect();
        let moves: Vec<_> =
            spots.into_iter().map(|spot| (chance.usize(..4), chance.usize(..3), spot)).collect();
        let owners = OWNERS[seed as usize % OWNERS.len()];
        let [perfect, rough] =
            [(OWNERS[0], Faults::NONE), (owners, Faults::ROUGH)].map(|(owners, faults)| {
                let mut smithy = Smithy::new(seed, owners);
                smithy.sim.set_faults(faults);
                smithy.play(&moves, 0.02);
                smithy.sim.run(4.0);
                smithy.sim.set_faults(Faults::NONE);
                smithy.assert_still();
                let places = smithy.places();
                let numbers = places.split(['[', ']', ',', ' ']).filter_map(|it| it.parse::<f64>().ok());
                numbers.collect::<Vec<_>>()
            });
        // Another origin rounds otherwise.
        assert!(
            perfect.iter().zip(&rough).all(|(a, b)| (a - b).abs() < 1e-3),
            "seed {seed}: {perfect:?} {rough:?}"
        );
        for (a, b) in [(0, 3), (0, 6), (3, 6)] {
            assert!(
                (0..3).any(|axis| (rough[a + axis] - rough[b + axis]).abs() > 0.9999),
                "seed {seed}: {rough:?}"
            );
        }
    }
}

#[test]
fn a_move_from_beyond_the_window_counts_as_later() {
    let mut smithy = Smithy::new(1, OWNERS[0]);
    // By degrees, or the silence would pass for leaving.
    for step in 1..=5 {
        smithy.sim.set_link(CAT, ANN, Faults::slow(0.5 * f64::from(step)));
        smithy.sim.run(1.0);
    }
    smithy.play(&[(CAT, 0, HERE), (DAN, 1, HERE)], 0.1);
    smithy.sim.run(4.0);
    assert_eq!(smithy.places(), "[[-1, 0, 0], [0, 0, 0], [0, 0, 5]]");
}

#[test]
fn what_overlaps_after_a_partition_is_separated() {
    let mut smithy = Smithy::new(1, OWNERS[1]);
    smithy.sim.partition(&[ANN, CAT]);
    smithy.play(&[(ANN, 0, HERE), (BOB, 1, HERE), (BOB, 1, [0.25, 0.0])], 6.0);
    smithy.sim.run(10.0);
    smithy.sim.mend();
    smithy.sim.run(5.0);
    assert_eq!(smithy.places(), "[[0, 0, 0], [1, 0, 0], [0, 0, 5]]");
    smithy.assert_still();
}

#[test]
fn only_the_mover_is_told() {
    for owners in OWNERS {
        let mut smithy = Smithy::new(1, owners);
        smithy.sim.set_link(DAN, owners[0], Faults::slow(0.3));
        smithy.play(&[(DAN, 0, HERE), (CAT, 1, HERE)], 0.02);
        smithy.sim.run(2.0);
        assert_eq!(printed(&smithy.sim), ["", "", "feather met anvil"]);
        let told =
            [ANN, BOB, CAT, DAN].map(|peer| smithy.sim[peer].record.was_told("feather was stopped by anvil"));
        assert_eq!(told, [false, false, true, false]);
    }
}

#[test]
fn a_drag_slides_along_a_wall_and_is_told_once() {
    let mut sim = trio(
        "object wall : Solid { size = [1, 1, 20] }
         object crate : Solid { movable = true; pos = [2, 0, 0]; on blocked(other) { print(other) } }",
    );
    sim.set_faults(Faults::slow(0.05));
    let target = sim[BOB].record.shown("crate").unwrap();
    for step in 1..=64 {
        let along = f64::from(step) / 32.0;
        let args = vec![Datum::vector([2.0 - along, 0.0, along])];
        sim[BOB].gesture(Instruction::Send {
            reach: Reach::Broadcast,
            target,
            method: "set-position".into(),
            args,
        });
        sim.run(1.0 / 60.0);
    }
    sim.run(1.0);
    all_see(&mut sim, "crate.pos", "[1, 0, 2]");
    assert_eq!(printed(&sim), ["", "wall", ""]);
    assert_eq!(sim[BOB].record.notices.iter().filter(|it| it.contains("stopped")).count(), 1);
    for peer in ALL {
        let drawn = sim[peer].record.drawn("crate", "pos");
        assert!(
            drawn.iter().all(|pos| pos.as_vector().unwrap()[0] >= 1.0),
            "peer {peer} drew it in the wall"
        );
    }
}

#[test]
fn a_correction_fires_daemons_once() {
    let mut sim = trio(
        "object anvil : Solid { movable = true; pos = [-5, 0, 0] }
         object feather : Solid { movable = true; pos = [5, 0, 0]; daemon pos { print(self.pos.x) } }",
    );
    sim.set_link(BOB, ANN, Faults::slow(0.3));
    ask(&mut sim, BOB, ". anvil <- set-position([0, 0, 0])");
    sim.run(0.001);
    ask(&mut sim, ANN, ". feather <- set-position([0, 0, 0])");
    sim.run(2.0);
    assert_eq!(printed(&sim)[ANN], "0|1");
    assert!(printed(&sim).iter().all(|it| it.ends_with('1') && !it.contains("1|1")), "{:?}", printed(&sim));
}

#[test]
fn late_nudges_all_count_and_a_late_drag_beats_a_behaviour() {
    let mut sim = trio(
        "object cart : Solid { method nudge() { self <- set-position(self.pos + [1, 0, 0]) } }
         object ball : Solid { movable = true; pos = [0, 0, 5]; every tick { self.pos.y = sin(time()) } }",
    );
    sim.set_link(BOB, ANN, Faults::slow(0.3));
    ask(&mut sim, BOB, ". cart <- nudge(); . ball <- set-position([7, 0, 7])");
    sim.run(0.05);
    ask(&mut sim, CAT, ". cart <- nudge()");
    sim.run(1.0);
    all_see(&mut sim, "[cart.pos.x, ball.pos.x]", "[2, 7]");
}

#[test]
fn variations_move_nothing_shared() {
    let mut smithy = Smithy::new(1, OWNERS[0]);
    act(&mut smithy.sim, ANN, "@ anvil <- set-position([5, 0, 0]); @ brick <- set-position([0, 0, 0])");
    assert_eq!(ask(&mut smithy.sim, ANN, "anvil.pos"), "[5, 0, 0]");
    smithy.play(&[(CAT, 1, HERE)], 0.5);
    act(&mut smithy.sim, ANN, "revert(anvil); revert(brick)");
    assert_eq!(smithy.places(), "[[-5, 0, 0], [0, 0, 0], [0, 0, 5]]");
}

#[test]
fn behaviours_of_two_owners_meet_and_stop() {
    for mode in ["distributed", "replicated"] {
        let ram = |name: &str, x: f64, speed: f64| {
            format!(
                "object {name} : Solid {{ mode = \"{mode}\"; pos = [{x}, 0, 0]
                   every tick {{ if time() > 1 and time() < 5 {{ self.pos.x += {speed} * dt }} }} }}"
            )
        };
        let mut sim = Sim::new(1, Faults::slow(0.03));
        for (name, x, speed, at) in [("ann", -2.0, 1.0, 0.0), ("bob", -62.0, -1.0, 64.0)] {
            let source = ram(&format!("{name}-ram"), x, speed);
            sim.launch(name, Launch { source: Some(&source), at: Some([at, 0.0]), ..Launch::default() });
        }
        sim.start("cat", None);
        sim.run(9.0);
        let line = "[ann-ram.pos.x, bob-ram.pos.x + 64]";
        let places = agreed(&mut sim, line);
        all_see(
            &mut sim,
            &format!("abs({line}[1] - {line}[0] - 1) < 0.05 and abs({line}[0] + 0.5) < 0.25"),
            "true",
        );
        all_see(&mut sim, &format!("{line}[1] - {line}[0] > 0.9999"), "true");
        sim.run(5.0);
        assert_eq!(agreed(&mut sim, line), places, "{mode}");
        assert!(ALL.iter().all(|&peer| !sim[peer].record.was_told("stopped")));
    }
}

#[test]
fn a_solid_in_motion_sends_no_more_than_a_thing() {
    let motions = [
        "every tick { self.pos.x += dt }",
        "mode = \"replicated\"; every tick { self.pos.x += dt }",
        "method init() { task { tween(self, \"pos\", [60, 0, 0], 60) } }",
    ];
    for motion in motions {
        let [thing, solid] = ["Thing", "Solid"].map(|class| {
            let mut sim = trio(&format!("object cart : {class} {{ {motion} }}"));
            sim[ANN].record.sent.clear();
            sim.run(3.0);
            sim[ANN].record.sent.iter().map(Vec::len).sum::<usize>()
        });
        assert!(solid <= thing + thing / 20, "{motion}: {solid} bytes against {thing}");
    }
}

#[test]
fn a_newcomer_disturbs_nothing() {
    let mut sim = trio("object anvil : Solid { movable = true; pos = [5, 0, 0] }");
    act(&mut sim, BOB, ". anvil <- set-position([0, 0, 0])");
    sim.start("dan", Some("object rock : Solid { }"));
    sim.run(3.0);
    all_see(&mut sim, "[anvil.pos, rock.pos]", "[[0, 0, 0], [0, 0, 0]]");
}
