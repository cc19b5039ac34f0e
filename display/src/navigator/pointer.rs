//! What the mouse does: hover, click, select, drag and look around.

use std::mem;

use glam::DVec2;
use goal_low::FrameId;

use super::gizmo::Gizmo;
use super::hold::{DRAGGABLE, Hold};
use super::stage::{Stage, tidy};
use super::{Modifiers, Tool};
use crate::camera::Camera;
use crate::layout::Hit;
use crate::shape::Ray;

/// Pixels that a press may wander and still be a click.
const CLICK_SLACK: f64 = 4.0;

/// Radians that the view turns for a drag across the picture's height.
const TURN: f64 = 2.2;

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
    Holding(Box<Hold>),
}

#[derive(Default)]
pub(super) struct Pointer {
    state: State,
    at: DVec2,
    is_inside: bool,
    has_moved: bool,
    /// What is under it: a Thing that can be dragged or clicked; one that was told of that; a gizmo's handle.
    usable: Option<FrameId>,
    hovered: Option<FrameId>,
    handle: Option<usize>,
}

impl Pointer {
    pub(super) fn press(&mut self, button: Button, stage: &mut Stage) {
        let (State::Idle, ray) = (&self.state, stage.ray(self.at)) else { return };
        let pull =
            Gizmo::of_selection(stage).and_then(|gizmo| Some((gizmo.target, gizmo.pull(&ray, stage)?)));
        self.state = match (button, pull) {
            (Button::Left, Some((target, pull))) => {
                State::Holding(Hold::by_gizmo(target, pull, stage).into())
            }
            (Button::Left, None) => State::Pressed { at: self.at, hit: stage.pick(&ray) },
            (Button::Right, _) => State::Looking(button),
        };
    }

    /// True if that makes a click, which the caller gives to a phrase or else to `click`.
    pub(super) fn would_click(&self, button: Button) -> bool {
        button == Button::Left && matches!(self.state, State::Pressed { .. })
    }

    pub(super) fn click(&self, stage: &mut Stage) {
        let State::Pressed { hit, .. } = self.state else { return };
        if stage.tool != Tool::Hand {
            // The whole first, and with each further click a smaller part of it.
            let lineage: Vec<_> =
                hit.iter().flat_map(|hit| stage.lineage(hit.frame)).map(|it| it.frame).collect();
            let selected = lineage.iter().position(|&frame| Some(frame) == stage.selection);
            stage.selection =
                selected.and_then(|at| lineage.get(at.checked_sub(1)?)).or(lineage.last()).copied();
        } else if let Some(hit) = hit {
            stage.raise(hit.frame, "click", vec![tidy(hit.point)]);
        }
    }

    pub(super) fn release(&mut self, button: Button, stage: &mut Stage) {
        let holder = if let State::Looking(holder) = self.state { holder } else { Button::Left };
        if button == holder {
            self.let_go(stage);
        }
    }

    /// Ends the gesture, and leaves what was held where the pointer is.
    pub(super) fn let_go(&mut self, stage: &mut Stage) {
        if let State::Holding(hold) = &mut self.state {
            hold.follow(&stage.ray(self.at), stage);
        }
        self.lose_hold(stage);
    }

    /// Ends the gesture, and leaves what was held alone.
    pub(super) fn lose_hold(&mut self, stage: &mut Stage) {
        if let State::Holding(hold) = mem::take(&mut self.state) {
            hold.release(stage);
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
            let hold = hit.and_then(|hit| Hold::by_hand(&hit, &stage.ray(at), stage));
            self.state = hold.map_or(State::Looking(Button::Left), |hold| State::Holding(hold.into()));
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
        let ray = stage.ray(self.at);
        if let State::Holding(hold) = &mut self.state {
            hold.follow(&ray, stage);
        }
        stage.modifiers = modifiers;
        if let State::Holding(hold) = &mut self.state {
            hold.obey(&ray, stage);
        }
    }

    pub(super) fn advance(&mut self, stage: &mut Stage) {
        if let State::Holding(hold) = &mut self.state
            && !hold.advance(&stage.ray(self.at), stage)
        {
            self.lose_hold(stage);
        }
    }

    pub(super) fn hover(&mut self, stage: &mut Stage) {
        self.has_moved = false;
        let hit = match &self.state {
            State::Idle => {
                let ray = self.ray(stage);
                let pull = ray.and_then(|ray| Gizmo::of_selection(stage)?.pull(&ray, stage));
                self.handle = pull.map(|pull| pull.handle);
                ray.filter(|_| self.handle.is_none()).and_then(|ray| stage.pick(&ray))
            }
            State::Pressed { hit, .. } => *hit,
            State::Holding(hold) => return self.handle = hold.pull().map(|pull| pull.handle),
            State::Looking(_) => None,
        };
        let nearest = |words: &[&str]| stage.affording(hit?.frame, words);
        self.usable = nearest(&DRAGGABLE).or_else(|| nearest(&["click"]));
        let hovered = nearest(&["hover", "unhover"]);
        if hovered != self.hovered {
            for (frame, event) in [(mem::replace(&mut self.hovered, hovered), "unhover"), (hovered, "hover")]
            {
                if let Some(frame) = frame.filter(|&frame| stage.affording(frame, &[event]) == Some(frame)) {
                    stage.raise(frame, event, Vec::new());
                }
            }
        }
    }

    pub(super) fn hover_if_moved(&mut self, stage: &mut Stage) {
        if self.has_moved {
            self.hover(stage);
        }
    }

    /// It has moved since what is under it was last looked for, which may have an event to send.
    pub(super) fn is_unheeded(&self) -> bool {
        self.has_moved
    }

    pub(super) fn held(&self) -> Option<FrameId> {
        if let State::Holding(hold) = &self.state { Some(hold.target) } else { None }
    }

    pub(super) fn highlight(&self) -> Option<FrameId> {
        self.held().or(self.usable)
    }

    pub(super) fn handle(&self) -> Option<usize> {
        self.handle
    }

    pub(super) fn cursor(&self) -> Cursor {
        match self.state {
            State::Holding(_) => Cursor::Grabbing,
            State::Looking(_) => Cursor::Looking,
            _ if self.usable.is_some() || self.handle.is_some() => Cursor::CanGrab,
            _ => Cursor::Plain,
        }
    }

    /// None while it is outside the picture.
    pub(super) fn ray(&self, stage: &Stage) -> Option<Ray> {
        self.is_inside.then(|| stage.ray(self.at))
    }
}
