//! What a script says of a thing's place and form. Whatever does not fit becomes the default, as it does on
//! the display, so the rest of the crate sees only finite, bounded values.

use parry3d_f64::glamx::{DAffine3, DQuat, DVec3, EulerRot};

use crate::bulk::Outline;
use crate::{Key, Shape, Surface};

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
    /// With no shape while it does not collide, or has a surface.
    Solid(Option<Shape>),
    /// It has no body, but solids may hang from it.
    Carrier,
    /// Neither it nor what hangs from it is anywhere.
    Gone,
}

/// What a move leaves alone.
#[derive(Clone, Debug, PartialEq)]
pub struct Form {
    pub(crate) role: Role,
    pub(crate) parent: Option<Key>,
    scale: DVec3,
    pub(crate) size: DVec3,
    surface: Option<Surface>,
    /// Forces move it, and all that hangs from it. It stops no move, and has no past.
    pub(crate) is_loose: bool,
}

/// A position or a rotation, or zero.
pub fn vector(parts: Option<[f64; 3]>) -> [f64; 3] {
    parts.filter(is_bounded).unwrap_or_default()
}

fn is_bounded(parts: &[f64; 3]) -> bool {
    parts.iter().all(|part| part.abs() <= FARTHEST)
}

impl Form {
    pub const GONE: Self = Self {
        role: Role::Gone,
        parent: None,
        scale: DVec3::ONE,
        size: DVec3::ONE,
        surface: None,
        is_loose: false,
    };

    pub fn new(role: Role, parent: Option<Key>, scale: Option<[f64; 3]>, size: Option<[f64; 3]>) -> Self {
        let extent = |parts: Option<[f64; 3]>| parts.filter(is_bounded).map_or(DVec3::ONE, DVec3::from);
        let size = extent(size).abs().max(DVec3::splat(THINNEST));
        Self { role, parent, scale: extent(scale), size, ..Self::GONE }
    }

    pub fn with_surface(self, surface: Option<Surface>) -> Self {
        Self { surface, ..self }
    }

    /// Only a thing with no parent can be loose.
    pub fn loose(self, is_loose: bool) -> Self {
        Self { is_loose: is_loose && self.parent.is_none(), ..self }
    }

    pub fn is_loose(&self) -> bool {
        self.is_loose
    }

    pub(crate) fn outline(&self) -> Option<Outline> {
        match self.role {
            Role::Solid(Some(shape)) => Some(Outline::Convex(shape)),
            _ => self.surface.clone().map(Outline::Surface),
        }
    }

    pub fn parent(&self) -> Option<Key> {
        self.parent
    }

    /// From the thing's own space to its parent's.
    pub(crate) fn transform(&self, pose: &Pose) -> DAffine3 {
        DAffine3::from_scale_rotation_translation(self.scale, pose.turn(), pose.pos.into())
    }
}

impl Pose {
    pub(crate) fn new(pos: DVec3, turn: DQuat) -> Self {
        let (yaw, pitch, roll) = turn.to_euler(EulerRot::YXZ);
        Self { pos: (pos + 0.0).into(), rot: [pitch, yaw, roll].map(|angle| angle + 0.0) }
    }

    pub(crate) fn turn(&self) -> DQuat {
        match self.rot {
            [0.0, 0.0, 0.0] => DQuat::IDENTITY,
            [pitch, yaw, roll] => DQuat::from_euler(EulerRot::YXZ, yaw, pitch, roll),
        }
    }
}
