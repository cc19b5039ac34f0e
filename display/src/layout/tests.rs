use std::f64::consts::FRAC_PI_2;

use glam::DVec3;
use goal_low::Datum;

use super::*;
use crate::testing::{Slot, ms, pos, slots, text};

fn scene(frames: impl IntoIterator<Item = (u64, Vec<Slot>)>) -> Scene {
    let mut scene = Scene::default();
    for (id, own) in frames {
        scene.show(FrameId(id), &slots([("shape", text("box"))].into_iter().chain(own)), ms(0));
    }
    scene
}

fn parent(id: u64) -> Slot {
    ("parent", Datum::Frame(FrameId(id)))
}

fn place(scene: &Scene, id: u64) -> Option<DAffine3> {
    let layout = Layout::new(scene, ms(0), None);
    layout.solids.iter().find(|solid| solid.frame == FrameId(id)).map(|solid| solid.place)
}

#[test]
fn a_child_inherits_place_and_scale_but_not_size() {
    let origin = ("origin", Datum::vector([100.0, 0.0, 0.0]));
    let turned = ("rot", Datum::vector([0.0, FRAC_PI_2, 0.0]));
    let sized = [("scale", Datum::Number(2.0)), ("size", Datum::Number(7.0))];
    let scene = scene([
        (2, vec![parent(1), origin.clone(), pos(0.0, 0.0, -1.0)]),
        (1, [origin, turned, pos(0.0, 1.0, 0.0)].into_iter().chain(sized).collect()),
    ]);
    let child = place(&scene, 2).unwrap();
    assert!(child.translation.abs_diff_eq(DVec3::new(98.0, 1.0, 0.0), 1e-9));
    assert!((child.matrix3.determinant() - 8.0).abs() < 1e-9);
    assert_eq!(space_of(&scene, FrameId(2)).unwrap().transform_point3(DVec3::NEG_Z), child.translation);
}

#[test]
fn a_cycle_counts_as_no_parent_and_an_unknown_parent_hides() {
    let scene = scene([
        (4, vec![parent(1), pos(0.5, 0.0, 0.0)]),
        (1, vec![parent(2), pos(1.0, 0.0, 0.0)]),
        (2, vec![parent(1), pos(2.0, 0.0, 0.0)]),
        (3, vec![parent(3), pos(3.0, 0.0, 0.0)]),
        (5, vec![parent(99), pos(5.0, 0.0, 0.0)]),
    ]);
    assert_eq!(place(&scene, 5), None);
    let ids = [1, 2, 3, 4];
    assert_eq!(ids.map(|id| place(&scene, id).unwrap().translation.x), [1.0, 2.0, 3.0, 1.5]);
    assert_eq!(ids.map(|id| space_of(&scene, FrameId(id)).unwrap().translation.x), [0.0, 0.0, 0.0, 1.0]);
}

#[test]
fn a_very_long_chain_needs_no_stack() {
    let links = (0..30_000).map(|id| (id, vec![parent(id + 1), pos(1.0, 0.0, 0.0)]));
    let scene = scene(links.chain([(30_000, vec![])]));
    assert_eq!(place(&scene, 0).unwrap().translation.x, 30_000.0);
}

#[test]
fn what_is_hidden_collapsed_or_overflows_is_left_out() {
    let hidden =
        scene([(1, vec![("visible", Datum::Bool(false))]), (2, vec![parent(1), ("label", text("a"))])]);
    let layout = Layout::new(&hidden, ms(0), None);
    assert!(layout.solids.is_empty() && layout.labels.is_empty());
    assert_eq!(place(&scene([(1, vec![("scale", Datum::Number(0.0))])]), 1), None);
    let links = (0..40).map(|id| (id, vec![parent(id + 1), ("scale", Datum::Number(1e12))]));
    let huge = scene(links.chain([(40, vec![])]));
    assert_eq!(place(&huge, 0), None);
}

#[test]
fn an_avatar_stands_upright_under_its_label_unless_it_is_the_viewer() {
    let scene = scene([(1, vec![("shape", text("avatar")), ("label", text("Ada"))])]);
    let seen = Layout::new(&scene, ms(0), None);
    assert!((seen.labels[0].at.y - LABEL_GAP - 1.8).abs() < 1e-6);
    let own = Layout::new(&scene, ms(0), Some(FrameId(1)));
    assert!(own.solids.is_empty() && own.labels.is_empty());
    let mut within = Layout::default();
    within.update(&scene, ms(0), None, DVec3::Y);
    assert!(within.solids.is_empty(), "the eye is inside it");
}

#[test]
fn picking_finds_the_nearest_thing_and_its_movable_ancestor() {
    let scene = scene([
        (1, vec![("movable", Datum::Bool(true)), pos(0.0, 1.0, -5.0)]),
        (2, vec![parent(1), pos(0.0, 0.0, 2.0)]),
        (3, vec![pos(0.0, -3.0, 0.0)]),
    ]);
    let layout = Layout::new(&scene, ms(0), None);
    let hit = layout.pick(&Ray { from: DVec3::Y, along: DVec3::NEG_Z }, |_| true).unwrap();
    assert_eq!((hit.frame, hit.point.z), (FrameId(2), -2.5));
    assert!(
        layout.pick(&Ray { from: DVec3::Y, along: DVec3::NEG_Y }, |_| true).is_none(),
        "it is underground"
    );
}

