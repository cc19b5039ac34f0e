//! Events, throwing, gizmos and pointing.

use super::*;

const CENTRE: DVec3 = DVec3::new(0.0, 0.5, 0.0);

fn affords(words: &[&str]) -> Slot {
    ("affords", Datum::List(words.iter().map(|word| text(word)).collect()))
}

fn clicks(user: &mut User, pixel: DVec2) {
    user.does([Gesture::PointerAt(pixel), Gesture::Press(Button::Left), Gesture::Release(Button::Left)]);
}

#[test]
fn only_what_handles_hover_hears_of_it_and_what_handles_click_glows() {
    let mut user = User::new();
    for (words, events, highlight) in [
        (&[][..], &[][..], None),
        (&["click", "hover", "unhover"], &["2 hover []", "2 unhover []"], Some(ANVIL)),
    ] {
        user.sees(ANVIL, [("movable", Datum::Bool(false)), affords(words)]);
        for pixel in [ON_ANVIL, ON_ANVIL + 1.0] {
            user.does([Gesture::PointerAt(pixel)]);
            assert_eq!(user.navigator.view().highlight, highlight);
        }
        user.does([Gesture::PointerLeft]);
        user.navigator.view();
        assert_eq!(user.events(10), events);
    }
}

#[test]
fn a_key_is_heard_once_and_comes_up_with_the_focus() {
    let mut user = User::new();
    user.does([forward(0, true), forward(0, true), Gesture::FocusLost, forward(0, false)]);
    assert_eq!(user.events(10), [r#"1 key ["w"]"#, r#"1 key-up ["w"]"#]);
}

#[test]
fn a_moving_hand_throws_and_one_at_rest_does_not() {
    for (pause, speed) in [(0, 5.0), (200, 0.0)] {
        let mut user = User::new();
        let grip = DVec3::new(0.0, 0.5, 0.5);
        user.drags(user.pixel_of(grip), DVec2::X * 5.0);
        for step in 1..=400 {
            user.waits(1);
            user.does([Gesture::PointerAt(user.pixel_of(grip + DVec3::X * f64::from(step) * 0.005))]);
        }
        user.waits(pause);
        user.does([Gesture::Release(Button::Left)]);
        let Some(Instruction::Event { args, .. }) = user.waits(1).pop() else { panic!() };
        assert!(DVec3::from(args[0].as_vector().unwrap()).abs_diff_eq(DVec3::X * speed, 0.1), "{args:?}");
    }
}

#[test]
fn a_hand_that_is_beaten_lets_go() {
    let mut user = User::new();
    user.drags(ON_ANVIL, DVec2::X * 100.0);
    user.waits(20);
    user.navigator.cue("let-go", &[Datum::Frame(ANVIL)]);
    user.does([Gesture::PointerAt(DVec2::ONE)]);
    assert_eq!(user.sends(50), []);
}

/// The gizmo is about 0.75 m long at the anvil.
#[test]
fn each_gizmo_changes_one_axis_in_snaps() {
    let (x, y) = (DVec3::X, DVec3::Y);
    for (tool, from, to, method, value) in [
        (Tool::Move, x * 0.6, x * 1.65 + y * 0.1, "set-position", "[1, 0.5, 0]"),
        (Tool::Move, y * 0.6, y * 1.1 + x * 0.1, "set-position", "[0, 1, 0]"),
        (Tool::Turn, (x + y) * 0.53, x * -0.03 + y * 1.09, "set-rotation", "[0, 0, 1.0472]"),
        (Tool::Scale, y * 0.6, y * 1.35, "set-scale", "[1, 2, 1]"),
        (Tool::Scale, DVec3::ZERO, (x + y) * 0.27, "set-scale", "1.5"),
    ] {
        let mut user = User::new();
        user.navigator.set_tool(tool);
        clicks(&mut user, ON_ANVIL);
        assert_eq!((user.navigator.selection(), user.events(1)), (Some(ANVIL), vec![]));
        let [from, to] = [from, to].map(|offset| user.pixel_of(CENTRE + offset));
        user.drags(from, to - from);
        let (_, _, sent, datum) = user.releases();
        assert_eq!((sent.as_str(), datum.to_string().as_str()), (method, value));
    }
}

#[test]
fn a_gizmo_is_only_for_what_the_user_may_change() {
    let mut user = User::new();
    user.navigator.set_tool(Tool::Move);
    user.navigator.select(Some(ANVIL));
    let shown = [&[][..], &["own"]].map(|words| {
        user.sees(ANVIL, [("movable", Datum::Bool(false)), affords(words)]);
        !user.navigator.view().overlay.is_empty()
    });
    assert_eq!(shown, [false, true]);
}

#[test]
fn each_word_keeps_what_the_pointer_was_on_or_what_was_clicked_after_it() {
    let mut user = User::new();
    let [left, right] = [-2.0, 2.0].map(|x| user.pixel_of(DVec3::X * x));
    user.does([Gesture::PointerAt(ON_ANVIL)]);
    user.navigator.typed("that");
    user.does([Gesture::PointerAt(left)]);
    user.navigator.typed("that there");
    clicks(&mut user, right);
    user.navigator.say("that there!");
    let pointings =
        "[[<frame 0000000000000002>, [0, 0.4925, 0.5], [0, 0, 1], 1], [nil, [2, 0, 0], [0, 1, 0], 3]]";
    assert_eq!(user.events(1), [format!(r#"1 say ["that there!", {pointings}]"#)]);
    user.navigator.cue("point", &[Datum::Bool(true)]);
    clicks(&mut user, left);
    assert_eq!(user.events(1), ["1 point [[nil, [-2, 0, 0], [0, 1, 0], 4]]"]);
}

#[test]
fn words_stand_over_their_speaker_for_a_while() {
    let mut user = User::new();
    user.sees(OTHER, [("shape", text("avatar"))]);
    user.navigator.cue("speech", &[Datum::Frame(OTHER), text("hello")]);
    assert_eq!(user.navigator.view().layout.labels[0].text, "“hello”");
    user.waits(6100);
    assert!(user.navigator.view().layout.labels.is_empty());
}
