mod acting;
mod moving;

use glam::DVec3;
use goal_low::{Instruction, Reach};

use super::*;
use crate::testing::{Slot, ms, pos, slots, text};

const ME: FrameId = FrameId(1);
const ANVIL: FrameId = FrameId(2);
const OTHER: FrameId = FrameId(3);

/// A pixel of the anvil, a box that stands on the ground five metres ahead.
const ON_ANVIL: DVec2 = DVec2::new(640.0, 550.0);

struct User {
    navigator: Navigator,
    now: Duration,
}

impl User {
    fn new() -> Self {
        let mut navigator = Navigator::default();
        navigator.resize((1280, 720));
        navigator.show(ME, slots([("shape", text("avatar")), pos(0.0, 0.0, 5.0)]));
        navigator.inhabit(ME);
        let anvil = [("shape", text("box")), ("movable", Datum::Bool(true)), pos(0.0, 0.5, 0.0)];
        navigator.show(ANVIL, slots(anvil));
        navigator.view();
        Self { navigator, now: ms(0) }
    }

    fn does(&mut self, gestures: impl IntoIterator<Item = Gesture>) {
        gestures.into_iter().for_each(|gesture| self.navigator.gesture(gesture, self.now));
    }

    fn drags(&mut self, from: DVec2, by: DVec2) {
        self.does([Gesture::PointerAt(from), Gesture::Press(Button::Left), Gesture::PointerAt(from + by)]);
    }

    /// Lets time pass a millisecond at a time, and gives what the kernel got meanwhile.
    fn waits(&mut self, millis: u64) -> Vec<Instruction> {
        let inputs = (0..millis).flat_map(|_| {
            self.now += ms(1);
            self.navigator.advance(self.now);
            self.navigator.stage.outbox.take()
        });
        inputs
            .filter_map(|input| if let Input::Instruction(sent) = input { Some(sent) } else { None })
            .collect()
    }

    /// As `waits`, but only the sends.
    fn sends(&mut self, millis: u64) -> Vec<Instruction> {
        self.waits(millis).into_iter().filter(|it| matches!(it, Instruction::Send { .. })).collect()
    }

    /// As `waits`, but only the events, each as its target, its name and its arguments.
    fn events(&mut self, millis: u64) -> Vec<String> {
        let events = self.waits(millis).into_iter().filter_map(|it| match it {
            Instruction::Event { target, name, args } => {
                Some(format!("{} {name} {}", target.0, Datum::List(args)))
            }
            Instruction::Send { .. } => None,
        });
        events.collect()
    }

    /// Lets go of the button, and gives the one change that the kernel then gets.
    fn releases(&mut self) -> (Reach, FrameId, String, Datum) {
        self.does([Gesture::Release(Button::Left)]);
        match &self.sends(50)[..] {
            [Instruction::Send { reach, target, method, args }] => {
                (*reach, *target, method.clone(), args[0].clone())
            }
            sent => panic!("{sent:?}"),
        }
    }

    fn drops(&mut self) -> (Reach, FrameId, DVec3) {
        let (reach, target, method, pos) = self.releases();
        assert_eq!(method, "set-position");
        (reach, target, pos.as_vector().unwrap().into())
    }

    fn sees(&mut self, frame: FrameId, changes: impl IntoIterator<Item = Slot>) {
        self.navigator.show(frame, slots(changes));
        self.navigator.view();
    }

    fn pixel_of(&self, point: DVec3) -> DVec2 {
        let (camera, size) = (self.camera(), self.navigator.stage.size);
        let seen = camera.rotation().inverse() * (point - camera.eye());
        (DVec2::new(seen.x, -seen.y) / -seen.z / Camera::half_extent(size) + 1.0) * size / 2.0
    }

    fn camera(&self) -> Camera {
        self.navigator.stage.camera
    }
}

fn forward(key: u32, down: bool) -> Gesture {
    Gesture::Key { key, name: "w".into(), step: Some(Step::Forward), down }
}

#[test]
fn walking_is_reported_thirty_times_a_second_and_ends_where_the_camera_does() {
    let mut user = User::new();
    assert_eq!(user.waits(100), []);
    user.does([forward(0, true)]);
    assert_eq!(user.sends(1000).len(), 30);
    user.does([forward(0, false)]);
    let args = vec![Datum::vector([0.0, 0.0, 1.5]), Datum::vector([0.0; 3])];
    let last = Instruction::Send { reach: Reach::Broadcast, target: ME, method: "walk".into(), args };
    assert_eq!(user.sends(500), [last]);
    assert!(user.camera().feet.abs_diff_eq(DVec3::Z * 1.5, 1e-9));
    assert!(!user.navigator.is_busy());
}

#[test]
fn walking_stops_with_the_last_key_or_with_the_focus() {
    let mut user = User::new();
    user.does([forward(0, true), forward(1, true), forward(1, false)]);
    user.waits(100);
    user.does([Gesture::FocusLost]);
    user.waits(100);
    assert!(user.camera().feet.abs_diff_eq(DVec3::Z * 4.65, 1e-9));
}

