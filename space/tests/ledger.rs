//! The ledger alone, against sums that can be done by hand.

use orbi_space::{Change, Form, Key, Kind, Ledger, Pose, Role, Shape, Stamp};

const MEMORY: u64 = 240;

fn change(time: u64, key: Key, kind: Kind, pos: [f64; 3]) -> Change {
    let stamp = Stamp { time, thing: key.into(), ..Stamp::default() };
    Change { stamp, kind, pos: Some(pos), rot: None, form: None, mover: 0 }
}

fn place(ledger: &mut Ledger, key: Key, shape: Shape, size: [f64; 3], pose: Pose) {
    let form = Some(Form::new(Role::Solid(Some(shape)), None, None, Some(size)));
    ledger.record(key, Change { form, rot: Some(pose.rot), ..change(0, key, Kind::Placed, pose.pos) });
}

fn at(pos: [f64; 3]) -> Pose {
    Pose { pos, rot: [0.0; 3] }
}

fn settle(ledger: &mut Ledger, now: u64) {
    ledger.settle(now, 1 << 40, |_| true);
}

fn pos(ledger: &Ledger, key: Key) -> [f64; 3] {
    ledger.last(key).unwrap().0.pos
}

#[test]
fn each_shape_stops_a_box_at_its_own_surface() {
    // The box's underside is 0.3 above the centre.
    for (shape, x) in [(Shape::Box, 1.0), (Shape::Sphere, 0.9), (Shape::Cylinder, 1.0), (Shape::Cone, 0.6)] {
        let mut ledger = Ledger::new(MEMORY);
        place(&mut ledger, 0, shape, [1.0; 3], at([0.0; 3]));
        place(&mut ledger, 1, Shape::Box, [1.0; 3], at([5.0, 0.8, 0.0]));
        ledger.record(1, change(1, 1, Kind::Sent, [0.0, 0.8, 0.0]));
        settle(&mut ledger, 1);
        assert_eq!((pos(&ledger, 1), ledger.touching(1)), ([x, 0.8, 0.0], vec![0]), "{shape:?}");
    }
}

#[test]
fn every_shape_rests_on_a_turned_floor_and_none_sinks_in() {
    let mut chance = fastrand::Rng::with_seed(1);
    for round in 0..2_000 {
        let shape = [Shape::Box, Shape::Sphere, Shape::Cylinder, Shape::Cone][round % 4];
        let (side, mut ledger) = ([4.0, 50.0, 2_000.0][round % 3], Ledger::new(MEMORY));
        let mut turned = |pos| Pose { pos, rot: [0.0, f64::from(chance.u8(..8)) * 0.4, 0.0] };
        place(&mut ledger, 0, Shape::Box, [side, 1.0, side], turned([0.0, -0.5, 0.0]));
        place(&mut ledger, 1, shape, [1.0; 3], turned([0.0, 3.0, 0.0]));
        let [x, z] = [(); 2].map(|()| f64::from(chance.i8(-8..=8)) / 32.0 * side);
        for (time, y) in [(1, 0.5), (2, 0.499), (3, -0.5), (4, 0.0)] {
            ledger.record(1, change(time, 1, Kind::Sent, [x, y, z]));
            settle(&mut ledger, time);
            assert_eq!(pos(&ledger, 1), [x, 0.5, z], "{shape:?} to {y} on {side} m, round {round}");
        }
    }
}

#[test]
fn spheres_end_a_diameter_apart() {
    let mut chance = fastrand::Rng::with_seed(2);
    for round in 0..2_000 {
        let mut ledger = Ledger::new(MEMORY);
        let mut part = || f64::from(chance.i8(-2..=2)) / 4.0;
        place(&mut ledger, 0, Shape::Sphere, [1.0; 3], at([0.0; 3]));
        place(&mut ledger, 1, Shape::Sphere, [1.0; 3], at([3.0, 4.0 * part(), 4.0 * part()]));
        ledger.record(1, change(1, 1, Kind::Sent, [part(), part(), part()]));
        settle(&mut ledger, 1);
        let apart = pos(&ledger, 1).map(|part| part * part).iter().sum::<f64>().sqrt();
        assert!((0.9999..1.0005).contains(&apart), "{apart} in round {round}");
    }
}

#[test]
fn the_order_of_arrival_changes_nothing() {
    for seed in 0..200 {
        let mut chance = fastrand::Rng::with_seed(seed);
        let mut moves: Vec<_> = (1..=12)
            .map(|time| {
                change(time, chance.u32(..4), Kind::Sent, [chance.f64() * 2.0, 0.0, chance.f64() * 2.0])
            })
            .collect();
        let [ordered, shuffled] = [(); 2].map(|()| {
            let mut ledger = Ledger::new(MEMORY);
            for (key, shape) in (0..).zip([Shape::Box, Shape::Sphere, Shape::Cylinder, Shape::Cone]) {
                place(&mut ledger, key, shape, [1.0; 3], at([f64::from(key) * 0.8, 0.0, 0.0]));
            }
            for change in &moves {
                ledger.record(change.stamp.thing as Key, change.clone());
                settle(&mut ledger, 12);
            }
            chance.shuffle(&mut moves);
            [0, 1, 2, 3].map(|key| pos(&ledger, key))
        });
        assert_eq!(ordered, shuffled, "seed {seed}");
    }
}

#[test]
fn a_move_costs_little_in_a_crowd_or_in_a_heap() {
    for (spacing, most) in [(3.0, 8), (0.0, 60)] {
        let mut ledger = Ledger::new(MEMORY);
        let home = |key: Key, y| [f64::from(key % 100) * spacing, y, f64::from(key / 100) * spacing];
        (0..10_000).for_each(|key| place(&mut ledger, key, Shape::Box, [1.0; 3], at(home(key, 0.0))));
        settle(&mut ledger, 0);
        let before = ledger.work();
        for time in 1..=5 {
            for key in (0..10_000).step_by(10) {
                ledger.record(key, change(time, key, Kind::Moved, home(key, time as f64 / 60.0)));
            }
            settle(&mut ledger, time);
        }
        let each = (ledger.work() - before) / 5_000;
        assert!(each <= most, "{each} bodies for each move, {spacing} m apart");
    }
}

#[test]
fn solids_that_leap_far_do_not_meet_each_others_past() {
    let (mut chance, mut ledger) = (fastrand::Rng::with_seed(3), Ledger::new(MEMORY));
    let mut spot = || [chance.f64() * 1e3, 0.0, chance.f64() * 1e3];
    (0..500).for_each(|key| place(&mut ledger, key, Shape::Box, [1.0; 3], at(spot())));
    for time in 1..=10 {
        (0..500).for_each(|key| _ = ledger.record(key, change(time, key, Kind::Moved, spot())));
        settle(&mut ledger, time);
    }
    assert!(ledger.work() < 10 * 5_000, "{} bodies", ledger.work());
}

#[test]
fn what_has_gone_is_forgotten() {
    let mut ledger = Ledger::new(MEMORY);
    place(&mut ledger, 0, Shape::Box, [1.0; 3], at([0.0; 3]));
    ledger.record(0, Change { form: Some(Form::GONE), ..change(1, 0, Kind::Placed, [0.0; 3]) });
    (0..5).for_each(|age| settle(&mut ledger, 1 + age * MEMORY));
    assert_eq!(ledger.keys(), []);
}
