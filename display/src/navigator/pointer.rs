//! What the mouse does: hover, click, drag and look around.

use std::mem;
use std::time::Duration;

use glam::{DVec2, DVec3};
use goal_low::{Datum, FrameId, Instruction, Reach};
use orbi_proc::Input;

use super::{Modifiers, Stage};
use crate::camera::Camera;
use crate::drag::{Drag, Motion};
use crate::layout::{Hit, space_of};
use crate::shape::Ray;

/// Pixels that a press may wander and still be a click.
const CLICK_SLACK: f64 = 4.0;

/// Radians that the view turns for a drag across the picture's height.
const TURN: f64 = 2.2;

/// A mouse may report a thousand times a second; the world changes sixty times.
const MOVE_PERIOD: Duration = Duration::from_millis(16);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Button {
    Left,
    Right,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Cursor {
    #[default]
    Plain,
    CanGrab,
    Grabbing,
    Looking,
}

#[derive(Default)]
enum State {
    #[default]
    Idle,
    /// The left button is down, and may yet make a click.
    Pressed {
        at: DVec2,
        hit: Option<Hit>,
    },
    Looking(Button),
    Holding(Hold),
}

struct Hold {
    target: FrameId,
    drag: Drag,
    /// Once local it stays so: letting go of the key first must not publish a private move.
    reach: Reach,
    sent: DVec3,
    next_send: Duration,
}

#[derive(Default)]
pub(super) struct Pointer {
    state: State,
    at: DVec2,
    is_inside: bool,
    has_moved: bool,
    hovered: Option<FrameId>,
}

impl Pointer {
    pub(super) fn press(&mut self, button: Button, stage: &Stage) {
        if let State::Idle = self.state {
            self.state = match button {
                Button::Left => State::Pressed { at: self.at, hit: stage.layout.pick(&self.ray(stage)) },
                Button::Right => State::Looking(button),
            };
        }
    }

    pub(super) fn release(&mut self, button: Button, stage: &mut Stage) {
        let holder = if let State::Looking(holder) = self.state { holder } else { Button::Left };
        if button != holder {
            return;
        }
        if let State::Pressed { hit: Some(hit), .. } = self.state {
            let click = Instruction::Event { target: hit.frame, name: "click".into(), args: Vec::new() };
            stage.outbox.push(Input::Instruction(click));
        }
        self.let_go(stage);
    }

    /// Ends the gesture, and leaves what was held where the pointer is.
    pub(super) fn let_go(&mut self, stage: &mut Stage) {
        if let State::Holding(mut hold) = mem::take(&mut self.state) {
            hold.follow(&self.ray(stage), stage);
        }
        self.has_moved = true;
    }

    pub(super) fn move_to(&mut self, pixel: DVec2, stage: &mut Stage) {
        let mut from = mem::replace(&mut self.at, pixel);
        (self.is_inside, self.has_moved) = (true, true);
        if let State::Pressed { at, hit } = self.state
            && at.distance(pixel) > CLICK_SLACK
        {
            from = at;
            let hold = hit.and_then(|hit| Hold::new(&hit, &stage.camera.ray(at, stage.size), stage));
            self.state = hold.map_or(State::Looking(Button::Left), State::Holding);
        }
        if let State::Looking(_) = self.state {
            let (turn, camera) = ((pixel - from) * TURN / stage.size.y, stage.camera);
            stage.camera = Camera::new(camera.feet, camera.pitch - turn.y, camera.yaw - turn.x);
        }
    }

    pub(super) fn leave(&mut self) {
        (self.is_inside, self.has_moved) = (false, true);
    }

    pub(super) fn modify(&mut self, modifiers: Modifiers, stage: &mut Stage) {
        stage.modifiers = modifiers;
        let ray = self.ray(stage);
        if let State::Holding(hold) = &mut self.state {
            hold.follow(&ray, stage);
            hold.obey(modifiers, &ray);
        }
    }

    pub(super) fn advance(&mut self, now: Duration, stage: &mut Stage) {
        let State::Holding(hold) = &mut self.state else { return };
        if !stage.scene.slots(hold.target).is_some_and(|slots| slots.movable) {
            self.state = State::Idle;
        } else if now >= hold.next_send {
            hold.next_send = now + MOVE_PERIOD;
            hold.follow(&stage.camera.ray(self.at, stage.size), stage);
        }
    }

    pub(super) fn hover(&mut self, stage: &Stage) {
        self.has_moved = false;
        self.hovered = match self.state {
            State::Idle if self.is_inside => stage.layout.pick(&self.ray(stage)).and_then(|hit| hit.handle),
            State::Pressed { hit: Some(hit), .. } => hit.handle,
            _ => None,
        };
    }

    pub(super) fn hover_if_moved(&mut self, stage: &Stage) {
        if self.has_moved {
            self.hover(stage);
        }
    }

    pub(super) fn is_busy(&self) -> bool {
        self.held().is_some()
    }

    pub(super) fn held(&self) -> Option<FrameId> {
        if let State::Holding(hold) = &self.state { Some(hold.target) } else { None }
    }

    pub(super) fn highlight(&self) -> Option<FrameId> {
        self.held().or(self.hovered)
    }

    pub(super) fn cursor(&self) -> Cursor {
        match self.state {
            State::Holding(_) => Cursor::Grabbing,
            State::Looking(_) => Cursor::Looking,
            _ if self.hovered.is_some() => Cursor::CanGrab,
            _ => Cursor::Plain,
        }
    }

    fn ray(&self, stage: &Stage) -> Ray {
        stage.camera.ray(self.at, stage.size)
    }
}

impl Hold {
    fn new(hit: &Hit, ray: &Ray, stage: &Stage) -> Option<Self> {
        let target = hit.handle?;
        let position = space_of(&stage.scene, target)?.transform_point3(stage.scene.slots(target)?.pos);
        let drag = Drag::new(position, hit.point, stage.layout.clearance(target), ray);
        let mut hold =
            Self { target, drag, reach: Reach::Broadcast, sent: position, next_send: Duration::ZERO };
        hold.obey(stage.modifiers, ray);
        Some(hold)
    }

    fn obey(&mut self, modifiers: Modifiers, ray: &Ray) {
        self.drag.switch(if modifiers.shift { Motion::Lift } else { Motion::Slide }, ray);
        if modifiers.local {
            self.reach = Reach::Local;
        }
    }

    fn follow(&mut self, ray: &Ray, stage: &mut Stage) {
        let position = self.drag.follow(ray);
        if !position.abs_diff_eq(self.sent, 1e-6)
            && let Some(pos) = stage.own_coordinates(self.target, position)
        {
            self.sent = position;
            // People read these numbers, and a hand is no finer than this.
            let args = vec![Datum::vector(((pos * 1e4).round() / 1e4 + 0.0).into())];
            let send = Instruction::Send {
                reach: self.reach,
                target: self.target,
                method: "set-position".into(),
                args,
            };
            stage.outbox.push(Input::Instruction(send));
        }
    }
}
