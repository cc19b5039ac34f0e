//! What a script says of a thing's place and form. Whatever does not fit becomes the default, as it does on
//! the display, so the rest of the crate sees only finite, bounded values.

use parry3d_f64::glamx::{DAffine3, DQuat, DVec3, EulerRot};

use crate::{Key, Shape};

/// The largest coordinate or extent, in metres. An f64 still resolves 0.2 mm there.
pub(crate) const FARTHEST: f64 = 1e12;

/// What a `size` of zero is drawn as.
const THINNEST: f64 = 1e-4;

/// What a move changes: metres from the parent, and pitch, yaw and roll.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Pose {
    pub pos: [f64; 3],
    pub rot: [f64; 3],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// With no shape while it does not collide.
    Solid(Option<Shape>),
    /// It has no body, but solids may hang from it.
    Carrier,
    /// Neither it nor what hangs from it is anywhere.
    Gone,
}

/// What a move leaves alone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Form {
    pub(crate) role: Role,
    pub(crate) parent: Option<Key>,
    scale: DVec3,
    pub(crate) size: DVec3,
}

/// A position or a rotation, or zero.
pub fn vector(parts: Option<[f64; 3]>) -> [f64; 3] {
    parts.filter(is_bounded).unwrap_or_default()
}

fn is_bounded(parts: &[f64; 3]) -> bool {
    parts.iter().all(|part| part.abs() <= FARTHEST)
}

impl Form {
    pub const GONE: Self = Self { role: Role::Gone, parent: None, scale: DVec3::ONE, size: DVec3::ONE };

    pub fn new(role: Role, parent: Option<Key>, scale: Option<[f64; 3]>, size: Option<[f64; 3]>) -> Self {
        let extent = |parts: Option<[f64; 3]>| parts.filter(is_bounded).map_or(DVec3::ONE, DVec3::from);
        Self { role, parent, scale: extent(scale), size: extent(size).abs().max(DVec3::splat(THINNEST)) }
    }

    pub fn parent(&self) -> Option<Key> {
        self.parent
    }

    /// From the thing's own space to its parent's.
    pub(crate) fn transform(&self, Pose { pos, rot }: &Pose) -> DAffine3 {
        let turn = match rot {
            [0.0, 0.0, 0.0] => DQuat::IDENTITY,
            &[pitch, yaw, roll] => DQuat::from_euler(EulerRot::YXZ, yaw, pitch, roll),
        };
        DAffine3::from_scale_rotation_translation(self.scale, turn, (*pos).into())
    }
}
