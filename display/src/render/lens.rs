//! Ways of looking: the eye's, and the light's. Positions count from the eye.

use glam::{DQuat, DVec2, DVec3, Mat3, Mat4, Vec2, Vec3, Vec4};

use crate::camera::Camera;

/// The near plane, in metres. There is no far one.
pub(super) const NEAR: f32 = 0.1;

pub(super) struct Sight {
    pub(super) to_clip: Mat4,
    /// Pixels to a metre, where clip space's W is 1.
    pub(super) sharpness: f32,
    /// The planes about what is seen, facing in.
    sides: [Vec4; 4],
    depth: Vec4,
}

impl Sight {
    pub(super) fn new(to_clip: Mat4, sharpness: f32) -> Self {
        let [x, y, w] = [0, 1, 3].map(|row| to_clip.row(row));
        let sides = [w + x, w - x, w + y, w - y].map(|side| side / side.truncate().length());
        Self { to_clip, sharpness, sides, depth: w }
    }

    /// False if all of this ball is out of sight.
    pub(super) fn holds(&self, centre: Vec3, radius: f32) -> bool {
        self.sides.iter().all(|side| side.dot(centre.extend(1.0)) > -radius)
    }

    /// Pixels to a metre there.
    pub(super) fn scale_at(&self, point: Vec3) -> f32 {
        self.sharpness / self.depth.dot(point.extend(1.0)).max(1e-3)
    }
}

pub(super) struct Lens {
    /// In the world.
    pub(super) eye: DVec3,
    pub(super) sight: Sight,
    /// Half the picture's width and height, one metre ahead.
    pub(super) half: Vec2,
    /// From clip space's X, Y and -1 to a point one metre ahead.
    pub(super) to_ray: Mat3,
    pub(super) longest_ray: f32,
    /// The way that the person faces, which is the same for all the screens of a wall.
    pub(super) ahead: Vec3,
}

impl Lens {
    pub(super) fn new(camera: &Camera, (width, height): (u32, u32)) -> Self {
        let straight =
            (DQuat::IDENTITY, DVec2::ZERO, Camera::half_extent(DVec2::new(width.into(), height.into())));
        let (facing, middle, half) = camera.pane.and_then(|pane| pane.frustum()).unwrap_or(straight);
        let (rotation, middle, half) =
            ((camera.rotation() * facing).as_quat(), middle.as_vec2(), half.as_vec2());
        let depth = (middle / half).extend(-1.0).extend(-1.0);
        let lens = Mat4::from_cols(Vec4::X / half.x, Vec4::Y / half.y, depth, Vec4::Z * -2.0 * NEAR);
        let sight = Sight::new(lens * Mat4::from_quat(rotation.inverse()), height as f32 / (2.0 * half.y));
        let to_ray = Mat3::from_quat(rotation)
            * Mat3::from_cols(Vec3::X * half.x, Vec3::Y * half.y, (-middle).extend(1.0));
        let (ahead, longest_ray) =
            ((camera.rotation() * DVec3::NEG_Z).as_vec3(), (half + middle.abs()).extend(1.0).length());
        Self { eye: camera.eye(), sight, half, to_ray, ahead, longest_ray }
    }
}
