//! A visitor plays with real keys and a real mouse, and the author's peer sees what comes of it.

use crate::support::{Peer, World};
use crate::window_desktop::{Desktop, Point, is_magenta};

struct Visit {
    ann: Peer,
    bob: Peer,
    desktop: Desktop,
    _world: World,
}

/// Where a point is drawn for one who stands at [0, 0, 9] and looks ahead.
fn pixel([x, y, z]: [f64; 3]) -> Point {
    let scale = 360.0 / 0.4663 / (9.0 - z);
    [640.0 + x * scale, 360.0 - (y - 1.6) * scale].map(|part| part.round() as usize)
}

impl Visit {
    /// The kingdom has one magenta Thing, at x = 0.
    fn to(source: &str) -> Self {
        let (world, desktop) = (World::new(), Desktop::start());
        let ann = world.author("ann", source);
        ann.enter("me.avatar.pos = [-4, 0, 0]");
        let bob = desktop.open(&world, "bob", "join");
        bob.until("len(instances(Avatar))", "2");
        bob.enter("me.avatar.pos = [0, 0, 9]; me.avatar.color = \"white\"");
        ann.enter("me.avatar.color = \"white\"; let bob = peers()[1]");
        desktop.find(is_magenta, |[x, _]| x.abs_diff(640) < 10);
        Self { ann, bob, desktop, _world: world }
    }

    fn point_at(&self, point: [f64; 3]) {
        let [x, y] = pixel(point);
        self.desktop.xdotool(&format!("mousemove {x} {y}"));
    }
}

#[test]
fn a_visitor_steps_up_is_stopped_by_a_ledge_and_jumps_onto_it() {
    let Visit { ann, desktop, .. } = &Visit::to(
        r#"object step : Solid { pos = [0, 0.15, 4]; size = [2, 0.3, 6] }
           object ledge : Solid { pos = [0, 0.6, 0]; size = [2, 1.2, 6]; color = "magenta" }
           object wall : Solid { pos = [0, 2, -1]; size = [4, 4, 2] }"#,
    );
    let place = "map(place-of(bob), fn(part) { return round(part, 1) + 0 })";
    desktop.xdotool("keydown w");
    ann.until(place, "[0, 0.3, 3.3]");
    desktop.press("space");
    ann.until(place, "[0, 1.2, 0.3]");
    desktop.xdotool("keyup w key f keydown space");
    ann.until("[bob.avatar.posture, bob.avatar.pos.y > 5]", r#"["flying", true]"#);
    desktop.xdotool("keyup space key f");
    ann.until(place, "[0, 1.2, 0.3]");
}

#[test]
fn keys_hover_and_clicks_are_events_from_the_visitor() {
    let visit = Visit::to(
        r#"object gong : Thing {
             shape = "box"; pos = [0, 1.6, 3.5]; color = "magenta"
             slot log = []
             on hover { self.log <- push("hover {sender.name}") }
             on unhover { self.log <- push("unhover") }
             on click(point) { self.log <- push("click {point.z}") }
             on key(name) { self.log <- push(name) }
             on key-up(name) { self.log <- push("{name} up") }
           }"#,
    );
    visit.point_at([3.0, 1.6, 4.0]);
    visit.ann.until("len(gong.log) % 2", "0");
    visit.ann.enter("gong.log = []");
    visit.bob.until("gong.log", "[]");
    visit.point_at([0.0, 1.6, 4.0]);
    visit.ann.until("gong.log", r#"["hover bob"]"#);
    visit.desktop.xdotool("click 1 key e");
    visit.ann.until("len(gong.log)", "4");
    visit.point_at([3.0, 1.6, 4.0]);
    visit.ann.until("gong.log", r#"["hover bob", "click 4", "e", "e up", "unhover"]"#);
}

#[test]
fn a_gizmo_moves_in_snaps_and_undo_takes_it_back() {
    let Visit { ann, desktop, .. } =
        &Visit::to(r#"object box : Solid { pos = [0, 0.5, 3]; color = "magenta"; movable = true }"#);
    desktop.press("F6");
    desktop.click(pixel([-0.3, 0.3, 3.5]));
    let handle = pixel([0.7, 0.5, 3.0]);
    desktop.until(|picture| {
        let [r, g, b] = picture.pixels[handle[1] * picture.width + handle[0]];
        (r > 150 && g.max(b) < 100).then_some(()).ok_or("there is no red handle".into())
    });
    desktop.drag(handle, pixel([1.75, 0.8, 3.0]));
    ann.until(r#"[box.pos, related(box, "held-by")]"#, "[[1, 0.5, 3], []]");
    desktop.press("ctrl+z");
    ann.until("box.pos", "[0, 0.5, 3]");
    desktop.press("ctrl+y");
    ann.until("box.pos", "[1, 0.5, 3]");
}

#[test]
fn a_click_sits_the_seat_carries_and_a_jump_leaves() {
    let Visit { ann, desktop, .. } = &Visit::to(
        r#"object chair : Seat { pos = [0, 0.25, 4]; rot = [0, pi, 0] }
           object flag : Thing { shape = "box"; pos = [0, 1.5, 20]; color = "lime" }
           spawn Thing(parent = chair, shape = "sphere", size = 0.5, pos = [0, 0, -0.3], color = "magenta")"#,
    );
    let is_lime = |[r, g, b]: [u8; 3]| g > 120 && r.max(b) < g / 3;
    desktop.click(pixel([0.0, 0.25, 4.5]));
    ann.until("[chair.sitter == bob, bob.avatar.posture]", r#"[true, "sitting"]"#);
    desktop.find(is_lime, |[x, _]| x.abs_diff(640) < 20);
    ann.enter("chair.pos.x = 5");
    desktop.find(is_lime, |[x, _]| x > 800);
    desktop.press("space");
    ann.until("[chair.sitter, bob.avatar.pos]", "[nil, [5, 0, 4.7]]");
}

#[test]
fn put_that_there_takes_what_was_pointed_at_and_what_is_clicked() {
    let visit = Visit::to(r#"object box : Solid { pos = [0, 0.5, 2]; color = "magenta"; movable = true }"#);
    let Visit { ann, bob, desktop, .. } = &visit;
    visit.point_at([0.0, 0.5, 2.5]);
    desktop.press("Return");
    desktop.write("put that there");
    desktop.press("Return");
    bob.prints(0, r#"click what you mean by "there""#);
    desktop.click(pixel([2.0, 0.0, 3.0]));
    ann.until("map(box.pos, fn(part) { return round(part, 1) })", "[2, 0.5, 3]");
}

#[test]
fn a_body_that_is_let_go_in_motion_flies_on() {
    let Visit { ann, desktop, .. } = &Visit::to(
        r#"object ball : Body {
             shape = "sphere"; pos = [0, 0.5, 3]; color = "magenta"
             slot thrown = nil
             on drop(velocity) { self.thrown = [self.pos.x, velocity.x] }
           }"#,
    );
    let [x, y] = pixel([0.0, 0.5, 3.5]);
    desktop.xdotool(&format!("mousemove {x} {y} mousedown 1 mousemove {} {y}", x + 20));
    ann.until(r#"related(ball, "held-by") == [bob] and ball.pos.x > 0"#, "true");
    desktop.xdotool(&format!("mousemove {} {y} mouseup 1", x + 200));
    ann.until("ball.thrown != nil and ball.thrown[1] > 0 and ball.pos.x > ball.thrown[0] + 0.5", "true");
}