#[test]
fn only_inhabit_moves_the_camera_and_it_cancels_older_steps() {
    let mut user = User::new();
    user.navigator.show(ME, slots([pos(7.0, 0.0, 0.0), ("rot", Datum::vector([0.25, 1.0, 0.0]))]));
    assert_eq!(user.camera().feet, DVec3::Z * 5.0);
    user.does([forward(0, true)]);
    user.now += ms(50);
    user.does([forward(0, false)]);
    user.navigator.inhabit(ME);
    assert_eq!(user.camera(), Camera::new(DVec3::X * 7.0, 0.25, 1.0));
    assert_eq!(user.sends(100), []);
}

#[test]
fn an_avatar_may_be_inhabited_before_it_is_shown() {
    let mut user = User::new();
    user.navigator.inhabit(OTHER);
    user.navigator.show(OTHER, slots([pos(7.0, 0.0, 0.0)]));
    assert_eq!(user.camera().eye(), DVec3::new(7.0, 1.6, 0.0));
}

#[test]
fn a_press_that_barely_moves_is_a_click() {
    let mut user = User::new();
    user.drags(ON_ANVIL, DVec2::ONE);
    user.does([Gesture::Release(Button::Left)]);
    assert_eq!(user.events(50), ["2 click [[0, 0.4925, 0.5]]"]);
}

#[test]
fn a_drag_slides_for_everyone() {
    let mut user = User::new();
    user.drags(ON_ANVIL, DVec2::X * 200.0);
    let (reach, target, at) = user.drops();
    assert_eq!((reach, target), (Reach::Broadcast, ANVIL));
    assert!(at.abs_diff_eq(DVec3::new(4.5 * 0.4663 * 200.0 / 360.0, 0.5, 0.0), 1e-3), "{at}");
}

#[test]
fn shift_lifts_and_the_ground_stops_a_thing_by_its_underside() {
    for (pixels, height) in [(-180.0, 0.5 + 4.5 * 0.4663 / 2.0), (150.0, 0.5)] {
        let mut user = User::new();
        user.does([Gesture::Modifiers(Modifiers { shift: true, local: false })]);
        user.drags(ON_ANVIL, DVec2::NEG_Y * 20.0);
        user.waits(20);
        user.does([Gesture::PointerAt(ON_ANVIL + DVec2::new(90.0, pixels))]);
        assert!(user.drops().2.abs_diff_eq(DVec3::Y * height, 1e-3));
    }
}

#[test]
fn a_local_drag_stays_local_when_its_key_goes_up_first() {
    let mut user = User::new();
    user.does([Gesture::Modifiers(Modifiers { shift: false, local: true })]);
    user.drags(ON_ANVIL, DVec2::X * 100.0);
    user.does([Gesture::Modifiers(Modifiers::default()), Gesture::PointerAt(ON_ANVIL + DVec2::X * 200.0)]);
    assert_eq!(user.drops().0, Reach::Local);
}

#[test]
fn a_drag_is_sent_in_the_frames_own_coordinates() {
    let mut user = User::new();
    let half_turn = ("rot", Datum::vector([0.0, std::f64::consts::PI, 0.0]));
    let origin = ("origin", Datum::vector([10.0, 0.0, 0.0]));
    user.navigator.show(OTHER, slots([origin, half_turn, ("scale", Datum::Number(2.0))]));
    let child = [("parent", Datum::Frame(OTHER)), pos(5.0, 0.25, 0.0), ("size", Datum::Number(0.5))];
    user.navigator.show(ANVIL, slots(child));
    user.navigator.view();
    user.drags(ON_ANVIL, DVec2::X * 360.0);
    assert!(user.drops().2.abs_diff_eq(DVec3::new(5.0 - 4.5 * 0.4663 / 2.0, 0.25, 0.0), 1e-3));
}

#[test]
fn dragging_what_is_not_movable_looks_around() {
    let mut user = User::new();
    user.navigator.show(ANVIL, slots([("movable", Datum::Bool(false))]));
    user.navigator.view();
    user.drags(ON_ANVIL, DVec2::new(100.0, -9000.0));
    user.does([Gesture::Release(Button::Left)]);
    assert!(matches!(&user.waits(50)[..], [Instruction::Send { target: ME, .. }]));
    assert!(user.camera().yaw < 0.0 && user.camera().pitch == 1.5, "{:?}", user.camera());
}

#[test]
fn a_drag_ends_with_its_thing() {
    let mut user = User::new();
    user.drags(ON_ANVIL, DVec2::X * 100.0);
    user.navigator.hide(ANVIL);
    assert_eq!(user.events(50), [r#"2 grab ["hand"]"#, "2 drop [[0, 0, 0]]"]);
    assert_eq!(user.navigator.cursor(), Cursor::Plain);
}

#[test]
fn a_new_view_is_needed_only_after_a_change() {
    let mut user = User::new();
    user.does([Gesture::PointerAt(DVec2::ONE)]);
    assert!(!user.navigator.needs_view());
    user.does([Gesture::PointerAt(ON_ANVIL)]);
    assert!(user.navigator.needs_view());
    assert_eq!((user.navigator.view().highlight, user.navigator.cursor()), (Some(ANVIL), Cursor::CanGrab));

    user.waits(100);
    user.navigator.show(ANVIL, slots([pos(0.1, 0.5, 0.0)]));
    let needed = [0, 50, 50, 50].map(|millis| {
        user.waits(millis);
        let is_needed = user.navigator.needs_view();
        user.navigator.view();
        is_needed
    });
    assert_eq!(needed, [true, true, true, false]);
}
