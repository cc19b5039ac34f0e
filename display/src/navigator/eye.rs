//! Where the user looks from: the avatar's head, or a boom behind it.

use glam::DVec3;
use orbi_space::{Obstacle, clear_way};

use crate::camera::{Camera, EYE_HEIGHT, LOWEST_EYE};

/// The boom's length in metres: what V gives, and the wheel's range. Below that range is the first person.
const USUAL_BOOM: f64 = 4.5;
const BOOMS: [f64; 2] = [2.0, 12.0];
const NOTCH: f64 = 1.25;

/// The boom starts this far over the eye, so that the avatar's head does not hide what is ahead.
const OVERHEAD: f64 = 0.5;

/// The camera stays this far before what cuts the boom short, and sees no avatar from nearer than this.
const CLEARANCE: f64 = 0.3;
const NEAREST_SIGHT: f64 = 0.8;

/// Above the seat.
const SEATED_EYE: f64 = 0.8;

/// The eye makes up for a step at this rate a second, and never trails by more than a step.
const CATCH_UP: f64 = 14.0;
const FARTHEST_TRAIL: f64 = 0.5;

#[derive(Default)]
pub(super) struct Eye {
    /// Zero in the first person.
    length: f64,
    trail: f64,
}

impl Eye {
    pub(super) fn switch(&mut self) {
        self.length = if self.length > 0.0 { 0.0 } else { USUAL_BOOM };
    }

    /// A wheel turned away from the user comes nearer.
    pub(super) fn zoom(&mut self, notches: f64) {
        let length = self.length.max(BOOMS[0]) * NOTCH.powf(-notches);
        self.length = if length >= BOOMS[0] { length.min(BOOMS[1]) } else { 0.0 };
    }

    /// The feet have gone up by this much at once, and the eye follows smoothly.
    pub(super) fn trail(&mut self, rise: f64) {
        self.trail = (self.trail + rise).clamp(-FARTHEST_TRAIL, FARTHEST_TRAIL);
    }

    pub(super) fn advance(&mut self, seconds: f64) {
        self.trail =
            Some(self.trail * (-CATCH_UP * seconds).exp()).filter(|it| it.abs() > 1e-3).unwrap_or(0.0);
    }

    pub(super) fn is_busy(&self) -> bool {
        self.trail != 0.0
    }

    pub(super) fn sees_avatar(&self, camera: &Camera) -> bool {
        self.length > 0.0 && (camera.rotation().inverse() * camera.boom).z > NEAREST_SIGHT
    }

    /// From a standing avatar's eye to the camera.
    pub(super) fn boom<'a>(
        &self,
        camera: &Camera,
        is_seated: bool,
        obstacles: impl FnOnce() -> Vec<Obstacle<'a>>,
    ) -> DVec3 {
        let head = DVec3::Y * (f64::from(is_seated) * (SEATED_EYE - EYE_HEIGHT) - self.trail);
        if self.length == 0.0 {
            return head;
        }
        let from = camera.feet + DVec3::Y * EYE_HEIGHT + head;
        let way = camera.rotation() * DVec3::Z * self.length + DVec3::Y * OVERHEAD;
        let along = way.normalize();
        let clear = clear_way(&obstacles(), from.into(), (from + way + along * CLEARANCE).into()) - CLEARANCE;
        let to_ground = if along.y < 0.0 { (LOWEST_EYE - from.y) / along.y } else { f64::INFINITY };
        head + along * clear.min(to_ground).max(0.0)
    }
}
