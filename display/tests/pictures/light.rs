//! Sun, shadows, lamps and air.

use goal_low::Datum;
use orbi_display::Quality;

use crate::{Slot, ahead, at, count, differences, draw, draw_at, is_red, number, pos, show, size, text};

fn sky(slot: &'static str, value: f64) -> [Slot; 3] {
    [text("shape", "sky"), number("size", 128.0), number(slot, value)]
}

/// Its shadow lies in the middle of the picture's lower edge.
fn roof() -> Vec<Slot> {
    vec![text("shape", "box"), pos(-2.1, 2.0, 5.3), size(2.0, 0.1, 2.0)]
}

#[test]
fn a_thing_casts_a_shadow_away_from_the_sun_unless_it_is_glass() {
    for quality in [Quality::Brisk, Quality::Fine] {
        let (open, shaded) = (draw_at(quality, Vec::new()), draw_at(quality, vec![show(1, roof())]));
        assert!(at(&shaded, 0.5, 0.85)[1] + 25 < at(&open, 0.5, 0.85)[1], "{quality}");
        assert_eq!(at(&shaded, 0.1, 0.85), at(&open, 0.1, 0.85), "{quality}");
    }
    let glass = draw(vec![show(1, roof().into_iter().chain([number("opacity", 0.3)]))]);
    assert_eq!(at(&glass, 0.5, 0.85), at(&draw(Vec::new()), 0.5, 0.85));
}

#[test]
fn what_is_out_of_sight_still_casts_its_shadow_into_it() {
    let high = [text("shape", "box"), text("color", "red"), pos(-10.6, 10.0, 10.7), size(3.0, 0.1, 3.0)];
    let (open, shaded) = (draw(Vec::new()), draw(vec![show(1, high)]));
    assert_eq!(count(&shaded, is_red), 0);
    assert!(differences(&open, &shaded) > 1000);
}

#[test]
fn what_reaches_into_sight_is_drawn_though_its_middle_is_far_outside() {
    let beam = [text("shape", "box"), text("color", "red"), pos(50.0, 1.6, 5.0), size(100.2, 1.0, 1.0)];
    assert!(is_red(at(&draw(vec![show(1, beam)]), 0.5, 0.5)));
}

#[test]
fn a_small_box_is_lit_as_a_large_one_is() {
    let turned = || ("rot", Datum::vector([0.0, 0.7, 0.0]));
    let boxed = |z, side| {
        [text("shape", "box"), text("color", "tomato"), pos(0.0, 1.6, z), size(side, side, side), turned()]
    };
    let (near, far) = (draw(vec![show(1, boxed(5.0, 1.0))]), draw(vec![show(1, boxed(-3.0, 0.9))]));
    for side in [-1.0, 1.0] {
        let (near, far) = (at(&near, 0.5 + side * 0.05, 0.5), at(&far, 0.5 + side * 0.015, 0.5));
        assert!((0..3).all(|i| near[i].abs_diff(far[i]) < 8), "{near:?} and {far:?}");
    }
}

#[test]
fn only_the_nearest_eight_lights_shine() {
    let lamp =
        |id, color, z, range| show(id, [text("color", color), pos(0.0, 1.5, z), number("light", range)]);
    let red = |posts| at(&draw(posts), 0.5, 0.85)[0];
    let unlit = red(Vec::new());
    let among_eight_at =
        |z| red((1..=8).map(|id| lamp(id, "blue", z, 0.1)).chain([lamp(0, "red", 4.0, 6.0)]).collect());
    assert!(red(vec![lamp(0, "red", 4.0, 6.0)]) > unlit + 30);
    assert_eq!(among_eight_at(8.0), unlit);
    assert!(among_eight_at(10.0) > unlit + 30, "those behind the eye light nothing in sight");
}

#[test]
fn fog_hides_what_is_far_and_leaves_what_is_near() {
    let wall = || {
        show(2, [text("shape", "box"), text("color", "red"), pos(-30.0, 5.0, -50.0), size(20.0, 10.0, 1.0)])
    };
    let clear = draw(vec![show(1, ahead("box", "red")), wall()]);
    let foggy = draw(vec![show(1, ahead("box", "red")), wall(), show(3, sky("fog", 40.0))]);
    assert!(is_red(at(&clear, 0.2, 0.45)) && is_red(at(&clear, 0.5, 0.5)));
    let ([red, green, _], near) = (at(&foggy, 0.2, 0.45), at(&foggy, 0.5, 0.5));
    assert!(red.abs_diff(green) < 15 && near[0] > near[1] + 60, "{red} {green} {near:?}");
}

#[test]
fn dusk_is_warm_and_night_is_dark_but_not_black() {
    let [day, dusk, night] = [15.0, 17.9, 0.0].map(|hour| {
        at(&draw(vec![show(1, ahead("box", "white")), show(2, sky("hour", hour))]), 0.5, 0.5).map(i32::from)
    });
    assert!(dusk[0] - dusk[1] > day[0] - day[1], "{day:?} {dusk:?}");
    assert!((40..day[1] - 80).contains(&night[1]) && night[2] > night[0], "{day:?} {night:?}");
}

#[test]
fn clouds_cover_as_much_of_the_sky_as_is_asked() {
    let blue = [0.0, 0.5, 1.0]
        .map(|clouds| count(&draw(vec![show(1, sky("clouds", clouds))]), |[r, _, b]| b / 3 > r / 2));
    assert!(blue[0] > blue[1] * 5 / 4 && blue[1] > 3000 && blue[2] < 500, "{blue:?}");
}

#[test]
fn edges_are_smoothed_from_fair_up() {
    let tilted = [("rot", Datum::vector([0.0, 0.0, 0.2])), pos(0.0, 2.6, 5.0), number("glow", 1.0)];
    let mixed = Quality::ALL.map(|quality| {
        let posts =
            vec![show(1, ahead("box", "red").into_iter().chain(tilted.clone())), show(2, sky("clouds", 0.0))];
        let mut picture = draw_at(quality, posts);
        picture.pixels.truncate(320 * 75);
        count(&picture, |[_, _, blue]| (40..170).contains(&blue))
    });
    assert!(mixed[..3] == [0; 3] && mixed[3..].iter().all(|&count| count > 60), "{mixed:?}");
}