fn number(slot: &'static str, number: f64) -> Slot {
    (slot, Datum::Number(number))
}

#[test]
fn text_is_built_once_and_picked_by_its_strokes() {
    let mut scene = scene([(1, vec![("shape", text("text")), ("text", text("O")), pos(0.0, 1.0, 0.0)])]);
    assert!(scene.finish(ms(0)).is_empty());
    let layout = Layout::new(&scene, ms(0), None);
    let pick = |x| {
        layout
            .pick(&Ray { from: DVec3::new(x, 1.0, 5.0), along: DVec3::NEG_Z }, |_| true)
            .map(|hit| hit.normal)
    };
    assert_eq!([pick(0.0), pick(0.28)], [None, Some(DVec3::Z)]);
    scene.show(FrameId(1), &slots([pos(3.0, 1.0, 0.0), ("color", text("red"))]), ms(1));
    assert!(!scene.is_busy());
}

#[test]
fn what_has_failed_gets_one_notice_and_another_placeholder() {
    let mut scene = scene([(1, vec![("shape", text("mesh")), ("name", text("roof")), number("mesh", 1.0)])]);
    assert_eq!(scene.finish(ms(0)), [r#"roof.mesh: it must be a map with "points" and "faces""#]);
    scene.show(FrameId(1), &slots([number("mesh", 2.0)]), ms(0));
    assert!(scene.finish(ms(0)).is_empty());

    scene.show(FrameId(2), &slots([("model", text("key"))]), ms(0));
    let failed = |scene: &Scene| {
        Layout::new(scene, ms(0), None)
            .solids
            .iter()
            .map(|solid| solid.material.is_some())
            .collect::<Vec<_>>()
    };
    assert_eq!(failed(&scene), [true, false]);
    scene.asset("key", orbi_proc::Asset::Ready { name: "a.glb".into(), bundle: Arc::new([1, 2, 3]) });
    assert_eq!(scene.library().progress().count(), 1);
    assert!(scene.finish(ms(0))[0].starts_with("a.glb: "));
    assert_eq!((failed(&scene), scene.library().progress().count()), (vec![true, true], 0));
}

#[test]
fn particles_flow_at_their_rate_and_a_burst_dies_away() {
    let mut scene =
        scene([(1, vec![("shape", text("particles")), number("rate", 100.0), number("lifetime", 1.0)])]);
    let mut layout = Layout::default();
    let mut count = |scene: &Scene, time| {
        layout.update(scene, ms(time), None, DVec3::ZERO);
        (layout.sparks.len(), layout.is_animated())
    };
    for time in [0, 7, 300, 310, 5000] {
        assert!((75..=95).contains(&count(&scene, time).0));
    }
    scene.show(FrameId(1), &slots([number("rate", 0.0)]), ms(5000));
    scene.cue("burst", &[Datum::Frame(FrameId(1)), Datum::Number(40.0)], ms(7000));
    assert_eq!([7000, 7100, 8100].map(|time| count(&scene, time)), [(40, true), (40, true), (0, false)]);
}

#[test]
fn each_sky_rules_near_itself_with_no_seam_between() {
    let sky =
        |x, hour| vec![("shape", text("sky")), number("size", 128.0), pos(x, 0.0, 0.0), number("hour", hour)];
    let scene = scene([(1, sky(0.0, 0.0)), (2, sky(100.0, 12.0))]);
    let mut layout = Layout::default();
    let mut sun = |x: i32| {
        layout.update(&scene, ms(0), None, DVec3::X * f64::from(x) / 4.0);
        layout.sky.to_sun
    };
    assert!(sun(0).y < -0.9 && sun(400).y > 0.9 && sun(-800).abs_diff_eq(Sky::default().to_sun, 1e-6));
    assert!((-800..1200).all(|x| sun(x).distance(sun(x + 1)) < 0.08));
}

#[test]
fn an_avatar_swings_its_legs_while_it_moves_and_then_rests() {
    let mut scene = scene([(1, vec![("shape", text("avatar"))])]);
    let (mut layout, mut widest) = (Layout::default(), 0.0);
    let depth = |layout: &Layout| {
        let places = || layout.solids.iter().map(|solid| solid.place.translation.z);
        places().fold(f64::MIN, f64::max) - places().fold(f64::MAX, f64::min)
    };
    let at_ease = depth(&Layout::new(&scene, ms(0), None));
    for step in 0..150 {
        scene.show(FrameId(1), &slots([pos(0.0, 0.0, -0.1 * step.min(50) as f64)]), ms(step * 30));
        layout.update(&scene, ms(step * 30), None, DVec3::Z);
        widest = depth(&layout).max(widest);
    }
    assert!(widest > at_ease + 0.3, "{widest} against {at_ease}");
    assert!(!layout.is_animated() && (depth(&layout) - at_ease).abs() < 1e-6);
}
