//! The user's point of view.

use std::f64::consts::{PI, TAU};

use glam::{DQuat, DVec2, DVec3, EulerRot};

use crate::shape::Ray;

pub(crate) const EYE_HEIGHT: f64 = 1.6;

/// The ground has no underside, so the eye stays this far above it.
pub(crate) const LOWEST_EYE: f64 = 0.2;

/// The tangent of half the vertical field of view, which is 50°.
const HALF_HEIGHT: f64 = 0.4663;

/// Short of the vertical, where yaw would lose its meaning.
const STEEPEST: f64 = 1.5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Camera {
    pub(crate) feet: DVec3,
    pub(crate) pitch: f64,
    pub(crate) yaw: f64,
    /// From a standing avatar's eye to the camera.
    pub(crate) boom: DVec3,
}

impl Default for Camera {
    /// A view of the world's origin, for as long as there is no avatar.
    fn default() -> Self {
        Self::new(DVec3::Z * 9.0, 0.0, 0.0)
    }
}

impl Camera {
    pub(crate) fn new(feet: DVec3, pitch: f64, yaw: f64) -> Self {
        let yaw = if yaw.abs() > PI { (yaw + PI).rem_euclid(TAU) - PI } else { yaw };
        Self { feet, pitch: pitch.clamp(-STEEPEST, STEEPEST), yaw, boom: DVec3::ZERO }
    }

    pub(crate) fn eye(&self) -> DVec3 {
        let eye = self.feet + DVec3::Y * EYE_HEIGHT + self.boom;
        eye.with_y(eye.y.max(LOWEST_EYE))
    }

    pub(crate) fn rotation(&self) -> DQuat {
        DQuat::from_euler(EulerRot::YXZ, self.yaw, self.pitch, 0.0)
    }

    /// The rotation that walking follows.
    pub(crate) fn heading(&self) -> DQuat {
        DQuat::from_rotation_y(self.yaw)
    }

    /// Half the width and height of a picture of `size` pixels, one metre ahead.
    pub(crate) fn half_extent(size: DVec2) -> DVec2 {
        DVec2::new(size.x / size.y, 1.0) * HALF_HEIGHT
    }

    /// The ray through `pixel`, counted from the top left of a picture of `size` pixels.
    pub(crate) fn ray(&self, pixel: DVec2, size: DVec2) -> Ray {
        let off_centre = (pixel / size * 2.0 - 1.0) * Self::half_extent(size);
        let along = self.rotation() * DVec3::new(off_centre.x, -off_centre.y, -1.0).normalize();
        Ray { from: self.eye(), along }
    }
}
