//! Walking among Solids, flying, sitting, following, and the camera's boom.

use super::*;

fn solid(size: [f64; 3]) -> [Slot; 3] {
    [("shape", text("box")), ("collides", Datum::Bool(true)), ("size", Datum::vector(size))]
}

fn tap(step: Step) -> [Gesture; 2] {
    [true, false].map(|down| Gesture::Key { key: 9, name: "x".into(), step: Some(step), down })
}

#[track_caller]
fn assert_at(user: &User, feet: [f64; 3]) {
    assert!(user.camera().feet.abs_diff_eq(feet.into(), 0.02), "{:?}", user.camera());
}

#[test]
fn an_unseen_solid_stops_the_user_and_a_mere_thing_does_not() {
    let mut user = User::new();
    user.sees(
        OTHER,
        solid([9.0, 4.0, 1.0]).into_iter().chain([pos(0.0, 0.0, -3.0), ("visible", Datum::Bool(false))]),
    );
    user.does([forward(0, true)]);
    user.waits(3000);
    assert_at(&user, [0.0, 0.0, -2.2]);
}

#[test]
fn a_tap_jumps_and_then_the_navigator_rests() {
    let mut user = User::new();
    user.waits(10);
    user.does(tap(Step::Up));
    user.waits(335);
    assert_at(&user, [0.0, 1.12, 5.0]);
    user.waits(1000);
    assert_at(&user, [0.0, 0.0, 5.0]);
    assert!(!user.navigator.is_busy());
}

#[test]
fn a_platform_lifts_carries_and_turns_the_user_and_drops_them_when_it_goes() {
    let mut user = User::new();
    user.sees(OTHER, solid([4.0, 2.0, 4.0]).into_iter().chain([pos(0.0, 1.0, 5.0)]));
    user.waits(100);
    assert_at(&user, [0.0, 2.0, 5.0]);
    for step in 1..=50 {
        let step = f64::from(step);
        user.sees(
            OTHER,
            [pos(step, 1.0 + step / 10.0, 5.0), ("rot", Datum::vector([0.0, step / 50.0, 0.0]))],
        );
        user.waits(50);
    }
    user.waits(200);
    assert_at(&user, [50.0, 7.0, 5.0]);
    assert!((user.camera().yaw - 1.0).abs() < 1e-6);
    user.navigator.hide(OTHER);
    user.waits(1000);
    assert_at(&user, [50.0, 0.0, 5.0]);
}

#[test]
fn a_flyer_stays_up_until_flight_ends() {
    let mut user = User::new();
    user.waits(10);
    user.does(tap(Step::Fly).into_iter().chain(tap(Step::Up).into_iter().take(1)));
    let fly = Instruction::Send {
        reach: Reach::Broadcast,
        target: ME,
        method: "fly".into(),
        args: vec![Datum::Bool(true)],
    };
    assert_eq!(user.sends(1000)[0], fly);
    user.does([Gesture::FocusLost]);
    user.waits(1000);
    assert_at(&user, [0.0, 7.4, 5.0]);
    user.does(tap(Step::Fly));
    user.waits(1000);
    assert_at(&user, [0.0, 0.0, 5.0]);
}

#[test]
fn a_sitter_rides_in_silence_and_a_jump_asks_to_stand() {
    let mut user = User::new();
    user.sees(ME, [("parent", Datum::Frame(ANVIL)), pos(0.0, 0.5, 0.0)]);
    user.navigator.inhabit(ME);
    user.sees(ANVIL, [pos(30.0, 0.5, 0.0), ("rot", Datum::vector([0.0, 2.0, 0.0]))]);
    user.does([forward(0, true)]);
    assert_eq!(user.sends(500), []);
    assert!(
        user.camera().eye().abs_diff_eq(DVec3::new(30.0, 1.8, 0.0), 1e-9)
            && (user.camera().yaw - 2.0).abs() < 1e-9
    );
    user.does(tap(Step::Up));
    assert!(user.events(10).contains(&"1 stand []".into()));
}

#[test]
fn one_who_is_held_stays_and_a_follower_keeps_up_until_a_key_is_pressed() {
    let mut user = User::new();
    user.navigator.cue("held", &[Datum::Bool(true)]);
    user.does([forward(0, true)]);
    assert_eq!(user.sends(500), []);
    user.does([forward(0, false)]);
    user.navigator.cue("held", &[Datum::Bool(false)]);
    user.sees(OTHER, [("shape", text("avatar")), pos(10.0, 0.0, 5.0)]);
    user.navigator.cue("follow", &[Datum::Frame(OTHER)]);
    user.waits(3000);
    assert_at(&user, [6.9, 0.0, 5.0]);
    assert!(user.camera().yaw < -1.5 && !user.navigator.is_busy());
    user.does([forward(0, true)]);
    assert!(user.events(10).contains(&"1 follow [nil]".into()));
}

#[test]
fn the_third_person_sees_the_avatar_from_before_walls_and_above_the_ground() {
    let sees_itself = |user: &mut User| user.navigator.view().layout.solids.iter().any(|it| it.frame == ME);
    let mut user = User::new();
    assert!(!sees_itself(&mut user));
    user.does(tap(Step::View));
    assert!(sees_itself(&mut user) && user.camera().eye().z == 9.5);
    user.sees(OTHER, solid([9.0, 9.0, 1.0]).into_iter().chain([pos(0.0, 0.0, 8.0)]));
    user.waits(10);
    assert!((7.0..7.3).contains(&user.camera().eye().z), "{:?}", user.camera());
    user.drags(DVec2::ONE, DVec2::NEG_Y * 400.0);
    assert!(user.camera().eye().y > 0.199 && user.camera().eye().z < 5.7, "{:?}", user.camera());
    user.does([Gesture::Wheel(5.0)]);
    assert!(!sees_itself(&mut user));
}
