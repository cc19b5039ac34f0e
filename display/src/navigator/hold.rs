//! A Thing in the user's hand or on a gizmo's handle, from `grab` to `drop`.

use std::collections::VecDeque;
use std::time::Duration;

use glam::DVec3;
use goal_low::{Datum, FrameId, Reach};

use super::gizmo::Pull;
use super::stage::{Stage, affords, text, tidy};
use crate::drag::{Drag, Motion};
use crate::layout::{Hit, space_of};
use crate::shape::Ray;

/// A mouse may report a thousand times a second; the world changes sixty times.
const MOVE_PERIOD: Duration = Duration::from_millis(16);

/// A throw has the hand's mean velocity over its last moments, up to a speed that stays in sight.
const SWING: Duration = Duration::from_millis(100);
const FASTEST_THROW: f64 = 20.0;

/// What makes a Thing follow the hand, or hear of it.
pub(super) const DRAGGABLE: [&str; 2] = ["movable", "drag"];

enum Grip {
    /// With where it has been of late, oldest first.
    Hand(Drag, VecDeque<(Duration, DVec3)>),
    Gizmo(Pull),
}

pub(super) struct Hold {
    pub(super) target: FrameId,
    grip: Grip,
    /// Once local it stays so: letting go of the key first must not publish a private move.
    reach: Reach,
    sent: Option<Datum>,
    next_send: Duration,
}

impl Hold {
    pub(super) fn by_hand(hit: &Hit, ray: &Ray, stage: &mut Stage) -> Option<Self> {
        let target = stage.affording(hit.frame, &DRAGGABLE)?;
        let position = space_of(&stage.scene, target)?.transform_point3(stage.scene.slots(target)?.pos);
        let drag = Drag::new(position, hit.point, stage.layout.clearance(target), ray);
        let mut hold = Self::grab(target, Grip::Hand(drag, [(stage.now, position)].into()), "hand", stage);
        hold.obey(ray, stage);
        Some(hold)
    }

    pub(super) fn by_gizmo(target: FrameId, pull: Pull, stage: &mut Stage) -> Self {
        Self::grab(target, Grip::Gizmo(pull), "gizmo", stage)
    }

    fn grab(target: FrameId, grip: Grip, how: &str, stage: &mut Stage) -> Self {
        let (reach, how) =
            if stage.modifiers.local { (Reach::Local, "local") } else { (Reach::Broadcast, how) };
        stage.raise(target, "grab", vec![text(how)]);
        Self { target, grip, reach, sent: None, next_send: Duration::ZERO }
    }

    pub(super) fn pull(&self) -> Option<&Pull> {
        if let Grip::Gizmo(pull) = &self.grip { Some(pull) } else { None }
    }

    pub(super) fn obey(&mut self, ray: &Ray, stage: &Stage) {
        if let Grip::Hand(drag, _) = &mut self.grip {
            drag.switch(if stage.modifiers.shift { Motion::Lift } else { Motion::Slide }, ray);
        }
        if stage.modifiers.local {
            self.reach = Reach::Local;
        }
    }

    /// False once the Thing has gone, or may no longer be moved.
    pub(super) fn advance(&mut self, ray: &Ray, stage: &mut Stage) -> bool {
        let words = if self.pull().is_some() { super::gizmo::CHANGEABLE } else { DRAGGABLE };
        let holds = stage.node(self.target).is_some_and(|node| words.iter().any(|word| affords(node, word)));
        if holds && stage.now >= self.next_send {
            self.next_send = stage.now + MOVE_PERIOD;
            self.follow(ray, stage);
        }
        holds
    }

    pub(super) fn follow(&mut self, ray: &Ray, stage: &mut Stage) {
        let change = match &mut self.grip {
            Grip::Hand(drag, path) => {
                let position = drag.follow(ray);
                path.pop_back_if(|last| last.0 == stage.now);
                path.push_back((stage.now, position));
                while path.get(1).is_some_and(|next| next.0 + SWING <= stage.now) {
                    path.pop_front();
                }
                stage.own_coordinates(self.target, position).map(|pos| ("set-position", tidy(pos)))
            }
            Grip::Gizmo(pull) => pull.follow(self.target, ray, stage),
        };
        if let Some((method, value)) = change.filter(|(_, value)| self.sent.as_ref() != Some(value)) {
            self.sent = Some(value.clone());
            stage.send(self.reach, self.target, method, vec![value]);
        }
    }

    pub(super) fn release(self, stage: &mut Stage) {
        let velocity = match &self.grip {
            Grip::Hand(_, path) => path.front().zip(path.back()).map(|(first, last)| {
                (last.1 - first.1) / last.0.saturating_sub(first.0).max(SWING).as_secs_f64()
            }),
            Grip::Gizmo(_) => None,
        };
        stage.raise(
            self.target,
            "drop",
            vec![tidy(velocity.unwrap_or_default().clamp_length_max(FASTEST_THROW))],
        );
    }
}
