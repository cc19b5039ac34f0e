//! The user's point of view.

use std::f64::consts::{PI, TAU};

use glam::{DMat3, DQuat, DVec2, DVec3, EulerRot};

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
    /// With none, it looks straight ahead through the usual field.
    pub(crate) pane: Option<Pane>,
}

/// A screen as one eye sees it, in metres from between the eyes: X is to the right, Y up, and -Z ahead.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pane {
    pub eye: [f64; 3],
    /// The lower left, the lower right and the upper left.
    pub corners: [[f64; 3]; 3],
}

impl Pane {
    /// Which way it faces; and its middle and half its size, as if it were one metre ahead. `None` unless it is a
    /// rectangle whose front the eye sees.
    pub(crate) fn frustum(&self) -> Option<(DQuat, DVec2, DVec2)> {
        let [corner, right, top] = self.corners.map(|it| DVec3::from(it) - DVec3::from(self.eye));
        let (across, up) = ((right - corner).try_normalize()?, (top - corner).try_normalize()?);
        let back = across.cross(up).try_normalize()?;
        let distance = -corner.dot(back);
        let half = DVec2::new(corner.distance(right), corner.distance(top)) / 2.0 / distance;
        let middle = DVec2::new(corner.dot(across), corner.dot(up)) / distance + half;
        let facing = DQuat::from_mat3(&DMat3::from_cols(across, back.cross(across), back));
        (distance > 1e-3 && across.dot(up).abs() < 0.02).then_some((facing, middle, half))
    }

    pub fn is_sound(&self) -> bool {
        self.frustum().is_some()
    }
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
        Self { feet, pitch: pitch.clamp(-STEEPEST, STEEPEST), yaw, boom: DVec3::ZERO, pane: None }
    }

    pub(crate) fn eye(&self) -> DVec3 {
        let eye = self.feet + DVec3::Y * EYE_HEIGHT + self.boom;
        let eye = eye + self.pane.map_or(DVec3::ZERO, |pane| self.rotation() * DVec3::from(pane.eye));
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
