use parry3d_f64::glamx::{DAffine3, DQuat};

use super::*;
use crate::Shape;

const EAST: Wish = Wish { velocity: [3.5, 0.0, 0.0], jumps: false, flies: false };

fn solid(shape: Shape, centre: [f64; 3], size: [f64; 3], roll: f64) -> Obstacle<'static> {
    let place =
        DAffine3::from_scale_rotation_translation(size.into(), DQuat::from_rotation_z(roll), centre.into());
    Obstacle { hull: Hull::Basic(shape), place: place.to_cols_array() }
}

/// From x = 2 on, and 20 m long and wide.
fn ledge(height: f64) -> Obstacle<'static> {
    solid(Shape::Box, [12.0, height / 2.0, 0.0], [20.0, height, 20.0], 0.0)
}

fn go(gait: &mut Gait, obstacles: &[Obstacle<'_>], wish: Wish, seconds: f64) -> DVec3 {
    (0..(seconds * 60.0) as usize).for_each(|_| gait.stride(obstacles, wish, 1.0 / 60.0));
    gait.feet.into()
}

#[track_caller]
fn assert_near(feet: DVec3, expected: [f64; 3]) {
    assert!(feet.abs_diff_eq(expected.into(), 0.01), "{feet} is not {expected:?}");
}

#[test]
fn a_step_is_climbed_a_ledge_takes_a_jump_and_a_wall_stops_both() {
    assert_near(go(&mut Gait::default(), &[ledge(0.4)], EAST, 2.0), [7.0, 0.4, 0.0]);
    for (height, end) in [(1.0, 1.0), (2.0, 0.0)] {
        let (mut gait, obstacles) = (Gait::default(), [ledge(height)]);
        assert_near(go(&mut gait, &obstacles, EAST, 2.0), [1.7, 0.0, 0.0]);
        gait.stride(&obstacles, Wish { jumps: true, ..EAST }, 0.01);
        assert!((go(&mut gait, &obstacles, EAST, 2.0).y - end).abs() < 0.01, "{gait:?}");
    }
}

#[test]
fn one_slides_along_a_wall_however_thin_fast_or_far_out() {
    for far in [0.0, 1e9] {
        let wall = solid(Shape::Box, [far + 2.0, 2.0, 0.0], [0.001, 4.0, 200.0], 0.0);
        let mut gait = Gait::at([far, 0.0, 0.0]);
        (0..4).for_each(|_| gait.stride(&[wall], Wish { velocity: [20.0, 0.0, 5.0], ..EAST }, 0.25));
        assert_near(gait.feet.into(), [far + 1.7, 0.0, 5.0]);
    }
}

#[test]
fn a_gentle_slope_is_walked_and_stood_on_and_a_steep_one_is_not() {
    let slope = |degrees: f64| [solid(Shape::Box, [2.0, 0.0, 0.0], [40.0, 0.01, 9.0], degrees.to_radians())];
    let mut gait = Gait::default();
    let top = go(&mut gait, &slope(40.0), EAST, 2.0);
    assert!(top.y > 4.0, "{top}");
    assert_eq!(go(&mut gait, &slope(40.0), Wish::default(), 1.0), top);
    assert!(go(&mut Gait::default(), &slope(60.0), EAST, 3.0).y < 0.5);
    assert!(go(&mut Gait::at([5.0, 8.0, 0.0]), &slope(60.0), Wish::default(), 3.0).y < 0.01);
}

#[test]
fn a_long_fall_ends_on_a_thin_floor_and_a_jump_at_the_ceiling() {
    let floor = [solid(Shape::Cylinder, [0.0, 2.1, 0.0], [4.0, 0.02, 4.0], 0.0)];
    let mut gait = Gait::at([0.0, 300.0, 0.0]);
    assert_near(go(&mut gait, &floor, Wish::default(), 10.0), [0.0, 2.11, 0.0]);
    assert_eq!(gait.footing, Footing::Obstacle(0));
    let mut gait = Gait::default();
    for _ in 0..100 {
        gait.stride(&floor, Wish { jumps: true, ..Wish::default() }, 0.02);
        assert!(gait.feet[1] < 0.32, "{gait:?}");
    }
}

#[test]
fn one_who_is_put_inside_things_gets_out() {
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..200 {
        let heap: Vec<_> = (0..4)
            .map(|_| {
                let shape = [Shape::Box, Shape::Sphere, Shape::Cylinder, Shape::Cone][random.usize(..4)];
                let [centre, size] =
                    [(3.0, -1.0), (6.0, 0.2)].map(|(by, least)| [0; 3].map(|_| random.f64() * by + least));
                solid(shape, centre, size, random.f64())
            })
            .collect();
        let feet = go(&mut Gait::default(), &heap, Wish::default(), 1.0);
        let pieces = Pieces::new(&heap, feet, Aabb::new(DVec3::splat(-3.0), DVec3::splat(3.0)));
        let chest = Segment::new(DVec3::Y * 0.8, DVec3::Y * 1.5);
        assert!(feet.y >= 0.0 && pieces.deepest(&chest, 0.2).is_none(), "{feet}");
    }
}

#[test]
fn land_is_walked_on_and_never_under() {
    let points = [[-9.0, 1.0, -9.0], [-9.0, 1.0, 9.0], [9.0, 7.0, 9.0], [9.0, 7.0, -9.0]];
    let triangles = [[0, 1, 2], [0, 2, 3]];
    let index = MeshIndex::new(&points, &triangles);
    for (is_land, height) in [(true, 5.23), (false, 0.0)] {
        let hull = Hull::Mesh { points: &points, triangles: &triangles, index: &index, is_land };
        let obstacles = [Obstacle { hull, place: DAffine3::IDENTITY.to_cols_array() }];
        assert_near(go(&mut Gait::default(), &obstacles, EAST, 1.0), [3.5, height, 0.0]);
        assert!((clear_way(&obstacles, [0.0, 9.0, 0.0], [0.0; 3]) - 5.0).abs() < 1e-6);
    }
}

#[test]
fn a_closed_mesh_can_be_left_but_not_entered() {
    let points = [[-3.0, -1.0, -3.0], [-3.0, -1.0, 3.0], [1.0, -1.0, 0.0], [-1.0, 40.0, 0.1]];
    let triangles = [[0, 2, 1], [0, 1, 3], [1, 2, 3], [2, 0, 3]];
    let index = MeshIndex::new(&points, &triangles);
    let hull = Hull::Mesh { points: &points, triangles: &triangles, index: &index, is_land: false };
    let spire = [Obstacle { hull, place: DAffine3::IDENTITY.to_cols_array() }];
    let mut gait = Gait::at([-1.5, 0.0, 0.0]);
    assert!(go(&mut gait, &spire, Wish { velocity: [-3.5, 0.0, 0.0], ..EAST }, 1.0).x < -4.9);
    assert!(go(&mut gait, &spire, EAST, 2.0).x < -3.0);
}
